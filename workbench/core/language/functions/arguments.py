"""The checks that functions and operators make of what they are given."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from functools import wraps

from workbench.core.faults import BadValue, LimitReached
from workbench.core.language.numbers import whole
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import Stamp
from workbench.core.language.times import parse_time, wall_clock
from workbench.core.language.values import Value, composed, noun_of, show
from workbench.core.limits import MAX_TEXT


def as_number(value: Value) -> Decimal:
    if type(value) is not Decimal:
        raise BadValue(f"{show(value)} is {noun_of(value)}, not a number")
    return value


def as_whole(value: Value) -> int:
    number = whole(value)
    if number is None:
        raise BadValue(f"{show(value)} is not a whole number")
    return number


def as_time(scope: Scope, value: Value) -> date:
    moment = parse_time(value, scope.zone) if isinstance(value, str) else value
    if not isinstance(moment, date):
        raise BadValue(f"{show(value)} is not a date")
    return moment


def as_wall(scope: Scope, value: Value) -> datetime:
    """What a calendar and a clock show: a `Stamp`'s own, or else those in the project's zone."""
    moment = as_time(scope, value)
    if isinstance(value, Stamp) and isinstance(moment, datetime):
        return moment.replace(tzinfo=None)
    return wall_clock(moment, scope.zone)


def as_string(scope: Scope, value: Value) -> str:
    if not isinstance(value, str):
        raise BadValue(f"{show(value)} is {noun_of(value)}, not text")
    scope.spend(len(value) // 64)
    return composed(str(value))


def as_list(scope: Scope, value: Value) -> list[Value]:
    if type(value) is not list:
        raise BadValue(f"{show(value)} is not a list")
    scope.spend(len(value))
    return value


def check_length(length: int) -> None:
    if length > MAX_TEXT:
        raise LimitReached(f"A text grew past the limit of {MAX_TEXT:,} characters.")


def allow_text(scope: Scope, length: int) -> None:
    """Before a text of that length is made."""
    check_length(length)
    scope.spend(length // 64)


def section(size: int, start: Value, length: Value = None) -> slice:
    """FEEL counts from 1, and from -1 at the end."""
    at = as_whole(start)
    if not at or abs(at) > size:
        raise BadValue(f"there is no position {at} among {size:,}")
    at = at - 1 if at > 0 else size + at
    if length is not None and as_number(length) < 0:
        raise BadValue(f"a length cannot be {show(length)}")
    return slice(at, None if length is None else at + int(min(length, size)))


def over_list(fold: Callable[[Scope, list[Value]], Value]) -> Callable[..., Value]:
    """Takes one list, or several values. A null among them gives null."""

    @wraps(fold)
    def apply(scope: Scope, *values: Value) -> Value:
        is_list = len(values) == 1 and type(values[0]) is list
        items = as_list(scope, values[0]) if is_list else list(values)
        return None if any(item is None for item in items) else fold(scope, items)

    return apply
