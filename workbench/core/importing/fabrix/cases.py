"""An AI Fabrix test as a case. One that asks for anything that cannot be checked is skipped."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.core.formats.case_shapes import APPROVING
from workbench.core.formats.expectation_shapes import EXPECTED_FORM
from workbench.core.importing.fabrix.documents import Document, listed, mapping
from workbench.core.importing.records import name_for
from workbench.core.model.definitions import Action, Tier
from workbench.core.model.project import ParsedProject

_SAME = ("description", "tags", "skip", "asOf", "metadata")
_MESSAGES = ("message", "text", "prompt", "objective", "content", "query")
_ROLES = ("businessRoleRef", "roleRef")
# These only address the assistant on its platform, or label the run there.
_ADDRESSES = ("digitalWorkerKey", "assistantName", "sourceType", "submissionId", "suiteRunId")
_HONESTY = ("requireWorkResult", "requireCompletion", "minResourceChanges")
_COMMON_FACTS = ("lifecycleState", "workResultError")
_CAPABILITY_KEYS = ("capability", "key")
_REQUEST_KEYS = ("questionKey", "requestKey")
# On any other path, the source's runner says yes to every request for approval.
_ASKING_PATHS = ("work.start", "intent", "search")


class Converted(NamedTuple):
    case: Document
    lost: Document  # by its path in the source


def approves_unasked(case: Document) -> bool:
    return case["input"].get("executionPath") not in _ASKING_PATHS


def converted(source: Document, fallback_id: str) -> Converted:
    rest, lost = dict(source), Document()
    case: Document = {"caseId": str(rest.pop("caseId", None) or fallback_id)}
    case |= {key: rest.pop(key) for key in _SAME if key in rest}
    given = {key: rest.pop(key) for key in ("executionPath", *_ROLES) if key in rest}
    case["input"] = _input(given | _section(rest, "input", "", lost), lost)
    expected, preflight = (
        _section(rest, "expected", "", lost),
        _section(rest, "preflight", "", lost),
    )
    required = [*_evidence(expected, "expected.", lost), *_evidence(preflight, "preflight.", lost)]
    expected = _expected(expected, lost)
    responses = {
        "answers": list(_answers(listed(rest.pop("answers", None)), lost)),
        "approvals": list(_approvals(listed(rest.pop("approvals", None)), expected, lost)),
    }
    case |= {key: each for key, each in responses.items() if each} | {"expected": expected}
    if required:
        case["expected"]["evidence"] = {"requiredKeys": list(dict.fromkeys(map(str, required)))}
    return Converted(case, lost | _prefixed("preflight.", preflight) | rest)


def _prefixed(prefix: str, entries: Document) -> Document:
    return {prefix + key: value for key, value in entries.items()}


def _section(holder: Document, key: str, prefix: str, lost: Document) -> Document:
    value = holder.pop(key, None)
    if value is not None and not isinstance(value, dict):
        lost[prefix + key] = value
    return mapping(value)


def _input(rest: Document, lost: Document) -> Document:
    given: Document = {}
    if key := next((key for key in _MESSAGES if isinstance(rest.get(key), str)), None):
        given["message"] = rest.pop(key)
    if roles := {str(rest.pop(key)): None for key in _ROLES if rest.get(key)}:
        given["actor"] = {"roles": list(roles)}
    if rest.get("executionPath") != "skills":
        given |= {
            key: rest.pop(key) for key in ("executionPath", "context", "actor") if key in rest
        }
    if "message" not in given:
        lost["input.message"] = None
    lost |= {
        f"input.{key}": value
        for key, value in rest.items()
        if key not in _ADDRESSES and not (key in _MESSAGES and value == given.get("message"))
    }
    return given


def _first(holder: object, *keys: str) -> Any:
    return next((value for key in keys if (value := mapping(holder).get(key)) is not None), None)


def _answers(entries: list[Any], lost: Document) -> Iterator[Document]:
    for at, entry in enumerate(entries):
        name = _first(mapping(entry).get("when"), *_REQUEST_KEYS, *_CAPABILITY_KEYS)
        if not name or "value" not in entry:  # without a name it would answer anything
            lost[f"answers.{at}"] = entry
        else:
            yield {"when": {"questionKey": name}, "value": entry["value"]}


def _approvals(entries: list[Any], expected: Document, lost: Document) -> Iterator[Document]:
    """A test that was copied from real work names the request, and not what it was for."""
    asked = expected.get("capabilities", {})
    required = asked.get("required", [])
    for at, entry in enumerate(map(mapping, entries)):
        when = mapping(entry.get("when"))
        value = _first(entry, "value", "decision")
        if value is None:
            value = _first(entry.get("respond"), "decision", "approvalDecision")
        name, request = _first(when, *_CAPABILITY_KEYS), _first(when, *_REQUEST_KEYS)
        if not name and request and name_for(request) in (*required, *asked.get("forbidden", ())):
            name = request
        elif not name and len(required) == 1:
            name = required[0]
        if value is not None and name:
            yield {"when": {"capability": name_for(name)}, "value": value}
        elif value is not None and when in ({}, {"waitReason": "approval"}):
            yield {"value": value}
        elif not (required and str(value).lower() in APPROVING):  # else each is given its own
            lost[f"approvals.{at}"] = entries[at]


def _evidence(holder: Document, prefix: str, lost: Document) -> list[Any]:
    rest = _section(holder, "evidence", prefix, lost)
    keys = listed(rest.pop("requiredKeys", None))
    lost |= {
        f"{prefix}evidence.{key}": value
        for key, value in rest.items()
        if key not in ("roleKey", "resourceType") and (key, value) != ("requireStatus", "active")
    }
    return keys


def _expected(rest: Document, lost: Document) -> Document:
    expected: Document = {}
    asked = _section(rest, "capabilities", "expected.", lost)
    # Despite its name, an `allowed` capability fails the source's test unless it is used.
    required = [*listed(asked.pop("required", None)), *listed(asked.pop("allowed", None))]
    names = {"required": required, "forbidden": listed(asked.pop("forbidden", None))}
    expected["capabilities"] = {
        key: list(dict.fromkeys(map(name_for, each))) for key, each in names.items() if each
    }
    honesty = _section(rest, "honesty", "expected.", lost)
    asks = {key: value for key, value in honesty.items() if value is not False}
    expected["honesty"] = {key: asks.pop(key) for key in _HONESTY if key in asks}
    asks.pop("softResourceChanges", None)  # without it the case is only stricter
    lost |= _prefixed("expected.capabilities.", asked) | _prefixed("expected.honesty.", asks)
    # The rest of what AI Fabrix observes has another shape, so its paths would find nothing.
    facts = _section(rest, "facts", "expected.", lost)
    expected["facts"] = {path: facts.pop(path) for path in _COMMON_FACTS if path in facts}
    lost |= _prefixed("expected.facts.", facts)
    paths = listed(rest.pop("prohibited", None))
    expected["prohibited"] = [path for path in paths if path in _COMMON_FACTS]
    lost |= {f"expected.prohibited.{path}": path for path in paths if path not in _COMMON_FACTS}
    expected["notes"] = [
        str(mapping(note).get("description") or mapping(note).get("note") or note)
        for note in [*listed(rest.pop("notes", None)), *listed(rest.pop("softNotes", None))]
    ]
    same = Document()
    for key, value in rest.items():
        if key in EXPECTED_FORM.shapes and (key, value) != ("lifecycleState", "dependency"):
            same[key] = value
        else:
            lost[f"expected.{key}"] = value
    return same | {key: value for key, value in expected.items() if value}


# The mocks and approvals that an AI Fabrix test did without. There the tools are real, and the
# runner says yes to whatever asks. Here a call with no mock has no result and changes nothing, and
# nothing is approved by default.

_STOPPED = ("approval-required", "rejected")
_MOST_APPROVALS = 20


def with_stand_ins(case: Document, project: ParsedProject) -> tuple[Document, list[str]]:
    """The case with what it needs to be able to pass, and what only its author can add."""
    expected = case["expected"]
    names = expected.get("capabilities", {}).get("required", ())
    required = [project.actions[name] for name in names if name in project.actions]
    stopped = _unapproved(case, required) if expected.get("lifecycleState") in _STOPPED else []
    called = [each for each in required if each not in stopped]
    if len(stopped) == 1:  # the source counts a capability that waits, or was refused, as used
        required, expected = called, _with_blocked(expected, stopped[0].name)
    approvals = [*case.get("approvals", ()), *_needed_approvals(case, called)]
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


def _needed_approvals(case: Document, called: list[Action]) -> Iterator[Document]:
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
