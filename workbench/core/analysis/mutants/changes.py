"""One change to one part of a rule: a value, an expression, a condition or a step."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, timedelta
from decimal import Decimal
from enum import StrEnum
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from workbench.core.faults import BadValue
from workbench.core.language.conditions import (
    ALWAYS,
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    Literal,
    Members,
    Not,
    Operand,
    walk,
)
from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.grammar import Mark, marks_in, parse
from workbench.core.language.keys import overlap
from workbench.core.language.logic import operand_keys
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.operators import BY_SPELLING, OperandForm
from workbench.core.language.temporal import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Days,
    Months,
    TimeOfDay,
    read_temporal,
)
from workbench.core.language.times import parse_time
from workbench.core.language.values import Value, show
from workbench.core.language.wording import describe, describe_operand
from workbench.core.model.reach import operands
from workbench.core.model.steps import (
    Aggregate,
    AppendStep,
    CallStep,
    DoStep,
    FailStep,
    HumanStep,
    LookupStep,
    RunStep,
    SetStep,
    Step,
    StopStep,
    WarnStep,
)

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class MutationKind(StrEnum):
    BOUNDARY = "boundary"
    OPERATOR = "operator"
    CONSTANT = "constant"
    DROPPED_CLAUSE = "dropped-clause"
    DROPPED_STEP = "dropped-step"
    DROPPED_RULE = "dropped-rule"
    ORDER = "order"


class Edit(NamedTuple, Generic[T_co]):
    """`words` go on from the name of what was changed: "no longer calls refund-order"."""

    kind: MutationKind
    result: T_co
    words: str = ""
    line: int = 0


def with_item(items: tuple[T, ...], at: int, *instead: T) -> tuple[T, ...]:
    return (*items[:at], *instead, *items[at + 1 :])


def swapped(items: tuple[T, ...], at: int) -> tuple[T, ...]:
    return (*items[:at], items[at + 1], items[at], *items[at + 2 :])


_WRITTEN_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPERATORS = {
    "<": ">",
    "<=": ">=",
    ">": "<",
    ">=": "<=",
    "=": "!=",
    "!=": "=",
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "**": "*",
    "and": "or",
    "or": "and",
    "some": "every",
    "every": "some",
}
# Single words are changed first, then the ends of ranges, and clauses are dropped last.
_LATER = {"opening": 1, "closing": 1, "between": 1, "clause": 2}


def near(value: Value, way: int = 1) -> Iterator[Value]:
    """What somebody might have typed instead. A number moves by one in its last place."""
    match value:
        case bool() if way > 0:
            yield not value
        case Decimal():
            step = Decimal(way).scaleb(min(0, int(value.as_tuple().exponent)))
            if (moved := ARITHMETIC.add(value, step)) != value:
                yield moved
        case date() if date.min.year < value.year < date.max.year:
            yield value + timedelta(days=way)
        case str() if parse_time(value, UTC) and re.match(r"\d{4}-\d\d-\d\d", value):
            days = near(date.fromisoformat(value[:10]), way)
            yield from (day.isoformat() + value[10:] for day in days)
        case str() if isinstance(read := read_temporal(value), TimeOfDay | Days | Months):
            yield str(_nudged(read, way))
        case str() if way > 0:
            yield "something else" if value != "something else" else "other"
        case list() if way > 0:
            yield from (value[:at] + value[at + 1 :] for at in range(len(value)))
        case dict() if way > 0:
            yield from (value | {key: new} for key, old in value.items() for new in near(old))


def _nudged(value: TimeOfDay | Days | Months, way: int) -> str:
    """By one of its smallest unit."""
    if isinstance(value, Months):
        return Months(value.amount + way)
    if isinstance(value, TimeOfDay):
        return TimeOfDay(value.amount + way * MINUTE, value.zone)
    unit = next((each for each in (DAY, HOUR, MINUTE) if not value.amount % each), SECOND)
    return Days(value.amount + way * unit)


def operand_edits(operand: Operand, ways: tuple[int, ...] = (1,)) -> Iterator[Edit[Operand]]:
    match operand:
        case Literal(value):
            yield from (
                Edit(MutationKind.CONSTANT, Literal(v)) for way in ways for v in near(value, way)
            )
        case Expr(source, line):
            yield from (Edit(kind, Expr(new, line)) for kind, new in source_edits(source))
        case Members(items):
            for at, item in enumerate(items):
                for edit in operand_edits(item, ways):
                    yield Edit(edit.kind, Members(with_item(items, at, edit.result)))


def source_edits(source: str) -> Iterator[tuple[MutationKind, str]]:
    """The text is edited, not the tree, so that a survivor reads as its author wrote it."""
    seen = {parse(source)}
    for mark in sorted(marks_in(source), key=lambda mark: _LATER.get(mark.role, 0)):
        for kind, new in _instead(mark, source[mark.start : mark.end]):
            edited = (source[: mark.start] + new + source[mark.end :]).strip()
            try:
                term = parse(edited)
            except BadValue:
                continue
            if term not in seen:
                seen.add(term)
                yield kind, edited


def _instead(mark: Mark, text: str) -> Iterator[tuple[MutationKind, str]]:
    match mark.role, mark.detail:
        case "operator", _:
            if text in _WRITTEN_BOUNDARIES:
                yield MutationKind.BOUNDARY, _WRITTEN_BOUNDARIES[text]
            if text in _OPERATORS:
                yield MutationKind.OPERATOR, _OPERATORS[text]
        case "function", _ if (partner := FUNCTIONS[text].partner) is not None:
            yield MutationKind.OPERATOR, partner
        case "constant", Decimal() as number:
            yield from ((MutationKind.CONSTANT, str(new)) for new in near(number))
        case "temporal", value:
            moved = filter(read_temporal, near(value))
            yield from ((MutationKind.CONSTANT, f'"{new}"') for new in moved)
        case "constant", value:
            yield from (
                (MutationKind.CONSTANT, json.dumps(new, ensure_ascii=False)) for new in near(value)
            )
        case "opening", _:
            yield MutationKind.BOUNDARY, "(" if text == "[" else "["
        case "closing", _:
            yield MutationKind.BOUNDARY, ")" if text == "]" else "]"
        case "between", (low, high):
            yield MutationKind.BOUNDARY, f"in ({low}..{high}]"
            yield MutationKind.BOUNDARY, f"in [{low}..{high})"
        case "clause", _:
            yield MutationKind.DROPPED_CLAUSE, ""


def condition_edits(condition: Condition) -> Iterator[Edit[Condition]]:
    yield from _edits(condition)
    parts = condition.parts if isinstance(condition, AllOf | AnyOf) else (condition,)
    if len(parts) == 1:
        yield _without(condition, ALWAYS)


def _edits(condition: Condition) -> Iterator[Edit[Condition]]:
    def becomes(kind: MutationKind, new: Condition) -> Edit[Condition]:
        words = f"checks that {describe(new)}, instead of that {describe(condition)}"
        return Edit(kind, new, words, _line(condition))

    match condition:
        case Clause():
            yield from (becomes(kind, new) for kind, new in _clauses(condition))
        case Expr(source, line):
            yield from (becomes(kind, Expr(new, line)) for kind, new in source_edits(source))
        case Not(part):
            yield becomes(MutationKind.OPERATOR, part)
            for edit in _edits(part):
                if edit.result != Not(part):
                    yield edit._replace(result=Not(edit.result))
        case AllOf(parts) | AnyOf(parts):
            group, other = (AllOf, AnyOf) if isinstance(condition, AllOf) else (AnyOf, AllOf)
            for at, part in enumerate(parts):
                for edit in _edits(part):
                    yield edit._replace(result=group(with_item(parts, at, edit.result)))
            if len(parts) > 1:
                yield from (_without(p, group(with_item(parts, at))) for at, p in enumerate(parts))
                yield becomes(MutationKind.OPERATOR, other(parts))
        case _:
            yield becomes(MutationKind.OPERATOR, Not(condition))


def _without(part: Condition, rest: Condition) -> Edit[Condition]:
    return Edit(
        MutationKind.DROPPED_CLAUSE, rest, f"no longer checks that {describe(part)}", _line(part)
    )


def _line(condition: Condition) -> int:
    return next((line for part in walk(condition) if (line := getattr(part, "line", 0))), 0)


def _clauses(clause: Clause) -> Iterator[tuple[MutationKind, Condition]]:
    spec = clause.operator.spec
    if spec.boundary:
        yield MutationKind.BOUNDARY, replace(clause, operator=BY_SPELLING[spec.boundary])
    if mistake := spec.mistaken_for or spec.opposite:
        yield MutationKind.OPERATOR, replace(clause, operator=BY_SPELLING[mistake])
    elif spec.takes is not OperandForm.FLAG:  # whose other operand says the same
        yield MutationKind.OPERATOR, Not(clause)
    yield from ((edit.kind, replace(clause, operand=edit.result)) for edit in _operands(clause))


def _operands(clause: Clause) -> Iterator[Edit[Operand]]:
    match clause.operator.spec.takes, clause.operand:
        case OperandForm.QUESTION | OperandForm.PATTERN, Literal():
            return  # a question or a pattern has no near miss
        case OperandForm.BOUNDS, Literal([low, high]):
            for way in (1, -1):
                yield from (
                    Edit(MutationKind.BOUNDARY, Literal([new, high])) for new in near(low, way)
                )
                yield from (
                    Edit(MutationKind.BOUNDARY, Literal([low, new])) for new in near(high, way)
                )
        case form, operand:
            yield from operand_edits(operand, (1, -1) if form is OperandForm.ORDERED else (1,))


Steps = tuple[Step, ...]
_CONFUSED = {
    Aggregate.SUM: Aggregate.MAX,
    Aggregate.MAX: Aggregate.MIN,
    Aggregate.MIN: Aggregate.MAX,
}


def step_edits(steps: Steps, may_empty: bool = True) -> Iterator[Edit[Steps]]:
    for at, step in enumerate(steps):
        for edit in _inside(step):
            yield Edit(edit.kind, with_item(steps, at, edit.result), edit.words, step.line)
        if may_empty or len(steps) > 1:
            words = f"no longer {_doing(step)}"
            yield Edit(MutationKind.DROPPED_STEP, with_item(steps, at), words, step.line)
    for at, (first, second) in enumerate(pairwise(steps)):
        if order_may_matter((first,), (second,)):
            words = f"{_doing(second)} before it {_doing(first)}"
            yield Edit(MutationKind.ORDER, swapped(steps, at), words, first.line)


def order_may_matter(
    a: Steps, b: Steps, a_reads: Iterable[str] = (), b_reads: Iterable[str] = ()
) -> bool:
    """False only where both just write keys that the other never touches."""
    writes: list[set[str]] = [set(), set()]
    touched = [set(a_reads), set(b_reads)]
    for side, steps in enumerate((a, b)):
        for step in steps:
            if not isinstance(step, SetStep | AppendStep):
                return True
            writes[side] |= {key for key, _ in step.values}
            touched[side] |= writes[side].union(*map(operand_keys, operands(step)))
    return any(overlap(x, y) for side in (0, 1) for x in writes[side] for y in touched[1 - side])


def compete(a: Steps, b: Steps) -> bool:
    """Whether both write one key, or either ends the run."""
    ours, theirs = (
        [key for s in steps if isinstance(s, SetStep | AppendStep) for key, _ in s.values]
        for steps in (a, b)
    )
    ends = any(isinstance(step, StopStep | FailStep) for step in a + b)
    return ends or any(overlap(x, y) for x in ours for y in theirs)


def _inside(step: Step) -> Iterator[Edit[Step]]:
    """The wording of a message or a prompt is left alone."""
    if isinstance(step, LookupStep):
        yield from _in_lookup(step)
    if not isinstance(step, SetStep | AppendStep | CallStep):
        return
    field = "inputs" if isinstance(step, CallStep) else "values"
    values = getattr(step, field)
    for at, (key, old) in enumerate(values):
        for edit in operand_edits(old):
            new = (key, edit.result)
            words = f"{_doing(replace(step, **{field: (new,)}), True)}, instead of "
            edited = replace(step, **{field: with_item(values, at, new)})
            yield Edit(edit.kind, edited, words + describe_operand(old))
        rest = replace(step, **{field: with_item(values, at)})
        if isinstance(step, CallStep):
            yield Edit(MutationKind.DROPPED_STEP, rest, f"calls {step.action} without {key}")
        elif len(values) > 1:
            alone = replace(step, values=((key, old),))
            yield Edit(MutationKind.DROPPED_STEP, rest, f"no longer {_doing(alone)}")


def _in_lookup(step: LookupStep) -> Iterator[Edit[Step]]:
    for at, (key, old) in enumerate(step.default):
        for edit in operand_edits(old):
            words = (
                f"falls back on {describe_operand(edit.result)} for {key} in {step.table}, "
                f"instead of {describe_operand(old)}"
            )
            default = with_item(step.default, at, (key, edit.result))
            yield Edit(edit.kind, replace(step, default=default), words)
    for at, (key, values) in enumerate(step.order):
        for place, (high, low) in enumerate(pairwise(values)):
            order = with_item(step.order, at, (key, swapped(values, place)))
            words = f"ranks {key} {show(low)} above {show(high)} in {step.table}"
            yield Edit(MutationKind.ORDER, replace(step, order=order), words)
    if step.aggregate and (other := _CONFUSED.get(step.aggregate)):
        words = f"takes the {other} of {step.table}, instead of the {step.aggregate}"
        yield Edit(MutationKind.OPERATOR, replace(step, aggregate=other), words)


def _doing(step: Step, with_inputs: bool = False) -> str:
    match step:
        case SetStep(values):
            return "sets " + " and ".join(f"{k} to {describe_operand(v)}" for k, v in values)
        case AppendStep(values):
            return "adds " + " and ".join(f"{describe_operand(v)} to {k}" for k, v in values)
        case CallStep(action, inputs):
            given = "".join(f" with {describe_operand(v)} as {k}" for k, v in inputs)
            return f"calls {action}{given if with_inputs else ''}"
        case HumanStep(name):
            return f"asks a person at {name}"
        case RunStep(name):
            return f"runs {name}"
        case DoStep(name):
            return f"does {name}"
        case LookupStep(table):
            return f"looks up {table}"
        case WarnStep(text):
            return f"warns {describe_operand(text)}"
        case FailStep(text):
            return f"fails with {describe_operand(text)}"
        case StopStep():
            return "stops the rule set"
