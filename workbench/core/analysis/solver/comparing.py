"""The operators of `language.comparing`, on symbolic values."""

from collections.abc import Callable, Hashable

from workbench.core.analysis.solver.calendars import on_one_scale, times_in
from workbench.core.analysis.solver.samples import text_matching
from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    add,
    both,
    either,
    eq,
    iff,
    implies,
    le,
    lt,
    no,
    one_if,
    when,
)
from workbench.core.analysis.solver.universe import Universe
from workbench.core.analysis.solver.values import (
    UNKNOWN,
    Case,
    Items,
    Kind,
    Sym,
    Truth,
    all_of,
    by_cases,
    first,
    is_null,
    known,
    only,
    opposite,
    shared_start,
    truth_of,
)
from workbench.core.language.comparing import comparison
from workbench.core.language.conditions import Operator

_LONGEST_COMPARED = 24
_ORDERS: dict[Operator, Callable[[Num, Num], Guard]] = {
    Operator.GREATER_THAN: lambda a, b: lt(b, a),
    Operator.GREATER_OR_EQUAL: lambda a, b: le(b, a),
    Operator.LESS_THAN: lt,
    Operator.LESS_OR_EQUAL: le,
}
_OPPOSITES = {
    Operator.NOT_EQUALS: Operator.EQUALS,
    Operator.NOT_IN: Operator.IN,
    Operator.NOT_CONTAINS: Operator.CONTAINS,
}


class Comparer:
    def __init__(self, universe: Universe, ignore_case: bool = False) -> None:
        self.universe = universe
        self.ignore_case = ignore_case

    def compare(self, operator: Operator, a: Sym, b: Sym) -> Truth:
        """Unknown where either is null."""
        if operator in _OPPOSITES:
            return opposite(self.compare(_OPPOSITES[operator], a, b))
        return by_cases(
            (both(x.guard, y.guard), truth)
            for x in a
            for y in b
            if x.kind and y.kind and (truth := self._cases(operator, x, y)) != UNKNOWN
        )

    def _cases(self, operator: Operator, x: Case, y: Case) -> Truth:
        if operator is Operator.EQUALS:
            return self._equal(x, y)
        if operator in _ORDERS:
            if x.kind is y.kind is Kind.NUMBER:
                return known(_ORDERS[operator](x.payload, y.payload))
            return self._as_times(_ORDERS[operator], x, y)
        if operator is Operator.BETWEEN:
            return self._between(x, y.payload) if y.kind is Kind.LIST else UNKNOWN
        if operator is Operator.IN:
            return self._member(x, y.payload) if y.kind is Kind.LIST else UNKNOWN
        if operator is Operator.CONTAINS and x.kind is Kind.LIST:
            return self._member(y, x.payload)
        return self._texts(operator, x, y) if x.kind is y.kind is Kind.TEXT else UNKNOWN

    def _equal(self, x: Case, y: Case) -> Truth:
        if x.kind is not y.kind:
            return self._as_times(eq, x, y)
        match x.kind:
            case Kind.BOOL:
                return known(iff(x.payload, y.payload))
            case Kind.TEXT if self.ignore_case:
                return self._texts(Operator.EQUALS, x, y)
            case Kind.LIST:
                return known(self._lists(x.payload, y.payload, self._equal_items, "equal"))
            case Kind.OBJECT:
                return known(self.universe.maybe(("equal", self.ignore_case, x.payload, y.payload)))
        return known(eq(x.payload, y.payload))

    def _equal_items(self, a: Sym, b: Sym) -> Guard:
        return either(self.compare(Operator.EQUALS, a, b)[0], both(is_null(a), is_null(b)))

    def _as_times(self, holds: Callable[[Num, Num], Guard], x: Case, y: Case) -> Truth:
        if not Kind.TEXT <= x.kind <= Kind.MOMENT or not Kind.TEXT <= y.kind <= Kind.MOMENT:
            return UNKNOWN
        return by_cases(
            (both(a.guard, b.guard), known(holds(*on_one_scale(self.universe, a, b))))
            for b in times_in(self.universe, y)
            for a in times_in(self.universe, x)
        )

    def _texts(self, operator: Operator, x: Case, y: Case) -> Truth:
        universe, compare = self.universe, comparison(operator, self.ignore_case)
        example = universe.texts[y.payload] if isinstance(y.payload, int) else None
        if example is not None and operator is Operator.MATCHES:
            example = text_matching(example)
        # Only a pattern that an input supplies can be a bad one.
        may_be_unknown = operator is Operator.MATCHES and not isinstance(y.payload, int)
        found = universe.applied(
            (operator, self.ignore_case),
            lambda a, b: compare(a, b, universe.zone),
            (only(x.kind, x.payload), only(y.kind, y.payload)),
            (Kind.NULL, Kind.BOOL) if may_be_unknown else (Kind.BOOL,),
            example,
        )
        return truth_of(found)

    def _between(self, x: Case, bounds: Items) -> Truth:
        value = only(x.kind, x.payload)
        low = self.compare(Operator.GREATER_OR_EQUAL, value, nth(self.universe, bounds, 0))
        high = self.compare(Operator.LESS_OR_EQUAL, value, nth(self.universe, bounds, 1))
        return by_cases([(eq(bounds.length, 2), all_of([low, high]))])

    def _member(self, x: Case, members: Items) -> Truth:
        value = only(x.kind, x.payload)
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
        return either(
            *(
                both(x.guard, y.guard, self._same_payload(x, y, null_is_missing))
                for x in a
                for y in b
                if x.kind is y.kind
            )
        )

    def _same_payload(self, x: Case, y: Case, null_is_missing: bool) -> Guard:
        def same(a: Sym, b: Sym) -> Guard:
            return self.same(a, b, null_is_missing)

        if x.payload == y.payload:
            return True
        if x.kind is Kind.LIST:
            return self._lists(x.payload, y.payload, same, ("same", null_is_missing))
        if x.kind is not Kind.OBJECT:
            return self._equal(x, y)[0]
        a, b = x.payload, y.payload
        names = sorted({name for name, _ in a.written + b.written})
        alike = both(*(same(a.field(name), b.field(name)) for name in names))
        left, right = ({source: guard for guard, source in each.sources} for each in (a, b))
        one_source = both(*(iff(left.get(s, False), right.get(s, False)) for s in left | right))
        # A field that is null may be there on one side alone.
        is_certain = both(one_source, *(no(is_null(a.field(n))) for n in names))
        unknown = self.universe.maybe(("same", null_is_missing, a, b))
        return both(alike, implies(no(one_source if null_is_missing else is_certain), unknown))


_TRUTHS = (Kind.NULL, Kind.BOOL)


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
