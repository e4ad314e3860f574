"""The `lookup` step."""

import decimal
from collections.abc import Callable
from datetime import date, tzinfo
from decimal import Decimal
from functools import cache, lru_cache, reduce

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Expr, Literal
from workbench.core.language.keys import read, segments, write
from workbench.core.language.logic import Getter, compile_operand
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.spelling import squeezed
from workbench.core.language.temporal import has_temporal
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import Context, Value, same, show
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.lookups import outputs_of, rank_of
from workbench.core.model.steps import Aggregate, Hit, LookupStep
from workbench.core.rules.compiled import Act, CompiledRule, Translator, compiled_rules
from workbench.core.rules.execution import Failed, RuleExecution
from workbench.core.rules.index import Selector

# A row's line, its rank under `order`, and its outputs.
Found = tuple[int, list[int], Context]


def _compile_row(
    row: Rule, step: LookupStep, table: Table, formula: Callable[[str], Getter]
) -> Callable[[RuleExecution], Found]:
    cells, order = outputs_of(row), dict(step.order)
    ranked = [(key, order[key]) for key in table.outputs if key in order]
    constants = {key: each.value for key, each in cells if isinstance(each, Literal)}

    def found(outputs: Context) -> Found:
        ranks = []
        for key, values in ranked:
            if (rank := rank_of(outputs.get(key), values)) is None:
                raise BadValue(
                    f"{row.name} gave {key} = {show(outputs[key])}, "
                    f"which is not in its order, {show(values)}"
                )
            ranks.append(rank)
        return row.line, ranks, outputs

    # A mutant's constant may have no rank, which is an error only if its row matches.
    is_ranked = all(rank_of(constants.get(key), values) is not None for key, values in ranked)
    if len(constants) == len(cells) and is_ranked:
        fixed = found(constants)
        return lambda run: fixed
    getters = [(k, formula(c.source) if type(c) is Expr else compile_operand(c)) for k, c in cells]
    return lambda run: found({key: get(run) for key, get in getters})


def agree(hits: list[Found]) -> bool:
    return all(same(hits[0][2], outputs) for _, _, outputs in hits)


def outcome(hits: list[Found], step: LookupStep, table: Table, zone: tzinfo) -> Context:
    """The keys to set, and their values."""
    if step.hit is Hit.PRIORITY or step.hit is Hit.OUTPUT_ORDER:
        hits = sorted(hits, key=lambda hit: hit[1])
    if not step.hit.is_multiple:
        return placed(hits[0][2], step)
    if step.into and not step.aggregate:
        return {step.into: [_object(outputs) for _, _, outputs in hits]}
    lists = {key: [each[key] for _, _, each in hits if key in each] for key in table.outputs}
    if how := step.aggregate:
        return placed({key: aggregated(how, key, each, zone) for key, each in lists.items()}, step)
    return lists


def placed(outputs: Context, step: LookupStep) -> Context:
    return {step.into: _object(outputs)} if step.into else outputs


def _object(outputs: Context) -> Context:
    made: Context = {}
    for key, value in outputs.items():
        write(made, key, value)
    return made


def aggregated(how: Aggregate, key: str, values: list[Value], zone: tzinfo) -> Value:
    if how is Aggregate.COUNT:
        return Decimal(len(values))
    kinds = set(map(type, values))
    if type(None) in kinds or (not values and how is not Aggregate.SUM):
        return None
    pick = min if how is Aggregate.MIN else max
    if has_temporal(values):
        from workbench.core.language import durations

        if how is Aggregate.SUM:
            return durations.total(values)
        return durations.ascending(values, zone)[0 if pick is min else -1]
    if how is Aggregate.SUM:
        if kinds <= {Decimal}:
            try:
                return reduce(ARITHMETIC.add, values, Decimal(0))
            except decimal.DecimalException:
                raise BadValue(f"the sum of {key} is too large") from None
    elif kinds in ({Decimal}, {str}):
        return pick(values)
    elif all(issubclass(kind, date) for kind in kinds):
        return pick(values, key=lambda value: instant(value, zone))
    raise BadValue(f"the rows gave {show(values)} for {key}, and these have no {how}")


def selector_of(table: Table, translator: Translator) -> Selector:
    key = "rows", table.file, translator.compiles
    return translator.project.once(
        key, lambda: Selector([row.when for row in table.rows], translator)
    )


def _rows_of(table: Table, translator: Translator) -> Callable[[int], CompiledRule]:
    """By position. The reading makes them all, for whoever watches their tests."""
    if translator.compiles:
        return cache(lambda at: CompiledRule(table.rows[at], table.file, translator))
    known = compiled_rules(translator.project)
    for row in table.rows:
        if id(row) not in known:
            known[id(row)] = CompiledRule(row, table.file, translator)
    return [known[id(row)] for row in table.rows].__getitem__


def work_of(table: Table) -> int:
    return len(table.rows) // 8


