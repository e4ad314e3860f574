"""project.yaml."""

import re
from datetime import UTC, tzinfo
from typing import Any

from workbench.core.formats.definition_shapes import COMMAND, SECONDS
from workbench.core.language.wording import nearest
from workbench.core.model.project import Connection
from workbench.core.shapes.basic import (
    FLAG,
    NAME,
    NUMBER,
    PROSE,
    TEXT,
    VALUE,
    Form,
    Shape,
    as_map,
    integer,
    map_of,
    one_of,
    shape,
    wrong,
)
from workbench.core.shapes.reading import Reader, Reported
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


def _texts(*keys: str) -> dict[str, Shape[Any]]:
    return dict.fromkeys(keys, TEXT)


_SIGN_IN = _texts("token", "tenantId", "clientId")
_PRICE: Shape[Any] = Form("price", {"input": NUMBER, "output": NUMBER}).record(dict)
_PATHS: Shape[Any] = Form("paths", _texts("reply", "tools", "topics", "citations")).record(dict)
_KEYS: dict[str, tuple[dict[str, Shape[Any]], tuple[str, ...]]] = {
    "openai": (
        _texts("url", "model", "key") | {"parameters": map_of(VALUE), "price": _PRICE},
        ("model",),
    ),
    "command": ({"command": COMMAND, "env": map_of(TEXT)}, ("command",)),
    "directline": (_texts("secret", "tokenUrl", "url") | {"quiet": SECONDS}, ()),
    "copilotstudio": (_texts("environmentId", "schemaName", "url") | _SIGN_IN, ()),
    "http": (_texts("url") | {"body": VALUE, "paths": _PATHS}, ("url",)),
    "dataverse": (_texts("url") | _SIGN_IN, ("url",)),
}
_ANY_CONNECTION: dict[str, Shape[Any]] = {
    "type": one_of(*_KEYS),
    "timeout": SECONDS,
    "concurrency": integer(1, 1000),
    "headers": map_of(TEXT),
    "identity": one_of("starter"),
    "allowAiKeys": FLAG,
}
_CONNECTIONS = {
    kind: Form(f"a connection of type {kind}", _ANY_CONNECTION | keys, ("type", *required))
    for kind, (keys, required) in _KEYS.items()
}
CONNECTION_KEYS = {kind: tuple(keys) for kind, (keys, _) in _KEYS.items()}


@shape({"anyOf": [form.schema for form in _CONNECTIONS.values()]})
def CONNECTION(node: Node, reader: Reader, name: str) -> Connection:
    node = as_map(node, name)
    if "type" not in node.entries:
        reader.problem(node.line, f'The connection {name} needs "type": one of {", ".join(_KEYS)}.')
        raise Reported
    kind = _ANY_CONNECTION["type"].read(node.entries["type"], reader, "type")
    form = _CONNECTIONS[kind]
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
