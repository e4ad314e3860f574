"""Dates and instants as whole numbers."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    Term,
    add,
    both,
    div,
    either,
    eq,
    floor,
    implies,
    is_whole,
    lt,
    mod,
    mul,
    one_if,
    pick,
    sub,
    within,
)
from workbench.core.analysis.solver.universe import DAY, Universe, Wish, microseconds
from workbench.core.analysis.solver.values import Case, Kind, Sym, only
from workbench.core.language.times import instant, parse_time, wall_clock

_WIDEST_OFFSET = 16 * DAY // 24
# The mean length in days, and how far from it any run of them can be.
UNITS = {"months": (Fraction(146_097, 4800), 9), "years": (Fraction(146_097, 400), 5)}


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


def days_between(start: Wall, end: Wall) -> Num:
    """Completed days; negative if the end comes first."""

    def forwards(a: Wall, b: Wall) -> Num:
        return sub(sub(b.day, a.day), one_if(lt(b.time, a.time)))

    is_backwards = either(
        lt(end.day, start.day), both(eq(end.day, start.day), lt(end.time, start.time))
    )
    return pick(is_backwards, mul(-1, forwards(end, start)), forwards(start, end))


def hold_near(universe: Universe, count: Term, unit: str, days: Num) -> None:
    """Ties a count of completed months or years to the days that it spans.

    The calendar itself takes the solver seconds for each question. This is true whatever the dates,
    and away from the turn of a unit it leaves only the right count.
    """
    length, slack = UNITS[unit]
    at, after, before = (mul(length, add(count, more)) for more in (0, 1, -1))

    def spans(margin: int) -> Guard:
        low, high = pick(lt(0, count), at, before), pick(lt(count, 0), at, after)
        return within(sub(low, margin), days, add(high, margin))

    universe.know(count, both(is_whole(count), spans(slack)))
    universe.wish(count, Wish.NEAR, spans(-slack))
