"""What the source of a lookup needs of its table: the outputs by column, and a search for hits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from workbench.core.language.conditions import Condition, Expr, Literal
from workbench.core.language.logic import Test, compile_condition
from workbench.core.language.operators import Truth
from workbench.core.language.scope import Scope
from workbench.core.language.values import Value
from workbench.core.model.definitions import Table
from workbench.core.model.lookups import outputs_of
from workbench.core.rules.compiler.known import ANYTHING, Known, only
from workbench.core.rules.compiler.source import OnDemand
from workbench.core.rules.index import Index


class Output(NamedTuple):
    """One `set.` column. Each cell is a value, or an `Expr`."""

    cells: list[Any]
    known: Known


def outputs_in(table: Table) -> dict[str, Output]:
    """Empty unless every row gives the same ones."""

    def find() -> dict[str, Output]:
        rows, found = list(map(outputs_of, table.rows)), {}
        if len(set(map(len, rows))) != 1:
            return {}
        for column in zip(*rows, strict=True):
            if len({key for key, _ in column}) > 1:
                return {}
            cells = [each.value if type(each) is Literal else each for _, each in column]
            kinds = set(map(type, cells))
            known = only(*kinds) if kinds.isdisjoint((list, dict, Expr)) else ANYTHING
            found[column[0][0]] = Output(cells, known)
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
        tests = [formula(p.source) if type(p) is Expr else compile_condition(p, {}) for p in parts]
        return tests[0] if len(tests) == 1 else _all_of(tests)

    rest = OnDemand(lambda at: all_of(index.rests[at]))
    whole = OnDemand(lambda at: compile_condition(table.rows[end - at].when, {}))
    return Block(possible, end, index.rests, rest, whole)


def _all_of(tests: Sequence[Test]) -> Test:
    def test(run: Scope) -> Truth:
        result: Truth = True
        for each in tests:
            if (truth := each(run)) is False:
                return False
            result = result and truth
        return result

    return test


def search(run: Scope, blocks: Iterable[Block], has_nulls: bool, is_first: bool) -> list[int]:
    """The positions of the rows that match."""
    hits = []
    for possible, end, rests, rest_tests, whole_tests in blocks:
        found, tests = possible(run), whole_tests if has_nulls else rest_tests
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
