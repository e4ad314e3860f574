"""What is wrong with a table as a whole, or with the step that looks it up."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal

from workbench.core.formats.spelling import misspelt
from workbench.core.language.conditions import Literal
from workbench.core.language.values import Value, noun_of, show
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import Table
from workbench.core.model.lookups import outputs_of, rank_of
from workbench.core.model.problems import Problem
from workbench.core.model.project import Project
from workbench.core.model.steps import Aggregate, LookupStep


def check_tables(project: Project, problems: list[Problem]) -> None:
    """A misspelt heading makes its rows unknown, and a catch-all row would then hide that."""
    for name, ruleset in project.rulesets.items():
        reach = project.reach(name)
        for table in ruleset.tables.values():
            for key in sorted(set(table.keys) - reach.writes - reach.declared.keys()):
                first, dot, rest = key.partition(".")
                meant = misspelt(key, [*reach.declared, *sorted(reach.writes)])
                if dot and first.lower() in ("sett", "sets", "ste", "est"):
                    meant = f"set.{rest}"
                if meant:
                    message = f'Nothing declares or writes "{key}". Did you mean "{meant}"?'
                    problems.append(Problem(table.file, table.line, message))


def lookup_problems(step: LookupStep, table: Table, file: str) -> Iterator[Problem]:
    """`file` is where the step is written."""
    if not table.outputs:
        return
    for option, keys in (
        ("order", [key for key, _ in step.order]),
        ("default", [] if step.into and step.gives_lists else [key for key, _ in step.default]),
    ):
        for key in (key for key in keys if key not in table.outputs):
            message = f'{option} names "{key}", but {step.table} has no column set.{key}.'
            yield Problem(file, step.line, message + suggest(key, table.outputs))
    if step.order or step.aggregate:
        asked = "misfits", repr(step.order), step.aggregate
        yield from table.once(asked, lambda: tuple(_misfits(step, table)))


def _misfits(step: LookupStep, table: Table) -> Iterator[Problem]:
    for row in table.rows:
        for key, operand in outputs_of(row):
            if isinstance(operand, Literal) and (fault := _fault(step, key, operand.value)):
                yield Problem(table.file, row.line, f"In the column {key}: {fault}.")


def _fault(step: LookupStep, key: str, value: Value) -> str | None:
    order = dict(step.order).get(key)
    if order is not None and rank_of(value, order) is None:
        return f"{show(value)} is not in its order, {show(order)}. Add it there, or change the cell"
    if value is None or step.aggregate in (None, Aggregate.COUNT):
        return None
    if not isinstance(value, Decimal if step.aggregate is Aggregate.SUM else Decimal | date | str):
        return f"{show(value)} is {noun_of(value)}, which has no {step.aggregate}. Write a number"
    return None
