"""Functions that make dates, times of day and durations, and that name a date's parts."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.language.arguments import Function, as_number, as_time, as_whole
from workbench.core.language.durations import SECOND, Clock, Days, Months, read_timed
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


def _part(of: Callable[[date], Value]) -> Function:
    return Function(1, 1, lambda scope, value: of(_local(scope, value)))


def _date_and_time(scope: Scope, day: Value, clock: Value = None) -> Value:
    if clock is None:
        return instant(as_time(scope, day), scope.zone)
    if not isinstance(read := read_timed(clock), Clock):
        raise BadValue(f'{show(clock)} is not a time of day, like "09:30:00"')
    return as_time(scope, f"{_local(scope, day).date()}T{read}")


def _time(scope: Scope, *parts: Value) -> str:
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


def _duration(scope: Scope, text: Value) -> str:
    if not isinstance(read := read_timed(text), Days | Months):
        raise BadValue(f'{show(text)} is not a duration, like "P1DT12H" or "P1Y6M"')
    return str(read)


def _months_between(scope: Scope, start: Value, end: Value) -> str:
    return str(Months(completed_months(_local(scope, start), _local(scope, end))))


FUNCTIONS = {
    "dateAndTime": Function(1, 2, _date_and_time),
    "time": Function(1, 4, _time),
    "duration": Function(1, 1, _duration),
    "yearsAndMonthsDuration": Function(2, 2, _months_between),
    "dayOfWeek": _part(lambda day: _DAYS[day.weekday()]),
    "monthOfYear": _part(lambda day: _MONTHS[day.month - 1]),
    "dayOfYear": _part(lambda day: Decimal(day.timetuple().tm_yday)),
    "weekOfYear": _part(lambda day: Decimal(day.isocalendar().week)),
}
