"""Why an expectation that something is absent held only because it could not be seen."""

import re
from collections.abc import Mapping

from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    Named,
    Not,
    Operator,
)
from workbench.core.language.keys import is_index, read, segments
from workbench.core.language.scope import FixedScope, Scope
from workbench.core.language.values import Value, as_text
from workbench.core.model.definitions import Tier
from workbench.core.model.expectations import (
    AnyExpectation,
    Assertion,
    Calls,
    Check,
    Fact,
    Plain,
    Prohibited,
    Records,
    RuleMatched,
)
from workbench.core.model.observation import Call, How, Observation
from workbench.core.model.outside import MASK
from workbench.core.model.project import Project
from workbench.core.testing.judge_calls import fitting_calls, made_calls

_SEEKING = frozenset(
    (Operator.CONTAINS, Operator.STARTS_WITH, Operator.ENDS_WITH, Operator.MATCHES)
)
_SEEKS = re.compile(r"\b(?:contains|startsWith|endsWith|matches)\s*\(")
_NEGATES = re.compile(r"\b(?:not|false)\b|!=")
_AT_LEAST = (Operator.GREATER_THAN, Operator.GREATER_OR_EQUAL)


def hollow_pass(
    expectation: AnyExpectation,
    observed: Observation,
    actual: Value,
    project: Project,
) -> str | None:
    match expectation:
        case Assertion(condition):
            masked = _masked(actual) if _denies(condition, project.conditions) else None
            return masked or _unread(observed)
        case Fact(clause):
            return _fact(clause, observed, actual)
        case Prohibited(path):
            return _prohibited(segments(path), observed)
        case Calls():
            assert observed.as_of is not None
            scope = FixedScope(observed.context, project.zone, observed.as_of)
            return _calls(expectation, observed, scope)
        case Records():
            return _kept_remotely("records", observed)
        case RuleMatched():
            return _kept_remotely("rules", observed)
        case Plain(Check.NOT_CONTAINS):
            return _masked(actual)
        case Plain(Check.REQUIRE_COMPLETION):
            return _unseen_failure(("workResultError",), observed)
    return None


def _fact(clause: Clause, observed: Observation, actual: Value) -> str | None:
    if clause.key == "changes" and clause.operator not in _AT_LEAST:
        return _uncounted(observed)
    path = segments(clause.key)
    unseen = _unseen_failure(path, observed) if actual is None else None
    masked = _masked(actual) if _denies(clause, {}) else None
    return unseen or masked or _kept_remotely(path[0], observed)


def _prohibited(path: tuple[str, ...], observed: Observation) -> str | None:
    calls = observed.calls
    match path:
        case ("workResult",) if observed.preview is not None and observed.stdout is None:
            return None  # this says that nothing was run, which is known
        case ("workResult", *_) if calls and calls[-1].how is How.REPORTED:
            return _unreported(calls[-1], "outputs")
        case ("workResult" | "context", *_):
            return _unread(observed)
        case ("calls", at, "inputs" | "outputs" as side, *_) if is_index(at):
            return _unreported(calls[int(at)], side) if int(at) < len(calls) else None
        case ("replyJson", _, *_) if observed.reply_json is None:
            return "the reply is not JSON"
    return _unseen_failure(path, observed) or _kept_remotely(path[0], observed)


def _calls(expectation: Calls, observed: Observation, scope: Scope) -> str | None:
    times, inputs = expectation.times, expectation.inputs
    if not inputs:
        return None
    # A cap such as `times: 0` also says something of the calls that did not fit.
    is_capped = times is not None and times.operator not in _AT_LEAST
    counted = fitting_calls(expectation, observed, scope)
    for call in made_calls(observed):
        is_left_out = call not in counted
        if call.name != expectation.name or (is_left_out and not is_capped):
            continue
        denied = [read(call.inputs, each.key) for each in inputs if _denies(each, {}, is_left_out)]
        if reason := _masked(denied) or _unreported(call, "inputs"):
            return reason
    return None


def _denies(condition: Condition, named: Mapping[str, Condition], negated: bool = False) -> bool:
    """Whether it can hold because a text lacks some part."""
    match condition:
        case Clause(_, operator):
            return operator in _SEEKING if negated else operator is Operator.NOT_CONTAINS
        case Not(part):
            return _denies(part, named, not negated)
        case AllOf(parts) | AnyOf(parts):
            return any(_denies(part, named, negated) for part in parts)
        case Named(name):
            return _denies(named[name], named, negated)
        case Expr(source):
            return bool(_SEEKS.search(source) and (negated or _NEGATES.search(source)))


def _masked(actual: Value) -> str | None:
    return "a secret in it is masked" if MASK in as_text(actual) else None


def _unread(observed: Observation) -> str | None:
    """An action's outputs."""
    if observed.stdout is None and observed.preview is not None:
        return "a dry run gives no outputs"
    if observed.stdout and not observed.errors and observed.calls[0].outputs is None:
        return "what it printed is not one JSON object, so its outputs are unknown"
    return None


def _unreported(call: Call, side: str) -> str | None:
    """Many channels give no more than a tool's name."""
    has_no_answer = call.outputs is None and call.error is None
    is_unknown = not call.inputs if side == "inputs" else has_no_answer
    if call.how is How.REPORTED and is_unknown:
        return f"the assistant did not report the {side} of {call.name}"
    return None


def _unseen_failure(path: tuple[str, ...], observed: Observation) -> str | None:
    """A call whose end was not reported may have failed."""
    match path:
        case ("workResultError",):
            calls = observed.calls
        case ("calls", at, "error") if is_index(at):
            calls = observed.calls[int(at) : int(at) + 1]
        case _:
            return None
    return next(filter(None, (_unreported(call, "outcome") for call in calls)), None)


def _kept_remotely(subject: str, observed: Observation) -> str | None:
    if observed.message is None or subject not in ("records", "rules"):
        return None
    if any(call.how is How.REPORTED for call in observed.calls):
        return f"the assistant ran its own tools, so its {subject} are unknown"
    return None


def _uncounted(observed: Observation) -> str | None:
    """A call that may be a change, and that `changes` leaves out."""
    for call in observed.calls:
        if call.how is How.STUBBED and call.tier is not Tier.READ_ONLY:
            return f"{call.name} has no mock, so it is not counted as a change; add one"
        if call.how is How.REPORTED and call.tier is None and call.error is None:
            return f"{call.name} may have changed something; declare it as an action, with its tier"
    return None
