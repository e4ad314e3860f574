"""Arithmetic on dates, times of day and durations, and their parts.

Each operation gives None for operands that are not its business, and the plain operator goes on.
"""

from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from functools import cmp_to_key

from workbench.core.faults import BadValue
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.temporal import (
    DAY,
    DURATIONS,
    HOUR,
    MICROSECOND,
    MINUTE,
    SECOND,
    Days,
    FarDate,
    Months,
    Stamp,
    Temporal,
    TimeOfDay,
    amount_of,
    calendar_of,
    date_at,
    gaps,
    months_later,
    nanoseconds,
    order,
    read_pair,
    read_temporal,
    why_unlike,
)
from workbench.core.language.times import add_months, instant, parse_time, wall_clock
from workbench.core.language.values import Value, noun_of, show

_CLOCK_PARTS = {"hour": (HOUR, DAY), "minute": (MINUTE, HOUR), "second": (SECOND, MINUTE)}
# The unit of each, and the amount at which it starts again.
_PARTS: dict[type, dict[str, tuple[int, int | None]]] = {
    Months: {"years": (12, None), "months": (1, 12)},
    Days: {"days": (DAY, None), **{f"{name}s": each for name, each in _CLOCK_PARTS.items()}},
    TimeOfDay: {**_CLOCK_PARTS},
}


_ON_THE_WALL = ("year", "month", "day", "hour", "minute")


