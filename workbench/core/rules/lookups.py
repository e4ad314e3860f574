"""The `lookup` step."""

from workbench.core.language.conditions import Literal
from workbench.core.language.keys import read
from workbench.core.language.values import Value, show
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.project import Project
from workbench.core.model.steps import Hit, LookupStep, SetStep
from workbench.core.rules.compiled import Act, CompiledRule, compiled_rules
from workbench.core.rules.execution import Execution, Failed
from workbench.core.rules.selecting import Selector


def compile_lookup(step: LookupStep, table: Table, project: Project) -> Act:
    known = compiled_rules(project)

    def compiled(row: Rule) -> CompiledRule:
        if id(row) not in known:
            known[id(row)] = CompiledRule(row, table.file, project)
        return known[id(row)]

    rows = project.once(("table", table.file), lambda: list(map(compiled, table.rows)))
    selector = project.once(("rows", table.file), lambda: Selector(rows, project))

    def situation(run: Execution) -> str:
        return ", ".join(f"{key} = {show(read(run.context, key))}" for key in table.keys)

    def lookup(run: Execution) -> None:
        run.spend(len(rows) // 8)
        hits = []
        for row, is_true in selector.candidates(run):
            if is_true or row.attempt(run):
                hits.append((row, _outputs(row.rule)))
                if step.hit is Hit.FIRST:
                    break
        if not hits:
            if not step.optional:
                raise Failed(f"No row of {step.table} matches {situation(run)}.")
        elif step.hit is Hit.COLLECT:
            for key in table.outputs:
                run.set(key, run.own([outputs[key] for _, outputs in hits if key in outputs]))
        elif len(hits) > 1:
            lines = ", ".join(str(row.rule.line) for row, _ in hits)
            raise Failed(
                f"Only one row of {step.table} may match {situation(run)}, but lines {lines} do."
            )
        else:
            for key, value in hits[0][1].items():
                run.set(key, run.own(value))

    return lookup


def _outputs(row: Rule) -> dict[str, Value]:
    steps = (step for step in row.then if isinstance(step, SetStep))
    return {
        key: each.value for step in steps for key, each in step.values if isinstance(each, Literal)
    }
