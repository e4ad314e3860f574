"""A case, and `_defaults.yaml`, in files."""

import re
from typing import Any

from msgspec.structs import asdict

from workbench.core.expectations.values import RECORD
from workbench.core.formats.expectation_shapes import EXPECTED, EXPECTED_FORM
from workbench.core.formats.folder import escape_fault
from workbench.core.formats.min_pass_rates import MIN_PASS_RATE
from workbench.core.formats.record_files import COLLECTION
from workbench.core.language.conditions import AllOf, Condition
from workbench.core.language.intake import is_typed_entry
from workbench.core.language.spelling import misspelt
from workbench.core.language.values import Context
from workbench.core.language.wording import suggest
from workbench.core.limits import MAX_REPEATS
from workbench.core.model.cases import (
    ActionMock,
    Actor,
    AiMock,
    CaseStep,
    Fixtures,
    HumanMock,
    Input,
    Mock,
    ModelMock,
    Repeat,
    Response,
    ScriptedTurn,
    SimulatedUser,
)
from workbench.core.shapes.basic import (
    FLAG,
    INSTANT,
    NAME,
    PHRASE,
    PROSE,
    TEXT,
    VALUE,
    Form,
    Shape,
    as_map,
    either,
    integer,
    list_of,
    map_of,
    one_of,
    reference,
    shape,
    wrong,
)
from workbench.core.shapes.conditions import CONDITION, matcher
from workbench.core.shapes.fields import read_context
from workbench.core.shapes.reading import Reader
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar


@shape({"type": ["object", "null"]})
def CONTEXT(node: Node, reader: Reader, name: str) -> Context:
    return read_context(node, reader.inputs, name)


INPUT_FORM = Form(
    "input",
    {
        "context": CONTEXT,
        "message": TEXT,
        "actor": Form("an actor", {"id": TEXT, "roles": list_of(NAME)}).record(Actor),
        "executionPath": one_of("workHub", "work", "work.start", "intent", "search"),
    },
)


@shape(INPUT_FORM.schema)
def INPUT(node: Node, reader: Reader, name: str) -> Input:
    form = INPUT_FORM
    if isinstance(node, Map) and not node.entries.keys() <= form.shapes.keys():
        misplaced = dict.fromkeys((key.partition(".")[0] for key in reader.inputs), "input.context")
        form = Form(form.what, form.shapes, elsewhere=misplaced)
    return Input(**form.read(node, reader))


def _action_mock(values: dict[str, Any], node: Map, reader: Reader) -> Mock:
    if "outputs" in values and "error" in values:
        raise FileFault(node.line, "A mock gives outputs or an error, not both. Remove one.")
    if (action := reader.actions.get(values["action"])) and "outputs" in values:
        values["outputs"] = read_context(node.entries["outputs"], action.outputs, "outputs")
    return ActionMock(line=node.line, **values)


_TIMES = integer(1)
_TURN = either(
    "a scripted turn",
    {
        "call": Form("a scripted call", {"call": NAME, "with": RECORD}, ("call",)).build(
            lambda values, node, reader: ScriptedTurn(values["call"], values.get("with", {}))
        ),
        "reply": Form("a scripted reply", {"reply": PROSE}, ("reply",)).record(ScriptedTurn),
    },
)
MOCKS: Shape[tuple[Mock, ...]] = list_of(
    either(
        "a mock",
        {
            "action": Form(
                "an action's mock",
                {
                    "action": reference("capability"),
                    "outputs": CONTEXT,
                    "error": PHRASE,
                    "when": CONDITION,
                    "times": _TIMES,
                },
                required=("action",),
            ).build(_action_mock),
            "ai": Form(
                "an ai mock",
                {
                    "ai": reference("ai clause on"),
                    "question": TEXT,
                    "matches": FLAG,
                    "times": _TIMES,
                },
                required=("ai", "matches"),
            ).build(lambda values, node, _: AiMock(values.pop("ai"), line=node.line, **values)),
            "human": Form(
                "a human mock",
                {"human": reference("human step"), "outputs": CONTEXT, "times": _TIMES},
                required=("human",),
            ).build(
                lambda values, node, _: HumanMock(values.pop("human"), line=node.line, **values)
            ),
            "model": Form("a model's script", {"model": list_of(_TURN)}, ("model",)).build(
                lambda values, node, reader: ModelMock(values["model"], node.line)
            ),
        },
    )
)


