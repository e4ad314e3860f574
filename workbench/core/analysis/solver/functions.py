"""Calls of functions, as their declarations allow.

One whose `solve` names an operation here is followed. One that is pure is left to the engine. Any
other may give any value of its type, and another at each call.
"""

import decimal
from collections.abc import Callable, Sequence
from functools import reduce
from typing import cast

from workbench.core.analysis.solver import arithmetic, comparing
from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    Term,
    add,
    both,
    either,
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
from workbench.core.analysis.solver.universe import LAST_DAY, Universe
from workbench.core.analysis.solver.values import (
    NULL,
    TIMED,
    Alternative,
    Items,
    PayloadType,
    Sym,
    case_of,
    choose,
    first,
    from_truth,
    is_kind,
    is_null,
    number_if,
    only,
    opposite,
    truth_of,
)
from workbench.core.language.functions import FUNCTIONS

_MOST_PLACES = 20
_KINDS = {
    "boolean": (PayloadType.BOOL,),
    "number": (PayloadType.NUMBER,),
    "text": (PayloadType.TEXT,),
    **dict.fromkeys(("time", "duration"), (PayloadType.TEMPORAL,)),
    "date": (PayloadType.DATE,),
    "dateTime": (PayloadType.TEMPORAL, PayloadType.MOMENT),
    "list": (PayloadType.LIST,),
    "object": (PayloadType.OBJECT,),
}


