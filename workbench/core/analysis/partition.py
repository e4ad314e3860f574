"""Cuts the inputs of a table into pieces in which the same rows match, without the solver.

A column is a line of atoms: null, a value of another type, each constant that its cells name, and
what lies between and beyond those. A cell is the atoms at which its own test is true in the engine,
so nothing here has an idea of its own of what an operator means. A cell that is more than a test of
one key against constants is a column to itself, with the atoms "not true" and "true".
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    Literal,
    Not,
    walk,
)
from workbench.core.language.keys import write
from workbench.core.language.logic import compile_condition
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.operators import Basis
from workbench.core.language.scope import Scope
from workbench.core.language.values import Value
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.lookups import outputs_of
from workbench.core.model.steps import Hit

# The first atom, and the one after the last.
Span = tuple[int, int]
Cell = tuple[Span, ...]

NULL, ODD, FIRST_VALUE = 0, 1, 2
_ORDERED = (Decimal, date, datetime)
_MOST_FORMULAS = 24
_WORK_PER_ROW, _LEAST_WORK = 250, 2_000_000


class TooIntricate(Exception):
    """A table cannot be cut into pieces. Going on would take time out of proportion to the table.
    It says why."""


class Values(NamedTuple):
    """The column of a key. With an order, its values go: below the first constant, at it, above it,
    at the second, and so on. Without, they are the constants and then any other."""

    key: str
    kind: type
    constants: list[Value]

    @property
    def is_ordered(self) -> bool:
        return self.kind in _ORDERED

    @property
    def size(self) -> int:
        return FIRST_VALUE + len(self.constants) * (1 + self.is_ordered) + 1


class Formula(NamedTuple):
    condition: Condition
    size: int = 2


Column = Values | Formula


class Region(NamedTuple):
    """Inputs on which the same rows match. `spans` are by column. A column that is not among them
    may hold anything."""

    spans: tuple[tuple[int, Span], ...]
    # The place of the first row that matches.
    first: int | None
    # Several rows match, which the hit policy does not allow.
    clashes: bool


class Partition:
    def __init__(self, table: Table, hit: Hit, zone: tzinfo, valid: Sequence[Condition]) -> None:
        """Only inputs that meet the `valid` conditions are cut up. Raises TooIntricate."""
        self._zone, self._hit = zone, hit
        self._left = max(_LEAST_WORK, _WORK_PER_ROW * len(table.rows))
        self.columns: list[Column] = []
        self._cells: list[list[Cell]] = []  # by column, then by row
        self._valid: list[Cell] = []
        self._add_columns([cells_of(row.when) for row in table.rows], valid)
        self._rows = [
            at for at in range(len(table.rows)) if all(cells[at] for cells in self._cells)
        ]
        # Rows of different classes may not match together.
        classes: dict[Hashable, int] = {}
        self._classes = [
            classes.setdefault(result_of(row), at) if hit is Hit.ANY else at
            for at, row in enumerate(table.rows)
        ]
        if hit not in (Hit.UNIQUE, Hit.ANY):
            self._classes = [0] * len(table.rows)

    def reached(self, pieces: Sequence[Region]) -> set[int | None]:
        """The places of the rows that have a part in some result, given every piece."""
        return {each.first for each in pieces} if self._hit is Hit.FIRST else {*self._rows}

    def pieces(self) -> Iterator[Region]:
        """Raises TooIntricate, perhaps after some."""
        return self._cut(self._rows, list(range(len(self.columns))), ())

    def _add_columns(self, rows: list[Sequence[Condition]], valid: Sequence[Condition]) -> None:
        # The last row stands for the valid inputs.
        tests = [[(cell, _test_of(cell)) for cell in row] for row in (*rows, valid)]
        usual = Counter(test[:2] for row in tests[:-1] for _, test in row if test and test[1])
        kinds = dict(pair for pair, _ in reversed(usual.most_common()))
        plain: dict[str, list[tuple[int, Condition, set[Value]]]] = defaultdict(list)
        formulas: dict[Hashable, tuple[Condition, set[int]]] = {}
        for at, row in enumerate(tests):
            for cell, test in row:
                if test and test[1] in (None, kinds.get(test[0])):
                    plain[test[0]].append((at, cell, test[2]))
                elif at < len(rows):
                    formulas.setdefault(spelling_of(cell), (cell, set()))[1].add(at)
        if len(formulas) > _MOST_FORMULAS:
            raise TooIntricate(
                f"more than {_MOST_FORMULAS} different cells are formulas, or compare with a key "
                "or with another type than the rest of their column"
            )
        for key, cells in plain.items():
            constants = sorted(set().union(*(own for _, _, own in cells)))
            self._add_values(Values(key, kinds.get(key) or str, constants), cells, len(rows))
        for condition, places in formulas.values():
            self.columns.append(Formula(condition))
            self._cells.append([((int(at in places), 2),) for at in range(len(rows))])
            self._valid.append(((0, 2),))

    def _add_values(
        self, column: Values, tests: list[tuple[int, Condition, set[Value]]], rows: int
    ) -> None:
        everything: Cell = ((0, column.size),)
        cells = [everything] * (rows + 1)
        samples, scope = _samples(column, self._zone), Scope({}, self._zone)
        atoms = {
            constant: FIRST_VALUE + (2 * at + 1 if column.is_ordered else at)
            for at, constant in enumerate(column.constants)
        }
        known: dict[Hashable, Cell] = {}
        for at, condition, own in tests:
            if (spelling := spelling_of(condition)) not in known:
                test, spans = compile_condition(condition, {}), []
                # Its truth can change only at its own constants.
                edges = {NULL, ODD, FIRST_VALUE, column.size}
                edges.update(atoms[each] + past for each in own for past in (0, 1))
                for start, end in pairwise(sorted(edges)):
                    write(scope.context, column.key, samples[start])
                    if test(scope):
                        spans.append((start, end))
                scope.warnings.clear()  # each new one is compared with all before it
                known[spelling] = _joined(spans)
            found = known[spelling]
            cells[at] = found if cells[at] is everything else _common(cells[at], found)
        # A missing value is left to the solver, which knows where one can be.
        valid = _joined(sorted({(NULL, FIRST_VALUE), *_common(cells.pop(), ((2, column.size),))}))
        self.columns.append(column)
        self._valid.append(valid)
        self._cells.append(cells if valid == everything else [_common(c, valid) for c in cells])

    def _cut(
        self, rows: list[int], open_: list[int], spans: tuple[tuple[int, Span], ...]
    ) -> Iterator[Region]:
        self._left -= len(rows) * max(1, len(open_)) + 1
        if self._left < 0:
            raise TooIntricate("its rows cross each other in too many ways")
        classes = self._classes
        if len(open_) > 1 and self._hit is Hit.FIRST:
            rows = self._down_to_a_catch_all(rows, open_)
        open_ = [c for c in open_ if any(self._cells[c][r] != self._valid[c] for r in rows)]
        if not open_:
            yield Region(spans, rows[0] if rows else None, len({classes[r] for r in rows}) > 1)
            return
        # The column that hands the fewest rows on is cut first, and the worst is only swept.
        column = min(open_, key=lambda c: self._spread(rows, c)) if open_[1:] else open_[0]
        rest = [each for each in open_ if each != column]
        active: set[int] = set()
        waiting: list[int] = []
        held: Counter[int] = Counter()
        for span, changed, is_valid in self._sweep(rows, column):
            active.symmetric_difference_update(changed)
            if rest:
                if is_valid:
                    yield from self._cut(sorted(active), rest, (*spans, (column, span)))
                continue
            for row in changed:
                held[classes[row]] += 1 if row in active else -1
                if row in active:
                    heappush(waiting, row)
                elif not held[classes[row]]:
                    del held[classes[row]]
            while waiting and waiting[0] not in active:
                heappop(waiting)
            if is_valid:
                yield Region((*spans, (column, span)), next(iter(waiting), None), len(held) > 1)

    def _down_to_a_catch_all(self, rows: list[int], open_: list[int]) -> list[int]:
        for at, row in enumerate(rows):
            if all(self._cells[c][row] == self._valid[c] for c in open_):
                return rows[: at + 1]
        return rows

    def _spread(self, rows: list[int], column: int) -> int:
        spans = [span for row in rows for span in self._cells[column][row]]
        places = {edge: at for at, edge in enumerate(sorted({e for span in spans for e in span}))}
        return sum(places[end] - places[start] for start, end in spans)

    def _sweep(self, rows: list[int], column: int) -> Iterator[tuple[Span, list[int], bool]]:
        """Each stretch, the rows that start or stop matching there, and whether it is valid."""
        changes: dict[int, list[int]] = defaultdict(list)
        for row in rows:
            for start, end in self._cells[column][row]:
                changes[start].append(row)
                changes[end].append(row)
        borders = {edge for span in self._valid[column] for edge in span}
        is_valid = False
        for span in pairwise(sorted({*changes, *borders, *self._kinds_apart(column)})):
            is_valid ^= span[0] in borders
            yield span, changes.get(span[0], []), is_valid

    def _kinds_apart(self, column: int) -> tuple[int, ...]:
        return (FIRST_VALUE,) if isinstance(self.columns[column], Values) else ()


def cells_of(condition: Condition) -> Sequence[Condition]:
    return condition.parts if isinstance(condition, AllOf) else (condition,)


def result_of(row: Rule) -> str:
    """The same for rows that set the same, on any line."""
    cells = outputs_of(row)
    return repr([(key, each.source if isinstance(each, Expr) else each) for key, each in cells])


def spelling_of(condition: Condition) -> Hashable:
    """The same for a cell on any line."""
    match condition:
        case Clause(key, operator, operand, ignore_case):
            text = operand.source if isinstance(operand, Expr) else repr(operand)
            return key, operator, text, ignore_case
        case Expr(source):
            return source
        case Not(part):
            return Not, spelling_of(part)
        case AllOf(parts) | AnyOf(parts):
            return type(condition), *map(spelling_of, parts)
    return condition


def constants_of(leaf: Condition) -> list[Value] | None:
    """What it compares its key with, if that is all that it does."""
    if not isinstance(leaf, Clause) or not isinstance(leaf.operand, Literal) or leaf.ignore_case:
        return None
    spec = leaf.operator.spec
    return None if spec.basis is Basis.TEXT else spec.constants(leaf.operand.value)


def _test_of(cell: Condition) -> tuple[str, type | None, set[Value]] | None:
    """The one key that it reads, the one type of its constants, and those."""
    keys, constants = set(), []
    for part in walk(cell):
        if not isinstance(part, AllOf | AnyOf | Not):
            if not isinstance(part, Clause) or (own := constants_of(part)) is None:
                return None
            keys.add(part.key)
            constants += own
    kinds = set(map(type, constants))
    if len(keys) != 1 or len(kinds) > 1:
        return None
    return keys.pop(), next(iter(kinds), None), set(constants)


def _samples(column: Values, zone: tzinfo) -> list[Value]:
    """A value in each atom."""
    constants = column.constants
    odd: list[Value] = [None, {}]
    if column.kind is bool:
        return [*odd, *constants, not constants[0]]
    if not column.is_ordered:
        return [*odd, *constants, "?" * (1 + max(map(len, constants), default=0))]

    def beside(constant: Value, side: int) -> Value:
        if type(constant) is Decimal:
            return (ARITHMETIC.next_plus if side > 0 else ARITHMETIC.next_minus)(constant)
        # A date is its midnight, so there are moments between two days.
        moment = datetime.combine(constant, time(), zone) if type(constant) is date else constant
        try:
            return moment + side * timedelta.resolution
        except OverflowError:
            return constant

    around = (each for constant in constants for each in (constant, beside(constant, 1)))
    return [*odd, beside(constants[0], -1), *around]


def _joined(spans: Sequence[Span]) -> Cell:
    joined: list[Span] = []
    for start, end in spans:
        if joined and joined[-1][1] == start:
            start = joined.pop()[0]
        joined.append((start, end))
    return tuple(joined)


def _common(few: Cell, many: Cell) -> Cell:
    found = []
    for start, end in few:
        at = max(0, bisect_left(many, (start,)) - 1)
        while at < len(many) and many[at][0] < end:
            if (low := max(start, many[at][0])) < (high := min(end, many[at][1])):
                found.append((low, high))
            at += 1
    return tuple(found)
