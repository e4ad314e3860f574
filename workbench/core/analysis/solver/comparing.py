"""Comparisons of symbolic values, with the times as numbers and the trial texts that they need."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial
from importlib import import_module
from itertools import islice, permutations
from typing import Any, NamedTuple

from workbench.core.analysis.solver import terms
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
    iff,
    implies,
    is_whole,
    lt,
    mod,
    mul,
    no,
    one_if,
    pick,
    sub,
    when,
    within,
)
from workbench.core.analysis.solver.universe import DAY, Universe, Wish, microseconds
from workbench.core.analysis.solver.values import (
    TIMED,
    UNKNOWN,
    Alternative,
    Items,
    PayloadType,
    Sym,
    Truth,
    all_of,
    by_cases,
    case_of,
    first,
    is_null,
    known,
    opposite,
    shared_start,
    truth_of,
)
from workbench.core.language.operators import BY_SPELLING, OperandForm, Operator, Terms, comparison
from workbench.core.language.temporal import read_temporal, spells_time
from workbench.core.language.times import instant, parse_time, wall_clock
from workbench.core.language.values import Value

_WIDEST_OFFSET = 16 * DAY // 24
# The mean length in days, and how far from it any run of them can be.
UNITS = {"months": (Fraction(146_097, 4800), 9), "years": (Fraction(146_097, 400), 5)}


class Wall(NamedTuple):
    """What a clock in the project's zone shows."""

    day: Num
    time: Num


def _as_text(case: Alternative) -> Alternative:
    return case._replace(kind=PayloadType.TEXT) if case.kind is PayloadType.TEMPORAL else case


def times_in(universe: Universe, case: Alternative) -> list[Alternative]:
    """The case as a date or an instant. A text may read as either."""
    case = _as_text(case)
    if case.kind is not PayloadType.TEXT:
        return [case._replace(guard=True)] if case.kind in TIMED else []
    kinds = (PayloadType.NULL, PayloadType.DATE, PayloadType.MOMENT)
    text = case.alone
    read = universe.applied("time", lambda t: parse_time(t, universe.zone), (text,), kinds)
    return [each for each in read if each.kind is not PayloadType.NULL]


