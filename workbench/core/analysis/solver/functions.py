"""The functions of expressions. What is not followed here is left to the engine."""

import decimal
from collections.abc import Callable, Sequence
from functools import reduce

from workbench.core.analysis.solver import arithmetic, time_functions
from workbench.core.analysis.solver.delegating import by_engine, narrowed
from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    Term,
    both,
    either,
    le,
    lt,
    mul,
    no,
    pick,
)
from workbench.core.analysis.solver.universe import Universe
from workbench.core.analysis.solver.values import (
    NULL,
    TIMED,
    Case,
    Items,
    Kind,
    Sym,
    case_of,
    choose,
    is_kind,
    is_null,
    number_if,
    only,
)

_ROUNDINGS = {
    "round": decimal.ROUND_HALF_UP,
    "decimal": decimal.ROUND_HALF_EVEN,
    "floor": decimal.ROUND_FLOOR,
    "ceiling": decimal.ROUND_CEILING,
}
_MOST_PLACES = 20


def call(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    followed = _FOLLOWED[name](universe, name, values) if name in _FOLLOWED else None
    if followed is not None:
        return followed
    kinds = _KINDS.get(name, tuple(Kind)) if len(values) > 1 or name != "string" else (Kind.TEXT,)
    present = tuple(tuple(c for c in value if c.kind) or NULL for value in values)
    plain = tuple(
        narrowed(*p)[0] if len(p) == 1 else v for p, v in zip(present, values, strict=True)
    )
    if name == "string" and len(plain) == 1 and _is_fixed_instant(plain[0]):
        # Its text has the offset that it was made with, and only the instant is kept here.
        found = universe.guess(("spelt", plain[0]), kinds)
    else:
        found = by_engine(universe, name, plain, kinds)
    return choose(either(*map(is_null, values)), NULL, found)


def _is_fixed_instant(value: Sym) -> bool:
    return value[0].kind is Kind.MOMENT and not isinstance(value[0].payload, Term)


def _abs(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    n = case_of(values[0], Kind.NUMBER)
    return number_if(n.guard, pick(le(0, n.payload), n.payload, mul(-1, n.payload))) if n else NULL


def _count(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    listed = case_of(values[0], Kind.LIST)
    return number_if(listed.guard, listed.payload.length) if listed else NULL


def _rounded(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym | None:
    ((kind, _, places), *others) = values[1] if len(values) > 1 else only(Kind.NUMBER, 0)
    if others or kind is not Kind.NUMBER or type(places) is not int or abs(places) > _MOST_PLACES:
        return None
    n = case_of(values[0], Kind.NUMBER)
    return (
        number_if(n.guard, arithmetic.to_places(n.payload, places, _ROUNDINGS[name])) if n else NULL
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
        result = number_if(
            are_numbers, reduce(lambda a, b: arithmetic.add(universe, a, b), parts, nothing)
        )
        in_doubt = lt(0, items.extra)
    else:
        result = number_if(both(are_numbers, has_number), _extreme(name, numbers))
        has_time = either(*(both(g, is_kind(v, k)) for g, v in items.entries for k in TIMED))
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


_FOLLOWED: dict[str, Callable[[Universe, str, tuple[Sym, ...]], Sym | None]] = {
    "abs": _abs,
    "count": _count,
    **dict.fromkeys(_ROUNDINGS, _rounded),
    **dict.fromkeys(("min", "max", "sum"), _aggregate),
    **dict.fromkeys(("now", "today", "date"), time_functions.clock),
    **dict.fromkeys(("days", "months", "years"), time_functions.elapsed),
    **dict.fromkeys(("addDays", "addMonths"), time_functions.shifted),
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
