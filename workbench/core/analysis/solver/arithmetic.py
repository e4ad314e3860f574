"""The engine's decimals. A result that may not fit in 34 digits is rounded here too.

Whether it fits is judged for inputs of up to 15 digits before the point and 9 after it. For longer
ones a sum or a multiple is taken as exact, or no rule with a `+` in it could ever be proved.
"""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from workbench.core.analysis.solver import terms
from workbench.core.analysis.solver.terms import (
    Num,
    Sort,
    Term,
    both,
    eq,
    le,
    mul,
    no,
    pick,
    within,
)
from workbench.core.analysis.solver.universe import Universe, Wish, decimal_of, exact
from workbench.core.analysis.solver.values import (
    NULL,
    TIMED,
    PayloadType,
    Sym,
    case_of,
    choose,
    number_if,
)
from workbench.core.language.numbers import ARITHMETIC

_ERROR = Fraction(5, 10**ARITHMETIC.prec)
_HALF = Fraction(1, 2)
_ENDLESS = 99
_MOST_BRANCHES = 32


class _Size(NamedTuple):
    largest: float
    places: int


def _size(universe: Universe, number: Num) -> _Size:
    if not isinstance(number, Term):
        ends = (p for p in range(_ENDLESS) if 10**p % number.denominator == 0)
        return _Size(float(min(abs(Fraction(number)), Fraction(10**300))), next(ends, _ENDLESS))
    return universe.once(("size", number), lambda: _size_of_term(universe, number))


def _size_of_term(universe: Universe, term: Term) -> _Size:
    if term in universe.rounded:
        return _Size(_size(universe, universe.rounded[term]).largest, _ENDLESS)
    if term.op == "var":
        return _Size(1e15, 0 if term.sort is Sort.INT else 9)
    sizes = [_size(universe, each) for each in (term.args[1:] if term.op == "ite" else term.args)]
    largest, places = [s.largest for s in sizes], [s.places for s in sizes]
    match term.op:
        case "+":
            return _Size(sum(largest), max(places))
        case "*":
            return _Size(math.prod(largest), sum(places))
        case "ite":
            return _Size(max(largest), max(places))
        case "floor" | "div":
            return _Size(largest[0] + 1, 0)
    return _Size(math.inf, _ENDLESS)


def _to_34_digits(universe: Universe, precise: Num) -> Num:
    if not isinstance(precise, Term):
        return exact(decimal_of(Fraction(precise)))
    size = _size(universe, precise)
    if size.places < _ENDLESS and size.largest * 10.0**size.places < 10.0**ARITHMETIC.prec:
        return precise

    def rounded() -> Term:
        result = universe.variable(Sort.REAL)
        less, more = mul(precise, 1 - _ERROR), mul(precise, 1 + _ERROR)
        near = terms.when(le(0, precise), within(less, result, more), within(more, result, less))
        universe.know(result, near)
        universe.wish(result, Wish.REPLAYS, eq(result, precise))
        universe.rounded[result] = precise
        return result

    return universe.once(("rounded", precise), rounded)


def add(universe: Universe, a: Num, b: Num) -> Num:
    return b if a == 0 else a if b == 0 else _to_34_digits(universe, terms.add(a, b))


def subtract(universe: Universe, a: Num, b: Num) -> Num:
    return add(universe, a, mul(-1, b))


def multiply(universe: Universe, a: Num, b: Num) -> Num:
    def by(left: Num, right: Num) -> Num:
        return left if right == 1 else _to_34_digits(universe, mul(left, right))

    if not isinstance(a, Term) or not isinstance(b, Term):
        return by(b, a) if a == 1 else by(a, b)
    if _branches(b) is None:
        a, b = b, a
    return _into_branches(b, lambda each: by(a, each))


def divide(universe: Universe, a: Num, b: Num) -> Num:
    """Where `b` is zero the result is not used."""
    return _into_branches(b, lambda d: 0 if d == 0 else _to_34_digits(universe, terms.over(a, d)))


