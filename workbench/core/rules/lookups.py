"""The `lookup` step."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal

from workbench.core.formats.spelling import squeezed
from workbench.core.language.keys import read, segments, write
from workbench.core.language.logic import compile_operand
from workbench.core.language.times import parse_time
from workbench.core.language.values import Context, Value, show
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.project import Project
from workbench.core.model.steps import Hit, LookupStep
from workbench.core.rules.compiled import Act, CompiledRule, compiled_rules
from workbench.core.rules.execution import Execution, Failed
from workbench.core.rules.hits import Found, agree, compile_row, outcome, placed
from workbench.core.rules.selecting import Selector


def rows_of(table: Table, project: Project) -> Selector:
    known = compiled_rules(project)

    def compiled(row: Rule) -> CompiledRule:
        if id(row) not in known:
            known[id(row)] = CompiledRule(row, table.file, project)
        return known[id(row)]

    return project.once(
        ("rows", table.file), lambda: Selector(list(map(compiled, table.rows)), project)
    )


def compile_lookup(step: LookupStep, table: Table, project: Project) -> Act:
    selector = rows_of(table, project)
    # Each is made at its row's first hit: a mutant of a long table meets few of them.
    results: dict[CompiledRule, Callable[[Execution], Found]] = {}
    defaults = [(key, compile_operand(operand)) for key, operand in step.default]
    is_first, is_unique, is_any = (step.hit is each for each in (Hit.FIRST, Hit.UNIQUE, Hit.ANY))
    is_plain = (is_first or is_unique) and not step.into
    work = len(table.rows) // 8

    def situation(run: Execution) -> str:
        return ", ".join(f"{key} = {show(read(run.context, key))}" for key in table.keys)

    def result(row: CompiledRule, run: Execution) -> Found:
        if row not in results:
            results[row] = compile_row(row.rule, step, table)
        return results[row](run)

    def fallback(run: Execution) -> Context:
        if step.must_match:
            raise Failed(f"No row of {step.table} matches {situation(run)}.")
        if not defaults:
            return {}
        run.note(f"No row of {step.table} matched, so its default was used")
        values = {key: get(run) for key, get in defaults}
        return values if step.gives_lists else placed(values, step)

    def settled(hits: list[CompiledRule], run: Execution) -> Context:
        def lines() -> str:
            return ", ".join(str(row.rule.line) for row in hits)

        if is_unique and len(hits) > 1:
            raise Failed(
                f"Only one row of {step.table} may match {situation(run)}, but lines {lines()} do."
            )
        found = [result(row, run) for row in hits]
        if is_any and not agree(found):
            raise Failed(
                f"The rows of {step.table} that match {situation(run)} must agree, "
                f"but lines {lines()} do not."
            )
        if run.tracer and step.hit is Hit.PRIORITY and len(hits) > 1:
            best = min(found, key=lambda hit: hit[1])[0]
            run.note(f"Of lines {lines()} of {step.table}, line {best} comes first in the order")
        return outcome(found, step, table, run.zone)

    def results_of(run: Execution) -> Context:
        run.spend(work)
        if table.measures or table.serials:
            _check_types(run, table, step.table)
        hits = []
        for row, is_true in selector.candidates(run):
            if is_true or row.attempt(run):
                hits.append(row)
                if is_first:
                    break
        if is_plain and len(hits) == 1:
            return result(hits[0], run)[2]
        return settled(hits, run) if hits else fallback(run)

    def lookup(run: Execution) -> None:
        found = _respelt(run.context, table) if table.loose else None
        for key, value in (_lending(found, run, results_of) if found else results_of(run)).items():
            run.set(key, run.own(value))

    return lookup


def _check_types(run: Execution, table: Table, name: str) -> None:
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


def _respelt(context: Context, table: Table) -> Context:
    """For each heading that the context lacks, its value in another letter case."""
    found: Context = {}
    for key in (key for key in table.loose if read(context, key) is None):
        value: Value = context
        for name in segments(key):
            holder = value if type(value) is dict else {}
            wanted = squeezed(name)
            alike = [name] if name in holder else [n for n in holder if squeezed(n) == wanted]
            if len(alike) > 1:
                raise Failed(f"The heading {key} could be {' or '.join(alike)}. Spell it as one.")
            value = holder[alike[0]] if alike else None
        if value is not None:
            found[key] = value
    return found


def _lending(values: Context, run: Execution, work: Callable[[Execution], Context]) -> Context:
    """The values are in the context only while the table is read."""
    before = dict(run.context)
    try:
        for key, value in values.items():
            write(run.context, key, value)
        return work(run)
    finally:
        run.context.clear()
        run.context.update(before)
