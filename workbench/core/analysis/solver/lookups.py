"""A lookup on every input at once, as `rules.hits` does it. What is not followed is Unsupported."""

from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.analysis.partition import result_of
from workbench.core.analysis.solver.expressions import Evaluator
from workbench.core.analysis.solver.logic import Logic
from workbench.core.analysis.solver.terms import Guard, Sort, both, either, eq, no, when
from workbench.core.analysis.solver.universe import Universe, Unsupported, Wish
from workbench.core.analysis.solver.values import Fields, Items, Kind, Sym, choose, first, only
from workbench.core.language.conditions import Literal, Operand
from workbench.core.language.grammar import parse
from workbench.core.language.values import Value, same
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
        return maybe, universe.anything(Kind)
    cells = [dict(outputs_of(row)).get(key) for row in table.rows]
    cells += [] if step.must_match else [dict(step.default).get(key)]
    gives = maybe if None in cells else True
    if not all(cell is None or isinstance(cell, Literal) for cell in cells):
        return gives, universe.anything(Kind)
    values = {repr(cell.value): cell.value for cell in cells if isinstance(cell, Literal)}
    if len(values) > _MOST_ROWS:
        of_each_type = {type(value): value for value in values.values()}.values()
        return gives, universe.anything({universe.constant(v)[0].kind for v in of_each_type})
    which, options = universe.variable(Sort.INT), list(map(universe.constant, values.values()))
    return gives, first(((eq(which, at), each) for at, each in enumerate(options)), *options[:1])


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
    def listed(options: Options) -> Sym:
        return only(Kind.LIST, Items(tuple(options)))

    def column(key: str) -> Options:
        return [(hit, logic.operand(cells[key])) for hit, cells in hits if key in cells]

    def aggregated(key: str) -> Sym:
        values = (_constant(cells[key]) for _, cells in hits if key in cells)
        if step.aggregate is not Aggregate.COUNT and any(type(v) is not Decimal for v in values):
            raise Unsupported
        whole = listed(column(key))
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
        return {key: [(found, listed(options))] for key, options in given.items()}
    return given


def _object(values: dict[str, Sym], table: Table) -> Sym:
    """Only whole ones: once two are merged, a missing field cannot be told from a null one."""
    if values.keys() != set(table.outputs) or any("." in key for key in values):
        raise Unsupported
    return only(Kind.OBJECT, Fields(tuple((key, values[key]) for key in sorted(values))))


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
