"""A format is declared once, as shapes. Each reads a node and gives its JSON Schema.

A shape that meets a problem reports it and lets its neighbours be read, so that one pass finds
them all, including the references beside a mistyped key.
"""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, Generic, TypeVar

from workbench.core.faults import BadValue
from workbench.core.language.keys import ABSENT, segments
from workbench.core.language.numbers import whole
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import Value, show
from workbench.core.language.wording import nearest, suggest
from workbench.core.limits import MAX_NAME
from workbench.core.shapes.reading import Reader, Reported
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar, Seq, plain

T = TypeVar("T")
E = TypeVar("E", bound=StrEnum)
Schema = dict[str, Any]
Read = Callable[[Node, Reader, str], T]


class Shape(Generic[T]):
    def __init__(self, read: Read[T], schema: Schema) -> None:
        self.read = read
        self.schema = schema

    def attempt(self, node: Node, reader: Reader, name: str) -> Any:
        """The value, or ABSENT once the problem has been reported."""
        try:
            return self.read(node, reader, name)
        except FileFault as fault:
            reader.fault(fault)
        except BadValue as fault:
            reader.problem(
                node.line,
                f"{name}: {str(fault).rstrip('.')}" + ("" if str(fault).endswith("?") else "."),
            )
        except Reported:
            pass
        return ABSENT


def shape(schema: Schema) -> Callable[[Read[T]], Shape[T]]:
    return lambda read: Shape(read, schema)


def wrong(node: Node, name: str, wanted: str) -> FileFault:
    if isinstance(node, Scalar):
        found = "empty" if node.is_null else node.text[:80] if node.plain else show(node.text, 80)
    else:
        found = (
            "a list" if isinstance(node, Seq) else f"a mapping of {', '.join(node.entries)[:80]}"
        )
    is_pasted = isinstance(node, Scalar) and ":\xa0" in node.text
    hint = " The space after the colon is a no-break space. Type an ordinary one." * is_pasted
    return FileFault(node.line, f"{name} must be {wanted}, but it is {found}.{hint}")


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.is_null


def as_map(node: Node, name: str) -> Map:
    if isinstance(node, Map):
        return node
    if is_null(node):
        return Map({}, {}, node.line)
    raise wrong(node, name, "a mapping (key: value)")


def members(node: Node) -> list[Node]:
    """One thing means a list of one."""
    return node.items if isinstance(node, Seq) else [] if is_null(node) else [node]


_CONTROL = re.compile(r"[\x00-\x1f]")
_SCALAR: Schema = {"type": ["string", "number", "boolean"]}


@shape(_SCALAR)
def TEXT(node: Node, reader: Reader, name: str) -> str:
    if not isinstance(node, Scalar) or node.is_null:
        raise wrong(node, name, "text")
    return node.text


@shape({"type": ["string", "number", "boolean", "null"]})
def PROSE(node: Node, reader: Reader, name: str) -> str:
    return "" if is_null(node) else TEXT.read(node, reader, name)


@shape(_SCALAR)
def PHRASE(node: Node, reader: Reader, name: str) -> str:
    text = TEXT.read(node, reader, name)
    if not text:
        raise wrong(node, name, "some text")
    return text


@shape(_SCALAR)
def NAME(node: Node, reader: Reader, name: str) -> str:
    text = TEXT.read(node, reader, name)
    if not text.strip() or len(text) > MAX_NAME or _CONTROL.search(text):
        raise wrong(node, name, f"a name on one line, of at most {MAX_NAME} characters")
    return text


@shape(_SCALAR)
def KEY(node: Node, reader: Reader, name: str) -> str:
    key = TEXT.read(node, reader, name)
    segments(key)
    return key


@shape({"type": "boolean"})
def FLAG(node: Node, reader: Reader, name: str) -> bool:
    if not isinstance(node, Scalar) or type(value := node.value) is not bool:
        raise wrong(node, name, "true or false")
    return value


@shape({"type": "number"})
def NUMBER(node: Node, reader: Reader, name: str) -> Decimal:
    if not isinstance(node, Scalar) or type(value := node.number) is not Decimal:
        raise wrong(node, name, "a number")
    return value


@shape({"type": "string", "description": "2026-01-31, or 2026-01-31T09:00:00Z"})
def INSTANT(node: Node, reader: Reader, name: str) -> datetime:
    moment = parse_time(node.text, reader.zone) if isinstance(node, Scalar) else None
    if moment is None:
        raise wrong(node, name, "a date such as 2026-01-31, or a time such as 2026-01-31T09:00:00Z")
    return instant(moment, reader.zone)


@shape({})
def VALUE(node: Node, reader: Reader, name: str) -> Value:
    return plain(node)


def integer(low: int, high: int = 10**9) -> Shape[int]:
    def read(node: Node, reader: Reader, name: str) -> int:
        number = whole(node.number) if isinstance(node, Scalar) else None
        if number is None or not low <= number <= high:
            raise wrong(node, name, f"a whole number from {low:,} to {high:,}")
        return number

    return Shape(read, {"type": "integer", "minimum": low, "maximum": high})


