"""A mapping of keys to values as form fields: a case's inputs, or a mock's outputs.

Each value is shown as text. Its row also carries it packed, so that one nobody touched comes back
from the browser unchanged.
"""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, date
from decimal import Decimal
from enum import StrEnum
from typing import TypeVar

import msgspec
from django.http import QueryDict

from workbench.apps.accounts.errors import Invalid
from workbench.core.language.codec import pack, unpack
from workbench.core.language.intake import is_typed_entry
from workbench.core.language.times import parse_time
from workbench.core.language.values import Context, Value, ValueType, as_text
from workbench.core.model.fields import Field, Fields
from workbench.core.yaml.eliding import LARGE_CASE, note_for
from workbench.core.yaml.encoding import with_line_feeds
from workbench.core.yaml.nodes import parse_value

T = TypeVar("T")
Path = tuple[str, ...]
# Stands for the number that the page's script gives each copy of a blank part.
BLANK = "__new__"

_EXAMPLES = {
    ValueType.DATE_TIME: "2026-01-31T09:00:00Z",
    ValueType.LIST: "[first, second]",
    ValueType.OBJECT: "{name: value}",
}


class ScenarioError(Invalid):
    pass


def field_text(value: Value) -> str:
    """What `parse_value` reads back as this value. Text is quoted only where it has to be."""
    if type(value) is str and value and parse_value(value) == value:
        return value
    return _flow(value)


