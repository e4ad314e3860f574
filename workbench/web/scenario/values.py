"""Values in form fields: as text for a person, and packed for a trip through the browser."""

import json
from datetime import date
from decimal import Decimal
from typing import TypeVar

import msgspec

from workbench.apps.accounts.errors import Invalid
from workbench.core.formats.editing.eliding import LARGE_CASE, note_for
from workbench.core.formats.nodes import parse_value
from workbench.core.language.codec import pack, unpack
from workbench.core.language.values import Context, Value, as_text

T = TypeVar("T")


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
    return json.dumps(value, ensure_ascii=False)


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
