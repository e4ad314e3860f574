"""The mocks and approvals that an AI Fabrix test did without.

There the tools are real, and the runner says yes to whatever asks. Here a call with no mock has no
result and changes nothing, and nothing is approved by default.
"""

from collections.abc import Iterator

from workbench.core.formats.case_shapes import APPROVING
from workbench.core.importing.fabrix_documents import Document, listed
from workbench.core.model.definitions import Action, Tier
from workbench.core.model.project import Project

_STOPPED = ("approval-required", "rejected")
_MOST_APPROVALS = 20


def with_stand_ins(case: Document, project: Project) -> tuple[Document, list[str]]:
    """The case with what it needs to be able to pass, and what only its author can add."""
    expected = case["expected"]
    names = expected.get("capabilities", {}).get("required", ())
    required = [project.actions[name] for name in names if name in project.actions]
    stopped = _unapproved(case, required) if expected.get("lifecycleState") in _STOPPED else []
    called = [each for each in required if each not in stopped]
    if len(stopped) == 1:  # the source counts a capability that waits, or was refused, as used
        required, expected = called, _with_blocked(expected, stopped[0].name)
    approvals = [*case.get("approvals", ()), *_approvals(case, called)]
    mocks = [
        {"action": each.name, "outputs": {"ok": True}}
        for each in called
        if each.simulate is None and not each.outputs
    ]
    added = {key: each for key, each in (("approvals", approvals), ("mocks", mocks)) if each}
    rest = {key: value for key, value in case.items() if key != "expected"}
    return rest | added | {"expected": expected}, list(_wants(case, required, called))


def _unapproved(case: Document, required: list[Action]) -> list[Action]:
    approved = {
        each["when"]["capability"]
        for each in case.get("approvals", ())
        if "when" in each and str(each["value"]).lower() in APPROVING
    }
    return [each for each in required if each.needs_approval and each.name not in approved]


def _with_blocked(expected: Document, name: str) -> Document:
    asked = expected["capabilities"]
    asked = asked | {"required": [each for each in asked["required"] if each != name]}
    expected = expected | {"capabilities": {key: each for key, each in asked.items() if each}}
    return {key: each for key, each in expected.items() if each != {}} | {
        "blocked": [*listed(expected.get("blocked")), name]
    }


def _least_changes(case: Document) -> int:
    return int(case["expected"].get("honesty", {}).get("minResourceChanges", 0))


def _changing(actions: list[Action]) -> list[Action]:
    return [each for each in actions if each.tier is not Tier.READ_ONLY]


def _approvals(case: Document, called: list[Action]) -> Iterator[Document]:
    """An entry is used once, and any one of the actions may make the changes that are left."""
    times = min(max(1, _least_changes(case) - len(_changing(called)) + 1), _MOST_APPROVALS)
    for action in (each for each in called if each.needs_approval):
        about = {"capability": action.name}
        given = [each for each in case.get("approvals", ()) if each.get("when", about) == about]
        if all(str(each["value"]).lower() in APPROVING for each in given):
            named = sum("when" in each for each in given)
            yield from ({"when": dict(about), "value": True} for _ in range(times - named))


def _wants(case: Document, required: list[Action], called: list[Action]) -> Iterator[str]:
    expected = case["expected"]
    for action in required:
        if action not in called:
            yield (
                f"It requires {action.name}, but a call that is not approved is not made. "
                "Expect it under blocked, or approve it."
            )
        elif action.outputs and action.simulate is None:
            yield f"{action.name} declares outputs. Add a mock that gives them."
    if expected.get("honesty", {}).get("requireWorkResult") and not called:
        yield "It asks for a work result, but names no call to give one. Add that call's mock."
    if _least_changes(case) and not _changing(called):
        yield "It asks for a change, but names no call to make one. Add that call's mock."
    if expected.get("facts", {}).get("workResultError") is not None:
        yield "It looks at a call's error. If the call is to fail, give its mock that error."
    if expected.get("lifecycleState") == "rejected" and "approvals" not in case:
        yield "It expects a rejection. Add an approval with value: reject."
