"""The `lookup` step."""

from collections.abc import Callable

from workbench.core.language.keys import read
from workbench.core.language.logic import compile_operand
from workbench.core.language.values import Context, show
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

    def lookup(run: Execution) -> None:
        run.spend(work)
        hits = []
        for row, is_true in selector.candidates(run):
            if is_true or row.attempt(run):
                hits.append(row)
                if is_first:
                    break
        if is_plain and len(hits) == 1:
            values = result(hits[0], run)[2]
        else:
            values = settled(hits, run) if hits else fallback(run)
        for key, value in values.items():
            run.set(key, run.own(value))

    return lookup