def one_of(*choices: str) -> Shape[str]:
    def read(node: Node, reader: Reader, name: str) -> str:
        text = TEXT.read(node, reader, name)
        if text not in choices:
            raise FileFault(node.line, f'{name} cannot be "{text}".{suggest(text, choices)}')
        return text

    return Shape(read, {"enum": list(choices)})


def choice(kind: type[E]) -> Shape[E]:
    text = one_of(*(member.value for member in kind))
    return Shape(lambda node, reader, name: kind(text.read(node, reader, name)), text.schema)


def reference(noun: str) -> Shape[str]:
    def read(node: Node, reader: Reader, name: str) -> str:
        text = NAME.read(node, reader, name)
        reader.refer(noun, text, node.line)
        return text

    return Shape(read, NAME.schema)


def list_of(item: Shape[T]) -> Shape[tuple[T, ...]]:
    def read(node: Node, reader: Reader, name: str) -> tuple[T, ...]:
        found = [item.attempt(member, reader, name) for member in members(node)]
        return tuple([value for value in found if value is not ABSENT])

    listed = {"type": ["array", "null"], "items": item.schema}
    return Shape(read, {"anyOf": [listed, item.schema]})


def map_of(item: Shape[T], keys: Shape[str] = NAME) -> Shape[dict[str, T]]:
    def read(node: Node, reader: Reader, name: str) -> dict[str, T]:
        node = as_map(node, name)
        values = {}
        for key, child in node.entries.items():
            checked = keys.attempt(Scalar(key, False, node.lines[key]), reader, name)
            value = item.attempt(child, reader, key)
            if checked is not ABSENT and value is not ABSENT:
                values[key] = value
        return values

    return Shape(read, {"type": ["object", "null"], "additionalProperties": item.schema})


class Form:
    """A mapping with known keys. `elsewhere` says where a misplaced key belongs."""

    def __init__(
        self,
        what: str,
        shapes: Mapping[str, Shape[Any]],
        required: tuple[str, ...] = (),
        elsewhere: Mapping[str, str] | None = None,
    ) -> None:
        self.what = what
        self.shapes = shapes
        self.required = required
        self.elsewhere = elsewhere or {}
        self.attributes = {key: re.sub("[A-Z]", r"_\g<0>", key).lower() for key in shapes}
        self.keys = {attribute: key for key, attribute in self.attributes.items()}
        self.schema: Schema = {
            "type": "object" if required else ["object", "null"],
            "properties": {key: each.schema for key, each in shapes.items()},
            "required": list(required),
            "additionalProperties": False,
        }

    def read(self, node: Node, reader: Reader) -> dict[str, Any]:
        """What could be read, by snake_case name."""
        if not isinstance(node, Map):
            node = as_map(node, self.what.capitalize())
        values, meant = {}, set()
        for key, child in node.entries.items():
            if key not in self.shapes:
                meant.add(nearest(key, self.shapes))
                reader.problem(node.lines[key], self._unknown(key))
            elif (value := self.shapes[key].attempt(child, reader, key)) is not ABSENT:
                values[self.attributes[key]] = value
        for key in self.required:
            if key not in node.entries and key not in meant:
                options = self.shapes[key].schema.get("enum")
                remedy = f"Add one of: {', '.join(map(str, options))}." if options else "Add it."
                reader.problem(node.line, f'{self.what.capitalize()} needs "{key}". {remedy}')
        return values

    def _unknown(self, key: str) -> str:
        place = self.elsewhere.get(key)
        remedy = f" It belongs under {place}." if place else suggest(key, self.shapes)
        return f'"{key}" is not a key of {self.what}.{remedy}'

    def build(self, make: Callable[[dict[str, Any], Map, Reader], T]) -> Shape[T]:
        def read(node: Node, reader: Reader, name: str) -> T:
            values = self.read(node, reader)
            if self.required and any(self.attributes[key] not in values for key in self.required):
                raise Reported
            return make(values, as_map(node, name), reader)

        return Shape(read, self.schema)

    def record(self, kind: Callable[..., T]) -> Shape[T]:
        return self.build(lambda values, node, reader: kind(**values))


def either(what: str, shapes: Mapping[str, Shape[T]]) -> Shape[T]:
    """A mapping whose sort is told by which one of these keys it has."""

    def read(node: Node, reader: Reader, name: str) -> T:
        if not isinstance(node, Map):
            raise wrong(node, what.capitalize(), f"a mapping with one of {', '.join(shapes)}")
        found = [key for key in node.entries if key in shapes]
        if len(found) == 1:
            return shapes[found[0]].read(node, reader, name)
        if found:
            both = " and ".join(found)
            message = (
                f"{what.capitalize()} does one thing, but this has {both}. Start each with a dash."
            )
            raise FileFault(node.lines[found[1]], message)
        keys = list(node.entries) or [""]
        key = next((key for key in keys if nearest(key, shapes)), keys[0])
        line = node.lines.get(key, node.line)
        raise FileFault(line, f'"{key}" does not start {what}.{suggest(key, shapes)}')

    return Shape(read, {"anyOf": [each.schema for each in shapes.values()]})
