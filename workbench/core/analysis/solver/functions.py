"""The functions and operators of expressions. What is not followed here is left to the engine."""

import decimal
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import product
from typing import cast

from workbench.core.analysis.solver import arithmetic, calendars
from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    Term,
    add,
    both,
    either,
    eq,
    floor,
    implies,
    is_whole,
    le,
    lt,
    mul,
    no,
    pick,
    within,
)
from workbench.core.analysis.solver.universe import LAST_DAY, Universe, Unsupported
from workbench.core.analysis.solver.values import (
    NULL,
    Case,
    Items,
    Kind,
    Sym,
    case_of,
    choose,
    first,
    is_kind,
    is_null,
    only,
)
from workbench.core.language.expressions import compile_expression
from workbench.core.language.faults import LimitReached
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import Value

_OPERATORS = {"+": arithmetic.add, "-": arithmetic.subtract, "*": arithmetic.multiply}
_ROUNDINGS = {
    "round": decimal.ROUND_HALF_UP,
    "decimal": decimal.ROUND_HALF_EVEN,
    "floor": decimal.ROUND_FLOOR,
    "ceiling": decimal.ROUND_CEILING,
}
_MOST_PLACES = 20
TIMED = (Kind.TEXT, Kind.DATE, Kind.MOMENT)  # text may be a date, a time of day or a duration


def by_engine(universe: Universe, name: str, values: tuple[Sym, ...], kinds: Iterable[Kind]) -> Sym:
    """`name` is an operator's or a function's, and not one that reads the clock."""
    names = [f"v{at}" for at in range(len(values))]
    source = f"{name}({', '.join(names)})" if name[0].isalpha() else f"v0 {name} v1"

    def apply(*given: Value) -> Value:
        scope = FixedScope(dict(zip(names, given, strict=True)), universe.zone, universe.present)
        try:
            return compile_expression(source)(scope)
        except LimitReached:
            raise Unsupported from None

    return universe.applied(name, apply, values, tuple(kinds))


def _number(guard: Guard, number: Num) -> Sym:
    return choose(guard, only(Kind.NUMBER, number), NULL)


def _narrowed(*cases: Case) -> tuple[Sym, ...]:
    return tuple(only(case.kind, case.payload) for case in cases)


def operate(universe: Universe, symbol: str, a: Sym, b: Sym) -> Sym:
    result = NULL
    if (x := case_of(a, Kind.NUMBER)) and (y := case_of(b, Kind.NUMBER)):
        are_numbers = both(x.guard, y.guard)
        if symbol in _OPERATORS:
            result = _number(are_numbers, _OPERATORS[symbol](universe, x.payload, y.payload))
        elif symbol == "/":
            quotient = arithmetic.divide(universe, x.payload, y.payload)
            result = _number(both(are_numbers, no(eq(y.payload, 0))), quotient)
        else:
            power = by_engine(universe, symbol, _narrowed(x, y), (Kind.NULL, Kind.NUMBER))
            result = choose(are_numbers, power, NULL)
    if symbol == "+" and (x := case_of(a, Kind.TEXT)) and (y := case_of(b, Kind.TEXT)):
        joined = by_engine(universe, symbol, _narrowed(x, y), (Kind.TEXT,))
        result = choose(both(x.guard, y.guard), joined, result)
    if symbol in ("+", "-"):
        for start, end in product(a, b):
            if kinds := _reckoned(symbol, start.kind, end.kind):
                found = by_engine(universe, symbol, _narrowed(start, end), (Kind.NULL, *kinds))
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


