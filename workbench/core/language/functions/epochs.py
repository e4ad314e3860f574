"""Functions of dates as other programs exchange them: seconds since 1970, and formatted text."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.language.functions import FUNCTIONS, builtin
from workbench.core.language.functions.arguments import (
    allow_text,
    as_number,
    as_string,
    as_time,
    as_wall,
)
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import SECOND, Stamp, amount_of, nanoseconds
from workbench.core.language.times import instant, parse_time, zone_named
from workbench.core.language.values import Value, show

_EPOCH = amount_of(datetime(1970, 1, 1, tzinfo=UTC))
_SPAN = (-62_135_596_800, 253_402_300_800)  # the years 1 to 9999
_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_LOCAL = re.compile(r"[\d-]+T[\d:.]+")
_NUMBERS = "YmdHMSjyIuV"
_NAMES = {"A": "dayOfWeek", "a": "dayOfWeek", "B": "monthOfYear", "b": "monthOfYear"}
_SHORT = {"F": "%Y-%m-%d", "T": "%H:%M:%S", "R": "%H:%M"}
DIRECTIVES = frozenset((*_NUMBERS, *_NAMES, *_SHORT, "p", "%"))


@builtin("epochSeconds(date) -> number", 'epochSeconds("1970-01-02T00:00:00Z") = 86400', feel="")
def _seconds(scope: Scope, value: Value) -> Decimal:
    """The seconds since 1970 began in UTC. Text such as `2026-01-31 09:30` is read in UTC."""
    if isinstance(value, Stamp) and value.zone is not None:
        elapsed = value.amount - value.offset
    elif isinstance(value, str) and _LOCAL.fullmatch(value):
        raise BadValue(f"{show(value)} is a local time. End it with Z or an offset")
    else:
        read = parse_time(value, UTC) if isinstance(value, str) else None
        moment = instant(read, UTC) if read else instant(as_time(scope, value), scope.zone)
        elapsed = amount_of(moment) - nanoseconds(moment.utcoffset())
    return ARITHMETIC.divide(Decimal(elapsed - _EPOCH), SECOND)


@builtin(
    "fromEpochSeconds(seconds: number, zone: text?) -> dateTime",
    'fromEpochSeconds(86400) = @"1970-01-02T00:00:00Z"',
    feel="",
)
def _from_seconds(scope: Scope, seconds: Value, zone: Value = None) -> Stamp:
    """The date and time that many seconds after 1970 began, in UTC or in a named zone."""
    if not _SPAN[0] <= as_number(seconds) < _SPAN[1]:
        raise BadValue(f"{show(seconds)} seconds lead outside the years 1 to 9999")
    moment = Stamp(_EPOCH + int(ARITHMETIC.multiply(seconds, SECOND)), 0)
    if zone is None:
        return moment
    if not zone_named(name := as_string(scope, zone)):
        raise BadValue(f'{show(zone)} is not a time zone, like "Europe/London"')
    start = Stamp(_EPOCH, name)
    return start.after(moment.amount - start.amount + start.offset)


@builtin(
    "startOf(date, unit: text) -> any",
    'startOf("2024-02-29", "quarter") = date("2024-01-01")',
    feel="",
)
def _start_of(scope: Scope, value: Value, unit: Value) -> Value:
    """The start of its year, quarter, month, week (on Monday), day, hour, minute or second."""
    if unit not in _UNITS:
        raise BadValue(f"{show(unit)} is not one of {', '.join(_UNITS)}")
    wall = as_wall(scope, value)
    parts = [wall.year, wall.month, wall.day, wall.hour, wall.minute, wall.second]
    if unit == "quarter":
        parts[1] -= (wall.month - 1) % 3
    kept = (1, 2, 2, 3, 3, 4, 5, 6)[_UNITS.index(unit)]
    year, month, day, hour, minute, second = parts[:kept] + [1, 1, 1, 0, 0, 0][kept:]
    start = datetime.combine(date(year, month, day), time(hour, minute, second))
    if unit == "week":
        start = datetime.fromordinal(start.toordinal() - start.weekday())
    if isinstance(value, Stamp):
        return Stamp(amount_of(start), value.zone)
    is_instant = isinstance(as_time(scope, value), datetime)
    return instant(start, scope.zone) if is_instant else start.date()


@builtin(
    "formatDate(date, pattern: text) -> text",
    'formatDate("2024-02-09", "%-d %b %Y") = "9 Feb 2024"',
    feel="",
)
def _format(scope: Scope, value: Value, pattern: Value) -> str:
    """In English, by strftime's `%Y %y %m %d %j %H %I %M %S %p %A %a %B %b %u %V %F %T %R`."""
    wall, text = as_wall(scope, value), as_string(scope, pattern)
    allow_text(scope, 5 * len(text))
    scope.spend(text.count("%"))

    def spelt(found: re.Match[str]) -> str:
        bare, letter = found.groups()
        if letter not in DIRECTIVES:
            raise BadValue(f"{found[0]} stands for no part of a date")
        if letter in _NAMES:  # not strftime's own, which follow the machine's locale
            name: Callable[..., str] = FUNCTIONS[_NAMES[letter]].apply
            return name(scope, value)[: 3 if letter.islower() else None]
        if letter == "p":
            return "AM" if wall.hour < 12 else "PM"
        digits = wall.strftime(_SHORT.get(letter, f"%{letter}"))
        return str(int(digits)) if bare and letter in _NUMBERS else digits

    return re.sub(r"%(-?)(.?)", spelt, text)
