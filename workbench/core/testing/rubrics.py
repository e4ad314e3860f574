"""Has a model grade a step's rubrics before the judging, which so stays a pure function."""

from collections.abc import Sequence

from workbench.core.assistants.grading import grade_rubric
from workbench.core.expectations.findings import Finding, unjudged, verdict
from workbench.core.expectations.replies import Rubric
from workbench.core.model.expectations import Expected, Plain
from workbench.core.model.observation import Observation, Usage, total_usage
from workbench.core.testing.sandbox import Sandbox


def grade(
    expected: Expected, turns: Sequence[Observation], sandbox: Sandbox
) -> tuple[dict[str, Finding], Usage | None]:
    """`turns` are the whole conversation, and end with this step's. Raises CannotRun."""
    grades: dict[str, Finding] = {}
    usages: list[Usage | None] = []
    for each in expected.expectations:
        if isinstance(each, Plain) and each.check == Rubric.key:
            grades[each.value] = _grade(each.value, turns, sandbox, usages)
    return grades, total_usage(usages) if usages else None


def _grade(
    rubric: str, turns: Sequence[Observation], sandbox: Sandbox, usages: list[Usage | None]
) -> Finding:
    if not (reply := turns[-1].reply):
        return verdict(False, "there was no reply to hold to the rubric", rubric)
    if not sandbox.live_ai:
        return unjudged("a rubric needs a model; add allowLiveAi: true", rubric, reply)
    graded = grade_rubric(sandbox.project, sandbox.outside, rubric, turns)
    usages.append(graded.usage)
    if graded.met is None:
        return unjudged(graded.reason, rubric, reply)
    message = f"the reply {'meets' if graded.met else 'does not meet'} the rubric"
    return verdict(graded.met, f"{message}; the model says: {graded.reason}", rubric, reply)
