"""Functions of numbers, and the statistics of a list of them."""

from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import TypeVar

from workbench.core.faults import BadValue
from workbench.core.language.functions import builtin
from workbench.core.language.functions.arguments import as_number, as_string, over_list
from workbench.core.language.numbers import ARITHMETIC, parse_number
from workbench.core.language.scope import Scope
from workbench.core.language.values import Value, show

Fold = TypeVar("Fold", bound=Callable[[list[Decimal]], Value])

_WORK_OF_A_SERIES = 50


def _statistic(
    name: str, example: str, fewest: int = 1, gives: str = "number", **said: str
) -> Callable[[Fold], Fold]:
    """Registers a fold of numbers. With fewer than `fewest` it gives null."""

    def register(fold: Fold) -> Fold:
        def apply(scope: Scope, items: list[Value]) -> Value:
            return fold(list(map(as_number, items))) if len(items) >= fewest else None

        signature = f"{name}(list: any...) -> {gives}"
        builtin(signature, example, summary=fold.__doc__, **said)(over_list(apply))
        return fold

    return register


@_statistic("product", "product(2, 3, 4) = 24")
def _product(numbers: list[Decimal]) -> Decimal:
    """The numbers, multiplied."""
    return reduce(ARITHMETIC.multiply, numbers)


@_statistic("mean", "mean([1, 2, 6]) = 3", partner="median")
def _mean(numbers: list[Decimal]) -> Decimal:
    """The average of the numbers."""
    return ARITHMETIC.divide(reduce(ARITHMETIC.add, numbers), len(numbers))


@_statistic("median", "median([1, 2, 6]) = 2", partner="mean")
def _median(numbers: list[Decimal]) -> Decimal:
    """The middle number, or the average of the middle two."""
    return _mean(sorted(numbers)[(len(numbers) - 1) // 2 : len(numbers) // 2 + 1])


@_statistic("mode", "mode(3, 1, 3, 1, 2) = [1, 3]", 0, "list")
def _mode(numbers: list[Decimal]) -> list[Decimal]:
    """A list of the most frequent numbers, ascending."""
    counts = Counter(numbers)
    most = max(counts.values(), default=0)
    return sorted(number for number, count in counts.items() if count == most)


@_statistic("stddev", "stddev(1, 3, 5) = 2", 2)
def _deviation(numbers: list[Decimal]) -> Decimal:
    """The standard deviation of a sample of two or more."""
    mean = _mean(numbers)
    gaps = (ARITHMETIC.subtract(number, mean) for number in numbers)
    squares = reduce(ARITHMETIC.add, (ARITHMETIC.multiply(gap, gap) for gap in gaps))
    return ARITHMETIC.sqrt(ARITHMETIC.divide(squares, len(numbers) - 1))


@builtin("modulo(dividend: number, divisor: number) -> number", "modulo(-7, 3) = 2")
def _modulo(scope: Scope, dividend: Value, divisor: Value) -> Decimal:
    """The remainder, with the divisor's sign."""
    if not as_number(divisor):
        raise BadValue("it divides by zero")
    rest = ARITHMETIC.remainder(as_number(dividend), divisor)
    return ARITHMETIC.add(rest, divisor if rest and (rest < 0) != (divisor < 0) else 0)


def _series(name: str, compute: Callable[[Decimal], Decimal], summary: str, example: str) -> None:
    @builtin(f"{name}(number) -> number", example, summary=summary)
    def apply(scope: Scope, value: Value) -> Decimal:
        scope.spend(_WORK_OF_A_SERIES)
        result = compute(as_number(value))
        if not result.is_finite():
            raise BadValue(f"there is no result for {show(value)}")
        return result


_series("sqrt", ARITHMETIC.sqrt, "The square root.", "sqrt(16) = 4")
_series("log", ARITHMETIC.ln, "The natural logarithm.", "round(log(10), 3) = 2.303")
_series("exp", ARITHMETIC.exp, "The number e to that power.", "round(exp(1), 3) = 2.718")


@builtin("odd(number) -> boolean", "odd(-3)", partner="even")
def _is_odd(scope: Scope, value: Value) -> bool:
    """Whether a whole number is odd."""
    if as_number(value) != value.to_integral_value():
        raise BadValue(f"{show(value)} is not a whole number")
    return bool(ARITHMETIC.remainder(value, 2))


@builtin("even(number) -> boolean", "even(0)", partner="odd")
def _is_even(scope: Scope, value: Value) -> bool:
    """Whether a whole number is even."""
    return not _is_odd(scope, value)


@builtin(
    "number(from: any, grouping separator: text?, decimal separator: text?) -> number",
    'number("1.234,5", ".", ",") = 1234.5',
)
def _number(scope: Scope, text: Value, grouping: Value = "", point: Value = "") -> Decimal:
    """The number that a text spells."""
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