def _flow(value: Value) -> str:
    match value:
        case list() | tuple():
            return "[" + ", ".join(map(_flow, value)) + "]"
        case dict():
            return "{" + ", ".join(f"{_key(k)}: {_flow(v)}" for k, v in value.items()) + "}"
        case Decimal():
            return str(value)  # with its trailing zeros, as it was typed
        case date():
            return as_text(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def _key(key: str) -> str:
    return key if key.isidentifier() and parse_value(key) == key else _flow(key)


def abridged(context: Context, held: dict[str, Value]) -> Context:
    """With a note in place of each very large value, which goes into `held`."""
    found = dict(context)
    for key, value in context.items():
        if len(packed := pack(value)) <= LARGE_CASE:
            continue
        found[key] = abridged(value, held) if isinstance(value, dict) else value
        if len(pack(found[key])) > LARGE_CASE:
            found[key] = note = note_for(packed)
            held[note] = value
    return found


def unabridged(value: Value, held: dict[str, Value]) -> Value:
    if isinstance(value, dict):
        return {key: unabridged(item, held) for key, item in value.items()}
    return held.get(value, value) if isinstance(value, str) else value


def carried(text: str, shape: type[T]) -> T:
    """What a hidden field brought back."""
    try:
        return unpack(text, shape)
    except (msgspec.MsgspecError, ArithmeticError, ValueError, TypeError, RecursionError):
        raise ScenarioError("The form arrived damaged. Reload the page and try again.") from None


class Control(StrEnum):
    LINE = "line"
    TEXT = "text"
    CHOICE = "choice"
    DATE = "date"
    ITEMS = "items"


class Kept(msgspec.Struct, frozen=True):
    path: Path
    value: Value
    text: str


class SheetEntry(msgspec.Struct, frozen=True):
    key: str
    text: str = ""
    kept: str = ""
    field: Field | None = None
    control: Control = Control.TEXT
    choices: tuple[str, ...] = ()
    example: str = ""
    items: "tuple[Sheet, ...]" = ()
    blank_item: "Sheet | None" = None


class Sheet(msgspec.Struct, frozen=True):
    name: str
    declared: tuple[SheetEntry, ...]
    others: tuple[SheetEntry, ...]
    suggestions: tuple[str, ...] = ()


def sheet_of(name: str, fields: Fields, given: Value, suggestions: tuple[str, ...] = ()) -> Sheet:
    leaves = {".".join(path): (path, value) for path, value in _leaves(given, fields, ())}
    declared = tuple(
        _declared(f"{name}.{at}", key, field, leaves.pop(key, None))
        for at, (key, field) in enumerate(fields.items())
    )
    others = tuple(
        SheetEntry(key, field_text(value), pack(Kept(path, value, field_text(value))))
        for key, (path, value) in leaves.items()
    )
    return Sheet(name, declared, others, tuple(key for key in suggestions if key not in fields))


def _leaves(given: Value, fields: Fields, above: Path) -> Iterator[tuple[Path, Value]]:
    for key, value in given.items() if isinstance(given, Mapping) else ():
        path = (*above, str(key))
        dotted = ".".join(path)
        holds_declared = any(name.startswith(dotted + ".") for name in fields)
        opens = isinstance(value, dict) and value and not is_typed_entry(value)
        if opens and (holds_declared or dotted not in fields):
            yield from _leaves(value, fields, path)
        else:
            yield path, value


def _declared(name: str, key: str, field: Field, leaf: tuple[Path, Value] | None) -> SheetEntry:
    path, value = leaf or ((key,), None)
    listed = value is None or (type(value) is list and all(type(item) is dict for item in value))
    if field.items and listed and BLANK not in name:
        items = (sheet_of(f"{name}.{at}", field.items, item) for at, item in enumerate(value or ()))
        kept = pack(Kept(path, value and [], "")) if leaf else ""
        blank = sheet_of(f"{name}.{BLANK}", field.items, {})
        return SheetEntry(key, "", kept, field, Control.ITEMS, items=tuple(items), blank_item=blank)
    written = as_text if field.type is ValueType.STRING else field_text
    inner = value["Value"] if isinstance(value, dict) and is_typed_entry(value) else value
    text = "" if inner is None else str(inner) if type(inner) is Decimal else written(inner)
    kept = pack(Kept(path, value, text)) if leaf else ""
    allowed = [True, False] if field.type is ValueType.BOOLEAN else field.values
    if allowed and field.type is not ValueType.LIST:
        # A case may hold a value that is not allowed, to prove that it is refused.
        choices = tuple(filter(None, dict.fromkeys([*map(written, allowed), text])))
        return SheetEntry(key, text, kept, field, Control.CHOICE, choices)
    if field.type is ValueType.DATE and (inner is None or _is_day(text)):
        return SheetEntry(key, text, kept, field, Control.DATE)
    control = Control.LINE if field.type is ValueType.NUMBER and "\n" not in text else Control.TEXT
    return SheetEntry(key, text, kept, field, control, example=example_of(field))


def _is_day(text: str) -> bool:
    """A date picker empties itself of anything else."""
    return type(parse_time(text, UTC)) is date and text == text.strip()


def example_of(field: Field) -> str:
    if each := field.each:
        said = ", ".join(filter(None, (each.type.noun, example_of(each))))
        return f"[…, …], each {' or '.join(map(as_text, each.values or ())) or said}"
    limits = {"at least": field.min, "at most": field.max}
    bounds = [f"{words} {as_text(limit)}" for words, limit in limits.items() if limit is not None]
    return ", ".join(["whole"] * field.whole + bounds) or _EXAMPLES.get(field.type, "")


def read_sheet(data: QueryDict, name: str) -> Context:
    found: Context = {}
    seen: set[str] = set()
    columns = (data.getlist(f"{name}.{column}") for column in ("key", "text", "kept", "type"))
    for written, typed, packed, kind in zip(*columns, strict=False):
        kept = carried(packed, Kept) if packed else None
        same_key = kept is not None and kept.path != () and written == ".".join(kept.path)
        key, text = written if same_key else written.strip(), with_line_feeds(typed)
        items = [read_sheet(data, item) for item in _items(data, name, key)]
        if items:
            value: Value = items
        elif kept and text == with_line_feeds(kept.text):
            value = kept.value
        elif not text.strip():
            continue
        else:
            value = text if kind == ValueType.STRING else parse_value(text)
        if not key:
            raise ScenarioError(f"The value {text} has no key. Name it, or remove its row.")
        if key in seen:
            raise ScenarioError(f"{key} is given twice. Remove one of them.")
        seen.add(key)
        _put(found, kept.path if kept and same_key else (key,), value)
    return found


def _items(data: QueryDict, name: str, key: str) -> list[str]:
    pairs = zip(data.getlist(f"{name}.item"), data.getlist(f"{name}.item-of"), strict=False)
    return [item for item, owner in pairs if owner == key and item.startswith(name + ".")]


def _put(holder: Context, path: Path, value: Value) -> None:
    for segment in path[:-1]:
        holder = holder.setdefault(segment, {})
        if not isinstance(holder, dict):
            raise ScenarioError(f"{segment} cannot have both a value and keys of its own.")
    if path[-1] in holder:
        raise ScenarioError(f"{path[-1]} cannot have both a value and keys of its own.")
    holder[path[-1]] = value
