"""What an observation cannot answer. Such a row is neither a pass nor a fail."""

from workbench.core.model.conversation import Blind
from workbench.core.model.expectations import (
    AnyExpectation,
    Assertion,
    Check,
    subject_of,
)
from workbench.core.model.observation import Observation

_ABOUT = {
    Blind.TOOLS: (
        *("calls", "workResult", "workResultError", "changes", "records", "rules"),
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
    subject = subject_of(expectation)
    return next((each for each in unjudged if subject in _ABOUT[each]), None)