def part_of(value: Value, name: str, zone: tzinfo) -> Value:
    """`born.year`, `wait.hours`. An instant's parts are those in the project's time zone."""
    if type(value) is str:
        value = parse_time(value, zone) or read_temporal(value)
    if isinstance(value, date) and 1 < value.year < 9999 and name in _ON_THE_WALL:
        return Decimal(getattr(wall_clock(value, zone), name))
    if name in ("timezone", "time offset"):
        return _zone_part(value, name, zone)
    if isinstance(value, date | Stamp | FarDate):
        try:
            at = amount_of(wall_clock(value, zone)) if isinstance(value, date) else value.amount
        except OverflowError:
            return None
        if name in (names := ("year", "month", "day")):
            return Decimal(calendar_of(at // DAY)[names.index(name)])
        if name == "weekday":
            return Decimal((at // DAY - 1) % 7 + 1)
        value = TimeOfDay(at)
    if name not in _PARTS.get(type(value), ()):
        return None
    unit, cycle = _PARTS[type(value)][name]
    size = abs(value.amount) % cycle if cycle else abs(value.amount)
    sign = -1 if value.amount < 0 else 1
    if unit == SECOND:
        return ARITHMETIC.divide(sign * size, SECOND)
    return ARITHMETIC.create_decimal(sign * (size // unit))


def _zone_part(value: Value, name: str, zone: tzinfo) -> Value:
    if isinstance(value, datetime):
        try:
            offset = value.astimezone(zone).utcoffset()
        except OverflowError:
            return None
        return str(zone) if name == "timezone" else Days(nanoseconds(offset))
    if not isinstance(value, Stamp | TimeOfDay) or value.zone is None:
        return None
    if name == "timezone":
        return value.zone if isinstance(value.zone, str) else None
    offsets = {value.offset} if isinstance(value, Stamp) else set(value.offsets)
    return Days(offsets.pop()) if len(offsets) == 1 else None


def _shifted(start: Value, span: Days | Months, zone: tzinfo) -> Value:
    if type(start) is type(span):
        return type(span)(start.amount + span.amount)
    if isinstance(start, TimeOfDay) and isinstance(span, Days):
        return TimeOfDay(start.amount + span.amount, start.zone)
    if isinstance(start, Stamp):
        if isinstance(span, Days):
            return start.after(span.amount)
        return Stamp(months_later(start.amount, span.amount), start.zone)
    if isinstance(start, FarDate):
        if isinstance(span, Days):
            return date_at(start.amount + span.amount)
        return date_at(months_later(start.amount, span.amount))
    if not isinstance(start, date):
        raise BadValue(f'"{start}" and "{span}" do not add up, as months differ in length')
    if isinstance(span, Months):
        moved = add_months(wall_clock(start, zone), span.amount)
        return instant(moved, zone) if isinstance(start, datetime) else moved.date()
    if isinstance(start, datetime):
        return start + timedelta(microseconds=span.amount // MICROSECOND)
    return start + timedelta(span.amount // DAY)


def negated(span: Days | Months) -> Days | Months:
    return type(span)(-span.amount)


def add(a: Value, b: Value, zone: tzinfo) -> Value:
    x, y = read_pair(a, b, zone)
    for start, span in (x, y), (y, x):
        if isinstance(span, DURATIONS) and isinstance(start, date | Temporal):
            return _shifted(start, span, zone)
    return None


def subtract(a: Value, b: Value, zone: tzinfo) -> Value:
    if type(a) is Decimal:  # `-x` is `0 - x`
        return negated(b) if not a and isinstance(b, DURATIONS) else None
    x, y = read_pair(a, b, zone)
    if not isinstance(x, date | Temporal) or not isinstance(y, date | Temporal):
        return None
    if isinstance(y, DURATIONS):
        return _shifted(x, negated(y), zone)
    days: list[Value] = [each for each in (x, y) if type(each) in (date, FarDate)]
    if len(days) == 2:
        first, last = (each.amount if type(each) is FarDate else amount_of(each) for each in days)
        return Days(first - last)
    # A date is an instant, its midnight, and FEEL takes no instant from a local date and time.
    is_local = any(isinstance(each, Stamp) and each.zone is None for each in (x, y))
    if len(found := gaps(x, y, zone)) != 1 or (days and is_local):
        raise BadValue(f"{show(b)} cannot be taken from {show(a)}{why_unlike(x, y)}")
    return Days(found.pop())


def _scaled(span: Days | Months, amount: Decimal) -> Days | Months:
    if amount.adjusted() >= ARITHMETIC.prec:
        raise BadValue(f'"{span}" grew too long to be a duration')
    is_fine = isinstance(span, Months) or span.amount % MICROSECOND
    step = 1 if is_fine else MICROSECOND
    return type(span)(int(ARITHMETIC.divide(amount, step)) * step)


def multiply(a: Value, b: Value, zone: tzinfo) -> Value:
    for span, factor in (a, b), (b, a):
        if isinstance(span, DURATIONS) and type(factor) is Decimal:
            return _scaled(span, ARITHMETIC.multiply(span.amount, factor))
    return None


def divide(a: Value, b: Value, zone: tzinfo) -> Value:
    if not isinstance(a, DURATIONS) and not isinstance(b, DURATIONS):
        return None
    if isinstance(a, DURATIONS) and type(b) is Decimal and b:
        return _scaled(a, ARITHMETIC.divide(a.amount, b))
    x, y = read_temporal(a), read_temporal(b)
    if not isinstance(x, DURATIONS) or not isinstance(y, type(x)):
        return None
    if not y.amount:
        raise BadValue(f"it divides by {show(b)}, which is zero")
    return ARITHMETIC.divide(x.amount, y.amount)


OPERATORS = {"+": add, "-": subtract, "*": multiply, "/": divide}


def total(items: list[Value]) -> Days | Months:
    """Of durations of one kind, or text that spells them."""
    spans: list[Value] = [read_temporal(item) for item in items]
    for item, span in zip(items, spans, strict=True):
        if not isinstance(span, DURATIONS) or type(span) is not type(spans[0]):
            raise BadValue(f"{show(item)} is {noun_of(item)}, and cannot be added to the others")
    try:
        made: Days | Months = type(spans[0])(sum(span.amount for span in spans))
    except OverflowError:
        raise BadValue("the total is too long to be a duration") from None
    return made


def ascending(items: list[Value], zone: tzinfo) -> list[Value]:
    """For a list that holds a `Temporal`. Text in it becomes what it spells."""
    typed = next(item for item in items if isinstance(item, Temporal))

    def compare(a: Value, b: Value) -> int:
        if (found := order(a, b, zone)) is None:
            raise BadValue(f"{show(a)} cannot be compared with {show(b)}{why_unlike(a, b)}")
        return found

    read = (read_pair(item, typed, zone)[0] or item for item in items)
    return sorted(read, key=cmp_to_key(compare))
