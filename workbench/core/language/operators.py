"""The operators of clauses: all that is known of each is in its entry of `Operator`.

The file reader, the schema, the engine, the index, the solver, mutants, sentences, forms and the
manual read those entries, so a new operator is one more entry. What an entry leaves out costs
speed or a proof, never a right answer.
"""

import operator
from collections.abc import Callable
from datetime import date, datetime, tzinfo
from decimal import Decimal
from enum import Enum, StrEnum, auto
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, Self

from workbench.core.faults import BadValue
from workbench.core.language.ranges import Range
from workbench.core.language.temporal import CLASSES, order, spells_time
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import Opaque, Value, composed

Truth = bool | None
# Of two values that are there. None means "cannot be compared". It never raises.
Comparison = Callable[[Value, Value, tzinfo], Truth]


def _instants(a: Value, b: Value, zone: tzinfo) -> tuple[date, date] | None:
    a = parse_time(a, zone) if type(a) is str else a
    b = parse_time(b, zone) if type(b) is str else b
    if isinstance(a, date) and isinstance(b, date):
        return instant(a, zone), instant(b, zone)
    return None


def equal(a: Value, b: Value, zone: tzinfo) -> Truth:
    kind = type(a)
    if kind in CLASSES or type(b) in CLASSES:
        sign = order(a, b, zone)
        # It is text too, so it differs from any that spells something else.
        return sign == 0 if sign is not None else False if str in (kind, type(b)) else None
    if kind is not type(b):
        if isinstance(a, Opaque) or isinstance(b, Opaque):  # a case gives one as its text
            return str(a) == str(b) if str in (kind, type(b)) else None
        times = _instants(a, b, zone)
        return times[0] == times[1] if times else None
    if kind is list:
        return len(a) == len(b) and all(equal(x, y, zone) for x, y in zip(a, b, strict=True))
    if kind is dict:
        return a.keys() == b.keys() and all(equal(item, b[key], zone) for key, item in a.items())
    if kind is not str and isinstance(a, Opaque):
        return equal(a.parts, b.parts, zone) if kind is Range else None
    if a == b:
        return True
    return kind is str and not (a.isascii() and b.isascii()) and composed(a) == composed(b)


def temporal_order(a: Value, b: Value, zone: tzinfo) -> int | None:
    """Where one is a `Temporal`, or both are texts that spell durations or times of day."""
    is_read = type(a) in CLASSES or type(b) in CLASSES or spells_time(b)
    return order(a, b, zone) if is_read else None


def ordered(holds: Callable[[Any, Any], bool]) -> Comparison:
    def compare(a: Value, b: Value, zone: tzinfo) -> Truth:
        if type(a) is type(b) and type(a) in (Decimal, date):
            return holds(a, b)
        times = _instants(a, b, zone)
        if times:
            return holds(*times)
        sign = temporal_order(a, b, zone)
        return None if sign is None else holds(sign, 0)

    return compare


_at_least, _at_most = ordered(operator.ge), ordered(operator.le)


def _between(value: Value, bounds: Value, zone: tzinfo) -> Truth:
    if type(bounds) is not list or len(bounds) != 2:
        return None
    low, high = _at_least(value, bounds[0], zone), _at_most(value, bounds[1], zone)
    return False if low is False or high is False else low and high


_less = ordered(operator.lt)


def sign_of(a: Value, b: Value, zone: tzinfo) -> int | None:
    """-1, 0 or 1, as `<` and `>` have it in an expression, where text goes by its letters."""
    if type(a) is type(b) is str and not (parse_time(a, zone) and parse_time(b, zone)):
        return (composed(a) > composed(b)) - (composed(a) < composed(b))
    if (is_less := _less(a, b, zone)) is None:
        return None
    return -1 if is_less else int(bool(_less(b, a, zone)))


def _inside(value: Value, span: Range, zone: tzinfo) -> Truth:
    if span.sign in ("=", "!="):
        found = equal(value, span.start, zone)
        return None if found is None else found == (span.sign == "=")
    low = 1 if span.start is None else sign_of(value, span.start, zone)
    high = 1 if span.end is None else sign_of(span.end, value, zone)
    if low is None or high is None:
        return None
    return low + span.has_start > 0 and high + span.has_end > 0


