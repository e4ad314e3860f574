"""Durations, times of day, and dates and times that keep their own offset or zone.

Each is a `str` that holds its ISO text, which is how it leaves the engine. The text tells the
class. Python compares them as text; the language does so by `order`.
"""

import re
from calendar import monthrange
from collections.abc import Hashable
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, Self, TypeAlias

from workbench.core.language.times import ZONE_NAME, instant, parse_time, zone_named

# Every amount is in nanoseconds, but for that of `Months`.
MICROSECOND, SECOND = 1000, 10**9
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
WIDEST_OFFSET = 18 * HOUR
_LONGEST_TEXT, _LARGEST_AMOUNT, _LAST_YEAR = 100, 10**40, 999_999_999
_CYCLE = 146_097  # the days in 400 years, after which the calendar repeats
_START = datetime.min.replace(tzinfo=UTC)
_TICK = timedelta(microseconds=1)
# A time of day has no date to tell its zone's offset, so it is tried in both seasons.
_SEASONS = tuple(date(2025, month, 15).toordinal() * DAY for month in (1, 7))

Zone: TypeAlias = int | str | None  # an offset from UTC, a name, or neither


class Temporal(str):
    """The base of them all."""

    amount: int
    zone: Zone = None
    noun: str

    @classmethod
    def _made(cls, text: str, amount: int, zone: Zone = None) -> Self:
        if abs(amount) > _LARGEST_AMOUNT:
            raise OverflowError
        made = str.__new__(cls, text)
        made.amount, made.zone = amount, zone
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return read_temporal, (str(self),)


class Months(Temporal):
    """A duration of years and months."""

    noun = "a duration of years and months"

    def __new__(cls, amount: int) -> Self:
        years, months = divmod(abs(amount), 12)
        counts = _counts((years, "Y"), (months, "M")) or "0M"
        return cls._made(f"{'-' * (amount < 0)}P{counts}", amount)


