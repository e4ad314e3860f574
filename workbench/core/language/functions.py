"""The functions and arithmetic of expressions. None of them is ever handed a null."""

import decimal
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import reduce

from workbench.core.faults import BadValue
from workbench.core.language.arguments import (
    Function,
    allow_text,
    as_number,
    as_time,
    as_whole,
    over_list,
)
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.scope import Scope
from workbench.core.language.times import (
    add_months,
    completed_months,
    instant,
    wall_clock,
)
from workbench.core.language.values import Value, as_text, show
from workbench.core.language.wording import count, suggest


def _extreme(pick: Callable[..., Value]) -> Function:
    def fold(scope: Scope, items: list[Value]) -> Value:
        if any(type(item) is Decimal for item in items):
            return pick(map(as_number, items))
        times = (as_time(scope, item) for item in items)
        return pick(times, key=lambda moment: instant(moment, scope.zone), default=None)

    return over_list(fold)


def _count(scope: Scope, items: Value) -> Decimal:
    if type(items) is not list:
        raise BadValue(f"{show(items)} is not a list")
    return Decimal(len(items))


def _rounded(value: Value, places: Value, rounding: str) -> Decimal:
    step = Decimal((0, (1,), -as_whole(places)))
    number = as_number(value)
    if number.adjusted() - step.adjusted() >= ARITHMETIC.prec:
        return number  # it has no digits that far down
    return ARITHMETIC.plus(number.quantize(step, rounding, ARITHMETIC))


def rounding(way: str) -> Function:
    return Function(1, 2, lambda scope, n, places=Decimal(0): _rounded(n, places, way))


def _string(scope: Scope, value: Value, places: Value = None) -> str:
    if places is None:
        return as_text(scope.own(value))
    return f"{_rounded(value, places, decimal.ROUND_HALF_UP):f}"


def _date(scope: Scope, *parts: Value) -> date:
    if len(parts) == 1:
        return wall_clock(as_time(scope, parts[0]), scope.zone).date()
    if len(parts) == 2:
        raise BadValue("date takes one value, or a year, a month and a day")
    year, month, day = map(as_whole, parts)
    return date(year, month, day)


def _shifting(shift: Callable[[datetime, int], datetime]) -> Function:
    def apply(scope: Scope, value: Value, amount: Value) -> date:
        moment = as_time(scope, value)
        shifted = shift(wall_clock(moment, scope.zone), as_whole(amount))
        return instant(shifted, scope.zone) if isinstance(moment, datetime) else shifted.date()

    return Function(2, 2, apply)


def _elapsed(units: Callable[[datetime, datetime], float]) -> Function:
    def apply(scope: Scope, *ends: Value) -> Decimal:
        start, end = (wall_clock(as_time(scope, value), scope.zone) for value in ends)
        return Decimal(int(units(start, end)))

    return Function(2, 2, apply)


def _not(scope: Scope, value: Value) -> bool:
    if type(value) is not bool:
        raise BadValue(f"{show(value)} is not true or false")
    return not value


FUNCTIONS = {
    "min": _extreme(min),
    "max": _extreme(max),
    "sum": over_list(
        lambda scope, items: reduce(ARITHMETIC.add, map(as_number, items), Decimal(0))
    ),
    "count": Function(1, 1, _count),
    "abs": Function(1, 1, lambda scope, n: as_number(n).copy_abs()),
    "round": rounding(decimal.ROUND_HALF_UP),
    "decimal": rounding(decimal.ROUND_HALF_EVEN),
    "floor": rounding(decimal.ROUND_FLOOR),
    "ceiling": rounding(decimal.ROUND_CEILING),
    "string": Function(1, 2, _string),
    "not": Function(1, 1, _not),
    "date": Function(1, 3, _date),
    "now": Function(0, 0, lambda scope: scope.now()),
    "today": Function(0, 0, lambda scope: _date(scope, scope.now())),
    "addDays": _shifting(lambda moment, days: moment + timedelta(days)),
    "addMonths": _shifting(add_months),
    "days": _elapsed(lambda a, b: (b - a).days if b >= a else -(a - b).days),
    "months": _elapsed(completed_months),
    "years": _elapsed(lambda a, b: completed_months(a, b) / 12),
}


def function(name: str) -> Function:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    from workbench.core.language.standard import catalogue

    if name not in catalogue.FUNCTIONS:
        remedy = suggest(name, FUNCTIONS | catalogue.FUNCTIONS)
        raise BadValue(f'there is no function "{name}".{remedy}')
    return catalogue.FUNCTIONS[name]


def check_call(name: str, given: int) -> None:
    fewest, most, _ = function(name)
    if given < fewest:
        raise BadValue(f"{name}() needs {count(fewest, 'value')}, but has {given}")
    if most is not None and given > most:
        raise BadValue(f"{name}() takes at most {count(most, 'value')}, but has {given}")


def _add(scope: Scope, a: Value, b: Value) -> Value:
    if type(a) is not str and type(b) is not str:
        return ARITHMETIC.add(as_number(a), as_number(b))
    if type(a) is type(b):
        allow_text(scope, len(a) + len(b))
        return a + b
    from workbench.core.language import durations

    if (moved := durations.add(scope, a, b)) is None:
        raise BadValue(f"{show(a)} and {show(b)} cannot be added; string(…) makes text of a value")
    return moved


def _subtract(scope: Scope, a: Value, b: Value) -> Value:
    if type(a) is not Decimal:
        from workbench.core.language import durations

        if (found := durations.subtract(scope, a, b)) is not None:
            return found
    return ARITHMETIC.subtract(as_number(a), as_number(b))


def _divide(scope: Scope, a: Value, b: Value) -> Decimal:
    if not as_number(b):
        raise BadValue("it divides by zero")
    return ARITHMETIC.divide(as_number(a), b)


def _power(scope: Scope, a: Value, b: Value) -> Decimal:
    base, exponent = as_number(a), as_number(b)
    if not base and exponent < 0:
        raise BadValue("it divides by zero")
    return ARITHMETIC.power(base, exponent) if exponent else Decimal(1)


ARITHMETIC_OPERATORS: dict[str, Callable[[Scope, Value, Value], Value]] = {
    "+": _add,
    "-": _subtract,
    "*": lambda scope, a, b: ARITHMETIC.multiply(as_number(a), as_number(b)),
    "/": _divide,
    "**": _power,
}
