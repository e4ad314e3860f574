"""What each operator means for two values that are there. None means "cannot be compared"."""

import operator
from collections.abc import Callable
from datetime import date, tzinfo
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import Value, composed

Truth = bool | None
Comparison = Callable[[Value, Value, tzinfo], Truth]


class Operator(StrEnum):
    EQUALS = "equals"
    NOT_EQUALS = "notEquals"
    GREATER_THAN = "greaterThan"
    GREATER_OR_EQUAL = "greaterOrEqual"
    LESS_THAN = "lessThan"
    LESS_OR_EQUAL = "lessOrEqual"
    BETWEEN = "between"
    IN = "in"
    NOT_IN = "notIn"
    CONTAINS = "contains"
    NOT_CONTAINS = "notContains"
    STARTS_WITH = "startsWith"
    ENDS_WITH = "endsWith"
    MATCHES = "matches"
    IS_NULL = "isNull"
    AI = "ai"

    @classmethod
    def named(cls, name: str) -> "Operator | None":
        return _OPERATORS.get(name.lower())


_OPERATORS = {operator.lower(): operator for operator in Operator}
ORDERING = frozenset(
    {Operator.GREATER_THAN, Operator.GREATER_OR_EQUAL, Operator.LESS_THAN, Operator.LESS_OR_EQUAL}
)


def _instants(a: Value, b: Value, zone: tzinfo) -> tuple[date, date] | None:
    a = parse_time(a, zone) if type(a) is str else a
    b = parse_time(b, zone) if type(b) is str else b
    if isinstance(a, date) and isinstance(b, date):
        return instant(a, zone), instant(b, zone)
    return None


def equal(a: Value, b: Value, zone: tzinfo) -> Truth:
    kind = type(a)
    if kind is not type(b):
        times = _instants(a, b, zone)
        return times[0] == times[1] if times else None
    if kind is list:
        return len(a) == len(b) and all(equal(x, y, zone) for x, y in zip(a, b, strict=True))
    if kind is dict:
        return a.keys() == b.keys() and all(equal(item, b[key], zone) for key, item in a.items())
    if a == b:
        return True
    return kind is str and not (a.isascii() and b.isascii()) and composed(a) == composed(b)


def ordered(holds: Callable[[Any, Any], bool]) -> Comparison:
    def compare(a: Value, b: Value, zone: tzinfo) -> Truth:
        if type(a) is Decimal and type(b) is Decimal:
            return holds(a, b)
        times = _instants(a, b, zone)
        return holds(*times) if times else None

    return compare


_at_least, _at_most = ordered(operator.ge), ordered(operator.le)


def _between(value: Value, bounds: Value, zone: tzinfo) -> Truth:
    if type(bounds) is not list or len(bounds) != 2:
        return None
    low, high = _at_least(value, bounds[0], zone), _at_most(value, bounds[1], zone)
    return False if low is False or high is False else low and high


def _member(value: Value, members: Value, zone: tzinfo) -> Truth:
    """Unknown when the list holds nothing of the value's type."""
    if type(members) is not list:
        return None
    result: Truth = None if members else False
    for member in members:
        found = equal(value, member, zone)
        if found:
            return True
        if found is False:
            result = False
    return result


def _contains(whole: Value, part: Value, zone: tzinfo) -> Truth:
    if type(whole) is str:
        return composed(part) in composed(whole) if type(part) is str else None
    return _member(part, whole, zone)


def _on_text(holds: Callable[[str, str], bool]) -> Comparison:
    return lambda a, b, zone: holds(composed(a), composed(b)) if type(a) is type(b) is str else None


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
        if type(text) is not str or type(source) is not str:
            return None
        try:
            return pattern(source, ignore_case).search(composed(text)) is not None
        except (BadValue, UnicodeError):
            return None

    return search


_COMPARISONS: dict[Operator, Comparison] = {
    Operator.EQUALS: equal,
    Operator.NOT_EQUALS: _opposite(equal),
    Operator.GREATER_THAN: ordered(operator.gt),
    Operator.GREATER_OR_EQUAL: _at_least,
    Operator.LESS_THAN: ordered(operator.lt),
    Operator.LESS_OR_EQUAL: _at_most,
    Operator.BETWEEN: _between,
    Operator.IN: _member,
    Operator.NOT_IN: _opposite(_member),
    Operator.CONTAINS: _contains,
    Operator.NOT_CONTAINS: _opposite(_contains),
    Operator.STARTS_WITH: _on_text(str.startswith),
    Operator.ENDS_WITH: _on_text(str.endswith),
}


def _folded(value: Value) -> Value:
    if type(value) is list:
        return [_folded(item) for item in value]
    if type(value) is dict:
        return {key: _folded(item) for key, item in value.items()}
    return composed(value).casefold() if type(value) is str else value


def comparison(name: Operator, ignore_case: bool = False) -> Comparison:
    if name is Operator.MATCHES:
        return _searching(ignore_case)
    compare = _COMPARISONS[name]
    if ignore_case:
        return lambda a, b, zone: compare(_folded(a), _folded(b), zone)
    return compare
