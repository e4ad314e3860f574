"""What a lookup reads and writes, for all that follows one without running it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from workbench.core.language.conditions import Literal, Operand
from workbench.core.language.values import Value, same
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.steps import Aggregate, Assignments, LookupStep, SetStep

T = TypeVar("T")
Literals = Iterator[dict[str, Value]]  # each under the key that it is written to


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


def literals_of(step: LookupStep, table: Table) -> Literals:
    for key, each in (cell for row in table.rows for cell in outputs_of(row)):
        if step.into and step.gives_lists:
            yield {step.into: [{key: each.value if isinstance(each, Literal) else None}]}
        elif isinstance(each, Literal) and step.aggregate is not Aggregate.COUNT:
            yield {target_of(step, key): each.value}


def from_literals(step: LookupStep, table: Table, derive: Callable[[Literals], T]) -> T:
    """Derived once for each table, and each way of looking it up."""
    key = derive, step.into, step.gives_lists, step.aggregate
    return table.once(key, lambda: derive(literals_of(step, table)))


def rank_of(value: Value, order: Sequence[Value]) -> int | None:
    """0 is the highest, and null comes last. A value that is not listed has no rank."""
    for rank, each in enumerate(order):
        if same(value, each):
            return rank
    return len(order) if value is None else None
