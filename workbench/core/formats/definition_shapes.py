"""ruleset.yaml, action.yaml and assistant.yaml."""

import re
from decimal import Decimal
from functools import partial
from typing import Any

from workbench.core.formats.expectation_shapes import EXPECTED
from workbench.core.language.conditions import Condition, Operand
from workbench.core.language.spelling import misspelt
from workbench.core.language.values import Value
from workbench.core.model.definitions import (
    ASK,
    BASE,
    AssistantVariant,
    Assumption,
    Http,
    Invariant,
    Kind,
    Mode,
    Operation,
    Rule,
    Script,
    Simulation,
    Simulator,
    Tier,
)
from workbench.core.model.fields import Field, declared_keys, field_at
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
from workbench.core.shapes.basic import (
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
    integer,
    is_null,
    list_of,
    map_of,
    one_of,
    reference,
    shape,
    wrong,
)
from workbench.core.shapes.commands import COMMAND, SECONDS
from workbench.core.shapes.conditions import CONDITION, EXPRESSION, OPERAND, WHEN, for_key
from workbench.core.shapes.fields import FIELDS
from workbench.core.shapes.reading import Reader
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar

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


INVARIANT = Form(
    "an invariant",
    {"name": NAME, "description": PROSE, "when": WHEN, "expected": EXPECTED},
    required=("name", "expected"),
).build(lambda values, node, reader: Invariant(line=node.line, **values))


@shape({"anyOf": [CONDITION.schema, {"type": "string"}]})
def _ASSUMED(node: Node, reader: Reader, name: str) -> Condition:
    """A formula needs no `expr` around it."""
    return (EXPRESSION if isinstance(node, Scalar) else CONDITION).read(node, reader, name)


_LABELLED = Form(
    "an assumption",
    {"name": NAME, "message": PROSE, "that": _ASSUMED},
    required=("that",),
    elsewhere=dict.fromkeys(("expr", "key", "all", "any", "not", "condition", "when"), "that"),
)


@shape({"anyOf": [_LABELLED.schema, _ASSUMED.schema]})
def ASSUMPTION(node: Node, reader: Reader, name: str) -> Assumption:
    if isinstance(node, Map) and node.entries.keys() & _LABELLED.shapes.keys():
        return _LABELLED.record(partial(Assumption, line=node.line)).read(node, reader, name)
    return Assumption(_ASSUMED.read(node, reader, name), line=node.line)


_COMMON: dict[str, Shape[Any]] = {
    "description": PROSE,
    "inputs": FIELDS,
    "invariants": list_of(INVARIANT),
    "maxCalls": integer(0, 100_000),
}


def _simulation(values: dict[str, Any], node: Map, reader: Reader) -> Simulation:
    simulation = Simulation(**values)
    if not simulation.identity and simulation.operation not in (Operation.CREATE, Operation.SEARCH):
        raise FileFault(
            node.line, f"{simulation.operation} needs identity: the fields that tell a record."
        )
    return simulation


_OPERATION = Form(
    "simulate",
    {"collection": NAME, "operation": choice(Operation), "identity": list_of(KEY)},
    required=("collection", "operation"),
).build(_simulation)
_SIMULATOR = Form(
    "simulate with a script", {"script": COMMAND, "timeout": SECONDS}, ("script",)
).build(lambda values, node, _: Simulator(values.pop("script"), line=node.line, **values))


@shape({"anyOf": [_OPERATION.schema, _SIMULATOR.schema]})
def _SIMULATE(node: Node, reader: Reader, name: str) -> Simulation | Simulator:
    if isinstance(node, Map) and "script" in node.entries:
        return _SIMULATOR.read(node, reader, name)
    return _OPERATION.read(node, reader, name)


@shape({"type": "object"})
def _JSON_SCHEMA(node: Node, reader: Reader, name: str) -> Value:
    if not isinstance(node, Map):
        raise wrong(node, name, "a JSON Schema, such as {type: object, properties: {}}")
    return VALUE.read(node, reader, name)


RULESET = Form(
    "a rule set",
    _COMMON
    | {
        "assume": list_of(ASSUMPTION),
        "outputs": FIELDS,
        "mode": choice(Mode),
        "maxFirings": integer(1, 1_000_000),
        "rules": RULES,
    },
    required=("rules",),
)
ACTION = Form(
    "an action",
    _COMMON
    | {
        "inputSchema": _JSON_SCHEMA,
        "tier": choice(Tier),
        "outputs": FIELDS,
        "roles": list_of(NAME),
        "approval": FLAG,
        "http": Form(
            "http",
            {
                "connection": reference("connection"),
                "method": one_of("GET", "POST", "PUT", "PATCH", "DELETE"),
                "path": TEXT,
            },
            required=("connection",),
        ).record(Http),
        "script": Form(
            "script",
            {"command": COMMAND, "timeout": SECONDS, "network": FLAG, "dryRun": FLAG},
            required=("command",),
        ).record(Script),
        "simulate": _SIMULATE,
        "proposes": KEY,
    },
    required=("tier",),
)
_DEBUG: Shape[Any] = Form(
    "debug",
    dict.fromkeys(
        ("enabled", "includeRuntimeLog", "includeCapabilityTrace", "includePromptTrace"), FLAG
    ),
).record(dict)


@shape(FIELDS.schema)
def _SAID_ALOUD(node: Node, reader: Reader, name: str) -> dict[str, Field]:
    fields = FIELDS.read(node, reader, name)
    for key in declared_keys(fields):
        if (field := field_at(fields, key)) and field.secret:
            reader.problem(
                field.line,
                f"{key} cannot be secret: an assistant's inputs go to its model, and stay in its "
                "chats. Keep the value in a connection's secret, or pass an id in its place.",
            )
    return fields


@shape(NAME.schema)
def _TOOL(node: Node, reader: Reader, name: str) -> str:
    if (tool := NAME.read(node, reader, name)) != ASK:
        reader.refer("capability", tool, node.line)
    return tool


_SETTINGS: dict[str, Shape[Any]] = {
    "connection": reference("connection"),
    "instructions": PROSE,
    "tools": list_of(_TOOL),
    "fence": FLAG,
    "maxSteps": integer(1, 1000),
}
VARIANT = Form("a variant", {"description": PROSE, **_SETTINGS, "maxCalls": _COMMON["maxCalls"]})


def _variant(values: dict[str, Any], node: Map, reader: Reader) -> AssistantVariant:
    description = values.pop("description", "")
    return AssistantVariant(values, description)


@shape(NAME.schema)
def _VARIANT_NAME(node: Node, reader: Reader, name: str) -> str:
    if (text := NAME.read(node, reader, name)).strip().lower() == BASE:
        raise FileFault(node.line, f"{BASE} is the assistant itself. Rename this variant.")
    return text


ASSISTANT = Form(
    "an assistant",
    _COMMON
    | {
        "inputs": _SAID_ALOUD,
        **_SETTINGS,
        "variants": map_of(VARIANT.build(_variant), _VARIANT_NAME),
        "environments": map_of(
            Form("an environment", {"debug": _DEBUG}).record(dict), reference("environment")
        ),
    },
    required=("connection",),
)
FORMS = {Kind.RULESET: RULESET, Kind.ACTION: ACTION, Kind.ASSISTANT: ASSISTANT}
