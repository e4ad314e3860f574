"""The shape of project.yaml. Its connections are read by the keys that their types declare."""

import re
from collections.abc import Mapping
from datetime import UTC, tzinfo
from functools import cache
from typing import Any

from workbench.core.connections import COMMON_KEYS, CONNECTIONS, ConnectionKey, Holds
from workbench.core.language.wording import nearest, suggest
from workbench.core.model.project import Connection
from workbench.core.plugins import BrokenPlugin
from workbench.core.shapes.basic import (
    FLAG,
    NAME,
    NUMBER,
    PROSE,
    TEXT,
    VALUE,
    Form,
    Schema,
    Shape,
    as_map,
    integer,
    list_of,
    map_of,
    one_of,
    shape,
    wrong,
)
from workbench.core.shapes.commands import COMMAND, SECONDS
from workbench.core.shapes.reading import Reader
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Node

FORMAT = 1
NAME_PATTERN = re.compile(r"[\w][\w.-]{0,99}")
NAME_RULE = "letters, digits, dots, _ and -, at most 100 of them"


@shape({"type": "string"})
def SLUG(node: Node, reader: Reader, name: str) -> str:
    text = TEXT.read(node, reader, name)
    if not NAME_PATTERN.fullmatch(text):
        raise wrong(node, name, NAME_RULE)
    return text


@shape({"const": FORMAT})
def VERSION(node: Node, reader: Reader, name: str) -> int:
    number = integer(1).read(node, reader, name)
    if number > FORMAT:
        raise FileFault(
            node.line, f"This is format {number}, and this Casewright reads {FORMAT}. Upgrade it."
        )
    return number


@shape({"type": "string"})
def ZONE(node: Node, reader: Reader, name: str) -> tzinfo:
    text = TEXT.read(node, reader, name)
    if text == "UTC":
        return UTC
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        meant = nearest(text, available_timezones())
        remedy = f'Did you mean "{meant}"?' if meant else "Use a name such as Europe/Helsinki."
        raise FileFault(node.line, f'There is no time zone "{text}". {remedy}') from None


_HELD: dict[Holds, Shape[Any]] = {
    Holds.SECRET: TEXT,
    Holds.TEXT: TEXT,
    Holds.ADDRESS: TEXT,
    Holds.NUMBER: NUMBER,
    Holds.SECONDS: SECONDS,
    Holds.COUNT: integer(1, 1000),
    Holds.FLAG: FLAG,
    Holds.STARTER: one_of("starter"),
    Holds.COMMAND: COMMAND,
    Holds.NAMES: list_of(TEXT),
    Holds.PAIRS: map_of(VALUE),
    Holds.JSON: VALUE,
    Holds.HEADERS: map_of(TEXT),
    Holds.ENVIRONMENT: map_of(TEXT),
}


def _form(what: str, keys: Mapping[str, ConnectionKey], **first: Shape[Any]) -> Form:
    shapes = dict(first)
    for name, key in keys.items():
        outer, dot, _ = name.partition(".")
        shapes[outer] = _inner(outer, keys) if dot else _HELD[key.holds]
    required = (name.partition(".")[0] for name, key in keys.items() if key.required)
    return Form(what, shapes, tuple(dict.fromkeys([*first, *required])))


def _inner(outer: str, keys: Mapping[str, ConnectionKey]) -> Shape[Any]:
    own = {name.partition(".")[2]: keys[name] for name in keys if name.startswith(f"{outer}.")}
    form = _form(outer, own)
    return form.build(lambda values, node, reader: {form.keys[k]: v for k, v in values.items()})


@cache
def _connection_form(kind: str) -> Form:
    """The connections hash is taken from a connection's keys in this order."""
    keys = {**COMMON_KEYS, **CONNECTIONS[kind].keys}
    return _form(f"a connection of type {kind}", keys, type=one_of(kind))


def connection_schema() -> Schema:
    return {"anyOf": [_connection_form(kind).schema for kind in CONNECTIONS]}


@shape({"$ref": "#/$defs/connection"})
def CONNECTION(node: Node, reader: Reader, name: str) -> Connection:
    node = as_map(node, name)
    if "type" not in node.entries:
        kinds = ", ".join(CONNECTIONS)
        raise FileFault(node.line, f'The connection {name} needs "type": one of {kinds}.')
    kind, line = TEXT.read(node.entries["type"], reader, "type"), node.entries["type"].line
    try:
        is_known = kind in CONNECTIONS
    except BrokenPlugin as fault:
        raise FileFault(line, f"type: {fault}.") from None
    if not is_known:
        raise FileFault(
            line,
            f'type cannot be "{kind}".{suggest(kind, CONNECTIONS)} '
            "If a package adds this type, install it where Casewright runs.",
        )
    form = _connection_form(kind)
    values = form.read(node, reader)
    settings = {key: values[attr] for key, attr in form.attributes.items() if attr in values}
    return Connection(settings.pop("type"), settings)


PROJECT = Form(
    "project.yaml",
    {
        "format": VERSION,
        "name": SLUG,
        "description": PROSE,
        "timeZone": ZONE,
        "connections": map_of(CONNECTION),
        "ai": NAME,
        "environments": map_of(
            Form("an environment", {"disposable": FLAG, "connections": map_of(CONNECTION)}).record(
                dict
            ),
            SLUG,
        ),
    },
    required=("name",),
)
