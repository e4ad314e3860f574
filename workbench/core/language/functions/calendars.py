"""Functions that make dates, times of day and durations, and that name a date's parts."""

from datetime import datetime
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.language.durations import SECOND, Clock, Days, Months, read_timed
from workbench.core.language.functions import builtin
from workbench.core.language.functions.arguments import as_number, as_time, as_whole
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.scope import Scope
from workbench.core.language.times import completed_months, instant, wall_clock
from workbench.core.language.values import Value, show

# Not the calendar module's names, which follow the machine's locale.
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)


def _local(scope: Scope, value: Value) -> datetime:
    return wall_clock(as_time(scope, value), scope.zone)


@builtin(
    "dateAndTime(from: date, time?) -> dateTime",
    'dateAndTime("2024-02-29", "09:30:00Z") = dateAndTime("2024-02-29T09:30:00Z")',
    feel="date and time(from|date, time)",
)
def _date_and_time(scope: Scope, day: Value, clock: Value = None) -> Value:
    """The instant of ISO text, or of a date and a time of day."""
    if clock is None:
        return instant(as_time(scope, day), scope.zone)
    if not isinstance(read := read_timed(clock), Clock):
        raise BadValue(f'{show(clock)} is not a time of day, like "09:30:00"')
    return as_time(scope, f"{_local(scope, day).date()}T{read}")


@builtin(
    "time(from: any, minute: number?, second: number?, offset: duration?) -> time",
    'time(9, 30, 0) = "09:30:00"',
    feel="time(from|hour, minute, second, offset)",
)
def _time(scope: Scope, *parts: Value) -> str:
    """The time of day of text or an instant, or from an hour, a minute and a second."""
    if len(parts) == 1:
        if isinstance(read := read_timed(parts[0]), Clock):
            return str(read)
        try:
            return str(read_timed(_local(scope, parts[0]).time().isoformat()))
        except BadValue:
            raise BadValue(f'{show(parts[0])} is not a time of day, like "09:30:00"') from None
    if len(parts) == 2:
        raise BadValue("time takes one value, or an hour, a minute and a second")
    hour, minute, second = as_whole(parts[0]), as_whole(parts[1]), as_number(parts[2])
    if not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60):
        raise BadValue(f"there is no time of day {hour}:{minute}:{show(second)}")
    micros = (hour * 60 + minute) * 60 * SECOND + int(ARITHMETIC.multiply(second, SECOND))
    if len(parts) == 3:
        return str(Clock(micros, None))
    offset = read_timed(parts[3])
    if not isinstance(offset, Days) or abs(offset.amount) >= 24 * 3600 * SECOND:
        raise BadValue(f'{show(parts[3])} is not an offset from UTC, like "PT2H"')
    return str(Clock(micros, offset.amount))


@builtin("duration(from: text) -> duration", 'duration("PT36H") = "P1DT12H"')
def _duration(scope: Scope, text: Value) -> str:
    """The duration that ISO text spells."""
    if not isinstance(read := read_timed(text), Days | Months):
        raise BadValue(f'{show(text)} is not a duration, like "P1DT12H" or "P1Y6M"')
    return str(read)


@builtin(
    "yearsAndMonthsDuration(from: date, to: date) -> duration",
    'yearsAndMonthsDuration("2011-12-22", "2013-08-24") = "P1Y8M"',
)
def _months_between(scope: Scope, start: Value, end: Value) -> str:
    """The completed years and months from one date to another."""
    return str(Months(completed_months(_local(scope, start), _local(scope, end))))


@builtin("dayOfWeek(date) -> text", 'dayOfWeek("2024-02-29") = "Thursday"')
def _day_of_week(scope: Scope, value: Value) -> str:
    """The day's English name."""
    return _DAYS[_local(scope, value).weekday()]


@builtin("monthOfYear(date) -> text", 'monthOfYear("2024-02-29") = "February"')
def _month_of_year(scope: Scope, value: Value) -> str:
    """The month's English name."""
    return _MONTHS[_local(scope, value).month - 1]


@builtin("dayOfYear(date) -> number", 'dayOfYear("2024-02-29") = 60')
def _day_of_year(scope: Scope, value: Value) -> Decimal:
    """The day's number, from 1 on 1 January."""
    return Decimal(_local(scope, value).timetuple().tm_yday)


@builtin("weekOfYear(date) -> number", 'weekOfYear("2021-01-03") = 53')
def _week_of_year(scope: Scope, value: Value) -> Decimal:
    """The ISO week's number."""
    return Decimal(_local(scope, value).isocalendar().week)
