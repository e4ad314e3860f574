"""Dates and instants as whole numbers."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    Sort,
    Term,
    add,
    both,
    div,
    either,
    eq,
    floor,
    implies,
    le,
    lt,
    mod,
    mul,
    one_if,
    pick,
    sub,
    total,
    within,
)
from workbench.core.analysis.solver.universe import DAY, Universe, microseconds
from workbench.core.analysis.solver.values import Case, Kind, Sym, only
from workbench.core.language.times import instant, parse_time, wall_clock

_WIDEST_OFFSET = 16 * DAY // 24
_MONTHS_BEFORE_MARCH = 306  # days from 1 March of the year 0 to the day before the first ordinal


class Wall(NamedTuple):
    """What a clock in the project's zone shows."""

    day: Num
    time: Num


def times_in(universe: Universe, case: Case) -> list[Case]:
    """The case as a date or an instant. A text may read as either."""
    if case.kind is not Kind.TEXT:
        return [case._replace(guard=True)] if case.kind in (Kind.DATE, Kind.MOMENT) else []
    kinds = (Kind.NULL, Kind.DATE, Kind.MOMENT)
    text = only(Kind.TEXT, case.payload)
    read = universe.applied("time", lambda t: parse_time(t, universe.zone), (text,), kinds)
    return [each for each in read if each.kind is not Kind.NULL]


def _offset(universe: Universe, moment: Case) -> Num:
    if universe.zone is UTC or str(universe.zone) == "UTC":
        return 0

    def of(when: datetime) -> Decimal:
        local = instant(when, universe.zone)
        local = local.astimezone(universe.zone) if isinstance(when, datetime) else local
        return Decimal((local.utcoffset() or timedelta()) // timedelta(microseconds=1))

    given: Sym = only(moment.kind, moment.payload)
    offset: Num = universe.applied("offset", of, (given,), (Kind.NUMBER,))[0].payload

    def bound(variable: Term) -> None:
        universe.know(variable, within(-_WIDEST_OFFSET, variable, _WIDEST_OFFSET))
        if moment.payload is universe.now:
            at_present = eq(universe.now, microseconds(universe.present))
            universe.know(variable, implies(at_present, eq(variable, int(of(universe.present)))))

    if isinstance(offset, Term):
        universe.once(("bound", offset), lambda: bound(offset))
    return floor(offset)


def wall(universe: Universe, moment: Case) -> Wall:
    if moment.kind is Kind.DATE:
        return Wall(moment.payload, 0)
    local = add(moment.payload, _offset(universe, moment))
    return Wall(div(local, DAY), mod(local, DAY))


def on_one_scale(universe: Universe, a: Case, b: Case) -> tuple[Num, Num]:
    """Two numbers that compare as the times do. A date is its midnight."""
    if a.kind is b.kind:
        return a.payload, b.payload
    if a.kind is Kind.MOMENT:
        return on_one_scale(universe, b, a)[::-1]
    if isinstance(b.payload, Term) or not 2 * DAY < b.payload < 3_600_000 * DAY:
        return sub(mul(a.payload, DAY), _offset(universe, a)), b.payload
    local = wall_clock(universe.plain(b.kind, b.payload), universe.zone)
    return mul(a.payload, 2), 2 * local.toordinal() + (local.time() != time())


def _first_day(month: Num) -> Num:
    """Months are counted from March of the year 0, so that a leap day ends its year."""
    year = div(month, 12)
    leap_days = total([div(year, 4), mul(-1, div(year, 100)), div(year, 400)])
    in_year = div(add(mul(153, mod(month, 12)), 2), 5)
    return total([mul(365, year), leap_days, in_year, 1 - _MONTHS_BEFORE_MARCH])


def _month_and_day(universe: Universe, day: Num) -> tuple[Num, Num]:
    if not isinstance(day, Term):
        known = universe.plain(Kind.DATE, day)
        return known.year * 12 + known.month - 3, known.day - 1

    def containing() -> Term:
        month = universe.variable(Sort.INT)
        universe.know(month, both(le(_first_day(month), day), lt(day, _first_day(add(month, 1)))))
        # 4,800 months are 146,097 days. It follows from the above, and spares the solver a search.
        drift = sub(mul(4800, add(day, _MONTHS_BEFORE_MARCH)), mul(146_097, month))
        universe.know(month, within(-4 * 4800, drift, 35 * 4800))
        return month

    month = universe.once(("month", day), containing)
    return month, sub(day, _first_day(month))


def add_months(universe: Universe, day: Num, months: Num) -> Num:
    month, in_month = _month_and_day(universe, day)
    target = add(month, months)
    same_day, last = add(_first_day(target), in_month), sub(_first_day(add(target, 1)), 1)
    return pick(le(same_day, last), same_day, last)


def _is_before(a: tuple[Num, Num], b: tuple[Num, Num]) -> Guard:
    return either(lt(a[0], b[0]), both(eq(a[0], b[0]), lt(a[1], b[1])))


def elapsed(universe: Universe, unit: str, start: Wall, end: Wall) -> Num:
    """Completed days, months or years; negative if the end comes first."""

    def forwards(a: Wall, b: Wall) -> Num:
        if unit == "days":
            return sub(sub(b.day, a.day), one_if(lt(b.time, a.time)))
        (month_a, day_a), (month_b, day_b) = (_month_and_day(universe, w.day) for w in (a, b))
        months = sub(sub(month_b, month_a), one_if(_is_before((day_b, b.time), (day_a, a.time))))
        return months if unit == "months" else div(months, 12)

    return pick(_is_before(end, start), mul(-1, forwards(end, start)), forwards(start, end))
