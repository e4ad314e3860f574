"""Dates and instants. A date is its midnight in the project's time zone."""

import calendar
import re
from datetime import date, datetime, time, timezone, tzinfo
from typing import TypeVar

D = TypeVar("D", bound=date)

_ISO = re.compile(
    r"\d{4}-\d\d-\d\d"
    r"(?P<time>[Tt ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?:[Zz]|[-+]\d\d(?::?\d\d)?))?)?"
)


def parse_time(text: str, zone: tzinfo) -> date | None:
    """An ISO date, or an instant if the text has a time of day."""
    text = text.strip()
    found = _ISO.fullmatch(text)
    if not found:
        return None
    try:
        if not found["time"]:
            return date.fromisoformat(text)
        rest = found["time"][1:].replace(" ", "").upper()
        return instant(datetime.fromisoformat(f"{text[:10]}T{rest}"), zone)
    except (ValueError, OverflowError):
        return None


def instant(moment: date, zone: tzinfo) -> datetime:
    """With a fixed offset: two datetimes in one named zone would compare by the wall clock."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    if type(moment) is datetime and type(moment.tzinfo) is timezone:
        return moment
    offset = moment.utcoffset()
    if offset is None:
        offset = moment.replace(tzinfo=zone).utcoffset()
    assert offset is not None
    return datetime.combine(moment.date(), moment.time(), timezone(offset))


def wall_clock(moment: date, zone: tzinfo) -> datetime:
    if isinstance(moment, datetime):
        return moment.astimezone(zone).replace(tzinfo=None)
    return datetime.combine(moment, time())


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