def _offset(universe: Universe, moment: Alternative) -> Num:
    if universe.zone is UTC or str(universe.zone) == "UTC":
        return 0

    def of(when: datetime) -> Decimal:
        local = instant(when, universe.zone)
        local = local.astimezone(universe.zone) if isinstance(when, datetime) else local
        return Decimal((local.utcoffset() or timedelta()) // timedelta(microseconds=1))

    offset: Num = universe.applied("offset", of, (moment.alone,), (PayloadType.NUMBER,))[0].payload

    def bound(variable: Term) -> None:
        universe.know(variable, within(-_WIDEST_OFFSET, variable, _WIDEST_OFFSET))
        if moment.payload is universe.now:
            at_present = eq(universe.now, microseconds(universe.present))
            universe.know(variable, implies(at_present, eq(variable, int(of(universe.present)))))

    if isinstance(offset, Term):
        universe.once(("bound", offset), lambda: bound(offset))
    return floor(offset)


def wall(universe: Universe, moment: Alternative) -> Wall:
    if moment.kind is PayloadType.DATE:
        return Wall(moment.payload, 0)
    local = add(moment.payload, _offset(universe, moment))
    return Wall(div(local, DAY), mod(local, DAY))


def on_one_scale(universe: Universe, a: Alternative, b: Alternative) -> tuple[Num, Num]:
    """Two numbers that compare as the times do. A date is its midnight."""
    if a.kind is b.kind:
        return a.payload, b.payload
    if a.kind is PayloadType.MOMENT:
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


# Python's own reader of patterns understands nearly all that RE2 does.
_parse = import_module("re._parser").parse
_OF_CATEGORY = {"DIGIT": "1", "SPACE": " ", "WORD": "a", "NOT_WORD": " "}
_LONGEST = 2000
_MOST_ORDERS = 24


@lru_cache(maxsize=1024)
def text_matching(pattern: str) -> str | None:
    try:
        return _written(_parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return None


def _written(parts: Any) -> str:
    return "".join(_part(str(kind), detail) for kind, detail in parts)[:_LONGEST]


def _part(kind: str, detail: Any) -> str:
    match kind:
        case "LITERAL":
            return chr(detail)
        case "RANGE":
            return chr(detail[0])
        case "ANY":
            return " "
        case "NOT_LITERAL":
            return "b" if detail == ord("a") else "a"
        case "CATEGORY":
            return _OF_CATEGORY.get(str(detail).removeprefix("CATEGORY_"), "a")
        case "IN" if str(detail[0][0]) == "NEGATE":
            return "x" if any(str(kind) == "LITERAL" for kind, _ in detail) else "~"
        case "IN":
            return _written(detail[:1])
        case "BRANCH":
            return _written(detail[1][0])
        case "SUBPATTERN":
            return _written(detail[3])
        case "MAX_REPEAT" | "MIN_REPEAT":
            # One of something optional, since `.*` often has to keep two words apart.
            return _written(detail[2]) * min(max(detail[0], 1), detail[1], _LONGEST)
    return ""


def texts_with(parts: Sequence[str], plain: str) -> Iterator[str]:
    """Texts to try that have all the parts, the likeliest first. The engine has the last word."""
    if not parts:
        yield from (plain, plain.upper(), f"#{len(plain)}", f"~{plain[5:]}")
        return
    for ordered in (*islice(permutations(parts), _MOST_ORDERS), sorted(parts, key=len)[-1:]):
        joined = " ".join(ordered)
        yield from (joined, "".join(ordered), f"{joined} {plain}", f"{plain} {joined}")
        yield from (f"{plain} {joined} {plain}", joined.swapcase(), f"{joined} {joined}")


_LONGEST_COMPARED = 24
_STRICTLY = (Operator.GREATER_THAN, Operator.LESS_THAN)
_TRUTHS = (PayloadType.NULL, PayloadType.BOOL)


class Comparer:
    """The `Symbols` in which an operator's entry says how it is solved."""

    terms: Terms = terms

    def __init__(
        self, universe: Universe, ignore_case: bool = False, is_strict: bool = False
    ) -> None:
        """If it is strict, a duration or the like is not the `same` as its text."""
        self.universe = universe
        self.ignore_case = ignore_case
        self.is_strict = is_strict

    def compare(self, operator: Operator, a: Sym, b: Sym) -> Truth:
        """Unknown where either is null."""
        spec = operator.spec
        other = BY_SPELLING.get(spec.opposite)
        if not spec.solve and other and other.spec.solve:
            return opposite(self.compare(other, a, b))
        solve = partial(spec.solve, self) if spec.solve else partial(self._tried, operator)
        return by_cases(
            (both(x.guard, y.guard), truth)
            for x in a
            for y in b
            if x.kind and y.kind and (truth := solve(x, y)) != UNKNOWN
        )

    def is_list(self, x: Alternative) -> bool:
        return x.kind is PayloadType.LIST

    def numbers(self, holds: Callable[[Num, Num], Guard], x: Alternative, y: Alternative) -> Truth:
        are_numbers = x.kind is y.kind is PayloadType.NUMBER
        return known(holds(x.payload, y.payload)) if are_numbers else UNKNOWN

    def ordered(self, holds: Callable[[Num, Num], Guard], x: Alternative, y: Alternative) -> Truth:
        if x.kind is PayloadType.NUMBER:
            return self.numbers(holds, x, y)
        if self.ignore_case and not {x.kind, y.kind} - {PayloadType.TEXT, PayloadType.TEMPORAL}:
            return self._by_order(holds, x, y)
        if self.ignore_case:
            x, y = _as_text(x), _as_text(y)
        if PayloadType.TEMPORAL in (x.kind, y.kind):
            return self._by_order(holds, x, y)
        times = self._as_times(holds, x, y)
        if not x.kind is y.kind is PayloadType.TEXT or any(map(self._is_date, (x, y))):
            return times
        are_times = either(*times)
        return by_cases([(are_times, times), (no(are_times), self._by_order(holds, x, y))])

    def _is_date(self, x: Alternative) -> bool:
        return isinstance(x.payload, int) and bool(times_in(self.universe, x))

    def _by_order(
        self, holds: Callable[[Num, Num], Guard], x: Alternative, y: Alternative
    ) -> Truth:
        """The engine orders durations and the like, once for a pair, whatever the operator."""
        universe = self.universe
        for each in x, y:
            if each.kind not in TIMED:
                return UNKNOWN
            if each.kind is PayloadType.TEXT and isinstance(each.payload, int):
                text = universe.texts[each.payload]
                if not self.ignore_case and not read_temporal(text) and not self._is_date(each):
                    return UNKNOWN
        pair = universe.once(frozenset((x.alone, y.alone)), lambda: (x.alone, y.alone))
        above, below = (comparison(each, self.ignore_case) for each in _STRICTLY)

        def order(a: Value, b: Value) -> Decimal | None:
            is_above = above(a, b, universe.zone)
            return (
                None if is_above is None else Decimal(is_above - bool(below(a, b, universe.zone)))
            )

        kinds = (PayloadType.NULL, PayloadType.NUMBER)
        found = universe.applied(("order", self.ignore_case), order, pair, kinds)
        if (sign := case_of(found, PayloadType.NUMBER)) is None:
            return UNKNOWN
        truth = holds(sign.payload, 0) if pair[0] == x.alone else holds(0, sign.payload)
        return by_cases([(sign.guard, known(truth))])

    def equal(self, x: Alternative, y: Alternative) -> Truth:
        if self.ignore_case:
            x, y = _as_text(x), _as_text(y)
        if PayloadType.TEMPORAL in (x.kind, y.kind):
            truth = self._by_order(eq, x, y)
            return known(truth[0]) if PayloadType.TEXT in (x.kind, y.kind) else truth
        if x.kind is not y.kind:
            return self._as_times(eq, x, y)
        match x.kind:
            case PayloadType.BOOL:
                return known(iff(x.payload, y.payload))
            case PayloadType.TEXT if self.ignore_case:
                return self.texts(Operator.EQUALS, x, y)
            case PayloadType.LIST:
                return known(self._lists(x.payload, y.payload, self._equal_items, "equal"))
            case PayloadType.OBJECT:
                return known(self.universe.maybe(("equal", self.ignore_case, x.payload, y.payload)))
        return known(eq(x.payload, y.payload))

    def equated(self, a: Sym, b: Sym) -> Truth:
        """`=` in an expression, where text that spells a duration or a time of day is one."""
        is_true, is_false = self.compare(Operator.EQUALS, a, b)
        for one, other in (a, b), (b, a):
            x, y = case_of(one, PayloadType.TEMPORAL), case_of(other, PayloadType.TEXT)
            if x and y:
                read = self.universe.applied("spelt", spells_time, (y.alone,), (PayloadType.BOOL,))
                is_unlike = no(either(*self._by_order(eq, x, y)))
                is_false = both(is_false, no(both(x.guard, y.guard, read[0].payload, is_unlike)))
        return is_true, is_false

    def _equal_items(self, a: Sym, b: Sym) -> Guard:
        return either(self.compare(Operator.EQUALS, a, b)[0], both(is_null(a), is_null(b)))

    def _as_times(
        self, holds: Callable[[Num, Num], Guard], x: Alternative, y: Alternative
    ) -> Truth:
        if x.kind not in TIMED or y.kind not in TIMED:
            return UNKNOWN
        return by_cases(
            (both(a.guard, b.guard), known(holds(*on_one_scale(self.universe, a, b))))
            for b in times_in(self.universe, y)
            for a in times_in(self.universe, x)
        )

    def texts(self, operator: Operator, x: Alternative, y: Alternative) -> Truth:
        x, y = _as_text(x), _as_text(y)
        if not x.kind is y.kind is PayloadType.TEXT:
            return UNKNOWN
        is_pattern = operator.spec.takes is OperandForm.PATTERN
        example = self.universe.texts[y.payload] if isinstance(y.payload, int) else None
        # Only a pattern that an input supplies can be a bad one.
        kinds = _TRUTHS if is_pattern and example is None else (PayloadType.BOOL,)
        if is_pattern and example is not None:
            example = text_matching(example)
        return self._tried(operator, x, y, kinds, example)

    def _tried(
        self,
        operator: Operator,
        x: Alternative,
        y: Alternative,
        kinds: Sequence[PayloadType] = _TRUTHS,
        example: str | None = None,
    ) -> Truth:
        """Any result, until the engine's own comparison has been run on the two values."""
        universe, compare = self.universe, comparison(operator, self.ignore_case)
        found = universe.applied(
            (operator, self.ignore_case),
            lambda a, b: compare(a, b, universe.zone),
            (x.alone, y.alone),
            kinds,
            example,
        )
        return truth_of(found)

    def between(self, x: Alternative, y: Alternative) -> Truth:
        if not self.is_list(y):
            return UNKNOWN
        value, bounds = x.alone, y.payload
        low = self.compare(Operator.GREATER_OR_EQUAL, value, nth(self.universe, bounds, 0))
        high = self.compare(Operator.LESS_OR_EQUAL, value, nth(self.universe, bounds, 1))
        return by_cases([(eq(bounds.length, 2), all_of([low, high]))])

    def member(self, x: Alternative, y: Alternative) -> Truth:
        if not self.is_list(y):
            return UNKNOWN
        value, members = x.alone, y.payload
        each = [(guard, self.compare(Operator.EQUALS, value, m)) for guard, m in members.entries]
        if members.extra != 0:
            unseen = self.universe.guess(("in", self.ignore_case, value, members.extra), _TRUTHS)
            each.append((lt(0, members.extra), truth_of(unseen)))
        found = either(*(both(guard, truth[0]) for guard, truth in each))
        is_empty = no(either(*(guard for guard, _ in each)))
        comparable = either(is_empty, *(both(guard, truth[1]) for guard, truth in each))
        return found, both(no(found), comparable)

    def _lists(
        self, a: Items, b: Items, alike: Callable[[Sym, Sym], Guard], name: Hashable
    ) -> Guard:
        if a == b:
            return True
        unknown = self.universe.maybe((name, self.ignore_case, a, b))
        start = shared_start(a.entries, b.entries)
        end = shared_start(a.entries[start:][::-1], b.entries[start:][::-1])
        x, y = (Items(each.entries[start : len(each.entries) - end]) for each in (a, b))
        longest = max(len(x.entries), len(y.entries))
        if longest > _LONGEST_COMPARED:
            return both(eq(a.length, b.length), unknown)
        pairs = ((nth(self.universe, x, at), nth(self.universe, y, at)) for at in range(longest))
        seen = both(eq(x.length, y.length), *(alike(*pair) for pair in pairs))
        if a.extra == b.extra:
            return seen
        is_seen = both(eq(a.extra, 0), eq(b.extra, 0))
        return when(is_seen, seen, both(eq(a.length, b.length), unknown))

    def same(self, a: Sym, b: Sym, null_is_missing: bool = False) -> Guard:
        """As `values.same`: of one type too, and null is null."""
        if a == b:
            return True
        left, right = (each if self.is_strict else [*map(_as_text, each)] for each in (a, b))
        return either(
            *(
                both(x.guard, y.guard, self._same_payload(x, y, null_is_missing))
                for x in left
                for y in right
                if x.kind is y.kind
            )
        )

    def _same_payload(self, x: Alternative, y: Alternative, null_is_missing: bool) -> Guard:
        def same(a: Sym, b: Sym) -> Guard:
            return self.same(a, b, null_is_missing)

        if x.payload == y.payload:
            return True
        if x.kind is PayloadType.LIST:
            return self._lists(
                x.payload, y.payload, same, ("same", null_is_missing, self.is_strict)
            )
        if x.kind is not PayloadType.OBJECT:
            return self.equal(_as_text(x), _as_text(y))[0]
        a, b = x.payload, y.payload
        names = sorted({name for name, _ in a.written + b.written})
        alike = both(*(same(a.field(name), b.field(name)) for name in names))
        left, right = ({source: guard for guard, source in each.sources} for each in (a, b))
        one_source = both(*(iff(left.get(s, False), right.get(s, False)) for s in left | right))
        # A field that is null may be there on one side alone.
        is_certain = both(one_source, *(no(is_null(a.field(n))) for n in names))
        unknown = self.universe.maybe(("same", null_is_missing, self.is_strict, a, b))
        return both(alike, implies(no(one_source if null_is_missing else is_certain), unknown))


def nth(universe: Universe, items: Items, index: int) -> Sym:
    options = []
    before: Num = 0
    for at, (guard, value) in enumerate(items.entries):
        if at >= index:
            options.append((both(guard, eq(before, index)), value))
        before = add(before, one_if(guard))
    if items.extra != 0:
        options.insert(0, (lt(0, items.extra), universe.guess(("nth", items, index))))
    return first(options)
