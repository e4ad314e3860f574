"""A lookup on every input at once, as `rules.hits` does it. What is not followed is Unsupported."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.analysis import partition
from workbench.core.analysis.partition import Column, Formula, Region, Span, Values, result_of
from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.expressions import Evaluator, makes_opaque
from workbench.core.analysis.solver.logic import Logic
from workbench.core.analysis.solver.terms import Guard, Sort, both, either, eq, no, when, within
from workbench.core.analysis.solver.universe import Universe, Unsupported, Wish
from workbench.core.analysis.solver.unknowns import KINDS
from workbench.core.analysis.solver.values import (
    Fields,
    PayloadType,
    Sym,
    case_of,
    choose,
    first,
    is_kind,
    is_null,
    only,
    only_list,
)
from workbench.core.language.conditions import Clause, Condition, Expr, Literal, Operand, walk
from workbench.core.language.grammar import parse
from workbench.core.language.logic import condition_keys
from workbench.core.language.operators import Operator
from workbench.core.language.values import Value, same, type_of
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.lookups import keys_written, outputs_of, rank_of
from workbench.core.model.steps import Aggregate, Hit, LookupStep

# When each is given, and what it then is.
Options = list[tuple[Guard, Sym]]

_MOST_ROWS = 500
_SAMPLE_ROWS = 50


class Looked(NamedTuple):
    reached: list[tuple[Rule, Guard]]
    fails: Guard
    writes: list[tuple[str, Guard, Sym]]


def is_large(table: Table) -> bool:
    """Each question about it would take time by the square of its rows."""
    return len(table.rows) > _MOST_ROWS


def look_up_roughly(step: LookupStep, table: Table, logic: Logic) -> Looked:
    """Allows for more than the table can do, so that proofs about the other rules still hold.

    A witness had better keep to a few sample rows, one for each result, or it would not replay.
    """
    universe = logic.universe
    samples: dict[str, Rule] = {}
    for row in table.rows:
        if len(samples) < _SAMPLE_ROWS:
            samples.setdefault(result_of(row), row)
    strays, fails = universe.variable(Sort.BOOL), universe.variable(Sort.BOOL)
    universe.wish(strays, Wish.REPLAYS, no(strays))
    matches = either(*(logic.truth(row.when)[0] for row in samples.values()))
    try:
        followed = look_up(step, replace(table, rows=tuple(samples.values())), logic).writes
    except Unsupported:
        followed = []
    known = {key: (gives, value) for key, gives, value in followed}
    writes: list[tuple[str, Guard, Sym]] = []
    for key in keys_written(step, table):
        may_give, anything = _any_result(step, table, key, universe)
        gives, value = known.get(key, (may_give, anything))
        writes.append((key, when(strays, may_give, gives), choose(strays, anything, value)))
    return Looked([], when(strays, fails, no(matches)), writes)


def _any_result(step: LookupStep, table: Table, key: str, universe: Universe) -> tuple[Guard, Sym]:
    """Whether the key is set, and to what: one of its column's constants, if that is all it has."""
    maybe = universe.variable(Sort.BOOL)
    if step.into or step.hit.is_multiple:
        return maybe, _any_value(step, table, universe)
    cells = [dict(outputs_of(row)).get(key) for row in table.rows]
    cells += [] if step.must_match else [dict(step.default).get(key)]
    gives = maybe if None in cells else True
    if not all(cell is None or isinstance(cell, Literal) for cell in cells):
        return gives, _any_value(step, table, universe)
    values = {repr(cell.value): cell.value for cell in cells if isinstance(cell, Literal)}
    if len(values) > _MOST_ROWS:
        of_each_type = {type(value): value for value in values.values()}.values()
        return gives, universe.anything({universe.constant(v)[0].kind for v in of_each_type})
    which, options = universe.variable(Sort.INT), list(map(universe.constant, values.values()))
    return gives, first(((eq(which, at), each) for at, each in enumerate(options)), *options[:1])


def _any_value(step: LookupStep, table: Table, universe: Universe) -> Sym:
    """That is never a range or a function, so a table that may give one is not followed."""
    for outputs in (step.default, *map(outputs_of, table.rows)):
        if any(isinstance(cell, Expr) and makes_opaque(parse(cell.source)) for _, cell in outputs):
            raise Unsupported
    return universe.anything(PayloadType)


def clashing(step: LookupStep, rows: list[Rule], matches: list[Guard]) -> Guard:
    """When rows match together that may not. Formulas are taken to disagree unless spelt alike."""
    if step.hit is Hit.UNIQUE:
        return _firsts(matches)[2]
    try:
        return _disagree(rows, matches)
    except Unsupported:
        groups: dict[str, list[Guard]] = {}
        for row, holds in zip(rows, matches, strict=True):
            groups.setdefault(result_of(row), []).append(holds)
        return _firsts([either(*guards) for guards in groups.values()])[2]


def look_up(step: LookupStep, table: Table, logic: Logic) -> Looked:
    rows = list(table.rows)
    if step.hit.is_ranked:
        rows.sort(key=lambda row: _ranks(row, step, table))
    matches = [logic.truth(row.when)[0] for row in rows]
    firsts, found, twice = _firsts(matches)
    hits = matches if step.hit.is_multiple or step.hit is Hit.UNIQUE else firsts
    fails = either(
        both(step.must_match, no(found)),
        both(step.hit is Hit.UNIQUE, twice),
        _disagree(rows, matches) if step.hit is Hit.ANY else False,
    )
    cells = [dict(outputs_of(row)) for row in rows]
    given = _given(step, table, logic, list(zip(hits, cells, strict=True)), found)
    if step.default:
        defaults = {key: logic.operand(each) for key, each in step.default}
        if step.into and not step.gives_lists:
            defaults = {step.into: _object(defaults, table)}
        for key, value in defaults.items():
            given.setdefault(key, []).append((no(found), value))
    if step.default and any("." in key for key in given):  # their order might matter
        raise Unsupported
    writes = [
        (key, either(*(gives for gives, _ in options)), first(options[:-1], options[-1][1]))
        for key, options in given.items()
        if options
    ]
    reached = zip(rows, firsts if step.hit is Hit.FIRST else matches, strict=True)
    return Looked(list(reached), fails, writes)