def compile_lookup(step: LookupStep, table: Table, translator: Translator) -> Act:
    """Compiled source that has found the positions of the hits gives them after the run."""
    selector, row_at = selector_of(table, translator), _rows_of(table, translator)
    formula = cache(lambda source: translator.getter(Expr(source)))
    # Each is made at its row's first hit: a mutant of a long table meets few of them.
    results: dict[int, Callable[[RuleExecution], Found]] = {}
    defaults = [(key, translator.getter(operand)) for key, operand in step.default]
    is_first, is_unique, is_any = (step.hit is each for each in (Hit.FIRST, Hit.UNIQUE, Hit.ANY))
    is_plain = (is_first or is_unique) and not step.into
    work = work_of(table)

    def situation(run: RuleExecution) -> str:
        return ", ".join(f"{key} = {show(read(run.context, key))}" for key in table.keys)

    def result(at: int, run: RuleExecution) -> Found:
        if at not in results:
            results[at] = _compile_row(table.rows[at], step, table, formula)
        return results[at](run)

    def fallback(run: RuleExecution) -> Context:
        if step.must_match:
            raise Failed(f"No row of {step.table} matches {situation(run)}.")
        if not defaults:
            return {}
        run.note(f"No row of {step.table} matched, so its default was used")
        values = {key: get(run) for key, get in defaults}
        return values if step.gives_lists else placed(values, step)

    def settled(hits: list[int], run: RuleExecution) -> Context:
        if is_plain and len(hits) == 1:
            return result(hits[0], run)[2]
        if not hits:
            return fallback(run)

        def lines() -> str:
            return ", ".join(str(table.rows[at].line) for at in hits)

        if is_unique and len(hits) > 1:
            raise Failed(
                f"Only one row of {step.table} may match {situation(run)}, but lines {lines()} do."
            )
        found = [result(at, run) for at in hits]
        if is_any and not agree(found):
            raise Failed(
                f"The rows of {step.table} that match {situation(run)} must agree, "
                f"but lines {lines()} do not."
            )
        if run.tracer and step.hit is Hit.PRIORITY and len(hits) > 1:
            best = min(found, key=lambda hit: hit[1])[0]
            run.note(f"Of lines {lines()} of {step.table}, line {best} comes first in the order")
        return outcome(found, step, table, run.zone)

    def results_of(run: RuleExecution) -> Context:
        run.spend(work)
        if table.measures or table.serials:
            _check_types(run, table, step.table)
        hits = []
        for at, is_true in selector.candidates(run.context):
            if is_true or row_at(at).attempt(run):
                hits.append(at)
                if is_first:
                    break
        return settled(hits, run)

    def lookup(run: RuleExecution, hits: list[int] | None = None) -> None:
        if hits is not None:
            outputs = settled(hits, run)
        elif table.loose and (lent := respelt(run.context, table)):
            outputs = _lending(lent, run, results_of)
        else:
            outputs = results_of(run)
        for key, value in outputs.items():
            run.set(key, run.own(value))

    return lookup


def _check_types(run: RuleExecution, table: Table, name: str) -> None:
    """A cell that lost its meaning matches nothing, and the rows below it would hide that."""
    for key, (line, text) in table.measures.items():
        if type(value := read(run.context, key)) is Decimal:
            raise Failed(
                f"{key} is the number {show(value)}, but line {line} of {name} has the text "
                f'"{text}" for it. Write a number without a unit, or a range such as [10..20].'
            )
    for key, line in table.serials.items():
        value = read(run.context, key)
        if isinstance(value, date) or (type(value) is str and parse_time(value, run.zone)):
            raise Failed(
                f"{key} is the date {show(value)}, but line {line} of {name} has a number for it. "
                f"Write it like 2026-01-31 there, or declare {key} as a Date."
            )


def respelt(context: Context, table: Table) -> Context:
    """For each heading that the context lacks, its value in another letter case."""
    found: Context = {}
    for key in table.loose:
        value: Value = context
        for name in segments(key):
            holder = value if type(value) is dict else ()
            alike = (name,) if name in holder else _alike(name, *holder)
            if len(alike) > 1 and read(context, key) is None:
                raise Failed(f"The heading {key} could be {' or '.join(alike)}. Spell it as one.")
            if not alike or (value := value[alike[0]]) is None:
                break
        else:
            if read(context, key) is None:
                found[key] = value
    return found


@lru_cache(maxsize=128)
def _alike(name: str, *names: str) -> tuple[str, ...]:
    wanted = squeezed(name)
    return tuple(each for each in names if squeezed(each) == wanted)


def _lending(
    values: Context, run: RuleExecution, work: Callable[[RuleExecution], Context]
) -> Context:
    """The values are in the context only while the table is read."""
    before = dict(run.context)
    try:
        for key, value in values.items():
            write(run.context, key, value)
        return work(run)
    finally:
        run.context.clear()
        run.context.update(before)
