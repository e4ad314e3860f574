"""The seven types, and how a value is named and shown."""

import json
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from typing import Any, TypeAlias
from unicodedata import normalize

from workbench.core.language.keys import flatten, read
from workbench.core.language.numbers import number_text
from workbench.core.language.temporal import CLASSES, Temporal
from workbench.core.language.times import time_text

__all__ = ["Context", "Value", "ValueType", "flatten", "read", "same", "show", "type_of"]

# str, Decimal, bool, date, an aware datetime, None, a `Temporal`, or a list or dict of those. Only
# a context's top level is ever changed in place, so everything below it can be shared.
Value: TypeAlias = Any
Context: TypeAlias = dict[str, Value]


class Opaque:
    """A value that only an expression can make: a range or a function. Outside it is its text."""

    __slots__ = ()
    noun: str

    @property
    def parts(self) -> list[Any]:
        """What its class makes it of again."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and same(self.parts, other.parts)

    def __hash__(self) -> int:
        return hash(type(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.parts)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


class ValueType(StrEnum):
    STRING = "String"
    NUMBER = "Number"
    BOOLEAN = "Boolean"
    DATE = "Date"
    DATE_TIME = "DateTime"
    LIST = "List"
    OBJECT = "Object"

    @classmethod
    def named(cls, name: str) -> "ValueType | None":
        return _BY_NAME.get(name.lower())

    @property
    def noun(self) -> str:
        return _NOUNS[self]


_BY_NAME = {kind.lower(): kind for kind in ValueType} | {
    "integer": ValueType.NUMBER,
    "decimal": ValueType.NUMBER,
}
_BY_CLASS: dict[type, ValueType] = {
    **dict.fromkeys((str, *CLASSES), ValueType.STRING),
    Decimal: ValueType.NUMBER,
    bool: ValueType.BOOLEAN,
    date: ValueType.DATE,
    datetime: ValueType.DATE_TIME,
    list: ValueType.LIST,
    dict: ValueType.OBJECT,
}
_NOUNS = {
    ValueType.STRING: "text",
    ValueType.NUMBER: "a number",
    ValueType.BOOLEAN: "true or false",
    ValueType.DATE: "a date",
    ValueType.DATE_TIME: "a date and time",
    ValueType.LIST: "a list",
    ValueType.OBJECT: "an object",
}


def type_of(value: Value) -> ValueType | None:
    return _BY_CLASS.get(type(value))


def noun_of(value: Value) -> str:
    if isinstance(value, Temporal):
        return value.noun
    kind = type_of(value)
    return kind.noun if kind else value.noun if isinstance(value, Opaque) else "null"


def composed(text: str) -> str:
    """The form in which text is compared: `é` is one character, however it was typed.

    A value itself keeps its form, since an action may need the very name that it was given.
    """
    return text if text.isascii() else normalize("NFC", text)


def same(a: Value, b: Value) -> bool:
    """The same value of the same type: 1 is 1.0, but never true. A `Temporal` is its text."""
    kind = type(a)
    if kind is not type(b):
        return isinstance(a, str) and a == b
    if kind is list:
        return len(a) == len(b) and all(map(same, a, b))
    if kind is dict:
        return a.keys() == b.keys() and all(same(item, b[key]) for key, item in a.items())
    return a == b or (kind is str and composed(a) == composed(b))


def as_text(value: Value) -> str:
    """A value inside a sentence: text as it is, anything else as `show` gives it."""
    return str(value) if isinstance(value, str) else _shown(value)


def show(value: Value, limit: int = 200) -> str:
    """A value for people. Text is quoted, so that "10" and 10 can be told apart."""
    text = _shown(value, limit)
    return text if len(text) <= limit else text[: limit - 1] + "…"


_quoted = json.JSONEncoder(ensure_ascii=False).encode


def _shown(value: Value, most: int | None = None) -> str:
    """With `most`, only that many of its first characters are right."""
    match value:
        case Decimal():
            return number_text(value)
        case str():
            return _quoted(value[:most])
        case bool():
            return "true" if value else "false"
        case None:
            return "null"
        case date():
            return time_text(value)
        case list() | tuple():
            return "[" + ", ".join(_shown(item, most) for item in value[:most]) + "]"
        case dict():
            pairs = islice(value.items(), most)
            return "{" + ", ".join(f"{key}: {_shown(item, most)}" for key, item in pairs) + "}"
    return str(value)
