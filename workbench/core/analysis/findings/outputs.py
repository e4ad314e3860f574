"""Inputs on which a declared output is missing, or is not what it is declared to be."""

from collections.abc import Callable, Iterator

from workbench.core.analysis.reports import Finding, FindingCode, Unchecked
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.solver import Prover, SearchOutcome


def bad_outputs(prover: Prover, tell: Callable[[str], None]) -> Iterator[Finding | Unchecked]:
    for key in prover.ruleset.outputs:
        tell(key)
        yield from _bad_output(prover, key)


def _bad_output(prover: Prover, key: str) -> Iterator[Finding | Unchecked]:
    project, ruleset = prover.project, prover.ruleset
    place = ruleset.file, ruleset.outputs[key].line
    openings = tuple(f"The output {key}{end}" for end in " :.")

    def error(scenario: Scenario) -> str | None:
        errors = play(project, ruleset, scenario).errors
        return next((each for each in errors if each.startswith(openings)), None)

    def shows(scenario: Scenario) -> bool:
        return error(scenario) is not None

    found = prover.bad_output(key, shows)
    if found.scenario:
        witness = prover.cases.nearest(found.scenario, shows)
        message = f"{error(witness)} The run fails there."
        fix = "Have the rules give it a right value on this input too, or widen its declaration."
        yield FindingCode.BAD_OUTPUT.found(ruleset.name, key, place, message, fix, witness)
    elif found.outcome is SearchOutcome.UNDECIDED:
        message = f"The solver did not decide whether the output {key} is always as declared."
        yield Unchecked(ruleset.name, key, *place, message)
