"""Functions that make dates, times of day and durations, and that name a date's parts."""

from datetime import date, datetime
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.language.functions import builtin
from workbench.core.language.functions.arguments import as_number, as_time, as_wall, as_whole
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import (
    DAY,
    DURATIONS,
    SECOND,
    WIDEST_OFFSET,
    Days,
    FarDate,
    Months,
    Stamp,
    TimeOfDay,
    amount_of,
    calendar_of,
    nanoseconds,
    read_temporal,
)
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import Value, same, show

# Not the calendar module's names, which follow the machine's locale.
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


def _shown(scope: Scope, value: Value) -> int:
    """As `as_wall`, but in any year."""
    return value.amount if isinstance(value, Stamp | FarDate) else amount_of(as_wall(scope, value))


def _at(day: int, clock: Value) -> Stamp:
    if not isinstance(read := read_temporal(clock), TimeOfDay):
        raise BadValue(f'{show(clock)} is not a time of day, like "09:30:00"')
    return Stamp(day - day % DAY + read.amount, read.zone)


@builtin(
    "dateAndTime(from: date, time?) -> dateTime",
    'dateAndTime("2024-02-29", "09:30:00Z") = dateAndTime("2024-02-29T09:30:00Z")',
    feel="",
)
def _date_and_time(scope: Scope, day: Value, clock: Value = None) -> Value:
    """The instant of ISO text, or of a date and a time of day. It keeps a named zone."""
    made = day if clock is None else _at(_shown(scope, day), clock)
    read = read_temporal(made) if isinstance(made, str) and "@" in made else None
    return read if isinstance(read, Stamp) else instant(as_time(scope, made), scope.zone)


@builtin(
    "dateAndTimeAsWritten(from: any, time?) -> dateTime",
    'dateAndTimeAsWritten("2024-02-29T23:30:00-05:00").hour = 23',
    feel="date and time(from|date, time)",
    solve="asWritten",
)
def _as_written(scope: Scope, day: Value, clock: Value = None) -> Stamp:
    """FEEL's date and time, which keeps its own offset or zone, or has neither."""
    read = read_temporal(day) or (parse_time(day, scope.zone) if type(day) is str else None)
    if isinstance(read, date):
        offset = nanoseconds(read.utcoffset()) if isinstance(read, datetime) else None
        read = Stamp(amount_of(read), offset) if abs(offset or 0) <= WIDEST_OFFSET else None
    if not isinstance(read, Stamp | FarDate):
        raise BadValue(f'{show(day)} is not a date and time, like "2026-01-31T09:30:00"')
    if clock is not None:
        return _at(read.amount, clock)
    return read if isinstance(read, Stamp) else Stamp(read.amount)


@builtin(
    "time(from: any, minute: number?, second: number?, offset: duration?) -> time",
    'time(9, 30, 0) = "09:30:00"',
    feel="time(from|hour, minute, second, offset)",
)
def _time(scope: Scope, *parts: Value) -> TimeOfDay:
    """The time of day of text or an instant, or from an hour, a minute and a second."""
    if len(parts) == 1:
        text = parts[0].removeprefix("T") if type(parts[0]) is str else parts[0]  # as ISO allows
        if isinstance(read := read_temporal(text), TimeOfDay):
            return read
        if isinstance(parts[0], Stamp):
            return TimeOfDay(parts[0].amount, parts[0].zone)
        try:
            return TimeOfDay(_shown(scope, parts[0]))
        except BadValue:
            raise BadValue(f'{show(parts[0])} is not a time of day, like "09:30:00"') from None
    if len(parts) == 2:
        raise BadValue("time takes one value, or an hour, a minute and a second")
    hour, minute, second = as_whole(parts[0]), as_whole(parts[1]), as_number(parts[2])
    if not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60):
        raise BadValue(f"there is no time of day {hour}:{minute}:{show(second)}")
    at = (hour * 60 + minute) * 60 * SECOND + int(ARITHMETIC.multiply(second, SECOND))
    if len(parts) == 3:
        return TimeOfDay(at)
    offset = read_temporal(parts[3])
    if not isinstance(offset, Days) or abs(offset.amount) > WIDEST_OFFSET or offset.amount % SECOND:
        raise BadValue(f'{show(parts[3])} is not an offset from UTC, like "PT2H"')
    return TimeOfDay(at, offset.amount)


@builtin("duration(from: text) -> duration", 'duration("PT36H") = "P1DT12H"')
def _duration(scope: Scope, text: Value) -> Days | Months:
    """The duration that ISO text spells."""
    if not isinstance(read := read_temporal(text), DURATIONS):
        raise BadValue(f'{show(text)} is not a duration, like "P1DT12H" or "P1Y6M"')
    return read


@builtin(
    "yearsAndMonthsDuration(from: date, to: date) -> duration",
    'yearsAndMonthsDuration("2011-12-22", "2013-08-24") = "P1Y8M"',
)
def _months_between(scope: Scope, *ends: Value) -> Months:
    """The completed years and months from one date to another, whatever the times of day."""
    start, end = (calendar_of(_shown(scope, each) // DAY) for each in ends)
    first, last = sorted((start, end))
    months = (last[0] - first[0]) * 12 + last[1] - first[1] - (last[2] < first[2])
    return Months(months if start <= end else -months)


@builtin("is(value1: any, value2: any) -> boolean", 'not(is(@"09:00:00Z", @"10:00:00+01:00"))')
def _is(scope: Scope, a: Value, b: Value) -> bool:
    """Whether they are one value of one type, with the same offset or zone."""
    return type(a) is type(b) and same(scope.own(a), b)


@builtin("dayOfWeek(date) -> text", 'dayOfWeek("2024-02-29") = "Thursday"')
def _day_of_week(scope: Scope, value: Value) -> str:
    """The day's English name."""
    return _DAYS[as_wall(scope, value).weekday()]


@builtin("monthOfYear(date) -> text", 'monthOfYear("2024-02-29") = "February"')
def _month_of_year(scope: Scope, value: Value) -> str:
    """The month's English name."""
    return _MONTHS[as_wall(scope, value).month - 1]


@builtin("dayOfYear(date) -> number", 'dayOfYear("2024-02-29") = 60')
def _day_of_year(scope: Scope, value: Value) -> Decimal:
    """The day's number, from 1 on 1 January."""
    return Decimal(as_wall(scope, value).timetuple().tm_yday)


@builtin("weekOfYear(date) -> number", 'weekOfYear("2021-01-03") = 53')
def _week_of_year(scope: Scope, value: Value) -> Decimal:
    """The ISO week's number."""
    return Decimal(as_wall(scope, value).isocalendar().week)
