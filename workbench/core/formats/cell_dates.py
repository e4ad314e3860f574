"""Dates as spreadsheets write them: `31.1.2026`, `1/31/2026 9:00 AM`, `31 Jan 2026`."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from workbench.core.formats.cell_numbers import narrowed
from workbench.core.language.faults import BadValue
from workbench.core.language.times import instant, parse_time

DAY_FIRST, MONTH_FIRST = "day first", "month first"
EPOCH = date(1899, 12, 30)  # day 0 of Excel, LibreOffice and Google Sheets
# Five digits are 1927 to 2173. A shorter number is more likely a year.
_SERIAL = re.compile(r"([1-9][0-9]{4})(?:[.,]([0-9]+))?")
_MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_CLOCK = re.compile(r",?[ T]+(\d{1,2}):(\d\d)(?::(\d\d))?\s*(?:([ap])\.?m\.?)?$", re.IGNORECASE)
_DIGITS = re.compile(r"(\d{1,4})([-./]) ?(\d{1,2})\2 ?(\d{1,4})")
_WORDED = re.compile(
    r"(?:[a-z]{3,9}, )?(?:(\d{1,2})(?:st|nd|rd|th|\.)?[ -]([a-z]{3,9})\.?"
    r"|([a-z]{3,9})\.? (\d{1,2})(?:st|nd|rd|th)?),?[ -](\d{4}|\d\d)"
)


def date_readings(text: str, zone: tzinfo, declared: bool) -> dict[str, date]:
    """The date under each order of day and month that makes sense of the text."""
    text = narrowed(text)
    if moment := parse_time(text, zone):
        return {DAY_FIRST: moment, MONTH_FIRST: moment}
    clock = _CLOCK.search(text)
    readings = {}
    for order, (year, month, day) in _parts(
        text[: clock.start()] if clock else text, declared
    ).items():
        try:
            found = date(int(year), int(month), int(day))
            readings[order] = (
                instant(datetime.combine(found, _time(clock)), zone) if clock else found
            )
        except ValueError:
            continue
        if len(year) < 4:
            raise BadValue(f'"{text}" does not say its century. Write it like 2026-01-31')
    return readings


def serial_date(text: str, zone: tzinfo, epoch: date = EPOCH) -> date | None:
    """`46053`, or `46053.5` for noon: what a spreadsheet shows of a date that lost its format."""
    if not (serial := _SERIAL.fullmatch(text)):
        return None
    day = epoch + timedelta(int(serial[1]))
    seconds = timedelta(seconds=round(float(f"0.{serial[2] or 0}") * 86400))
    return instant(datetime.combine(day, time()) + seconds, zone) if seconds else day


def _parts(text: str, declared: bool) -> dict[str, tuple[str, str, str]]:
    if digits := _DIGITS.fullmatch(text):
        first, mark, second, third = digits.groups()
        if len(first) == 4:
            return dict.fromkeys((DAY_FIRST, MONTH_FIRST), (first, second, third))
        if len(third) != 4 and not (len(third) == 2 and (declared or mark == "/")):
            return {}
        if mark == ".":  # nobody puts the month first with dots
            return dict.fromkeys((DAY_FIRST, MONTH_FIRST), (third, second, first))
        return {DAY_FIRST: (third, second, first), MONTH_FIRST: (third, first, second)}
    if worded := _WORDED.fullmatch(text.lower()):
        word, day = worded[2] or worded[3], worded[1] or worded[4]
        for number, month in enumerate(_MONTHS, 1):
            if month.startswith(word):
                return dict.fromkeys((DAY_FIRST, MONTH_FIRST), (worded[5], str(number), day))
    return {}


def _time(clock: re.Match[str]) -> time:
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + (12 if clock[4].lower() == "p" else 0)
    return time(hour, int(clock[2]), int(clock[3] or 0))