def _branches(number: Num, most: int = _MOST_BRANCHES) -> int | None:
    """How many constants it is a choice of. A rate from a table keeps a product linear."""
    if not isinstance(number, Term):
        return 1
    if number.op == "var" or most < 2:
        return None
    found = 0
    for part in number.args[1:] if number.op == "ite" else number.args:
        if (
            number.op not in ("ite", "+", "*")
            or (more := _branches(part, most - found - 1)) is None
        ):
            return None
        found += more
    return found


def _into_branches(number: Num, apply: Callable[[Num], Num]) -> Num:
    def follow(part: Num, then: Callable[[Num], Num]) -> Num:
        if not isinstance(part, Term):
            return then(part)
        if part.op == "ite":
            return pick(part.args[0], follow(part.args[1], then), follow(part.args[2], then))
        join = terms.add if part.op == "+" else mul
        return follow(part.args[0], lambda a: follow(part.args[1], lambda b: then(join(a, b))))

    return apply(number) if _branches(number) is None else follow(number, apply)


def to_places(number: Num, places: int, rounding: str) -> Num:
    step = Fraction(10) ** -places
    scaled = mul(number, 1 / step)
    negated = mul(-1, scaled)
    up = terms.floor(terms.add(scaled, _HALF))
    if rounding == ROUND_FLOOR:
        whole = terms.floor(scaled)
    elif rounding == ROUND_CEILING:
        whole = mul(-1, terms.floor(negated))
    elif rounding == ROUND_HALF_UP:
        whole = pick(le(0, number), up, mul(-1, terms.floor(terms.add(negated, _HALF))))
    else:
        is_odd_tie = both(eq(up, terms.add(scaled, _HALF)), eq(terms.mod(up, 2), 1))
        whole = terms.sub(up, terms.one_if(is_odd_tie))
    return mul(whole, step)


_OPERATORS = {"+": add, "-": subtract, "*": multiply}


def operate(universe: Universe, symbol: str, a: Sym, b: Sym) -> Sym:
    """An arithmetic operator of expressions, on numbers, texts, times and durations."""
    result = NULL
    if (x := case_of(a, PayloadType.NUMBER)) and (y := case_of(b, PayloadType.NUMBER)):
        are_numbers = both(x.guard, y.guard)
        if symbol in _OPERATORS:
            result = number_if(are_numbers, _OPERATORS[symbol](universe, x.payload, y.payload))
        elif symbol == "/":
            quotient = divide(universe, x.payload, y.payload)
            result = number_if(both(are_numbers, no(eq(y.payload, 0))), quotient)
        else:
            power = universe.by_engine(
                symbol, (x.alone, y.alone), (PayloadType.NULL, PayloadType.NUMBER)
            )
            result = choose(are_numbers, power, NULL)
    if (
        symbol == "+"
        and (x := case_of(a, PayloadType.TEXT))
        and (y := case_of(b, PayloadType.TEXT))
    ):
        joined = universe.by_engine(symbol, (x.alone, y.alone), (PayloadType.TEXT,))
        result = choose(both(x.guard, y.guard), joined, result)
    for start, end in product(a, b):
        if kinds := _timed_types(symbol, start.kind, end.kind):
            found = universe.by_engine(symbol, (start.alone, end.alone), {PayloadType.NULL, *kinds})
            result = choose(both(start.guard, end.guard), found, result)
    return result


def _timed_types(symbol: str, a: PayloadType, b: PayloadType) -> tuple[PayloadType, ...]:
    """What arithmetic on times and durations can give, besides null."""
    temporal, number, text = PayloadType.TEMPORAL, PayloadType.NUMBER, PayloadType.TEXT
    if {a, b} == {temporal, number}:
        is_scaled = symbol == "*" or symbol == ("/" if a is temporal else "-")
        return (temporal,) if is_scaled else ()
    if a not in TIMED or b not in TIMED:
        return ()
    are_spelt = {a, b} <= {text, temporal}
    if symbol == "/":
        return (number,) if are_spelt and temporal in (a, b) else ()
    if symbol == "-" and b > temporal:
        return (temporal,)
    if symbol == "-":
        return TIMED[1:] if are_spelt else (temporal, a)
    if symbol == "+" and min(a, b) <= temporal <= max(a, b):
        return TIMED if are_spelt else (max(a, b),)
    return ()
