"""Rules and their steps in files."""

import re
from decimal import Decimal
from typing import Any

from workbench.core.formats.condition_shapes import OPERAND, WHEN, for_key
from workbench.core.formats.field_shapes import FIELDS
from workbench.core.formats.nodes import Map, Node
from workbench.core.formats.reading import Reader
from workbench.core.formats.shapes import (
    FLAG,
    INSTANT,
    KEY,
    NAME,
    NUMBER,
    PHRASE,
    PROSE,
    TEXT,
    VALUE,
    Form,
    Shape,
    choice,
    either,
    is_null,
    list_of,
    map_of,
    reference,
    shape,
    wrong,
)
from workbench.core.formats.spelling import misspelt
from workbench.core.formats.text import FileFault
from workbench.core.language.conditions import Operand
from workbench.core.model.definitions import Rule
from workbench.core.model.steps import (
    Aggregate,
    AppendStep,
    Assignments,
    CallStep,
    DoStep,
    FailStep,
    Hit,
    HumanStep,
    LookupStep,
    RunStep,
    SetStep,
    Step,
    StopStep,
    WarnStep,
)

_OPERANDS = map_of(OPERAND, KEY)


@shape(_OPERANDS.schema)
def ASSIGNMENTS(node: Node, reader: Reader, name: str) -> Assignments:
    if is_null(node) and name != "with":
        raise wrong(node, name, "keys and their values, such as {refund: 0}")
    if isinstance(node, Map) and name != "with":  # an action converts its own inputs
        entries = {key: for_key(key, each, reader) for key, each in node.entries.items()}
        node = Map(entries, node.lines, node.line)
    return tuple(_OPERANDS.read(node, reader, name).items())


@shape(OPERAND.schema)
def MESSAGE(node: Node, reader: Reader, name: str) -> Operand:
    if is_null(node):
        raise wrong(node, name, "a message")
    return OPERAND.read(node, reader, name)


_SECONDS_IN = {
    spelling: seconds
    for unit, short, seconds in (
        ("second", "sec", 1),
        ("minute", "min", 60),
        ("hour", "hr", 3600),
        ("day", "d", 86_400),
        ("week", "wk", 604_800),
    )
    for spelling in (unit, f"{unit}s", short, f"{short}s", unit[0])
}
_LONGEST_WAIT = 366 * _SECONDS_IN["day"]


@shape({"type": ["string", "number"], "examples": ["30 minutes", "3 days"]})
def WAIT(node: Node, reader: Reader, name: str) -> int:
    """In seconds. A bare number is seconds, as every other timeout is."""
    text = TEXT.read(node, reader, name).strip().lower()
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*([a-z]*)", text)
    seconds = Decimal(found[1]) * _SECONDS_IN.get(found[2] or "s", 0) if found else 0
    if not 1 <= seconds <= _LONGEST_WAIT:
        raise wrong(node, name, "a time from a second to a year, such as 30 minutes or 3 days")
    return round(seconds)


def _call(values: dict[str, Any], node: Map, reader: Reader) -> Step:
    step = CallStep(values["call"], values.get("with", ()), node.line)
    if (action := reader.actions.get(step.action)) and isinstance(
        given := node.entries.get("with"), Map
    ):
        for key, _ in step.inputs:
            if meant := misspelt(key, action.inputs):
                message = f'{action.name} has no input "{key}". Did you mean "{meant}"?'
                reader.problem(given.lines[key], message)
    return step


_LOOKUP_OPTIONS: dict[str, Shape[Any]] = {
    "hit": choice(Hit),
    "aggregate": choice(Aggregate),
    "order": map_of(list_of(VALUE), KEY),
    "into": KEY,
    "default": ASSIGNMENTS,
    "optional": FLAG,
}


def _lookup(values: dict[str, Any], node: Map, reader: Reader) -> Step:
    values["order"] = tuple(values.get("order", {}).items())
    step = LookupStep(values.pop("lookup"), line=node.line, **values)
    if "hit" in node.entries and "hit" not in values:
        return step
    if step.aggregate and step.hit is not Hit.COLLECT:
        reader.problem(node.lines["aggregate"], "aggregate needs `hit: collect` beside it.")
    if step.order and not step.hit.is_ranked:
        message = f"order means nothing to `hit: {step.hit}`. Use priority or output-order."
        reader.problem(node.lines["order"], message)
    if step.hit.is_ranked and not step.order:
        reader.problem(
            node.lines["hit"],
            f"`hit: {step.hit}` needs an output's values, highest first. "
            "Add them, as in `order: {risk: [high, low]}`.",
        )
    if step.into and step.gives_lists and any(key != step.into for key, _ in step.default):
        reader.problem(
            node.lines["default"],
            f"This lookup makes a list, so give the whole list: `default: {{{step.into}: []}}`.",
        )
    return step


def _stop(values: dict[str, Any], node: Map, reader: Reader) -> Step:
    if not values["stop"]:
        raise FileFault(node.line, "stop can only be true. To go on, remove this step.")
    return StopStep(node.line)


def _form(verb: str, first: Shape[Any], more: dict[str, Shape[Any]] | None = None) -> Form:
    return Form(f"a {verb} step", {verb: first, **(more or {})}, required=(verb,))


def _step(verb: str, kind: Any, first: Shape[Any], **more: Shape[Any]) -> Shape[Step]:
    form = _form(verb, first, more)
    return form.build(lambda values, node, _: kind(values.pop(verb), line=node.line, **values))


STEPS = list_of(
    either(
        "a step",
        {
            "set": _step("set", SetStep, ASSIGNMENTS),
            "append": _step("append", AppendStep, ASSIGNMENTS),
            "call": _form("call", reference("action"), {"with": ASSIGNMENTS}).build(_call),
            "human": _step("human", HumanStep, NAME, prompt=MESSAGE, outputs=FIELDS, timeout=WAIT),
            "run": _step("run", RunStep, reference("rule set")),
            "do": _step("do", DoStep, reference("action set")),
            "lookup": _form("lookup", NAME, _LOOKUP_OPTIONS).build(_lookup),
            "warn": _step("warn", WarnStep, MESSAGE),
            "fail": _step("fail", FailStep, MESSAGE),
            "stop": _form("stop", FLAG).build(_stop),
        },
    )
)


def _rule(values: dict[str, Any], node: Map, reader: Reader) -> Rule:
    values |= {"otherwise": values.pop("else", ()), "else_line": node.lines.get("else", 0)}
    rule = Rule(line=node.line, **values)
    if rule.effective and rule.expires and rule.expires <= rule.effective:
        reader.problem(node.lines["expires"], "expires must be later than effective.")
    return rule


RULES = list_of(
    Form(
        "a rule",
        {
            "name": NAME,
            "description": PROSE,
            "priority": NUMBER,
            "enabled": FLAG,
            "effective": INSTANT,
            "expires": INSTANT,
            "when": WHEN,
            "then": STEPS,
            "else": STEPS,
            "acceptRisk": PHRASE,
        },
        required=("name",),
        elsewhere=dict.fromkeys(("set", "append", "call", "human", "run", "do", "lookup"), "then"),
    ).build(_rule)
)
