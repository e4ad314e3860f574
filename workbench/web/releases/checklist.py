"""A gate as people read it: one word for a list, and a checklist that leads to each fix."""

from collections.abc import Iterable
from enum import StrEnum

import msgspec

from workbench.apps.releases.gate import Gate
from workbench.apps.releases.reasons import Reason, ReasonCode

RUN_MENDS = frozenset({ReasonCode.NOT_RUN, ReasonCode.STALE})
_BY_A_BUTTON = RUN_MENDS | {ReasonCode.NEEDS_APPROVAL, ReasonCode.OUT_OF_ORDER}
_WITH_THE_RUN = Reason(ReasonCode.NOT_VERIFIED, "It is verified alongside a run of all its cases.")
_FIXES = {
    ReasonCode.PROBLEMS: "Open the problem",
    ReasonCode.UNACCEPTED: "Read the diff",
    ReasonCode.NO_TESTS: "Write a case",
    ReasonCode.SCRIPTED_ONLY: "Open the cases",
    ReasonCode.NOT_GREEN: "See the run",
    ReasonCode.NOT_VERIFIED: "Open Verify",
    ReasonCode.VERIFY_ERROR: "Open Verify",
    ReasonCode.NEEDS_SAFETY: "Open Safety",
    ReasonCode.HELD_BACK: "See why",
}


class Stage(StrEnum):
    """How far a gate has got. Each is also the name of a status that pages can draw."""

    PUBLISHED = "published"
    READY = "ready"
    # Open only because the project does not require tests. It must not look green.
    UNGUARDED = "unguarded"
    # The same, and publishing it takes a confirmation.
    FAILING = "failing"
    IN_REVIEW = "in-review"
    BLOCKED = "blocked"


class ChecklistTopic(StrEnum):
    FILES = "files"
    TESTS = "tests"
    VERIFY = "verify"
    APPROVAL = "approval"
    SAFETY = "safety"


# Any other reason is about safety.
_TOPICS = {
    ReasonCode.PROBLEMS: ChecklistTopic.FILES,
    ReasonCode.UNACCEPTED: ChecklistTopic.FILES,
    ReasonCode.NOT_RUN: ChecklistTopic.TESTS,
    ReasonCode.STALE: ChecklistTopic.TESTS,
    ReasonCode.NO_TESTS: ChecklistTopic.TESTS,
    ReasonCode.NOT_GREEN: ChecklistTopic.TESTS,
    ReasonCode.SCRIPTED_ONLY: ChecklistTopic.TESTS,
    ReasonCode.NOT_VERIFIED: ChecklistTopic.VERIFY,
    ReasonCode.VERIFY_ERROR: ChecklistTopic.VERIFY,
    ReasonCode.NEEDS_APPROVAL: ChecklistTopic.APPROVAL,
}


class CheckState(StrEnum):
    MET = "met"
    BLOCKED = "blocked"
    NOT_REQUIRED = "not-required"
    NOT_CHECKED = "not-checked"


class Check(msgspec.Struct, frozen=True):
    topic: ChecklistTopic
    title: str
    outcome: CheckState
    reasons: tuple[Reason, ...]


def stage_of(gate: Gate) -> Stage:
    if gate.red and gate.open:
        return Stage.FAILING
    if gate.is_published:
        return Stage.PUBLISHED
    if gate.open:
        return Stage.READY if gate.certifying else Stage.UNGUARDED
    asked = gate.review is not None and needs_only(gate.reasons, ReasonCode.NEEDS_APPROVAL)
    return Stage.IN_REVIEW if asked else Stage.BLOCKED


def needs_only(reasons: Iterable[Reason], code: ReasonCode) -> bool:
    return {reason.code for reason in reasons} == {code}


def needs_run(reasons: Iterable[Reason]) -> bool:
    return any(reason.code in RUN_MENDS for reason in reasons)


def fix_of(reason: Reason) -> str:
    """What a link to the reason's page says. Empty where the fix is a button instead."""
    if not reason.path or reason.code in _BY_A_BUTTON:
        return ""
    return _FIXES.get(reason.code, "Open")


def checklist(gate: Gate) -> list[Check]:
    project = gate.automation.project
    # The gate looks no further than files that do not load, so the rest is not thereby met.
    is_broken = any(reason.code is ReasonCode.PROBLEMS for reason in gate.reasons)

    def check(topic: ChecklistTopic, title: str, is_required: bool) -> Check:
        reasons = tuple(
            r for r in gate.reasons if _TOPICS.get(r.code, ChecklistTopic.SAFETY) is topic
        )
        if reasons:
            return Check(topic, title, CheckState.BLOCKED, reasons)
        if not is_required:
            return Check(topic, title, CheckState.NOT_REQUIRED, ())
        if topic is ChecklistTopic.VERIFY and not gate.is_verified and not is_broken:
            return Check(topic, title, CheckState.BLOCKED, (_WITH_THE_RUN,))
        return Check(topic, title, CheckState.NOT_CHECKED if is_broken else CheckState.MET, ())

    passes = "Every case passes on this content"
    if gate.certifying and gate.certifying.tolerated:
        passes = "A pass rate is accepted for this content"
    return [
        check(ChecklistTopic.FILES, "The files have no problems", True),
        check(ChecklistTopic.TESTS, passes, project.require_tests),
        check(ChecklistTopic.VERIFY, "Verify finds no error", project.require_tests),
        check(ChecklistTopic.SAFETY, "It meets its safety obligations", project.require_safety),
        check(
            ChecklistTopic.APPROVAL, "A reviewer approves this content", project.require_approval
        ),
    ]
