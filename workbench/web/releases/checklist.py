"""A gate as people read it: one word for a list, and a checklist that leads to each fix."""

from collections.abc import Iterable
from enum import StrEnum

import msgspec

from workbench.apps.releases.gate import Gate
from workbench.apps.releases.reasons import Code, Reason

RUN_MENDS = frozenset({Code.NOT_RUN, Code.STALE})
_OF_FILES = frozenset({Code.PROBLEMS, Code.UNACCEPTED})
_OF_TESTS = RUN_MENDS | {Code.NO_TESTS, Code.NOT_GREEN, Code.SCRIPTED_ONLY}
_WITH_THE_RUN = Reason(Code.NOT_VERIFIED, "It is verified alongside a run of all its cases.")
_FIXES = {
    Code.PROBLEMS: "Open the problem",
    Code.UNACCEPTED: "Read the diff",
    Code.NO_TESTS: "Write a case",
    Code.SCRIPTED_ONLY: "Open the cases",
    Code.NOT_GREEN: "See the run",
    Code.NOT_VERIFIED: "Open Verify",
    Code.VERIFY_ERROR: "Open Verify",
    Code.NEEDS_SAFETY: "Open Safety",
    Code.HELD_BACK: "See why",
}


class Stage(StrEnum):
    """Each is also the name of a status that pages can draw."""

    PUBLISHED = "published"
    READY = "ready"
    # Open only because the project does not require tests. It must not look green.
    UNGUARDED = "unguarded"
    # The same, and publishing it takes a confirmation.
    FAILING = "failing"
    IN_REVIEW = "in-review"
    BLOCKED = "blocked"


class Topic(StrEnum):
    FILES = "files"
    TESTS = "tests"
    VERIFY = "verify"
    APPROVAL = "approval"
    SAFETY = "safety"


class Outcome(StrEnum):
    MET = "met"
    BLOCKED = "blocked"
    NOT_REQUIRED = "not-required"
    NOT_CHECKED = "not-checked"


class Check(msgspec.Struct, frozen=True):
    topic: Topic
    title: str
    outcome: Outcome
    reasons: tuple[Reason, ...]


def stage_of(gate: Gate) -> Stage:
    if gate.red and gate.open:
        return Stage.FAILING
    if gate.is_published:
        return Stage.PUBLISHED
    if gate.open:
        return Stage.READY if gate.certifying else Stage.UNGUARDED
    asked = gate.review is not None and needs_only(gate.reasons, Code.NEEDS_APPROVAL)
    return Stage.IN_REVIEW if asked else Stage.BLOCKED


def needs_only(reasons: Iterable[Reason], code: Code) -> bool:
    return {reason.code for reason in reasons} == {code}


def needs_run(reasons: Iterable[Reason]) -> bool:
    return any(reason.code in RUN_MENDS for reason in reasons)


def fix_of(reason: Reason) -> str:
    """What a link to the reason's page says. Empty where the fix is a button instead."""
    if not reason.path or reason.code in RUN_MENDS | {Code.NEEDS_APPROVAL, Code.OUT_OF_ORDER}:
        return ""
    return _FIXES.get(reason.code, "Open")


def checklist(gate: Gate) -> list[Check]:
    project = gate.automation.project
    # The gate looks no further than files that do not load, so the rest is not thereby met.
    is_broken = any(reason.code is Code.PROBLEMS for reason in gate.reasons)

    def check(topic: Topic, title: str, is_required: bool) -> Check:
        reasons = tuple(reason for reason in gate.reasons if _topic(reason) is topic)
        if reasons:
            return Check(topic, title, Outcome.BLOCKED, reasons)
        if not is_required:
            return Check(topic, title, Outcome.NOT_REQUIRED, ())
        if topic is Topic.VERIFY and not gate.is_verified and not is_broken:
            return Check(topic, title, Outcome.BLOCKED, (_WITH_THE_RUN,))
        return Check(topic, title, Outcome.NOT_CHECKED if is_broken else Outcome.MET, ())

    return [
        check(Topic.FILES, "The files have no problems", True),
        check(Topic.TESTS, "Every case passes on this content", project.require_tests),
        check(Topic.VERIFY, "Verify finds no error", project.require_tests),
        check(Topic.SAFETY, "It meets its safety obligations", project.require_safety),
        check(Topic.APPROVAL, "A reviewer approves this content", project.require_approval),
    ]


def _topic(reason: Reason) -> Topic:
    if reason.code in _OF_FILES:
        return Topic.FILES
    if reason.code in _OF_TESTS:
        return Topic.TESTS
    if reason.code in (Code.NOT_VERIFIED, Code.VERIFY_ERROR):
        return Topic.VERIFY
    return Topic.APPROVAL if reason.code is Code.NEEDS_APPROVAL else Topic.SAFETY
