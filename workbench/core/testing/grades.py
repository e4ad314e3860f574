"""Findings that need a model or a script. They come before the judging, which so stays pure."""

from collections.abc import Sequence

from workbench.core.assistants.grading import grade_rubric
from workbench.core.expectations.findings import Finding, unjudged, verdict
from workbench.core.expectations.references import COMPARED, SameAsAfter
from workbench.core.expectations.replies import Rubric
from workbench.core.expectations.values import kept_from_changing
from workbench.core.model.expectations import Expected, Plain
from workbench.core.model.observation import Observation, Usage, total_usage
from workbench.core.model.together import together
from workbench.core.testing.reference_calls import compare_with_reference
from workbench.core.testing.sandbox import Sandbox


def grade(
    expected: Expected, turns: Sequence[Observation], sandbox: Sandbox, whole: bool = False
) -> tuple[dict[str, Finding], Usage | None]:
    """Of the last of `turns`, or with `whole` of them all. Raises CannotRun."""
    grades: dict[str, Finding] = {}
    usages: list[Usage | None] = []
    for each in expected.expectations:
        if isinstance(each, Plain) and each.check == Rubric.key:
            grades[each.value] = _rubric(each.value, turns, sandbox, whole, usages)
        elif isinstance(each, Plain) and each.check == SameAsAfter.key:
            grades[COMPARED] = compare_with_reference(each.value, sandbox)
            # It judges all the steps so far, and the judge of a step sees only that one.
            for sight in kept_from_changing(sandbox.project, together(turns)):
                grades[COMPARED] = unjudged(sight.why)
    return grades, total_usage(usages) if usages else None


def _rubric(
    rubric: str,
    turns: Sequence[Observation],
    sandbox: Sandbox,
    whole: bool,
    usages: list[Usage | None],
) -> Finding:
    if not (reply := (together(turns) if whole else turns[-1]).reply):
        return verdict(False, "there was no reply to hold to the rubric", rubric)
    if not sandbox.live_ai:
        return unjudged("a rubric needs a model; add allowLiveAi: true", rubric, reply)
    graded = grade_rubric(sandbox.project, sandbox.outside, rubric, turns, whole)
    usages.append(graded.usage)
    if graded.met is None:
        return unjudged(graded.reason, rubric, reply)
    subject = "conversation" if whole else "reply"
    message = f"the {subject} {'meets' if graded.met else 'does not meet'} the rubric"
    return verdict(graded.met, f"{message}; the model says: {graded.reason}", rubric, reply)
