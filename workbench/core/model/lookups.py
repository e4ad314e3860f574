"""What a lookup reads and writes, for all that follows one without running it."""

from collections.abc import Sequence

from workbench.core.language.conditions import Literal, Operand
from workbench.core.language.values import Value, same
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.steps import Assignments, LookupStep, SetStep


def outputs_of(row: Rule) -> Assignments:
    return tuple(each for step in row.then if isinstance(step, SetStep) for each in step.values)


def formulas_of(row: Rule) -> list[Operand]:
    """The outputs that are worked out from the context."""
    return [operand for _, operand in outputs_of(row) if not isinstance(operand, Literal)]


def target_of(step: LookupStep, output: str) -> str:
    """The key at which an output lands. In a list of objects, that is the list."""
    if not step.into:
        return output
    return step.into if step.gives_lists else f"{step.into}.{output}"


def keys_written(step: LookupStep, table: Table) -> tuple[str, ...]:
    return (step.into,) if step.into else table.outputs


def rank_of(value: Value, order: Sequence[Value]) -> int | None:
    """0 is the highest, and null comes last. A value that is not listed has no rank."""
    for rank, each in enumerate(order):
        if same(value, each):
            return rank
    return len(order) if value is None else None
