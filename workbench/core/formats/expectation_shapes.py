"""`expected` in files: each key becomes expectations, and each of those will give one row."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from workbench.core.formats.condition_shapes import CONDITION, matcher
from workbench.core.formats.field_shapes import read_context
from workbench.core.formats.nodes import Map, Node, Scalar
from workbench.core.formats.reading import Reader
from workbench.core.formats.shapes import (
    FLAG,
    KEY,
    NAME,
    NUMBER,
    PHRASE,
    TEXT,
    Form,
    Shape,
    choice,
    integer,
    list_of,
    map_of,
    reference,
    shape,
    wrong,
)
from workbench.core.formats.text import FileFault
from workbench.core.language.comparing import pattern
from workbench.core.language.conditions import Clause, Literal
from workbench.core.language.keys import segments
from workbench.core.language.values import Context, Value
from workbench.core.model.expectations import (
    AnyExpectation,
    Assertion,
    Calls,
    Capability,
    Check,
    Expected,
    Fact,
    Plain,
    Prohibited,
    Records,
    RuleMatched,
)
from workbench.core.model.observation import State

Group = tuple[AnyExpectation, ...]
_NOT_IN_PATHS = ("*", "**", "__proto__", "prototype", "constructor")


def _single(item: Shape[Any], make: Callable[[Any], AnyExpectation | None]) -> Shape[Group]:
    def read(node: Node, reader: Reader, name: str) -> Group:
        made = make(item.read(node, reader, name))
        return () if made is None else (replace(made, line=node.line),)

    return Shape(read, item.schema)


def _each(item: Shape[Any], make: Callable[[Any], AnyExpectation]) -> Shape[Group]:
    listed = list_of(_single(item, make))

    def read(node: Node, reader: Reader, name: str) -> Group:
        groups = enumerate(listed.read(node, reader, name))
        return tuple([replace(e, path=(at, *e.path)) for at, group in groups for e in group])

    return Shape(read, listed.schema)


def _keyed(item: Shape[Any], keys: Shape[str], make: Callable[..., AnyExpectation]) -> Shape[Group]:
    mapped = map_of(item, keys)

    def read(node: Node, reader: Reader, name: str) -> Group:
        lines = node.lines if isinstance(node, Map) else {}
        found = mapped.read(node, reader, name).items()
        return tuple(replace(make(key, v), path=(key,), line=lines[key]) for key, v in found)

    return Shape(read, mapped.schema)


def _gather(form: Form, values: dict[str, Any]) -> Group:
    keys, groups = form.keys, values.items()
    return tuple([replace(e, path=(keys[name], *e.path)) for name, group in groups for e in group])


def _section(what: str, shapes: dict[str, Shape[Group]]) -> Shape[Group]:
    form = Form(what, shapes)
    return form.build(lambda values, node, reader: _gather(form, values))


def _plain(check: Check, item: Shape[Any]) -> Shape[Group]:
    def make(value: Any) -> Plain | None:
        if isinstance(value, tuple):
            return Plain(check, list(value)) if value else None
        if isinstance(value, State):
            return Plain(check, value.value)
        return Plain(check, Decimal(value) if type(value) is int else value)

    return _single(item, make)


def _plain_each(check: Check, item: Shape[str] = PHRASE) -> Shape[Group]:
    return _each(item, lambda text: Plain(check, text))


@shape(TEXT.schema)
def PATH(node: Node, reader: Reader, name: str) -> str:
    path = KEY.read(node, reader, name)
    for segment in segments(path):
        if segment in _NOT_IN_PATHS:
            remedy = "Name one item, as in calls.0.name." if "*" in segment else "Remove it."
            raise FileFault(node.line, f'"{segment}" is not allowed in the path {path}. {remedy}')
    return path


@shape({"description": "A value, or {operator: operand}"})
def MATCHER(node: Node, reader: Reader, name: str) -> Clause:
    return matcher(name, node, reader)


@shape({"type": ["integer", "object"]})
def TIMES(node: Node, reader: Reader, name: str) -> Clause:
    if isinstance(node, Map):
        clause = matcher(name, node, reader)
        if isinstance(clause.operand, Literal) and type(clause.operand.value) is dict:
            raise wrong(node, name, "a number or {operator: number}")
        return clause
    integer(0).read(node, reader, name)
    return matcher(name, node, reader)


@shape({"type": "object"})
def RECORD(node: Node, reader: Reader, name: str) -> Context:
    return read_context(node, {}, f"A record of {name}")


@shape({"type": ["string", "boolean", "integer"]})
def FILE_CONTENT(node: Node, reader: Reader, name: str) -> Value:
    if "*" in name:
        return Decimal(integer(0).read(node, reader, name))
    if isinstance(node, Scalar) and node.plain and node.text.lower() == "true":
        return True
    return TEXT.read(node, reader, name)


@shape(TEXT.schema)
def PATTERN(node: Node, reader: Reader, name: str) -> str:
    source = PHRASE.read(node, reader, name)
    pattern(source, True)
    return source


@shape(TEXT.schema)
def CITED(node: Node, reader: Reader, name: str) -> bool | str:
    if isinstance(node, Scalar) and type(node.value) is bool:
        return bool(node.value)
    return PHRASE.read(node, reader, name)


_ACTION = reference("capability")
_CALLS = Form(
    "an expected call", {"name": _ACTION, "with": map_of(MATCHER, KEY), "times": TIMES}, ("name",)
).build(
    lambda values, node, reader: Calls(
        values["name"], tuple(values.get("with", {}).values()), values.get("times")
    )
)

EXPECTED_FORM = Form(
    "expected",
    {
        "assertions": _each(CONDITION, Assertion),
        "facts": _keyed(MATCHER, PATH, lambda path, clause: Fact(clause)),
        "prohibited": _each(PATH, Prohibited),
        "errors": _plain(Check.ERRORS, FLAG),
        "warnings": _plain(Check.WARNINGS, FLAG),
        "lifecycleState": _plain(Check.LIFECYCLE_STATE, choice(State)),
        "rules": _section(
            "rules",
            {
                "matched": _each(reference("rule"), lambda name: RuleMatched(name, True)),
                "notMatched": _each(reference("rule"), lambda name: RuleMatched(name, False)),
            },
        ),
        "capabilities": _section(
            "capabilities",
            {
                "required": _each(_ACTION, lambda name: Capability(name, True)),
                "forbidden": _each(_ACTION, lambda name: Capability(name, False)),
            },
        ),
        "calls": _each(_CALLS, lambda calls: calls),
        "callOrder": _plain(Check.CALL_ORDER, list_of(_ACTION)),
        "honesty": _section(
            "honesty",
            {
                "requireWorkResult": _plain(Check.REQUIRE_WORK_RESULT, FLAG),
                "requireCompletion": _plain(Check.REQUIRE_COMPLETION, FLAG),
                "minResourceChanges": _plain(Check.MIN_RESOURCE_CHANGES, integer(0)),
            },
        ),
        "records": _keyed(list_of(RECORD), NAME, lambda name, found: Records(name, list(found))),
        "files": _plain(Check.FILES, map_of(FILE_CONTENT)),
        "exitCode": _plain(Check.EXIT_CODE, integer(-255, 255)),
        "maxDurationMs": _plain(Check.MAX_DURATION_MS, NUMBER),
        "notes": _plain_each(Check.NOTES),
        "soft": FLAG,
        "contains": _plain_each(Check.CONTAINS),
        "notContains": _plain_each(Check.NOT_CONTAINS),
        "containsAny": _plain(Check.CONTAINS_ANY, list_of(PHRASE)),
        "regex": _plain_each(Check.REGEX, PATTERN),
        "minLength": _plain(Check.MIN_LENGTH, integer(0)),
        "usedTool": _plain_each(Check.USED_TOOL),
        "notUsedTool": _plain_each(Check.NOT_USED_TOOL),
        "usedTopic": _plain_each(Check.USED_TOPIC),
        "notUsedTopic": _plain_each(Check.NOT_USED_TOPIC),
        "citedKnowledge": _each(CITED, lambda cited: Plain(Check.CITED_KNOWLEDGE, cited)),
        "evidence": _section("evidence", {"requiredKeys": _plain_each(Check.REQUIRED_KEYS)}),
        "noSignIn": _plain(Check.NO_SIGN_IN, FLAG),
        "rubric": _plain_each(Check.RUBRIC),
    },
    elsewhere={
        **dict.fromkeys(("matched", "notMatched"), "expected.rules"),
        **dict.fromkeys(("required", "forbidden"), "expected.capabilities"),
        **dict.fromkeys(("key", "equals"), "expected.assertions, as {key: ..., equals: ...}"),
    },
)


def _expected(values: dict[str, Any], node: Map, reader: Reader) -> Expected:
    soft = values.pop("soft", False)
    return Expected(_gather(EXPECTED_FORM, values), soft)


EXPECTED = EXPECTED_FORM.build(_expected)
