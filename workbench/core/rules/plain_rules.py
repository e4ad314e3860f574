"""The rules that can be fired without an execution: all they do is write constants."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from workbench.core.language.conditions import Literal
from workbench.core.language.keys import read
from workbench.core.language.values import Context, Value
from workbench.core.model.definitions import RuleSet, Table
from workbench.core.model.project import Project
from workbench.core.model.steps import AppendStep, Hit, LookupStep, SetStep, Step, StopStep
from workbench.core.rules.lookups import rows_of
from workbench.core.rules.program import SCALARS
from workbench.core.rules.selecting import Block

Writes = Sequence[tuple[str, Value]]
# What a rule writes in this context. None: it has to be fired in an execution after all.
Find = Callable[[Context], Writes | None]


def plain_slots(project: Project, ruleset: RuleSet, block: Block) -> list[tuple[Any, ...]]:
    """As the block's: a rule's name and bit, its writes or how to find them, and if it stops."""

    def slot(steps: list[Step], is_certain: bool) -> tuple[Writes | None, Find, bool]:
        if stops := bool(steps) and isinstance(steps[-1], StopStep):
            steps.pop()
        find: Find = _never
        if is_certain and (sets := _constants(steps, SetStep)) is not None:
            return sets, find, stops
        if is_certain and (appends := _constants(steps, AppendStep)):
            find = _appending(*appends[0]) if len(appends) == 1 else find
        elif is_certain and len(steps) == 1 and isinstance(step := steps[0], LookupStep):
            find = _looking_up(step, ruleset.tables[step.table], project)
        return None, find, stops

    return [
        (
            each.name,
            bit,
            *slot(list(each.rule.then), is_settled and not (upsets or each.is_limited)),
        )
        for each, bit, is_settled, upsets in block.slots
    ]


def _never(context: Context) -> None:
    return None


def _constants(steps: Iterable[Step], kind: type[SetStep | AppendStep]) -> Writes | None:
    def written() -> Iterator[tuple[str, Value]]:
        for step in steps:
            for key, each in step.values if isinstance(step, kind) else [("", None)]:
                yield key, each.value if isinstance(each, Literal) else None

    found = list(written())
    is_plain = all(type(value) in SCALARS and "." not in key for key, value in found)
    return found if is_plain else None


def _appending(key: str, value: Value) -> Find:
    def find(context: Context) -> Writes | None:
        if (held := context.get(key)) is None:
            return ((key, [value]),)
        return ((key, [*held, value]),) if type(held) is list else None

    return find


def _looking_up(step: LookupStep, table: Table, project: Project) -> Find:
    is_simple = step.hit in (Hit.FIRST, Hit.UNIQUE) and not step.into and not step.order
    if not is_simple or table.measures or len(blocks := rows_of(table, project).indexed()) != 1:
        return _never
    ((index, slots),), is_unique = blocks, step.hit is Hit.UNIQUE
    rows = [
        _constants(row.rule.then, SetStep) if is_settled else None
        for row, _, is_settled, _ in slots
    ]
    if_none: Writes | None = () if step.optional and not step.default else None
    loose = table.loose

    def find(context: Context) -> Writes | None:
        for key in loose:  # the context may have it in another letter case
            if read(context, key) is None:
                return None
        found = index.possible(context)
        if not found:
            return None if found is None else if_none
        return None if is_unique and found & (found - 1) else rows[found.bit_length()]

    return find