def _about(*keys: str) -> Shape[Condition]:
    def read(node: Node, reader: Reader, name: str) -> Condition:
        node = as_map(node, name)
        for key in node.entries.keys() - set(keys):
            raise FileFault(node.lines[key], f'"{key}" is not a key of when.{suggest(key, keys)}')
        return AllOf(tuple(matcher(key, item, reader) for key, item in node.entries.items()))

    schema = {"type": "object", "properties": {key: {} for key in keys}}
    return Shape(read, schema | {"additionalProperties": False})


APPROVING = ("true", "approve", "approved", "accept")
_REJECTING = ("false", "reject", "rejected", "decline", "declined")


@shape({"enum": [True, False, *APPROVING, *_REJECTING]})
def APPROVAL(node: Node, reader: Reader, name: str) -> bool:
    word = node.text.lower() if isinstance(node, Scalar) else ""
    if word not in APPROVING + _REJECTING:
        raise wrong(node, name, "true, approve, false or reject")
    return word in APPROVING


@shape({"type": "string"})
def FILE_PATH(node: Node, reader: Reader, name: str) -> str:
    path = TEXT.read(node, reader, name)
    if fault := escape_fault(path):
        raise FileFault(node.line, fault)
    return path


def _repeat(values: dict[str, Any], node: Map, reader: Reader) -> Repeat:
    repeat = Repeat(values["times"], values.get("must_pass", values["times"]))
    if repeat.must_pass > repeat.times:
        raise FileFault(node.line, f"mustPass cannot be more than times ({repeat.times}).")
    return repeat


@shape({"type": ["string", "boolean"]})
def SKIP(node: Node, reader: Reader, name: str) -> str | None:
    if isinstance(node, Scalar) and type(node.value) is bool:
        return "no reason was given" if node.value else None
    return PHRASE.read(node, reader, name)


def _fixtures(collections: dict[str, list[Context] | str], files: dict[str, str]) -> Fixtures:
    """A collection is its records, or the path of their file."""
    records = {name: each for name, each in collections.items() if isinstance(each, list)}
    paths = {name: each for name, each in collections.items() if isinstance(each, str)}
    return Fixtures(records, files, paths)


STEP_KEYS: dict[str, Shape[Any]] = {
    "input": INPUT,
    "answers": list_of(
        Form(
            "an answer", {"when": _about("questionKey", "prompt"), "value": VALUE}, ("value",)
        ).record(Response)
    ),
    "approvals": list_of(
        Form(
            "an approval", {"when": _about("capability", "inputs"), "value": APPROVAL}, ("value",)
        ).record(Response)
    ),
    "expected": EXPECTED,
}
_INHERITED: dict[str, Shape[Any]] = {
    "input": INPUT,
    "mocks": MOCKS,
    "fixtures": Form(
        "fixtures", {"records": map_of(COLLECTION), "files": map_of(PROSE, FILE_PATH)}
    ).build(lambda values, node, _: _fixtures(values.get("records", {}), values.get("files", {}))),
    "asOf": INSTANT,
    "tags": list_of(NAME),
    "repeat": Form(
        "repeat", dict.fromkeys(("times", "mustPass"), integer(1, MAX_REPEATS)), ("times",)
    ).build(_repeat),
    "allowLiveAi": FLAG,
    "replay": FLAG,
}
_ELSEWHERE = dict.fromkeys(EXPECTED_FORM.shapes, "expected") | dict.fromkeys(
    INPUT_FORM.shapes, "input"
)

MAX_TURNS = 200


