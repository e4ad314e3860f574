"""Dates and instants. A date is its midnight in the project's time zone."""

import calendar
import re
from datetime import date, datetime, time, timezone, tzinfo
from functools import lru_cache
from typing import TypeVar

D = TypeVar("D", bound=date)

ZONE_NAME = r"[A-Z][\w+-]*(?:/[\w+-]+){0,3}"
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d"
    r"(?P<time>[Tt ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?:[Zz]|[-+]\d\d(?::?\d\d)?))?"
    rf"(?:@(?P<zone>{ZONE_NAME}))?)?"
)
_USUAL = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d))?")
_MIDNIGHT = time()


@lru_cache(maxsize=1024)
def zone_named(name: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def parse_time(text: str, zone: tzinfo) -> date | None:
    """An ISO date, or an instant if the text has a time of day."""
    try:
        if _USUAL.fullmatch(text):
            return (date if len(text) == 10 else datetime).fromisoformat(text)
        if not (found := _ISO.fullmatch(text := text.strip())):
            return None
        if not found["time"]:
            return date.fromisoformat(text)
        rest = found["time"][1:].partition("@")[0].replace(" ", "").upper()
        moment = datetime.fromisoformat(f"{text[:10]}T{rest}")
        if not found["zone"]:
            return instant(moment, zone)
        if not (named := zone_named(found["zone"])):
            return None
        # An offset goes with a name only to tell the second pass of an hour that comes twice.
        first, second = (moment.replace(tzinfo=named, fold=n).utcoffset() for n in (0, 1))
        is_told = moment.tzinfo is None or moment.utcoffset() == second != first
        return instant(moment, named) if is_told else None
    except (ValueError, OverflowError):
        return None


def instant(moment: date, zone: tzinfo) -> datetime:
    """With a fixed offset: two datetimes in one named zone would compare by the wall clock."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, _MIDNIGHT)
    if type(moment) is datetime and type(moment.tzinfo) is timezone:
        return moment
    offset = moment.utcoffset()
    if offset is None:
        offset = moment.replace(tzinfo=zone).utcoffset()
    assert offset is not None
    return datetime.combine(moment.date(), moment.time(), timezone(offset))


def wall_clock(moment: date, zone: tzinfo) -> datetime:
    if isinstance(moment, datetime):
        local = moment.astimezone(zone)
        return datetime.combine(local, local.time())
    return datetime.combine(moment, _MIDNIGHT)


def time_text(moment: date) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def add_months(moment: D, months: int) -> D:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    day = moment.day
    if day > 28:
        day = min(day, calendar.monthrange(year, month + 1)[1])
    return moment.replace(year, month + 1, day)


def completed_months(start: datetime, end: datetime) -> int:
    if end < start:
        return -completed_months(end, start)
    months = (end.year - start.year) * 12 + end.month - start.month
    return months - ((end.day, end.time()) < (start.day, start.time()))
