"""A dry run of an action as it is now, on inputs that cases have used. Nothing is sent."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from workbench.core.actions.acting import execute_action
from workbench.core.analysis.safety.evidence import Evidence, OutsideFor, reach_outside
from workbench.core.analysis.safety.invariants import valid_input
from workbench.core.formats.cases import read_cases
from workbench.core.language.values import Context
from workbench.core.model.definitions import Action
from workbench.core.model.effects import CannotRun
from workbench.core.model.project import Files

_MOST_TRIES = 5


def rehearse(
    action: Action, files: Files, evidence: Evidence, outside_for: OutsideFor, now: datetime
) -> tuple[bool, str]:
    """Whether it went well, and what to say of it."""
    name, project = action.name, evidence.project
    if not action.is_runnable:
        return True, f"{name} is only declared, so there is nothing to dry-run."
    outside, refusal = reach_outside(outside_for, name)
    if outside is None:
        return False, f"{name} could not be dry-run. {refusal or 'No action runs from here.'}"

    def candidates() -> Iterator[tuple[str, Context, dict[str, str]]]:
        for case in read_cases(project, files, name, []):
            if case.skip is None and case.steps:
                origin = f"the inputs of its case {case.case_id}"
                yield origin, case.steps[0].input.context, case.fixtures.files
        for case in evidence.cheapest_first():
            origin = f"the inputs that it got in the case {case.case_id}"
            yield from ((origin, c.inputs, {}) for c in evidence.calls(case) if c.name == name)
        yield "no inputs", {}, {}

    faults = []
    valid = (each for each in candidates() if valid_input(project, action, each[1]) is not None)
    for origin, inputs, scratch in islice(valid, _MOST_TRIES):
        try:
            errors = execute_action(
                project, action, inputs, outside, now, files=scratch, dry=True
            ).errors
        except CannotRun as halt:
            errors = [str(halt)]
        if not errors:
            return True, f"{name} was dry-run with {origin}. Nothing was sent."
        faults.append(f"The dry run of {name} with {origin} failed: {errors[0]}")
    lacking = f"There are no inputs to dry-run {name} with. Add a case under {action.folder}/tests."
    return False, faults[0] if faults else lacking
