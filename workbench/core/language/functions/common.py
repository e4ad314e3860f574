"""The functions that most rule sets call: totals, rounding, and counting days."""

import decimal
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import reduce

from workbench.core.faults import BadValue
from workbench.core.language.functions import builtin
from workbench.core.language.functions.arguments import (
    as_number,
    as_time,
    as_wall,
    as_whole,
    over_list,
)
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import DAY, DURATIONS, Stamp, has_temporal, months_later
from workbench.core.language.times import (
    add_months,
    completed_months,
    instant,
    wall_clock,
)
from workbench.core.language.values import Value, as_text, show


def _extreme(pick: Callable[..., Value], scope: Scope, items: list[Value]) -> Value:
    if any(type(item) is Decimal for item in items):
        return pick(map(as_number, items))
    if has_temporal(items):
        from workbench.core.language import durations

        return durations.ascending(items, scope.zone)[0 if pick is min else -1]
    times = (as_time(scope, item) for item in items)
    return pick(times, key=lambda moment: instant(moment, scope.zone), default=None)


@builtin("min(list: any...) -> any", "min(3, 1, 2) = 1", partner="max", solve="min")
@over_list
def _min(scope: Scope, items: list[Value]) -> Value:
    """The least number or duration, or the earliest date or time. Null for an empty list."""
    return _extreme(min, scope, items)


@builtin("max(list: any...) -> any", "max([3, 1, 2]) = 3", partner="min", solve="max")
@over_list
def _max(scope: Scope, items: list[Value]) -> Value:
    """The greatest number or duration, or the latest date or time. Null for an empty list."""
    return _extreme(max, scope, items)


@builtin("sum(list: any...) -> any", "sum([1, 2, 3]) = 6", solve="sum")
@over_list
def _sum(scope: Scope, items: list[Value]) -> Value:
    """The total of the numbers or durations. 0 for an empty list."""
    if has_temporal(items):
        from workbench.core.language import durations

        return durations.total(items)
    return reduce(ARITHMETIC.add, map(as_number, items), Decimal(0))


@builtin("abs(n: number) -> any", "abs(-4) = 4", solve="abs")
def _abs(scope: Scope, number: Value) -> Value:
    """The number or duration without its sign."""
    if isinstance(number, DURATIONS):
        return type(number)(abs(number.amount))
    return as_number(number).copy_abs()


@builtin("count(list) -> number", "count([1, null]) = 2", solve="count")
def _count(scope: Scope, items: Value) -> Decimal:
    """The number of items."""
    if type(items) is not list:
        raise BadValue(f"{show(items)} is not a list")
    return Decimal(len(items))


def _rounded(value: Value, places: Value, rounding: str) -> Decimal:
    step = Decimal((0, (1,), -as_whole(places)))
    number = as_number(value)
    if number.adjusted() - step.adjusted() >= ARITHMETIC.prec:
        return number  # it has no digits that far down
    return ARITHMETIC.plus(number.quantize(step, rounding, ARITHMETIC))


def _rounding(name: str, way: str, how: str, example: str, partner: str | None = None) -> None:
    words = re.sub(r"(?=[A-Z])", " ", name).lower()
    builtin(
        f"{name}(n: number, places: number?) -> number",
        example,
        summary=f"Rounds {how}, to a whole number or to that many decimal places.",
        feel="" if name == "round" else f"{words}(n, scale)",
        partner=partner,
        solve=way,
    )(lambda scope, number, places=Decimal(0): _rounded(number, places, way))


_rounding("round", decimal.ROUND_HALF_UP, "half away from zero", "round(2.345, 2) = 2.35")
_rounding("decimal", decimal.ROUND_HALF_EVEN, "half to even", "decimal(2.345, 2) = 2.34")
_rounding("floor", decimal.ROUND_FLOOR, "down", "floor(-1.5) = -2", "ceiling")
_rounding("ceiling", decimal.ROUND_CEILING, "up", "ceiling(-1.5) = -1", "floor")
_rounding("roundUp", decimal.ROUND_UP, "away from zero", "roundUp(-1.1) = -2", "roundDown")
_rounding("roundDown", decimal.ROUND_DOWN, "towards zero", "roundDown(-1.9) = -1", "roundUp")
_rounding(
    "roundHalfUp",
    decimal.ROUND_HALF_UP,
    "half away from zero",
    "roundHalfUp(2.5) = 3",
    "roundHalfDown",
)
_rounding(
    "roundHalfDown",
    decimal.ROUND_HALF_DOWN,
    "half towards zero",
    "roundHalfDown(2.5) = 2",
    "roundHalfUp",
)


