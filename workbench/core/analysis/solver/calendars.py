"""Dates and instants as whole numbers."""

from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from itertools import accumulate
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
    no,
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
_LENGTHS = (31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31)  # March to January
_DAYS_FROM_MARCH = 306  # days from 1 March of the year 0 to the day before the first ordinal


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


class _Civil(NamedTuple):
    """Years begin in March here, so that a leap day ends its year. All count from 0."""

    year: Num
    month: Num
    day: Num

    @property
    def months(self) -> Num:
        return add(mul(12, self.year), self.month)


def _new_year(year: Num) -> Num:
    leap_days = total([div(year, 4), mul(-1, div(year, 100)), div(year, 400)])
    return total([mul(365, year), leap_days, 1 - _DAYS_FROM_MARCH])


def _by_month(month: Num, values: Sequence[Num]) -> Num:
    found = values[-1]
    for at in reversed(range(len(values) - 1)):
        found = pick(le(month, at), values[at], found)
    return found


def _ordinal(date: _Civil) -> Num:
    starts = list(accumulate(_LENGTHS, initial=0))
    return total([_new_year(date.year), _by_month(date.month, starts), date.day])


def _length(year: Num, month: Num) -> Num:
    fourth, hundredth, four_hundredth = (eq(mod(add(year, 1), n), 0) for n in (4, 100, 400))
    is_leap = both(fourth, either(no(hundredth), four_hundredth))
    return _by_month(month, [*_LENGTHS, pick(is_leap, 29, 28)])


def _civil(universe: Universe, day: Num) -> _Civil:
    if not isinstance(day, Term):
        known = universe.plain(Kind.DATE, day)
        return _Civil(*divmod(known.year * 12 + known.month - 3, 12), known.day - 1)

    def unknown() -> _Civil:
        parts = [universe.variable(Sort.INT) for _ in range(3)]
        date = _Civil(*parts)
        in_month = both(within(0, date.day, 30), lt(date.day, _length(date.year, date.month)))
        for part in parts:
            universe.know(part, both(within(0, date.month, 11), in_month, eq(_ordinal(date), day)))
        return date

    return universe.once(("civil", day), unknown)


def add_months(universe: Universe, day: Num, months: Num) -> Num:
    date = _civil(universe, day)
    later = add(date.month, months)
    year, month = add(date.year, div(later, 12)), mod(later, 12)
    last = sub(_length(year, month), 1)
    return _ordinal(_Civil(year, month, pick(le(date.day, last), date.day, last)))


def _is_before(a: tuple[Num, Num], b: tuple[Num, Num]) -> Guard:
    return either(lt(a[0], b[0]), both(eq(a[0], b[0]), lt(a[1], b[1])))


def elapsed(universe: Universe, unit: str, start: Wall, end: Wall) -> Num:
    """Completed days, months or years; negative if the end comes first."""

    def forwards(a: Wall, b: Wall) -> Num:
        if unit == "days":
            return sub(sub(b.day, a.day), one_if(lt(b.time, a.time)))
        x, y = _civil(universe, a.day), _civil(universe, b.day)
        is_short = _is_before((y.day, b.time), (x.day, a.time))
        if unit == "months":
            return sub(sub(y.months, x.months), one_if(is_short))
        is_early = either(lt(y.month, x.month), both(eq(y.month, x.month), is_short))
        return sub(sub(y.year, x.year), one_if(is_early))

    return pick(_is_before(end, start), mul(-1, forwards(end, start)), forwards(start, end))