class Days(Temporal):
    """A duration of days and time."""

    noun = "a duration of days and time"

    def __new__(cls, amount: int) -> Self:
        size = abs(amount)
        clock = _counts((size % DAY // HOUR, "H"), (size % HOUR // MINUTE, "M"))
        if size % MINUTE or not size:
            clock += f"{size % MINUTE // SECOND}{_fraction(size)}S"
        days = _counts((size // DAY, "D"))
        return cls._made(f"{'-' * (amount < 0)}P{days}{clock and 'T'}{clock}", amount)


class TimeOfDay(Temporal):
    """A time of day, counted from midnight."""

    noun = "a time of day"

    def __new__(cls, amount: int, zone: Zone = None) -> Self:
        return cls._made(_clock_text(amount) + _zone_text(zone), amount % DAY, zone)

    @property
    def offsets(self) -> list[int]:
        """In winter and in summer."""
        return [_offset_at(season, self.zone) for season in _SEASONS]


class Stamp(Temporal):
    """FEEL's date and time: what a calendar and a clock show, with an offset, a zone or neither.

    It is counted as ordinals are. `is_repeat` picks the second pass of an hour that comes twice.
    """

    noun = "a date and time"
    offset: int

    def __new__(cls, amount: int, zone: Zone = None, is_repeat: bool = False) -> Self:
        offset = _offset_at(amount, zone, is_repeat)
        told = _zone_text(offset) if is_repeat and offset < _offset_at(amount, zone) else ""
        text = f"{_date_text(amount // DAY)}T{_clock_text(amount)}{told}{_zone_text(zone)}"
        made = cls._made(text, amount, zone)
        made.offset = offset
        return made

    def after(self, elapsed: int) -> "Stamp":
        if not isinstance(self.zone, str):
            return Stamp(self.amount + elapsed, self.zone)
        utc = self.amount - self.offset + elapsed
        there = _stand_in(utc).replace(tzinfo=zone_named(self.zone))
        there = there.tzinfo.fromutc(there) if there.tzinfo else there
        return Stamp(utc + nanoseconds(there.utcoffset()), self.zone, bool(there.fold))


class FarDate(Temporal):
    """A date before the year 1 or after 9999, which Python's own cannot be."""

    noun = "a date"

    def __new__(cls, amount: int) -> Self:
        return cls._made(_date_text(amount // DAY), amount - amount % DAY)


DURATIONS = (Days, Months)
CLASSES = frozenset((Days, Months, TimeOfDay, Stamp, FarDate))


def has_temporal(items: list[Any]) -> bool:
    return not CLASSES.isdisjoint(map(type, items))


# The calendar, for any year.


def nanoseconds(span: timedelta | None) -> int:
    return span // _TICK * MICROSECOND if span else 0


def ordinal_of(year: int, month: int, day: int) -> int:
    cycles, rest = divmod(year - 1, 400)
    return date(rest + 1, month, day).toordinal() + cycles * _CYCLE


def calendar_of(ordinal: int) -> tuple[int, int, int]:
    cycles, rest = divmod(ordinal - 1, _CYCLE)
    day = date.fromordinal(rest + 1)
    return day.year + 400 * cycles, day.month, day.day


def months_later(amount: int, months: int) -> int:
    """Clamped to the month's end."""
    year, month, day = calendar_of(amount // DAY)
    year, month = divmod(year * 12 + month - 1 + months, 12)
    last = monthrange(2000 + year % 400, month + 1)[1]
    return ordinal_of(year, month + 1, min(day, last)) * DAY + amount % DAY


def date_at(amount: int) -> date | FarDate:
    is_usual = 1 <= amount // DAY <= date.max.toordinal()
    return date.fromordinal(amount // DAY) if is_usual else FarDate(amount)


def amount_of(moment: date) -> int:
    """What its own calendar and clock show."""
    if not isinstance(moment, datetime):
        return moment.toordinal() * DAY
    return nanoseconds(moment.replace(tzinfo=UTC) - _START) + DAY


def _stand_in(amount: int) -> datetime:
    """A time that Python can hold, at which every zone has the same offset as then."""
    year, month, day = calendar_of(amount // DAY)
    year = year if 400 <= year < 9600 else year % 400 + (400 if year < 400 else 9200)
    return datetime.combine(date(year, month, day), time()) + amount % DAY // MICROSECOND * _TICK


def _offset_at(amount: int, zone: Zone | tzinfo, is_repeat: bool = False) -> int:
    if zone is None or isinstance(zone, int):
        return zone or 0
    rules = zone_named(zone) if isinstance(zone, str) else zone
    return nanoseconds(_stand_in(amount).replace(tzinfo=rules, fold=is_repeat).utcoffset())


# To text and back.


def _fraction(amount: int) -> str:
    return f".{amount % SECOND:09}".rstrip("0").rstrip(".")


def _counts(*counts: tuple[int, str]) -> str:
    return "".join(f"{count}{unit}" for count, unit in counts if count)


def _clock_text(at: int) -> str:
    hour, minute, second = at % DAY // HOUR, at % HOUR // MINUTE, at % MINUTE // SECOND
    return f"{hour:02}:{minute:02}:{second:02}{_fraction(at)}"


def _zone_text(zone: Zone) -> str:
    if not isinstance(zone, int):
        return f"@{zone}" if zone else ""
    return "-+"[zone > 0] + _clock_text(abs(zone)).removesuffix(":00") if zone else "Z"


def _date_text(ordinal: int) -> str:
    year, month, day = calendar_of(ordinal)
    if abs(year) > _LAST_YEAR:
        raise OverflowError
    return f"{'-' * (year < 0)}{abs(year):04}-{month:02}-{day:02}"


_MONTHS = r"(-?)P(?=.)(?:(\d+)Y)?(?:(\d+)M)?"
_DAYS = r"(-?)P(?=.)(?:(\d+)W)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.(\d*))?S)?)?"
_CLOCK = (
    r"(\d\d):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?"
    rf"(?:([Zz])|([-+])(\d\d):([0-5]\d)(?::([0-5]\d))?)?(?:@({ZONE_NAME}))?"
)
_STAMP = rf"(-?(?:[1-9]\d{{4,8}}|\d{{4}}))-(\d\d)-(\d\d)(?:[Tt ]{_CLOCK})?"


def _total(counts: list[str], units: tuple[int, ...], fraction: str = "") -> int:
    whole = sum(int(count or 0) * unit for count, unit in zip(counts, units, strict=True))
    return whole + int(fraction[:9].ljust(9, "0"))


def _clock_in(groups: tuple[str, ...]) -> tuple[int, int | None, str]:
    """The time since midnight, the offset and the zone's name."""
    units, (fraction, utc, sign) = (HOUR, MINUTE, SECOND), groups[3:6]
    at, offset = _total([*groups[:3]], units, fraction), _total([*groups[6:9]], units)
    if at > DAY or offset > WIDEST_OFFSET or (groups[9] and not zone_named(groups[9])):
        raise ValueError
    return at, (-offset if sign == "-" else offset) if utc or sign else None, groups[9]


def _read(text: str) -> Temporal | date | None:
    if found := re.fullmatch(_MONTHS, text):
        sign, *counts = found.groups("")
        return Months(_total(counts, (12, 1)) * (-1 if sign else 1))
    if found := re.fullmatch(_DAYS, text):
        sign, *counts, fraction = found.groups("")
        size = _total(counts, (7 * DAY, DAY, HOUR, MINUTE, SECOND), fraction)
        return Days(-size if sign else size)
    if found := re.fullmatch(_CLOCK, text):
        at, offset, name = _clock_in(found.groups(""))
        return TimeOfDay(at, name or offset) if at < DAY and (offset is None or not name) else None
    if not (found := re.fullmatch(_STAMP, text)):
        return None
    at, offset, name = _clock_in(found.groups("")[3:])
    at += ordinal_of(*map(int, found.groups()[:3])) * DAY
    if not found[4]:
        return date_at(at)
    if offset is None or not name:
        return Stamp(at, name or offset)
    # An offset goes with a name only to tell the second pass of an hour.
    repeat = Stamp(at, name, is_repeat=True)
    return repeat if repeat.offset == offset < Stamp(at, name).offset else None


def read_temporal(value: object) -> Temporal | date | None:
    """What a text spells, as FEEL's `@"…"` reads it. One of these, or a date, is itself."""
    if isinstance(value, Temporal | date):
        return value
    if type(value) is not str or len(value) > _LONGEST_TEXT or not value.isascii():
        return None
    try:
        return _read(value)
    except (ValueError, OverflowError):
        return None


def spells_time(value: object) -> bool:
    """Whether it is plain text that spells a duration or a time of day."""
    return type(value) is str and isinstance(read_temporal(value), (*DURATIONS, TimeOfDay))


# Comparing.


def read_pair(a: object, b: object, zone: tzinfo) -> tuple[Any, Any]:
    """Each value, or what it spells. Text is an instant, unless it meets a `Stamp` like it."""

    def read(value: object, other: object) -> object:
        if type(value) is not str:
            return value
        own = read_temporal(value)
        if isinstance(own, Stamp) and isinstance(other, Stamp) and _are_alike(own, other):
            return own
        return parse_time(value, zone) or own

    return read(a, b), read(b, a)


def _are_alike(x: Temporal, y: Temporal) -> bool:
    return (x.zone is None) == (y.zone is None)


def _since_epoch(value: date | Stamp | FarDate, zone: tzinfo) -> int:
    """What has no offset or zone of its own is in the project's."""
    if isinstance(value, date):
        return amount_of(value) - nanoseconds(instant(value, zone).utcoffset())
    if isinstance(value, Stamp) and value.zone is not None:
        return value.amount - value.offset
    return value.amount - _offset_at(value.amount, zone)


def gaps(x: object, y: object, zone: tzinfo) -> set[int]:
    """How far `x` is past `y`: nothing if they are unlike, and two if it depends on the season."""
    if isinstance(x, Temporal) and isinstance(y, Temporal) and type(x) is type(y):
        if not _are_alike(x, y):
            return set()
        if x.zone is None:
            return {x.amount - y.amount}
    if isinstance(x, TimeOfDay) and isinstance(y, TimeOfDay):
        return {x.amount - y.amount - p + q for p, q in zip(x.offsets, y.offsets, strict=True)}
    if isinstance(x, date | Stamp | FarDate) and isinstance(y, date | Stamp | FarDate):
        return {_since_epoch(x, zone) - _since_epoch(y, zone)}
    return set()


def order(a: object, b: object, zone: tzinfo) -> int | None:
    """-1, 0 or 1, or None if they cannot be compared. Text is read as what it spells."""
    signs = {(gap > 0) - (gap < 0) for gap in gaps(*read_pair(a, b, zone), zone)}
    return signs.pop() if len(signs) == 1 else None


def why_unlike(x: object, y: object) -> str:
    """The end of a sentence that says that two values do not go together."""
    if not isinstance(x, TimeOfDay | Stamp) or not isinstance(y, type(x)):
        return ""
    if None in (x.zone, y.zone):
        return ", as only one of them has an offset from UTC or a zone"
    return ", as the answer depends on the date"


def identity(value: Temporal) -> Hashable:
    """The same for those that are equal. `distinctValues` gives a text or an instant the like."""
    if isinstance(value, Stamp) and value.zone is not None:
        utc = value.amount - value.offset
        if utc % MICROSECOND or not isinstance(date_at(utc), date):
            return utc
        return _START + (utc - DAY) // MICROSECOND * _TICK
    if isinstance(value, TimeOfDay) and value.zone is not None:
        return tuple(value.amount - offset for offset in value.offsets)
    return "str", str(value)