def call(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    followed = _FOLLOWED[name](universe, name, values) if name in _FOLLOWED else None
    if followed is not None:
        return followed
    kinds = _KINDS.get(name, tuple(Kind)) if len(values) > 1 or name != "string" else (Kind.TEXT,)
    present = tuple(tuple(c for c in value if c.kind) or NULL for value in values)
    plain = tuple(
        _narrowed(*p)[0] if len(p) == 1 else v for p, v in zip(present, values, strict=True)
    )
    return choose(either(*map(is_null, values)), NULL, by_engine(universe, name, plain, kinds))


def _abs(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    n = case_of(values[0], Kind.NUMBER)
    return _number(n.guard, pick(le(0, n.payload), n.payload, mul(-1, n.payload))) if n else NULL


def _count(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    listed = case_of(values[0], Kind.LIST)
    return _number(listed.guard, listed.payload.length) if listed else NULL


def _rounded(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym | None:
    ((kind, _, places), *others) = values[1] if len(values) > 1 else only(Kind.NUMBER, 0)
    if others or kind is not Kind.NUMBER or type(places) is not int or abs(places) > _MOST_PLACES:
        return None
    n = case_of(values[0], Kind.NUMBER)
    return (
        _number(n.guard, arithmetic.to_places(n.payload, places, _ROUNDINGS[name])) if n else NULL
    )


def _aggregate(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    spread = _folded(universe, name, Items(tuple((True, value) for value in values)))
    if len(values) == 1 and (listed := case_of(values[0], Kind.LIST)):
        return choose(listed.guard, _folded(universe, name, listed.payload), spread)
    return spread


def _folded(universe: Universe, name: str, items: Items) -> Sym:
    """Numbers are followed. The earliest or latest of some times is left to the engine."""
    numbers = [(g, n) for g, v in items.entries if (n := case_of(v, Kind.NUMBER))]
    are_numbers = both(*(either(no(g), is_kind(v, Kind.NUMBER)) for g, v in items.entries))
    has_number = either(*(both(guard, n.guard) for guard, n in numbers))
    if name == "sum":
        parts = (pick(guard, n.payload, 0) for guard, n in numbers)
        nothing: Num = 0
        result = _number(
            are_numbers, reduce(lambda a, b: arithmetic.add(universe, a, b), parts, nothing)
        )
        in_doubt = lt(0, items.extra)
    else:
        result = _number(both(are_numbers, has_number), _extreme(name, numbers))
        times = (Kind.TEXT, Kind.DATE, Kind.MOMENT)
        has_time = either(*(both(g, is_kind(v, k)) for g, v in items.entries for k in times))
        in_doubt = either(lt(0, items.extra), both(has_time, no(has_number)))
    if in_doubt is False:
        return result
    kinds = (Kind.NULL, Kind.NUMBER) + (Kind.DATE, Kind.MOMENT) * (name != "sum")
    return choose(in_doubt, by_engine(universe, name, (only(Kind.LIST, items),), kinds), result)


def _extreme(name: str, numbers: Sequence[tuple[Guard, Case]]) -> Num:
    best: Num = 0
    seen: Guard = False
    for guard, (_, _, number) in numbers:
        is_better = lt(number, best) if name == "min" else lt(best, number)
        best, seen = (
            pick(both(guard, either(no(seen), is_better)), number, best),
            either(seen, guard),
        )
    return best


def _times(universe: Universe, value: Sym) -> list[Case]:
    return [
        time._replace(guard=both(case.guard, time.guard))
        for case in value
        for time in calendars.times_in(universe, case)
    ]


def _clock(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym | None:
    if name == "now":
        return only(Kind.MOMENT, universe.now)
    if len(values) > 1:
        return None
    times = _times(universe, values[0] if values else only(Kind.MOMENT, universe.now))
    return first((t.guard, only(Kind.DATE, calendars.wall(universe, t).day)) for t in times)


def _elapsed(universe: Universe, unit: str, values: tuple[Sym, ...]) -> Sym:
    def between(a: Case, b: Case) -> Sym:
        days = calendars.days_between(calendars.wall(universe, a), calendars.wall(universe, b))
        if unit == "days":
            return only(Kind.NUMBER, days)
        found = by_engine(universe, unit, _narrowed(a, b), (Kind.NUMBER,))
        if isinstance(count := found[0].payload, Term):
            universe.once(("near", count), lambda: calendars.hold_near(universe, count, unit, days))
        return found

    starts, ends = (_times(universe, value) for value in values)
    return first((both(a.guard, b.guard), between(a, b)) for a in starts for b in ends)


def _shifted(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    amount = case_of(values[1], Kind.NUMBER)
    if amount is None:
        return NULL
    whole = floor(amount.payload)

    def shift(time: Case) -> Sym:
        by_days = name == "addDays"
        if by_days and time.kind is Kind.DATE:
            day = add(time.payload, whole)
            is_date = both(is_whole(amount.payload), within(1, day, LAST_DAY))
            return choose(is_date, only(Kind.DATE, day), NULL)
        found = by_engine(universe, name, _narrowed(time, amount), (Kind.NULL, time.kind))
        if time.kind is Kind.DATE and isinstance(moved := found[-1].payload, Term):
            length, slack = calendars.UNITS["months"]
            about = add(time.payload, mul(length, whole))
            is_inside = both(is_whole(amount.payload), within(1 + slack, about, LAST_DAY - slack))
            near = both(no(is_null(found)), within(add(about, -slack), moved, add(about, slack)))
            for variable in moved, cast(Term, found[0].guard).args[0]:
                universe.know(variable, implies(is_inside, near))
        return found

    return first((both(t.guard, amount.guard), shift(t)) for t in _times(universe, values[0]))


_FOLLOWED: dict[str, Callable[[Universe, str, tuple[Sym, ...]], Sym | None]] = {
    "abs": _abs,
    "count": _count,
    **dict.fromkeys(_ROUNDINGS, _rounded),
    **dict.fromkeys(("min", "max", "sum"), _aggregate),
    **dict.fromkeys(("now", "today", "date"), _clock),
    **dict.fromkeys(("days", "months", "years"), _elapsed),
    **dict.fromkeys(("addDays", "addMonths"), _shifted),
}
_KINDS = {
    "string": (Kind.NULL, Kind.TEXT),
    "date": (Kind.NULL, Kind.DATE),
    **dict.fromkeys(_ROUNDINGS, (Kind.NULL, Kind.NUMBER)),
    **dict.fromkeys(
        ("contains", "startsWith", "endsWith", "matches", "listContains", "odd", "even"),
        (Kind.NULL, Kind.BOOL),
    ),
    **dict.fromkeys(
        ("stringLength", "mean", "median", "product", "modulo", "sqrt", "log", "exp", "number"),
        (Kind.NULL, Kind.NUMBER),
    ),
    **dict.fromkeys(
        ("substring", "upperCase", "lowerCase", "replace", "duration", "time"),
        (Kind.NULL, Kind.TEXT),
    ),
}