def _member(value: Value, members: Value, zone: tzinfo) -> Truth:
    """Unknown when the list holds nothing of the value's type. A range stands for its values."""
    if type(members) is not list:
        return _inside(value, members, zone) if type(members) is Range else None
    result: Truth = None if members else False
    for member in members:
        is_span = type(member) is Range and type(value) is not Range
        found = _inside(value, member, zone) if is_span else equal(value, member, zone)
        if found:
            return True
        if found is False:
            result = False
    return result


def _contains(whole: Value, part: Value, zone: tzinfo) -> Truth:
    if isinstance(whole, str):
        return composed(part) in composed(whole) if isinstance(part, str) else None
    return _member(part, whole, zone)


def _on_text(holds: Callable[[str, str], bool]) -> Comparison:
    return lambda a, b, zone: (
        holds(composed(a), composed(b)) if isinstance(a, str) and isinstance(b, str) else None
    )


def _opposite(compare: Comparison) -> Comparison:
    def opposite(a: Value, b: Value, zone: tzinfo) -> Truth:
        found = compare(a, b, zone)
        return None if found is None else not found

    return opposite


@lru_cache(maxsize=1024)
def pattern(source: str, ignore_case: bool = False) -> Any:
    """RE2 takes linear time whatever the pattern, so no rule can hang a worker."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(composed(source), options)
    except re2.error as error:
        reason = error.args[0]
        reason = reason.decode(errors="replace") if isinstance(reason, bytes) else reason
        raise BadValue(f'the pattern "{source}" is not valid RE2: {reason}') from None


def _searching(ignore_case: bool) -> Comparison:
    def search(text: Value, source: Value, zone: tzinfo) -> Truth:
        if not isinstance(text, str) or not isinstance(source, str):
            return None
        try:
            return pattern(source, ignore_case).search(composed(text)) is not None
        except (BadValue, UnicodeError):
            return None

    return search


def _not_compared(a: Value, b: Value, zone: tzinfo) -> Truth:
    raise TypeError("isNull and ai compare no two values: `logic` reads them itself")


class OperandForm(StrEnum):
    """What is written after an operator, in the manual's words."""

    VALUE = "any value"
    ORDERED = "a number, a time or a duration"
    BOUNDS = "`[low, high]`"
    LIST = "a list"
    TEXT = "text"
    PATTERN = "an RE2 pattern"
    FLAG = "`true` or `false`"
    QUESTION = "a yes-or-no question"

    @property
    def joint(self) -> str:
        """What a sentence puts between its members. Empty for an operand that is one value."""
        return " and " if self is OperandForm.BOUNDS else ", " if self is OperandForm.LIST else ""


class Basis(Enum):
    """All that a clause's truth depends on. Indexes and partitions of tables rely on it."""

    UNSTATED = auto()  # it is run for every value
    TEXT = auto()  # it is run too, but is never unknown for two texts, so it hides no warning
    EQUALITY = auto()  # which of its constants the value equals
    ORDER = auto()  # where the value lies among its constants
    PRESENCE = auto()  # whether there is a value


_SEVERAL = frozenset(form for form in OperandForm if form.joint)
_ORDERED = (Decimal, date, datetime)
_CONSTANT_TYPES: dict[Basis, tuple[type, ...]] = {
    Basis.TEXT: (str,),
    Basis.EQUALITY: (*_ORDERED, str, bool),
    Basis.ORDER: _ORDERED,
}


class Terms(Protocol):
    """What the entries use of the module `solver.terms`. To use more of it, name it here."""

    def lt(self, a: Any, b: Any) -> Any: ...
    def le(self, a: Any, b: Any) -> Any: ...


class Symbols(Protocol):
    """What the solver can say of two symbolic values. Each is unknown for types it does not fit."""

    @property
    def terms(self) -> Terms: ...
    def is_list(self, a: Any, /) -> bool: ...
    def equal(self, a: Any, b: Any, /) -> Any: ...
    def numbers(self, holds: Callable[[Any, Any], Any], a: Any, b: Any, /) -> Any: ...
    def ordered(self, holds: Callable[[Any, Any], Any], a: Any, b: Any, /) -> Any: ...
    def between(self, a: Any, bounds: Any, /) -> Any: ...
    def member(self, a: Any, members: Any, /) -> Any: ...
    def texts(self, operator: "Operator", a: Any, b: Any, /) -> Any: ...


