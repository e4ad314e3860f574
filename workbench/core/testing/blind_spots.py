"""What an observation cannot answer. Such a row is neither a pass nor a fail."""

from workbench.core.language.conditions import Clause, Operator
from workbench.core.language.values import Value, as_text
from workbench.core.model.conversation import Blind
from workbench.core.model.expectations import (
    AnyExpectation,
    Assertion,
    Calls,
    Capability,
    Check,
    Fact,
    Plain,
    Prohibited,
    Records,
)
from workbench.core.model.observation import Observation
from workbench.core.model.outside import MASK

_ABOUT = {
    Blind.TOOLS: (
        *("calls", "workResult", "workResultError", "changes", "records"),
        *(Check.CALL_ORDER, Check.USED_TOOL, Check.NOT_USED_TOOL),
        *(Check.REQUIRE_WORK_RESULT, Check.REQUIRE_COMPLETION, Check.MIN_RESOURCE_CHANGES),
    ),
    Blind.TOPICS: ("topics", Check.USED_TOPIC, Check.NOT_USED_TOPIC),
    Blind.CITATIONS: ("citations", Check.CITED_KNOWLEDGE),
}


def blind_spot(expectation: AnyExpectation, observed: Observation) -> Blind | None:
    if isinstance(expectation, Assertion):
        return None
    # A rule set or an action has no topics or citations to speak of.
    unjudged = (Blind.TOPICS, Blind.CITATIONS) if observed.message is None else observed.unjudged
    subject = _subject(expectation)
    return next((each for each in unjudged if subject in _ABOUT[each]), None)


def _subject(expectation: AnyExpectation) -> str:
    match expectation:
        case Calls() | Capability():
            return "calls"
        case Records():
            return "records"
        case Fact(clause):
            return clause.key.partition(".")[0]
        case Prohibited(key):
            return key.partition(".")[0]
        case Plain(check):
            return check
    return ""


def hollow_pass(expectation: AnyExpectation, observed: Observation, actual: Value) -> str | None:
    """Why an expectation that something is absent held only because it could not be seen."""
    if _denies_a_part(expectation):
        return "a secret in it is masked" if MASK in as_text(actual) else None
    if not observed.stdout:
        return None
    is_about_outputs = isinstance(expectation, Assertion) or (
        isinstance(expectation, Prohibited) and _subject(expectation) in ("context", "workResult")
    )
    if is_about_outputs and not observed.errors and observed.calls[0].outputs is None:
        return "what it printed is not one JSON object, so its outputs are unknown"
    return None


def _denies_a_part(expectation: AnyExpectation) -> bool:
    if isinstance(expectation, Assertion):
        clause = expectation.condition
        return isinstance(clause, Clause) and clause.operator is Operator.NOT_CONTAINS
    if isinstance(expectation, Fact):
        return expectation.clause.operator is Operator.NOT_CONTAINS
    return isinstance(expectation, Plain) and expectation.check is Check.NOT_CONTAINS
