"""Changes to what a rule does."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec.structs import replace

from workbench.core.analysis.mutants.edits import Edit, Slip, swapped, with_item
from workbench.core.analysis.mutants.operands import operand_edits
from workbench.core.language.keys import overlap
from workbench.core.language.logic import operand_keys
from workbench.core.language.values import show
from workbench.core.language.wording import describe_operand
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

Steps = tuple[Step, ...]
_CONFUSED = {
    Aggregate.SUM: Aggregate.MAX,
    Aggregate.MAX: Aggregate.MIN,
    Aggregate.MIN: Aggregate.MAX,
}


def step_edits(steps: Steps, may_empty: bool = True) -> Iterator[Edit[Steps]]:
    for at, step in enumerate(steps):
        for edit in _inside(step):
            yield Edit(edit.slip, with_item(steps, at, edit.result), edit.words, step.line)
        if may_empty or len(steps) > 1:
            words = f"no longer {_doing(step)}"
            yield Edit(Slip.DROPPED_STEP, with_item(steps, at), words, step.line)
    for at, (first, second) in enumerate(pairwise(steps)):
        if order_may_matter((first,), (second,)):
            words = f"{_doing(second)} before it {_doing(first)}"
            yield Edit(Slip.ORDER, swapped(steps, at), words, first.line)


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
            yield Edit(edit.slip, edited, words + describe_operand(old))
        rest = replace(step, **{field: with_item(values, at)})
        if isinstance(step, CallStep):
            yield Edit(Slip.DROPPED_STEP, rest, f"calls {step.action} without {key}")
        elif len(values) > 1:
            alone = replace(step, values=((key, old),))
            yield Edit(Slip.DROPPED_STEP, rest, f"no longer {_doing(alone)}")


def _in_lookup(step: LookupStep) -> Iterator[Edit[Step]]:
    for at, (key, old) in enumerate(step.default):
        for edit in operand_edits(old):
            words = (
                f"falls back on {describe_operand(edit.result)} for {key} in {step.table}, "
                f"instead of {describe_operand(old)}"
            )
            default = with_item(step.default, at, (key, edit.result))
            yield Edit(edit.slip, replace(step, default=default), words)
    for at, (key, values) in enumerate(step.order):
        for place, (high, low) in enumerate(pairwise(values)):
            order = with_item(step.order, at, (key, swapped(values, place)))
            words = f"ranks {key} {show(low)} above {show(high)} in {step.table}"
            yield Edit(Slip.ORDER, replace(step, order=order), words)
    if step.aggregate and (other := _CONFUSED.get(step.aggregate)):
        words = f"takes the {other} of {step.table}, instead of the {step.aggregate}"
        yield Edit(Slip.OPERATOR, replace(step, aggregate=other), words)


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