def _firsts(matches: list[Guard]) -> tuple[list[Guard], Guard, Guard]:
    """When each is the first that holds, when any does, and when several do."""
    firsts: list[Guard] = []
    found: Guard = False
    twice: Guard = False
    for each in matches:
        firsts.append(both(each, no(found)))
        found, twice = either(found, each), either(twice, both(found, each))
    return firsts, found, twice


def _given(
    step: LookupStep,
    table: Table,
    logic: Logic,
    hits: list[tuple[Guard, dict[str, Operand]]],
    found: Guard,
) -> dict[str, Options]:
    def column(key: str) -> Options:
        return [(hit, logic.operand(cells[key])) for hit, cells in hits if key in cells]

    def aggregated(key: str) -> Sym:
        values = (_constant(cells[key]) for _, cells in hits if key in cells)
        if step.aggregate is not Aggregate.COUNT and any(type(v) is not Decimal for v in values):
            raise Unsupported
        whole = only_list(column(key))
        return Evaluator(logic.universe, lambda name: whole).evaluate(parse(f"{step.aggregate}(x)"))

    if step.aggregate:
        totals = {key: aggregated(key) for key in table.outputs}
        totals = {step.into: _object(totals, table)} if step.into else totals
        return {key: [(found, value)] for key, value in totals.items()}
    if step.into:
        objects = [
            (hit, _object({key: logic.operand(each) for key, each in cells.items()}, table))
            for hit, cells in hits
        ]
        given = {step.into: objects}
    else:
        given = {key: column(key) for key in table.outputs}
    if step.gives_lists:
        return {key: [(found, only_list(options))] for key, options in given.items()}
    return given


def _object(values: dict[str, Sym], table: Table) -> Sym:
    """Only whole ones: once two are merged, a missing field cannot be told from a null one."""
    if values.keys() != set(table.outputs) or any("." in key for key in values):
        raise Unsupported
    return only(PayloadType.OBJECT, Fields(tuple((key, values[key]) for key in sorted(values))))


def _constant(operand: Operand) -> Value:
    if not isinstance(operand, Literal):
        raise Unsupported
    return operand.value


def _ranks(row: Rule, step: LookupStep, table: Table) -> list[int]:
    cells, order, ranks = dict(outputs_of(row)), dict(step.order), []
    for key in (key for key in table.outputs if key in order):
        if (rank := rank_of(_constant(cells.get(key, Literal(None))), order[key])) is None:
            raise Unsupported
        ranks.append(rank)
    return ranks


def _disagree(rows: list[Rule], matches: list[Guard]) -> Guard:
    groups: list[tuple[Value, list[Guard]]] = []
    for row, holds in zip(rows, matches, strict=True):
        outputs = {key: _constant(each) for key, each in outputs_of(row)}
        alike = next((guards for other, guards in groups if same(outputs, other)), None)
        if alike is None:
            groups.append((outputs, [holds]))
        else:
            alike.append(holds)
    return _firsts([either(*guards) for _, guards in groups])[2]


_MOST_FORMULAS = 50


class Expectation:
    """What a table takes its keys to be: there, and of the types that its cells compare with."""

    def __init__(self, table: Table) -> None:
        self._kinds: dict[str, set[PayloadType]] = defaultdict(set)
        self._formulas: dict[frozenset[str], Condition] = {}
        for leaf in (leaf for row in table.rows for leaf in walk(row.when)):
            if isinstance(leaf, Clause) and (own := partition.constants_of(leaf)) is not None:
                self._kinds[leaf.key].update(KINDS[kind] for kind in map(type_of, own) if kind)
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

    def within(self, piece: Region) -> Guard:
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
            else is_kind(value, PayloadType.TEXT)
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
        value = self._logic.read(column.key)
        among: list[Guard] = []
        if text := case_of(value, PayloadType.TEXT):
            codes = self._codes(column, low, high)
            among.append(both(text.guard, either(*(within(a, text.payload, b) for a, b in codes))))
        if case_of(value, PayloadType.TEMPORAL):  # it equals every spelling of itself
            spelt = (at for at in range(low, high) if column.constants[at][:1] in "-P0123456789")
            among += (self._compare(column, Operator.EQUALS, at)[0] for at in spelt)
        return either(*among)

    def _codes(self, column: Values, low: int, high: int) -> Iterator[tuple[int, int]]:
        """Texts are numbered as they are met, so thousands of them are a few runs of numbers."""
        if column.key not in self._runs:
            codes = list(map(self._logic.universe.code, column.constants))
            breaks = [at for at in range(1, len(codes)) if codes[at] != codes[at - 1] + 1]
            self._runs[column.key] = codes, breaks
        codes, breaks = self._runs[column.key]
        inside = breaks[bisect_right(breaks, low) : bisect_right(breaks, high - 1)]
        return ((codes[start], codes[end - 1]) for start, end in pairwise([low, *inside, high]))