def _user(values: dict[str, Any], node: Map, reader: Reader) -> SimulatedUser:
    if not values["goal"].strip():
        raise FileFault(node.line, "The goal is empty. Say what this user wants, and knows.")
    return SimulatedUser(line=node.line, **values)


_USER_KEYS: dict[str, Shape[Any]] = {
    "goal": PROSE,
    "maxTurns": integer(1, MAX_TURNS),
    "connection": NAME,
}
_USER = Form(
    "a simulated user",
    _USER_KEYS,
    required=("goal",),
    elsewhere=dict.fromkeys(INPUT_FORM.shapes, "input"),
).build(_user)


def is_prose(key: str) -> bool:
    """Not so `maxTurns:8` or `maxTurn 8`, which YAML also takes for a key with no value."""
    word = re.split(r"[\s=]", key)[0]
    return not (re.match(r"[^\W\d]+:", key) or word in _USER_KEYS or misspelt(word, _USER_KEYS))


@shape(_USER.schema)
def USER(node: Node, reader: Reader, name: str) -> SimulatedUser:
    """Between braces a comma ends the goal, and YAML takes its other words for empty keys."""
    node = as_map(node, name)
    entries, goal = dict(node.entries), node.entries.get("goal")
    if isinstance(goal, Scalar) and goal.plain:
        keys = list(entries)
        for key in keys[keys.index("goal") + 1 :]:
            value = entries[key]
            if not (is_prose(key) and isinstance(value, Scalar) and value.plain) or value.text:
                break
            if goal.text[-1:].isdigit() and key[:1].isdigit():
                raise FileFault(goal.line, "A comma divides a number of this goal. Quote the goal.")
            entries["goal"] = goal = Scalar(f"{goal.text}, {key}", True, goal.line)
            del entries[key]
    return _USER.read(Map(entries, node.lines, node.line), reader, name)


DEFAULTS = Form("_defaults.yaml", _INHERITED | {"minPassRate": MIN_PASS_RATE})
CASE = Form(
    "a case",
    {
        "caseId": NAME,
        "description": PROSE,
        "metadata": VALUE,
        "skip": SKIP,
        "useDefaults": FLAG,
        **_INHERITED,
        **STEP_KEYS,
        "steps": list_of(Form("a case's step", STEP_KEYS, elsewhere=_ELSEWHERE).record(CaseStep)),
        "user": USER,
    },
    required=("caseId",),
    elsewhere=_ELSEWHERE | {"minPassRate": "the suite's _defaults.yaml"},
)


Values = dict[str, Any]


def inherit(defaults: Values, own: Values) -> Values:
    """How `_defaults.yaml` and a case combine: mappings merge, and the case's own values win."""
    if not defaults:
        return own
    values = defaults | own
    values.pop("min_pass_rate", None)  # it is the suite's
    if "input" in defaults and "input" in own:
        values["input"] = inherit_input(defaults["input"], own["input"])
    if "fixtures" in defaults and "fixtures" in own:
        under, over = defaults["fixtures"], own["fixtures"]
        collections = under.records | under.record_files | over.records | over.record_files
        values["fixtures"] = _fixtures(collections, under.files | over.files)
    values["mocks"] = own.get("mocks", ()) + defaults.get("mocks", ())
    values["tags"] = tuple(dict.fromkeys(defaults.get("tags", ()) + own.get("tags", ())))
    return values


def inherit_input(under: Input, over: Input) -> Input:
    values = asdict(under) | {key: v for key, v in asdict(over).items() if v is not None}
    values["context"] = _merged(under.context, over.context)
    if under.actor and over.actor:
        roles = under.actor.roles if over.actor.roles is None else over.actor.roles
        values["actor"] = Actor(over.actor.id or under.actor.id, roles)
    return Input(**values)


def _merged(under: Context, over: Context) -> Context:
    def is_object(value: object) -> bool:
        return isinstance(value, dict) and not is_typed_entry(value)

    return under | {
        key: _merged(under[key], value) if is_object(value) and is_object(under.get(key)) else value
        for key, value in over.items()
    }
