"""The arithmetic operators of expressions: on numbers, texts, times and durations."""

from itertools import product

from workbench.core.analysis.solver import arithmetic
from workbench.core.analysis.solver.delegating import by_engine, narrowed
from workbench.core.analysis.solver.terms import both, eq, no
from workbench.core.analysis.solver.universe import Universe
from workbench.core.analysis.solver.values import NULL, TIMED, Kind, Sym, case_of, choose, number_if

_OPERATORS = {"+": arithmetic.add, "-": arithmetic.subtract, "*": arithmetic.multiply}


def operate(universe: Universe, symbol: str, a: Sym, b: Sym) -> Sym:
    result = NULL
    if (x := case_of(a, Kind.NUMBER)) and (y := case_of(b, Kind.NUMBER)):
        are_numbers = both(x.guard, y.guard)
        if symbol in _OPERATORS:
            result = number_if(are_numbers, _OPERATORS[symbol](universe, x.payload, y.payload))
        elif symbol == "/":
            quotient = arithmetic.divide(universe, x.payload, y.payload)
            result = number_if(both(are_numbers, no(eq(y.payload, 0))), quotient)
        else:
            power = by_engine(universe, symbol, narrowed(x, y), (Kind.NULL, Kind.NUMBER))
            result = choose(are_numbers, power, NULL)
    if symbol == "+" and (x := case_of(a, Kind.TEXT)) and (y := case_of(b, Kind.TEXT)):
        joined = by_engine(universe, symbol, narrowed(x, y), (Kind.TEXT,))
        result = choose(both(x.guard, y.guard), joined, result)
    if symbol in ("+", "-"):
        for start, end in product(a, b):
            if kinds := _reckoned(symbol, start.kind, end.kind):
                found = by_engine(universe, symbol, narrowed(start, end), (Kind.NULL, *kinds))
                result = choose(both(start.guard, end.guard), found, result)
    return result


def _reckoned(symbol: str, a: Kind, b: Kind) -> tuple[Kind, ...]:
    """What adding or subtracting times and durations can give, besides null."""
    if a not in TIMED or b not in TIMED:
        return ()
    if symbol == "+":
        return () if (a is Kind.TEXT) == (b is Kind.TEXT) else (max(a, b),)
    if b is not Kind.TEXT:
        return (Kind.TEXT,)
    return TIMED if a is Kind.TEXT else (Kind.TEXT, a)
