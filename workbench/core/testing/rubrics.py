"""Asks the project's `ai` connection whether a reply meets a rubric."""

from workbench.core.model.expectations import Check, Expected, Plain
from workbench.core.model.observation import Observation, Usage, total_usage
from workbench.core.model.results import RowStatus
from workbench.core.rules.asking import without_thinking, yes_or_no
from workbench.core.testing.findings import Finding, verdict
from workbench.core.testing.sandbox import Sandbox


def grade(
    expected: Expected, observed: Observation, sandbox: Sandbox
) -> tuple[dict[str, Finding], Usage | None]:
    """Done before judging, so that the judge stays a pure function. Raises CannotRun."""
    grades: dict[str, Finding] = {}
    usages: list[Usage | None] = []
    for each in expected.expectations:
        if isinstance(each, Plain) and each.check is Check.RUBRIC:
            grades[each.value] = _grade(each.value, observed, sandbox, usages)
    return grades, total_usage(usages) if usages else None


def _grade(
    rubric: str, observed: Observation, sandbox: Sandbox, usages: list[Usage | None]
) -> Finding:
    if not observed.reply:
        return verdict(False, "there was no reply to hold to the rubric", rubric)
    if not sandbox.live_ai:
        message = "a rubric cannot be judged without a model; add allowLiveAi: true"
        return Finding(RowStatus.SKIP, message, rubric, observed.reply)
    text = f"The user wrote: {observed.message}\nThe assistant replied: {observed.reply}"
    question = f"Does the assistant's reply meet this rubric, or say what it says? Rubric: {rubric}"
    meets, answer = yes_or_no(sandbox.project, sandbox.outside, question, text)
    usages.append(answer.usage)
    reason = " ".join(without_thinking(answer.text).split())[:500]
    message = (
        f"the reply {'meets' if meets else 'does not meet'} the rubric; the model says: {reason}"
    )
    return verdict(meets, message, rubric, observed.reply)
