"""ruleset.yaml, action.yaml and assistant.yaml."""

from decimal import Decimal
from typing import Any

from workbench.core.formats.condition_shapes import WHEN
from workbench.core.formats.expectation_shapes import EXPECTED
from workbench.core.formats.field_shapes import FIELDS
from workbench.core.formats.nodes import Map, Node
from workbench.core.formats.reading import Reader
from workbench.core.formats.rule_shapes import RULES
from workbench.core.formats.shapes import (
    FLAG,
    KEY,
    NAME,
    NUMBER,
    PROSE,
    TEXT,
    Form,
    Shape,
    choice,
    integer,
    list_of,
    map_of,
    one_of,
    reference,
    shape,
    wrong,
)
from workbench.core.formats.text import FileFault
from workbench.core.model.definitions import (
    Http,
    Invariant,
    Kind,
    Mode,
    Operation,
    Script,
    Simulation,
    Tier,
)
from workbench.core.model.fields import Field, declared_keys, field_at

INVARIANT = Form(
    "an invariant",
    {"name": NAME, "description": PROSE, "when": WHEN, "expected": EXPECTED},
    required=("name", "expected"),
).build(lambda values, node, reader: Invariant(line=node.line, **values))

_COMMON: dict[str, Shape[Any]] = {
    "description": PROSE,
    "inputs": FIELDS,
    "invariants": list_of(INVARIANT),
    "maxCalls": integer(0, 100_000),
}


@shape({"type": "number", "exclusiveMinimum": 0, "maximum": 3600})
def SECONDS(node: Node, reader: Reader, name: str) -> Decimal:
    seconds = NUMBER.read(node, reader, name)
    if not 0 < seconds <= 3600:
        raise wrong(node, name, "a number of seconds, above 0 and at most 3600")
    return seconds


@shape({"type": "array", "items": TEXT.schema, "minItems": 1})
def COMMAND(node: Node, reader: Reader, name: str) -> tuple[str, ...]:
    words = list_of(TEXT).read(node, reader, name)
    if not words or (len(words) == 1 and " " in words[0] and "/" not in words[0].split()[0]):
        raise wrong(
            node, name, "a list of words, such as [python3, refund.py], since no shell runs it"
        )
    return words


def _simulation(values: dict[str, Any], node: Map, reader: Reader) -> Simulation:
    simulation = Simulation(**values)
    if not simulation.identity and simulation.operation not in (Operation.CREATE, Operation.SEARCH):
        raise FileFault(
            node.line, f"{simulation.operation} needs identity: the fields that tell a record."
        )
    return simulation


RULESET = Form(
    "a rule set",
    _COMMON | {"mode": choice(Mode), "maxFirings": integer(1, 1_000_000), "rules": RULES},
    required=("rules",),
)
ACTION = Form(
    "an action",
    _COMMON
    | {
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
        "simulate": Form(
            "simulate",
            {"collection": NAME, "operation": choice(Operation), "identity": list_of(KEY)},
            required=("collection", "operation"),
        ).build(_simulation),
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


ASSISTANT = Form(
    "an assistant",
    _COMMON
    | {
        "inputs": _SAID_ALOUD,
        "connection": reference("connection"),
        "instructions": PROSE,
        "tools": list_of(reference("capability")),
        "maxSteps": integer(1, 1000),
        "environments": map_of(
            Form("an environment", {"debug": _DEBUG}).record(dict), reference("environment")
        ),
    },
    required=("connection",),
)
FORMS = {Kind.RULESET: RULESET, Kind.ACTION: ACTION, Kind.ASSISTANT: ASSISTANT}