@builtin(
    "string(value: any, places: number?) -> text",
    'string(2.5, 2) = "2.50"',
    feel="string(from)",
    solve="string",
)
def _string(scope: Scope, value: Value, places: Value = None) -> str:
    """Any value as text, or a number with exactly that many decimal places."""
    if places is None:
        return as_text(scope.own(value))
    return f"{_rounded(value, places, decimal.ROUND_HALF_UP):f}"


@builtin(
    "date(from: any, month: number?, day: number?) -> date",
    'date(2024, 2, 29) = date("2024-02-29")',
    feel="date(from|year, month, day)",
    solve="date",
)
def _date(scope: Scope, *parts: Value) -> date:
    """The date of ISO text or of an instant, or from a year, a month and a day."""
    if len(parts) == 1:
        return as_wall(scope, parts[0]).date()
    if len(parts) == 2:
        raise BadValue("date takes one value, or a year, a month and a day")
    year, month, day = map(as_whole, parts)
    return date(year, month, day)


@builtin("not(test: boolean) -> boolean", "not(1 > 2)", feel="not(negand)", partner="", solve="not")
def _not(scope: Scope, value: Value) -> bool:
    """True for false, and false for true."""
    if type(value) is not bool:
        raise BadValue(f"{show(value)} is not true or false")
    return not value


@builtin("now() -> dateTime", "now() >= today()", pure=False, solve="now")
def _now(scope: Scope) -> datetime:
    """The instant of the run."""
    return scope.now()


@builtin("today() -> date", "today() = date(now())", pure=False, solve="date")
def _today(scope: Scope) -> date:
    """The date of the run, in the project's time zone."""
    return _date(scope, scope.now())


def _shifted(
    scope: Scope, value: Value, amount: Value, shift: Callable[[datetime, int], datetime]
) -> date:
    moment = as_time(scope, value)
    shifted = shift(wall_clock(moment, scope.zone), as_whole(amount))
    return instant(shifted, scope.zone) if isinstance(moment, datetime) else shifted.date()


@builtin(
    "addDays(date, n: number) -> any",
    'addDays("2024-02-28", 2) = date("2024-03-01")',
    feel="",
    solve="addDays",
)
def _add_days(scope: Scope, value: Value, amount: Value) -> Value:
    """The date or instant that many days later."""
    if isinstance(value, Stamp):
        return Stamp(value.amount + as_whole(amount) * DAY, value.zone)
    return _shifted(scope, value, amount, lambda moment, days: moment + timedelta(days))


@builtin(
    "addMonths(date, n: number) -> any",
    'addMonths("2024-01-31", 1) = date("2024-02-29")',
    feel="",
    solve="addMonths",
)
def _add_months(scope: Scope, value: Value, amount: Value) -> Value:
    """The date or instant that many months later, clamped to the month's end."""
    if isinstance(value, Stamp):
        return Stamp(months_later(value.amount, as_whole(amount)), value.zone)
    return _shifted(scope, value, amount, add_months)


def _elapsed(unit: str, units: Callable[[datetime, datetime], int], example: str) -> None:
    def apply(scope: Scope, start: Value, end: Value) -> Decimal:
        start, end = as_time(scope, start), as_time(scope, end)
        return Decimal(units(wall_clock(start, scope.zone), wall_clock(end, scope.zone)))

    summary = f"The completed {unit} from one date or instant to another."
    signature = f"{unit}(from: date, to: date) -> number"
    builtin(signature, example, summary=summary, feel="", solve=unit)(apply)


_elapsed(
    "days",
    lambda a, b: (b - a).days if b >= a else -(a - b).days,
    'days("2024-03-01", "2024-02-28") = -2',
)
_elapsed("months", completed_months, 'months("2024-01-15", "2024-03-14") = 1')


@builtin(
    "years(from: date, to: date) -> number",
    'years("2020-02-29", "2021-02-28") = 0',
    feel="",
    solve="years",
)
def _years(scope: Scope, *ends: Value) -> Decimal:
    """The completed years from one date to another, whatever the times of day."""
    start, end = (datetime.combine(as_wall(scope, each), time()) for each in ends)
    return Decimal(int(completed_months(start, end) / 12))
