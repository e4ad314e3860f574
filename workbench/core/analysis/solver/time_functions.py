"""The functions that read the clock, or count or move by days, months and years."""

from typing import cast

from workbench.core.analysis.solver import calendars
from workbench.core.analysis.solver.delegating import by_engine, narrowed
from workbench.core.analysis.solver.terms import (
    Term,
    add,
    both,
    floor,
    implies,
    is_whole,
    mul,
    no,
    within,
)
from workbench.core.analysis.solver.universe import LAST_DAY, Universe
from workbench.core.analysis.solver.values import (
    NULL,
    Case,
    Kind,
    Sym,
    case_of,
    choose,
    first,
    is_null,
    only,
)


def _times(universe: Universe, value: Sym) -> list[Case]:
    return [
        time._replace(guard=both(case.guard, time.guard))
        for case in value
        for time in calendars.times_in(universe, case)
    ]


def clock(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym | None:
    if name == "now":
        return only(Kind.MOMENT, universe.now)
    if len(values) > 1:
        return None
    times = _times(universe, values[0] if values else only(Kind.MOMENT, universe.now))
    return first((t.guard, only(Kind.DATE, calendars.wall(universe, t).day)) for t in times)


def elapsed(universe: Universe, unit: str, values: tuple[Sym, ...]) -> Sym:
    def between(a: Case, b: Case) -> Sym:
        days = calendars.days_between(calendars.wall(universe, a), calendars.wall(universe, b))
        if unit == "days":
            return only(Kind.NUMBER, days)
        found = by_engine(universe, unit, narrowed(a, b), (Kind.NUMBER,))
        if isinstance(count := found[0].payload, Term):
            universe.once(("near", count), lambda: calendars.hold_near(universe, count, unit, days))
        return found

    starts, ends = (_times(universe, value) for value in values)
    return first((both(a.guard, b.guard), between(a, b)) for a in starts for b in ends)


def shifted(universe: Universe, name: str, values: tuple[Sym, ...]) -> Sym:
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
        found = by_engine(universe, name, narrowed(time, amount), (Kind.NULL, time.kind))
        if time.kind is Kind.DATE and isinstance(moved := found[-1].payload, Term):
            length, slack = calendars.UNITS["months"]
            about = add(time.payload, mul(length, whole))
            is_inside = both(is_whole(amount.payload), within(1 + slack, about, LAST_DAY - slack))
            near = both(no(is_null(found)), within(add(about, -slack), moved, add(about, slack)))
            for variable in moved, cast(Term, found[0].guard).args[0]:
                universe.know(variable, implies(is_inside, near))
        return found

    return first((both(t.guard, amount.guard), shift(t)) for t in _times(universe, values[0]))
