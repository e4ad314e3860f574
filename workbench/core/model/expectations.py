"""What a case expects. Each expectation gives exactly one row."""

from enum import StrEnum
from functools import lru_cache

from workbench.core.language.conditions import Clause, Condition, Record, Variant
from workbench.core.language.values import Value


class Expectation(Variant, frozen=True, kw_only=True):
    """`path` is where it stands under `expected`, as if one string were a list of one."""

    path: tuple[str | int, ...] = ()
    line: int = 0

    @property
    def label(self) -> str:
        return _label(self.path)


@lru_cache(maxsize=1024)
def _label(path: tuple[str | int, ...]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).removeprefix(".")


class Assertion(Expectation, frozen=True):
    condition: Condition


class Fact(Expectation, frozen=True):
    """The clause's key is a path in the observation."""

    clause: Clause


class Prohibited(Expectation, frozen=True):
    key: str


class RuleMatched(Expectation, frozen=True):
    name: str
    wanted: bool


class Capability(Expectation, frozen=True):
    name: str
    wanted: bool


class Calls(Expectation, frozen=True):
    name: str
    inputs: tuple[Clause, ...] = ()
    times: Clause | None = None


class Records(Expectation, frozen=True):
    collection: str
    records: list[Value]


class Check(StrEnum):
    """The expectations that are one plain value under their own key."""

    ERRORS = "errors"
    WARNINGS = "warnings"
    LIFECYCLE_STATE = "lifecycleState"
    CALL_ORDER = "callOrder"
    REQUIRE_WORK_RESULT = "requireWorkResult"
    REQUIRE_COMPLETION = "requireCompletion"
    MIN_RESOURCE_CHANGES = "minResourceChanges"
    FILES = "files"
    EXIT_CODE = "exitCode"
    MAX_DURATION_MS = "maxDurationMs"
    NOTES = "notes"
    CONTAINS = "contains"
    NOT_CONTAINS = "notContains"
    CONTAINS_ANY = "containsAny"
    REGEX = "regex"
    MIN_LENGTH = "minLength"
    USED_TOOL = "usedTool"
    NOT_USED_TOOL = "notUsedTool"
    USED_TOPIC = "usedTopic"
    NOT_USED_TOPIC = "notUsedTopic"
    CITED_KNOWLEDGE = "citedKnowledge"
    REQUIRED_KEYS = "requiredKeys"
    NO_SIGN_IN = "noSignIn"
    RUBRIC = "rubric"


class Plain(Expectation, frozen=True):
    check: Check
    value: Value


AnyExpectation = Assertion | Fact | Prohibited | RuleMatched | Capability | Calls | Records | Plain


class Expected(Record, frozen=True, omit_defaults=True):
    expectations: tuple[AnyExpectation, ...] = ()
    soft: bool = False

    def value_of(self, check: Check) -> Value:
        plain = (each for each in self.expectations if isinstance(each, Plain))
        return next((each.value for each in plain if each.check is check), None)

    @property
    def allows_errors(self) -> bool:
        return (
            self.value_of(Check.ERRORS) is True
            or self.value_of(Check.LIFECYCLE_STATE) == "failed"
            or bool(self.value_of(Check.EXIT_CODE))
        )


def subject_of(expectation: AnyExpectation) -> str:
    """The check that it is, or the field of an observation that it looks at."""
    match expectation:
        case Calls() | Capability():
            return "calls"
        case Records():
            return "records"
        case RuleMatched():
            return "rules"
        case Fact(clause):
            return clause.key.partition(".")[0]
        case Prohibited(key):
            return key.partition(".")[0]
        case Plain(check):
            return check
    return ""
