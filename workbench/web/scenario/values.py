"""Values in form fields: as text for a person, and packed for a trip through the browser."""

import json
from datetime import date
from decimal import Decimal
from typing import TypeVar

import msgspec

from workbench.apps.accounts.errors import Invalid
from workbench.core.formats.nodes import parse_value
from workbench.core.language.codec import unpack
from workbench.core.language.values import Value, as_text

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


def carried(text: str, shape: type[T]) -> T:
    """What a hidden field brought back."""
    try:
        return unpack(text, shape)
    except (msgspec.MsgspecError, ArithmeticError, ValueError, TypeError, RecursionError):
        raise ScenarioError("The form arrived damaged. Reload the page and try again.") from None
