"""Functions of numbers, and the statistics of a list of them."""

import decimal
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import reduce

from workbench.core.faults import BadValue
from workbench.core.language.arguments import Function, as_number, as_string, over_list
from workbench.core.language.functions import rounding
from workbench.core.language.numbers import ARITHMETIC, parse_number
from workbench.core.language.scope import Scope
from workbench.core.language.values import Value, show

_WORK_OF_A_SERIES = 50


def _statistic(fold: Callable[[list[Decimal]], Value], fewest: int = 1) -> Function:
    return over_list(
        lambda scope, items: fold(list(map(as_number, items))) if len(items) >= fewest else None
    )


def _mean(numbers: list[Decimal]) -> Decimal:
    return ARITHMETIC.divide(reduce(ARITHMETIC.add, numbers), len(numbers))


def _median(numbers: list[Decimal]) -> Decimal:
    return _mean(sorted(numbers)[(len(numbers) - 1) // 2 : len(numbers) // 2 + 1])


def _mode(numbers: list[Decimal]) -> list[Decimal]:
    counts = Counter(numbers)
    most = max(counts.values(), default=0)
    return sorted(number for number, count in counts.items() if count == most)


def _deviation(numbers: list[Decimal]) -> Decimal:
    mean = _mean(numbers)
    gaps = (ARITHMETIC.subtract(number, mean) for number in numbers)
    squares = reduce(ARITHMETIC.add, (ARITHMETIC.multiply(gap, gap) for gap in gaps))
    return ARITHMETIC.sqrt(ARITHMETIC.divide(squares, len(numbers) - 1))


def _modulo(scope: Scope, dividend: Value, divisor: Value) -> Decimal:
    """The result has the divisor's sign."""
    if not as_number(divisor):
        raise BadValue("it divides by zero")
    rest = ARITHMETIC.remainder(as_number(dividend), divisor)
    return ARITHMETIC.add(rest, divisor if rest and (rest < 0) != (divisor < 0) else 0)


def _series(compute: Callable[[Decimal], Decimal]) -> Function:
    def apply(scope: Scope, value: Value) -> Decimal:
        scope.spend(_WORK_OF_A_SERIES)
        result = compute(as_number(value))
        if not result.is_finite():
            raise BadValue(f"there is no result for {show(value)}")
        return result

    return Function(1, 1, apply)


def _is_odd(scope: Scope, value: Value) -> bool:
    if as_number(value) != value.to_integral_value():
        raise BadValue(f"{show(value)} is not a whole number")
    return bool(ARITHMETIC.remainder(value, 2))


def _number(scope: Scope, text: Value, grouping: Value = "", point: Value = "") -> Decimal:
    if type(text) is Decimal:
        return text
    if grouping not in ("", " ", ",", ".") or point not in ("", ",", "."):
        raise BadValue('digits are grouped by " ", "," or ".", and the decimal mark is "," or "."')
    if grouping and grouping == point:
        raise BadValue(f'"{point}" cannot both group digits and mark the decimals')
    number = parse_number(as_string(scope, text).replace(grouping, "").replace(point or ".", "."))
    if number is None:
        raise BadValue(f"{show(text)} is not a number")
    return number


FUNCTIONS = {
    "mean": _statistic(_mean),
    "median": _statistic(_median),
    "product": _statistic(lambda numbers: reduce(ARITHMETIC.multiply, numbers)),
    "mode": _statistic(_mode, 0),
    "stddev": _statistic(_deviation, 2),
    "modulo": Function(2, 2, _modulo),
    "sqrt": _series(ARITHMETIC.sqrt),
    "log": _series(ARITHMETIC.ln),
    "exp": _series(ARITHMETIC.exp),
    "odd": Function(1, 1, _is_odd),
    "even": Function(1, 1, lambda scope, n: not _is_odd(scope, n)),
    "number": Function(1, 3, _number),
    "roundUp": rounding(decimal.ROUND_UP),
    "roundDown": rounding(decimal.ROUND_DOWN),
    "roundHalfUp": rounding(decimal.ROUND_HALF_UP),
    "roundHalfDown": rounding(decimal.ROUND_HALF_DOWN),
}
