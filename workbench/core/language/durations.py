"""Durations and times of day. As values they are ISO text; these are that text, read."""

import re
from datetime import date, tzinfo
from decimal import Decimal
from typing import NamedTuple

from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.times import parse_time, wall_clock
from workbench.core.language.values import Value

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
