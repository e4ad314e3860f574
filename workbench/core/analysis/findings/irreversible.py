"""Irreversible calls that a model can cause with no person before them."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from workbench.core.analysis.findings.codes import Code
from workbench.core.analysis.findings.keys import touches
from workbench.core.analysis.findings.proving import smallest
from workbench.core.analysis.findings.taint import Exposure, exposures
from workbench.core.analysis.reports import Finding, Unchecked
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.solver import Outcome, Prover
from workbench.core.model.definitions import RuleSet
from workbench.core.model.observation import Call, HumanAnswer
from workbench.core.model.project import Project


def irreversible_on_ai(
    project: Project, ruleset: RuleSet, prover: Prover, now: datetime
) -> Iterator[Finding | Unchecked]:
    told: dict[str, Finding | Unchecked] = {}
    for exposure in exposures(project, ruleset, now):
        if not isinstance(told.get(exposure.rule.name), Finding) and (
            found := _judge(project, ruleset, prover, exposure)
        ):
            told[exposure.rule.name] = found
    yield from told.values()


def _judge(
    project: Project, ruleset: RuleSet, prover: Prover, exposure: Exposure
) -> Finding | Unchecked | None:
    rule, action = exposure.rule, exposure.action
    declared = project.reach(ruleset.name).declared

    def fair(scenario: Scenario) -> Scenario:
        """An undeclared key such as `approved` is the person's to give, and not the caller's."""
        if not (exposure.may_be_asked and ruleset.inputs):
            return scenario
        return replace(
            scenario, context={k: v for k, v in scenario.context.items() if touches(k, declared)}
        )

    def calls_unasked(scenario: Scenario) -> bool:
        observed = play(project, ruleset, fair(scenario), trace=True)
        for entry in observed.journal:
            if isinstance(entry, HumanAnswer):
                return False
            if isinstance(entry, Call) and entry.name == action and entry.error is None:
                notes = (
                    n
                    for each in observed.trace or ()
                    if each.line == exposure.caller.line
                    for n in each.notes
                )
                return any(note.startswith(f"Called {action} ") for note in notes)
        return False

    result = prover.unasked_call([action], exposure.caller, calls_unasked)
    if result.outcome is Outcome.IMPOSSIBLE:
        return None
    if result.scenario is None and exposure.may_be_asked:
        message = (
            "The solver did not decide whether a human step always comes before the rule "
            f'"{rule.name}" calls the irreversible {action}.'
        )
        return Unchecked(ruleset.name, rule.name, ruleset.file, rule.line, message)
    through = "" if exposure.caller is rule else f' (through "{exposure.caller.name}")'
    depends = "What it sends" if exposure.only_inputs else "Whether it does"
    return Code.IRREVERSIBLE_ON_AI.found(
        ruleset.name,
        rule.name,
        (ruleset.file, rule.line),
        f'The rule "{rule.name}" can call the irreversible {action}{through} with no human '
        "step before it. "
        f"{depends} depends on {exposure.origin}.",
        "Put a `human` step before the call, or accept the risk on the rule, with a reason "
        "(`acceptRisk`).",
        result.scenario and smallest(fair(result.scenario), calls_unasked),
    )