class OperatorSpec(NamedTuple):
    """An operator's entry. Other operators are named as files spell them."""

    phrase: str  # between the key and the operand, in a sentence
    compare: Comparison
    manual: str  # when it is true
    example: tuple[str, str, str]  # in YAML: an operand, a value that meets it, one that does not
    takes: OperandForm = OperandForm.VALUE
    # After "expected". Without it, the phrase less its "is".
    wish: str = ""
    # For `ignoreCase`. Without it, `compare` is given both values in one letter case.
    compare_any_case: Comparison | None = None
    # The results that stand although a member of the operand, read from a key, is missing.
    despite_missing: tuple[bool, ...] = ()
    # True exactly where this one is false.
    opposite: str = ""
    basis: Basis = Basis.UNSTATED
    # Without it or the opposite's, the solver takes any result to be possible until it has run
    # `compare` on those very values.
    solve: Callable[[Symbols, Any, Any], Any] | None = None
    # Its mutants: the one that differs at the boundary, and the one written by mistake.
    # Without the second, the mistake is the opposite, or a `not`.
    boundary: str = ""
    mistaken_for: str = ""

    def constants(self, operand: Value) -> list[Value] | None:
        """The constants in a literal operand, or None if `basis` does not hold for them."""
        types = _CONSTANT_TYPES.get(self.basis)
        if types is None:
            return [] if self.basis is Basis.PRESENCE else None
        if self.takes not in _SEVERAL:
            return [operand] if type(operand) in types else None
        return operand if type(operand) is list and set(map(type, operand)) <= set(types) else None


