"""Arithmetic and comparison of dates, times of day and durations.

Each function gives None for operands that are not its business, and the plain operator goes on.
"""

import operator
from datetime import date, datetime, timedelta
from decimal import Decimal

from workbench.core.language.durations import DAY, Clock, Days, Months, read_timed
from workbench.core.language.faults import BadValue
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.scope import Scope
from workbench.core.language.times import add_months, instant, parse_time, wall_clock
from workbench.core.language.values import Value, show

_MICROSECOND = timedelta(microseconds=1)
_RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _read(scope: Scope, value: Value) -> Value:
    if type(value) is not str:
        return value
    return read_timed(value) or parse_time(value, scope.zone)


def _shifted(scope: Scope, start: Value, span: Days | Months) -> Value:
    if isinstance(start, Clock) and isinstance(span, Days):
        return str(Clock((start.amount + span.amount) % DAY, start.offset))
    if isinstance(start, Days | Months) and type(start) is type(span):
        return str(type(span)(start.amount + span.amount))
    if not isinstance(start, date):
        raise BadValue(f'"{start}" and "{span}" do not add up, as months differ in length')
    local = wall_clock(start, scope.zone)
    if isinstance(span, Months):
        moved = add_months(local, span.amount)
    elif isinstance(start, datetime):
        return start + span.amount * _MICROSECOND
    else:
        moved = local + span.amount * _MICROSECOND
    return instant(moved, scope.zone) if isinstance(start, datetime) else moved.date()


def _gap(x: Value, y: Value) -> int:
    """How far one time of day, or one duration, is past another."""
    if type(x) is not type(y):
        raise BadValue(f'"{x}" cannot be compared with "{y}", which is of another kind')
    if not isinstance(x, Clock):
        return int(x.amount - y.amount)
    if (x.offset is None) != (y.offset is None):
        raise BadValue(f'only one of "{x}" and "{y}" has an offset from UTC')
    return int(x.amount - (x.offset or 0) - y.amount + (y.offset or 0))


def add(scope: Scope, a: Value, b: Value) -> Value:
    x, y = _read(scope, a), _read(scope, b)
    for start, span in (x, y), (y, x):
        if isinstance(span, Days | Months) and isinstance(start, date | Clock | Days | Months):
            return _shifted(scope, start, span)
    return None


def subtract(scope: Scope, a: Value, b: Value) -> Value:
    x, y = _read(scope, a), _read(scope, b)
    if isinstance(y, Days | Months) and isinstance(x, date | Clock | Days | Months):
        return _shifted(scope, x, type(y)(-y.amount))
    if isinstance(x, Clock) and isinstance(y, Clock):
        return str(Days(_gap(x, y)))
    if not isinstance(x, date) or not isinstance(y, date):
        return None
    if isinstance(x, datetime) or isinstance(y, datetime):
        x, y = instant(x, scope.zone), instant(y, scope.zone)
    return str(Days((x - y) // _MICROSECOND))


def _scaled(span: Days | Months, amount: Decimal) -> str:
    if amount.adjusted() >= ARITHMETIC.prec:
        raise BadValue(f'"{span}" grew too long to be a duration')
    return str(type(span)(int(amount)))


def timed(scope: Scope, symbol: str, a: Value, b: Value) -> Value:
    """For an operator that has a duration or a time of day written on one side."""
    if symbol == "+":
        return add(scope, a, b)
    x, y = read_timed(a), read_timed(b)
    if symbol in _RELATIONS:
        return _RELATIONS[symbol](_gap(x, y), 0) if x and y else None
    if symbol == "*":
        for span, factor in (x, b), (y, a):
            if isinstance(span, Days | Months) and type(factor) is Decimal:
                return _scaled(span, ARITHMETIC.multiply(span.amount, factor))
    elif symbol == "-" and isinstance(y, Days | Months) and type(a) is Decimal and not a:
        return str(type(y)(-y.amount))  # `-x` is `0 - x`
    elif symbol == "/" and isinstance(x, Days | Months):
        if type(b) is Decimal and b:
            return _scaled(x, ARITHMETIC.divide(x.amount, b))
        if y and type(y) is type(x):
            if not y.amount:
                raise BadValue(f"it divides by {show(b)}, which is zero")
            return ARITHMETIC.divide(x.amount, y.amount)
    return None