def call(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    function = FUNCTIONS[name]
    follow = _OPERATIONS.get(function.solve)
    if follow and (followed := follow(universe, function.solve, values)):
        held = case_of(values[0], PayloadType.TEMPORAL) if values else None
        if held and function.solve in _OF_TEMPORALS:
            found = universe.by_engine(
                name, (held.alone, *values[1:]), _OF_TEMPORALS[function.solve]
            )
            return choose(held.guard, found, followed)
        return followed
    given = _KINDS.get(function.gives)
    kinds = (PayloadType.NULL, *given) if given else tuple(PayloadType)
    if function.pure:
        found = universe.by_engine(name, tuple(map(_present, values)), kinds)
    else:
        found = universe.anything(kinds)
    return choose(either(*map(is_null, values)), NULL, found)


def may_vary(name: str) -> bool:
    """Whether two calls with the same values may differ within one run."""
    function = FUNCTIONS[name]
    return not function.pure and function.solve not in _OPERATIONS


def _present(value: Sym) -> Sym:
    """The value where it is not null, if it then has one type."""
    cases = [case for case in value if case.kind]
    return cases[0].alone if len(cases) == 1 else value


def _times(universe: Universe, value: Sym) -> list[Alternative]:
    return [
        time._replace(guard=both(case.guard, time.guard))
        for case in value
        for time in comparing.times_in(universe, case)
    ]


def _clock(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym | None:
    if name == "now":
        return only(PayloadType.MOMENT, universe.now)
    if len(values) > 1:
        return None
    times = _times(universe, values[0] if values else only(PayloadType.MOMENT, universe.now))
    return first((t.guard, only(PayloadType.DATE, comparing.wall(universe, t).day)) for t in times)


def _elapsed(universe: Universe, unit: str, values: tuple[Sym, ...]) -> Sym | None:
    if unit == "years" and any(case_of(each, PayloadType.TEMPORAL) for each in values):
        return None  # it goes by its own calendar, which `_times` would lose

    def between(a: Alternative, b: Alternative) -> Sym:
        days = comparing.days_between(comparing.wall(universe, a), comparing.wall(universe, b))
        if unit == "days":
            return only(PayloadType.NUMBER, days)
        found = universe.by_engine(unit, (a.alone, b.alone), (PayloadType.NUMBER,))
        if isinstance(count := found[0].payload, Term):
            universe.once(("near", count), lambda: comparing.hold_near(universe, count, unit, days))
        return found

    starts, ends = (_times(universe, value) for value in values)
    return first((both(a.guard, b.guard), between(a, b)) for a in starts for b in ends)


def _shifted(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    amount = case_of(values[1], PayloadType.NUMBER)
    if amount is None:
        return NULL
    whole = floor(amount.payload)

    def shift(time: Alternative) -> Sym:
        by_days = name == "addDays"
        if by_days and time.kind is PayloadType.DATE:
            day = add(time.payload, whole)
            is_date = both(is_whole(amount.payload), within(1, day, LAST_DAY))
            return choose(is_date, only(PayloadType.DATE, day), NULL)
        found = universe.by_engine(name, (time.alone, amount.alone), (PayloadType.NULL, time.kind))
        if time.kind is PayloadType.DATE and isinstance(moved := found[-1].payload, Term):
            length, slack = comparing.UNITS["months"]
            about = add(time.payload, mul(length, whole))
            is_inside = both(is_whole(amount.payload), within(1 + slack, about, LAST_DAY - slack))
            near = both(no(is_null(found)), within(add(about, -slack), moved, add(about, slack)))
            for variable in moved, cast(Term, found[0].guard).args[0]:
                universe.know(variable, implies(is_inside, near))
        return found

    return first((both(t.guard, amount.guard), shift(t)) for t in _times(universe, values[0]))


def _string(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym | None:
    if len(values) > 1:
        return None
    value, kinds = _present(values[0]), (PayloadType.TEXT,)
    if value[0].kind is PayloadType.MOMENT and not isinstance(value[0].payload, Term):
        # Its text has the offset that it was made with, and only the instant is kept here.
        found = universe.guess(("spelt", value), kinds)
    else:
        found = universe.by_engine(name, (value,), kinds)
    return choose(is_null(values[0]), NULL, found)


def _as_written(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym | None:
    """It takes an instant's own offset, and only the instant is kept here."""
    is_instant = case_of(values[0], PayloadType.MOMENT)
    return universe.anything((PayloadType.NULL, PayloadType.TEMPORAL)) if is_instant else None


def _abs(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    n = case_of(values[0], PayloadType.NUMBER)
    return number_if(n.guard, pick(le(0, n.payload), n.payload, mul(-1, n.payload))) if n else NULL


_SIMPLE = {"number": PayloadType.NUMBER, "boolean": PayloadType.BOOL, "string": PayloadType.TEXT}


def _coerce(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym | None:
    """To a simple type. A list, and a duration, which is text too, are left to the engine."""
    value, ((kind, _, code), *others) = values
    if others or kind is not PayloadType.TEXT or isinstance(code, Term):
        return None
    if (wanted := _SIMPLE.get(universe.texts[code])) is None:
        return None
    found = case_of(value, wanted)
    result = choose(found.guard, found.alone, NULL) if found else NULL
    kinds = (PayloadType.NULL, wanted, PayloadType.TEMPORAL)
    for case in value:
        if case.kind in (PayloadType.LIST, PayloadType.TEMPORAL):
            made = universe.by_engine(name, (case.alone, values[1]), kinds)
            result = choose(case.guard, made, result)
    return result


def _count(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    listed = case_of(values[0], PayloadType.LIST)
    return number_if(listed.guard, listed.payload.length) if listed else NULL


def _rounded(universe: Universe, way: str, values: tuple[Sym, ...]) -> Sym | None:
    ((kind, _, places), *others) = values[1] if len(values) > 1 else only(PayloadType.NUMBER, 0)
    if (
        others
        or kind is not PayloadType.NUMBER
        or type(places) is not int
        or abs(places) > _MOST_PLACES
    ):
        return None
    n = case_of(values[0], PayloadType.NUMBER)
    return number_if(n.guard, arithmetic.to_places(n.payload, places, way)) if n else NULL


def _aggregate(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
    spread = _folded(universe, name, Items(tuple((True, value) for value in values)))
    if len(values) == 1 and (listed := case_of(values[0], PayloadType.LIST)):
        return choose(listed.guard, _folded(universe, name, listed.payload), spread)
    return spread


def _folded(universe: Universe, name: str, items: Items) -> Sym:
    """Numbers are followed. The earliest or latest of some times is left to the engine."""
    numbers = [(g, n) for g, v in items.entries if (n := case_of(v, PayloadType.NUMBER))]
    are_numbers = both(*(either(no(g), is_kind(v, PayloadType.NUMBER)) for g, v in items.entries))
    has_number = either(*(both(guard, n.guard) for guard, n in numbers))
    if name == "sum":
        parts = (pick(guard, n.payload, 0) for guard, n in numbers)
        nothing: Num = 0
        result = number_if(
            are_numbers, reduce(lambda a, b: arithmetic.add(universe, a, b), parts, nothing)
        )
        typed = (both(g, is_kind(v, PayloadType.TEMPORAL)) for g, v in items.entries)
        in_doubt = either(lt(0, items.extra), *typed)
    else:
        result = number_if(both(are_numbers, has_number), _extreme(name, numbers))
        has_time = either(*(both(g, is_kind(v, k)) for g, v in items.entries for k in TIMED))
        in_doubt = either(lt(0, items.extra), both(has_time, no(has_number)))
    if in_doubt is False:
        return result
    times = (PayloadType.TEMPORAL,) if name == "sum" else TIMED
    kinds = (PayloadType.NULL, PayloadType.NUMBER, *times)
    found = universe.by_engine(name, (only(PayloadType.LIST, items),), kinds)
    return choose(in_doubt, found, result)


def _extreme(name: str, numbers: Sequence[tuple[Guard, Alternative]]) -> Num:
    best: Num = 0
    seen: Guard = False
    for guard, (_, _, number) in numbers:
        is_better = lt(number, best) if name == "min" else lt(best, number)
        best = pick(both(guard, either(no(seen), is_better)), number, best)
        seen = either(seen, guard)
    return best


_ROUNDINGS = (
    decimal.ROUND_HALF_UP,
    decimal.ROUND_HALF_EVEN,
    decimal.ROUND_FLOOR,
    decimal.ROUND_CEILING,
)
# What these give if their first value is a duration or the like, which is left to the engine.
_OF_TEMPORALS = {
    "abs": (PayloadType.NULL, PayloadType.TEMPORAL),
    "date": (PayloadType.NULL, PayloadType.DATE),
    **dict.fromkeys(("addDays", "addMonths"), (PayloadType.NULL, PayloadType.TEMPORAL)),
}
# Each is handed its own name, and gives None for a call that it cannot follow.
_OPERATIONS: dict[str, Callable[[Universe, str, tuple[Sym, ...]], Sym | None]] = {
    "abs": _abs,
    "asWritten": _as_written,
    "coerce": _coerce,
    "count": _count,
    "string": _string,
    "not": lambda universe, name, values: from_truth(opposite(truth_of(values[0]))),
    **dict.fromkeys(_ROUNDINGS, _rounded),
    **dict.fromkeys(("min", "max", "sum"), _aggregate),
    **dict.fromkeys(("now", "date"), _clock),
    **dict.fromkeys(("days", "months", "years"), _elapsed),
    **dict.fromkeys(("addDays", "addMonths"), _shifted),
}
