"""What the source of a lookup needs of its table: the outputs by column, and a search for hits."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from workbench.core.faults import BadValue, LimitReached
from workbench.core.language.conditions import AllOf, Clause, Condition, Expr, KeyRef, Literal
from workbench.core.language.keys import ABSENT
from workbench.core.language.logic import Test, compile_condition
from workbench.core.language.operators import Truth
from workbench.core.language.scope import Scope
from workbench.core.language.values import Value
from workbench.core.model.definitions import Table
from workbench.core.model.lookups import outputs_of
from workbench.core.rules.compiler.known import ANYTHING, Known, only
from workbench.core.rules.compiler.source import OnDemand
from workbench.core.rules.index import Index

# Fewer rows than this are as quickly run.
FEWEST_SIFTED = 12


class Output(NamedTuple):
    """One `set.` column. Each cell is a value, an `Expr`, or ABSENT if it sets nothing."""

    cells: list[Any]
    known: Known
    has_gaps: bool


def outputs_in(table: Table) -> dict[str, Output]:
    def find() -> dict[str, Output]:
        columns, found = {key: [ABSENT] * len(table.rows) for key in table.outputs}, {}
        for at, row in enumerate(table.rows):
            for key, each in outputs_of(row):
                columns[key][at] = each.value if type(each) is Literal else each
        for key, cells in columns.items():
            kinds = set(map(type, cells))
            known = only(*kinds - {object}) if kinds.isdisjoint((list, dict, Expr)) else ANYTHING
            found[key] = Output(cells, known, object in kinds)
        return found

    return table.once(outputs_in, find)


class Block(NamedTuple):
    """The rows that one index covers."""

    possible: Callable[[Scope], int]
    end: int  # less a row's `bit_length`, this is its position in the table
    rests: Mapping[int, object]  # of the rows that have to be run, by `bit_length`
    rest_tests: Mapping[int, Test]
    whole_tests: Mapping[int, Test]  # for when a key is null


def block_of(
    table: Table, index: Index, end: int, possible: Any, formula: Callable[[str], Test]
) -> Block:
    """`formula` gives the test for a source, which many rows may have."""

    def all_of(parts: Sequence[Condition]) -> Test:
        tests = [_test_of(part, formula) for part in parts]
        return tests[0] if len(tests) == 1 else _all_of(tests)

    rest = OnDemand(lambda at: all_of(index.rests[at]))
    whole = OnDemand(lambda at: compile_condition(table.rows[end - at].when, {}))
    return Block(possible, end, index.rests, rest, whole)


def _test_of(part: Condition, formula: Callable[[str], Test]) -> Test:
    return formula(part.source) if type(part) is Expr else compile_condition(part, {})


def _all_of(tests: Sequence[Test]) -> Test:
    def test(run: Scope) -> Truth:
        result: Truth = True
        for each in tests:
            if (truth := each(run)) is False:
                return False
            result = result and truth
        return result

    return test


class Sieve:
    """Rules out rows by the cells that come after a formula, which their index may not do: the
    formula might warn, or take work. So each distinct one is tried, to see that it does neither."""

    def __init__(
        self, table: Table, spans: Sequence[tuple[Index, int]], formula: Callable[[str], Test]
    ) -> None:
        self._table, self._spans, self._formula = table, spans, formula

    @cached_property
    def formulas(self) -> list[Condition]:
        rests = (rest for index, _ in self._spans for rest in index.rests.values())
        found = {_formula_in(part): part for rest in rests for part in rest}
        return [part for name, part in found.items() if name]

    @cached_property
    def indexes(self) -> dict[int, Index]:
        """Of what is left of each row, less its formulas. By the `end` of their block."""

        def plain(rest: Sequence[Condition]) -> Condition:
            return AllOf(tuple([part for part in rest if not _formula_in(part)]))

        def of(index: Index) -> Index:
            places = range(index.everything.bit_length(), 0, -1)
            return Index([plain(index.rests.get(at, ())) for at in places], {})

        return {end: of(index) for index, end in self._spans}

    @cached_property
    def _tests(self) -> list[Test]:
        return [_test_of(part, self._formula) for part in self.formulas]

    def is_safe(self, run: Scope) -> bool:
        work, warnings = run.work, len(run.warnings)
        try:
            for test in self._tests:
                test(run)
            if run.work == work and len(run.warnings) == warnings:
                return True
        except (BadValue, LimitReached):
            pass
        run.work = work
        del run.warnings[warnings:]
        return False


def _formula_in(part: Condition) -> Hashable:
    """What tells a test that is worked out from others of its sort. None for any other."""
    if type(part) is Expr:
        return part.source
    if type(part) is Clause and type(operand := part.operand) in (Expr, KeyRef):
        return part.key, part.operator, operand.source if type(operand) is Expr else operand
    return None


def search(
    run: Scope, blocks: Iterable[Block], sieve: Sieve, has_nulls: bool, is_first: bool
) -> list[int]:
    """The positions of the rows that match."""
    hits, is_safe = [], None
    for possible, end, rests, rest_tests, whole_tests in blocks:
        found, tests = possible(run), whole_tests if has_nulls else rest_tests
        if rests and (count := found.bit_count()) > FEWEST_SIFTED:
            if is_safe is None and count > 2 * len(sieve.formulas):
                is_safe = sieve.is_safe(run)
            if is_safe and (left := sieve.indexes[end].possible(run.context)) is not None:
                found &= left
        while found:
            at = found.bit_length()
            if at not in rests or tests[at](run):
                if is_first:
                    return [end - at]
                hits.append(end - at)
            found ^= 1 << at - 1
    return hits


class Route(NamedTuple):
    """Which blocks can have a hit, by the value of one key. So a longer table takes no longer."""

    key: str
    blocks: dict[Value, list[int]]
    always: list[int]  # for a value that no row names


def route_of(indexes: Sequence[Index]) -> Route | None:
    """By the key whose values each have their rows in the fewest blocks."""
    keys = dict.fromkeys(column.key for index in indexes for column in index.columns if column.kind)
    routes = [route for key in keys if (route := _route(key, indexes)).blocks]

    def visits(route: Route) -> float:
        return sum(map(len, route.blocks.values())) / len(route.blocks)

    return min(routes, key=visits, default=None)


def _route(key: str, indexes: Sequence[Index]) -> Route:
    named, always = defaultdict(list), []
    for number, index in enumerate(indexes):
        column = next((each for each in index.columns if each.key == key), None)
        if column is None or (any(column.other) if column.bounds else column.other):
            always.append(number)
            continue
        for value in column.bounds or column.sets:
            named[value].append(number)
    merged = cache(lambda *own: sorted((*own, *always)))
    return Route(key, {value: merged(*own) for value, own in named.items()}, always)
