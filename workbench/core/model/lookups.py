"""What a lookup reads and writes, for all that follows one without running it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from workbench.core.language.conditions import Literal, Operand
from workbench.core.language.values import Value, same
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.steps import Aggregate, Assignments, LookupStep, SetStep

T = TypeVar("T")
Literals = Iterator[dict[str, Value]]  # each under the key that it is written to
_NUMBER = re.compile(r"(?<=[ (*/+,<>=-])[0-9]{1,16}(?:\.[0-9]{1,16})?(?![\w.])")
# With one of these, digits may be part of a text, a key, a range or another number.
_OTHER_DIGITS = re.compile(r'["`\[]|\.\s|[0-9][eE]')


def outline(source: str) -> str:
    """A formula that parses as this one does and reads the same keys. Those of a long table
    mostly differ in their numbers alone, and so share one."""
    return source if _OTHER_DIGITS.search(source) else _NUMBER.sub("1", source)


def outputs_of(row: Rule) -> Assignments:
    steps = row.then
    if len(steps) == 1 and type(steps[0]) is SetStep:
        return steps[0].values
    return tuple(each for step in steps if isinstance(step, SetStep) for each in step.values)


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