class Operator(StrEnum):
    """An operator's name. Its value is its spelling in files, stored records and content hashes."""

    spec: OperatorSpec

    def __new__(cls, spelling: str, spec: OperatorSpec) -> Self:
        member = str.__new__(cls, spelling)
        member._value_, member.spec = spelling, spec
        return member

    @classmethod
    def named(cls, name: str) -> "Operator | None":
        return _BY_LOWER_CASE.get(name.lower())

    # fmt: off
    EQUALS = "equals", OperatorSpec(
        "is", equal,
        "The value is the operand. Lists and objects are compared member by member.",
        ("gold", "gold", "Gold"),
        opposite="notEquals", basis=Basis.EQUALITY, solve=lambda s, a, b: s.equal(a, b),
    )
    NOT_EQUALS = "notEquals", OperatorSpec(
        "is not", _opposite(equal),
        "The value is another of the operand's type.",
        ("gold", "silver", "gold"),
        opposite="equals", basis=Basis.EQUALITY,
    )
    GREATER_THAN = "greaterThan", OperatorSpec(
        "is more than", ordered(operator.gt),
        "The value is greater, or later.",
        ("100", "100.01", "100"),
        takes=OperandForm.ORDERED, boundary="greaterOrEqual", mistaken_for="lessThan",
        basis=Basis.ORDER, solve=lambda s, a, b: s.ordered(s.terms.lt, b, a),
    )
    GREATER_OR_EQUAL = "greaterOrEqual", OperatorSpec(
        "is at least", _at_least,
        "The value is greater, later or the same.",
        ("100", "100", "99.99"),
        takes=OperandForm.ORDERED, boundary="greaterThan", mistaken_for="lessOrEqual",
        basis=Basis.ORDER, solve=lambda s, a, b: s.ordered(s.terms.le, b, a),
    )
    LESS_THAN = "lessThan", OperatorSpec(
        "is less than", ordered(operator.lt),
        "The value is less, or earlier.",
        ("2026-03-01", "2026-02-28", "2026-03-01"),
        takes=OperandForm.ORDERED, boundary="lessOrEqual", mistaken_for="greaterThan",
        basis=Basis.ORDER, solve=lambda s, a, b: s.ordered(s.terms.lt, a, b),
    )
    LESS_OR_EQUAL = "lessOrEqual", OperatorSpec(
        "is at most", _at_most,
        "The value is less, earlier or the same.",
        ("30", "30", "31"),
        takes=OperandForm.ORDERED, boundary="lessThan", mistaken_for="greaterOrEqual",
        basis=Basis.ORDER, solve=lambda s, a, b: s.ordered(s.terms.le, a, b),
    )
    BETWEEN = "between", OperatorSpec(
        "is between", _between,
        "The value lies between the two, both included.",
        ("[18, 25]", "25", "26"),
        takes=OperandForm.BOUNDS, despite_missing=(False,),
        basis=Basis.ORDER, solve=lambda s, a, b: s.between(a, b),
    )
    IN = "in", OperatorSpec(
        "is one of", _member,
        "The value equals a member of the list.",
        ("[DE, FR]", "FR", "US"),
        takes=OperandForm.LIST, despite_missing=(True,), opposite="notIn",
        basis=Basis.EQUALITY, solve=lambda s, a, b: s.member(a, b),
    )
    NOT_IN = "notIn", OperatorSpec(
        "is none of", _opposite(_member),
        "The value equals no member of the list.",
        ("[DE, FR]", "US", "FR"),
        takes=OperandForm.LIST, despite_missing=(False,), opposite="in", basis=Basis.EQUALITY,
    )
    CONTAINS = "contains", OperatorSpec(
        "contains", _contains,
        "The operand is part of the text, or a member of the list.",
        ("late", "too late", "[later]"),
        wish="it to contain", opposite="notContains", basis=Basis.TEXT,
        solve=lambda s, a, b: s.member(b, a) if s.is_list(a) else s.texts(Operator.CONTAINS, a, b),
    )
    NOT_CONTAINS = "notContains", OperatorSpec(
        "does not contain", _opposite(_contains),
        "The operand is no part of the text, or no member of the list.",
        ("late", "on time", "[late, lost]"),
        wish="it not to contain", opposite="contains", basis=Basis.TEXT,
    )
    STARTS_WITH = "startsWith", OperatorSpec(
        "starts with", _on_text(str.startswith),
        "The text starts with the operand.",
        ("INV", "INV-7", "7-INV"),
        takes=OperandForm.TEXT, wish="it to start with", mistaken_for="endsWith",
        basis=Basis.TEXT, solve=lambda s, a, b: s.texts(Operator.STARTS_WITH, a, b),
    )
    ENDS_WITH = "endsWith", OperatorSpec(
        "ends with", _on_text(str.endswith),
        "The text ends with the operand.",
        (".pdf", "bill.pdf", "bill.pdf.exe"),
        takes=OperandForm.TEXT, wish="it to end with", mistaken_for="startsWith",
        basis=Basis.TEXT, solve=lambda s, a, b: s.texts(Operator.ENDS_WITH, a, b),
    )
    MATCHES = "matches", OperatorSpec(
        "matches", _searching(ignore_case=False),
        "The pattern is found anywhere in the text. `^` and `$` tie it to the ends.",
        ("'[0-9]{4}$'", "order 2041", "2041 orders"),
        takes=OperandForm.PATTERN, wish="it to match",
        compare_any_case=_searching(ignore_case=True),
        basis=Basis.TEXT, solve=lambda s, a, b: s.texts(Operator.MATCHES, a, b),
    )
    IS_NULL = "isNull", OperatorSpec(
        "is missing", _not_compared,
        "The key is null or missing; with `false`, it is neither. It is never unknown.",
        ("true", "null", "0"),
        takes=OperandForm.FLAG, basis=Basis.PRESENCE,
    )
    AI = "ai", OperatorSpec(
        "gets a yes from the AI to", _not_compared,
        "The model answers yes about the value.",
        ("'Is it rude?'", "Get lost", "Thank you"),
        takes=OperandForm.QUESTION,
    )
    # fmt: on


_BY_LOWER_CASE = {each.lower(): each for each in Operator}
BY_SPELLING = {str(each): each for each in Operator}
IS_PRESENT = "is present"  # the phrase of `isNull: false`


def _folded(value: Value) -> Value:
    if type(value) is list:
        return [_folded(item) for item in value]
    if type(value) is dict:
        return {key: _folded(item) for key, item in value.items()}
    return composed(value).casefold() if isinstance(value, str) else value


def comparison(name: Operator, ignore_case: bool = False) -> Comparison:
    compare = name.spec.compare
    if not ignore_case:
        return compare
    return name.spec.compare_any_case or (lambda a, b, zone: compare(_folded(a), _folded(b), zone))
