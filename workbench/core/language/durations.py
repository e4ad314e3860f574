"""Durations and times of day. As values they are ISO text; these are that text, read."""

import operator
import re
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.scope import Scope
from workbench.core.language.times import add_months, instant, parse_time, wall_clock
from workbench.core.language.values import Value, show

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
_LONGEST = 100
_MONTHS = re.compile(r"(-?)P(?=.)(?:(\d+)Y)?(?:(\d+)M)?", re.ASCII)
_DAYS = re.compile(
    r"(-?)P(?=.)(?:(\d+)W)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.(\d*))?S)?)?",
    re.ASCII,
)
_CLOCK = re.compile(
    r"([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?(?:([Zz])|([-+])([01]\d):([0-5]\d))?",
    re.ASCII,
)


def _fraction(micros: int) -> str:
    return f".{micros % SECOND:06}".rstrip("0").rstrip(".")


def _units(*counts: tuple[int, str]) -> str:
    return "".join(f"{count}{unit}" for count, unit in counts if count)


class Months(NamedTuple):
    amount: int

    def __str__(self) -> str:
        years, months = divmod(abs(self.amount), 12)
        return f"{'-' * (self.amount < 0)}P{_units((years, 'Y'), (months, 'M')) or '0M'}"


class Days(NamedTuple):
    amount: int  # microseconds

    def __str__(self) -> str:
        size = abs(self.amount)
        clock = _units((size % DAY // HOUR, "H"), (size % HOUR // MINUTE, "M"))
        if size % MINUTE or not size:
            clock += f"{size % MINUTE // SECOND}{_fraction(size)}S"
        return f"{'-' * (self.amount < 0)}P{_units((size // DAY, 'D'))}{clock and 'T'}{clock}"


class Clock(NamedTuple):
    amount: int  # microseconds since midnight
    offset: int | None

    def __str__(self) -> str:
        at, offset = self
        text = f"{at // HOUR:02}:{at % HOUR // MINUTE:02}:{at % MINUTE // SECOND:02}{_fraction(at)}"
        if not offset:
            return text if offset is None else text + "Z"
        hours, minutes = divmod(abs(offset) // MINUTE, 60)
        return f"{text}{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"


def _total(counts: list[str], units: tuple[int, ...], fraction: str = "") -> int:
    whole = sum(int(count or 0) * unit for count, unit in zip(counts, units, strict=True))
    return whole + int(fraction[:6].ljust(6, "0"))


def read_timed(value: Value) -> Months | Days | Clock | None:
    if type(value) is not str or len(value) > _LONGEST:
        return None
    if found := _MONTHS.fullmatch(value):
        sign, *counts = found.groups("")
        return Months(_total(counts, (12, 1)) * (-1 if sign else 1))
    if found := _DAYS.fullmatch(value):
        sign, *counts, fraction = found.groups("")
        size = _total(counts, (7 * DAY, DAY, HOUR, MINUTE, SECOND), fraction)
        return Days(-size if sign else size)
    if found := _CLOCK.fullmatch(value):
        *counts, fraction, utc, sign, hours, minutes = found.groups("")
        offset = _total([hours, minutes], (HOUR, MINUTE)) * (-1 if sign == "-" else 1)
        at = _total(counts, (HOUR, MINUTE, SECOND), fraction)
        return Clock(at, offset if utc or sign else None)
    return None


def part_of(value: Value, name: str, zone: tzinfo) -> Decimal | None:
    """`born.year`, `wait.hours`. An instant's parts are those in the project's time zone."""
    moment = parse_time(value, zone) if type(value) is str else value
    if isinstance(moment, date):
        try:
            local = wall_clock(moment, zone)
        except OverflowError:
            return None
        if name in ("year", "month", "day", "weekday"):
            return Decimal(local.isoweekday() if name == "weekday" else getattr(local, name))
        value = local.time().isoformat()
    read = read_timed(value)
    if read is None or (type(read), name) not in _PARTS:
        return None
    unit, cycle = _PARTS[type(read), name]
    size = abs(read.amount) % cycle if cycle else abs(read.amount)
    sign = -1 if read.amount < 0 else 1
    if unit == SECOND:
        return ARITHMETIC.divide(sign * size, SECOND)
    return ARITHMETIC.create_decimal(sign * (size // unit))


_PARTS: dict[tuple[type, str], tuple[int, int | None]] = {
    (Months, "years"): (12, None),
    (Months, "months"): (1, 12),
    (Days, "days"): (DAY, None),
    (Days, "hours"): (HOUR, DAY),
    (Days, "minutes"): (MINUTE, HOUR),
    (Days, "seconds"): (SECOND, MINUTE),
    (Clock, "hour"): (HOUR, None),
    (Clock, "minute"): (MINUTE, HOUR),
    (Clock, "second"): (SECOND, MINUTE),
}


# Arithmetic and comparison of dates, times of day and durations. Each function gives None for
# operands that are not its business, and the plain operator goes on.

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
