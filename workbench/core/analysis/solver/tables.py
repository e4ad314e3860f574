"""When a lookup finds no row, or rows that may not match together."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise

from workbench.core.analysis import partition
from workbench.core.analysis.partition import Column, Formula, Piece, Span, Values
from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.logic import Logic
from workbench.core.analysis.solver.terms import Guard, both, either, no, within
from workbench.core.analysis.solver.values import Kind, case_of, is_kind, is_null
from workbench.core.language.conditions import Clause, Condition, Expr, Operator, walk
from workbench.core.language.logic import condition_keys
from workbench.core.model.definitions import Table

_KINDS = {
    Decimal: Kind.NUMBER,
    str: Kind.TEXT,
    bool: Kind.BOOL,
    date: Kind.DATE,
    datetime: Kind.MOMENT,
}
_MOST_FORMULAS = 50


class Expectation:
    """What a table takes its keys to be: there, and of the types that its cells compare with."""

    def __init__(self, table: Table) -> None:
        self._kinds: dict[str, set[Kind]] = defaultdict(set)
        self._formulas: dict[frozenset[str], Condition] = {}
        for leaf in (leaf for row in table.rows for leaf in walk(row.when)):
            if isinstance(leaf, Clause) and (own := partition.constants_of(leaf)) is not None:
                self._kinds[leaf.key].update(_KINDS[type(each)] for each in own)
            elif isinstance(leaf, Clause | Expr) and len(self._formulas) < _MOST_FORMULAS:
                self._formulas.setdefault(frozenset(condition_keys(leaf, {})), leaf)

    def is_met(self, logic: Logic, matters: Callable[[str], bool]) -> Guard:
        typed = (
            either(*(is_kind(logic.read(key), kind) for kind in sorted(kinds)))
            for key, kinds in self._kinds.items()
            if kinds and matters(key)
        )
        known = (
            either(*logic.truth(leaf))
            for keys, leaf in self._formulas.items()
            if any(map(matters, sorted(keys)))
        )
        return both(*typed, *known)


class Regions:
    """The pieces of a large table, as conditions on what a run holds when it looks that up."""

    def __init__(self, columns: Sequence[Column], logic: Logic) -> None:
        self._columns, self._logic = columns, logic
        self._runs: dict[str, tuple[list[int], list[int]]] = {}

    def within(self, piece: Piece) -> Guard:
        return both(*(self._span(self._columns[at], span) for at, span in piece.spans))

    def _span(self, column: Column, span: Span) -> Guard:
        start, end = span
        if isinstance(column, Formula):
            holds = self._logic.truth(column.condition)[0]
            return either(start == 0 and no(holds), end == 2 and holds)
        value = self._logic.read(column.key)
        is_comparable = (
            either(*self._compare(column, Operator.EQUALS, 0))
            if column.constants
            else is_kind(value, Kind.TEXT)
        )
        low, high = max(start - partition.FIRST_VALUE, 0), end - partition.FIRST_VALUE
        among = self._between if column.is_ordered else self._among
        return either(
            start == partition.NULL and is_null(value),
            start <= partition.ODD < end and both(no(is_null(value)), no(is_comparable)),
            low < high and both(is_comparable, among(column, low, high)),
        )

    def _compare(self, column: Values, operator: Operator, at: int) -> tuple[Guard, Guard]:
        universe = self._logic.universe
        constant = universe.constant(column.constants[at])
        return Comparer(universe).compare(operator, self._logic.read(column.key), constant)

    def _between(self, column: Values, low: int, high: int) -> Guard:
        """The atoms at odd places are the constants."""
        above = Operator.GREATER_OR_EQUAL if low % 2 else Operator.GREATER_THAN
        below = Operator.LESS_THAN if high % 2 else Operator.LESS_OR_EQUAL
        return both(
            low == 0 or self._compare(column, above, (low - 1) // 2)[0],
            high > 2 * len(column.constants) or self._compare(column, below, (high - 1) // 2)[0],
        )

    def _among(self, column: Values, low: int, high: int) -> Guard:
        count = len(column.constants)
        if high > count:
            return no(self._among(column, 0, low)) if low else True
        if column.kind is bool:
            return either(*(self._compare(column, Operator.EQUALS, a)[0] for a in range(low, high)))
        if (text := case_of(self._logic.read(column.key), Kind.TEXT)) is None:
            return False
        codes = self._codes(column, low, high)
        return both(text.guard, either(*(within(a, text.payload, b) for a, b in codes)))

    def _codes(self, column: Values, low: int, high: int) -> Iterator[tuple[int, int]]:
        """Texts are numbered as they are met, so thousands of them are a few runs of numbers."""
        if column.key not in self._runs:
            codes = list(map(self._logic.universe.code, column.constants))
            breaks = [at for at in range(1, len(codes)) if codes[at] != codes[at - 1] + 1]
            self._runs[column.key] = codes, breaks
        codes, breaks = self._runs[column.key]
        inside = breaks[bisect_right(breaks, low) : bisect_right(breaks, high - 1)]
        return ((codes[start], codes[end - 1]) for start, end in pairwise([low, *inside, high]))
