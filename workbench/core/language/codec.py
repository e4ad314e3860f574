"""The one JSON codec. Numbers stay exact, and stored dates keep their type."""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

from workbench.core.faults import BadValue
from workbench.core.language.closures import Closure
from workbench.core.language.numbers import to_number
from workbench.core.language.ranges import Range
from workbench.core.language.temporal import Temporal, read_temporal
from workbench.core.language.values import Opaque
from workbench.core.limits import MAX_DEPTH

__all__ = ["BadValue", "from_json", "pack", "to_data", "to_json", "to_values", "unpack"]

T = TypeVar("T")
_KEPT = (Decimal, date, datetime)


def _plain(value: object) -> str:
    if not isinstance(value, Temporal | Opaque):
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return str(value)


_ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=_plain)
DECODER = msgspec.json.Decoder(float_hook=to_number)
_TAGS = frozenset({"$date", "$dateTime", "$number", "$object"})
_AS_IT_IS = frozenset({str, bool, int, type(None)})
_UP_TO_A_COMMENT = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|[-+\s\d{}\[\],:.eE]|true|false|null)*+/[/*]')


def to_json(record: object) -> bytes:
    """For people and other programs: dates are ISO text."""
    return _ENCODER.encode(record)


def from_json(data: bytes | str) -> Any:
    """Whole numbers come as int and the others as Decimal, never as float."""
    try:
        document = DECODER.decode(
            data.removeprefix(b"\xef\xbb\xbf") if isinstance(data, bytes) else data
        )
    except RecursionError:
        raise BadValue(f"the JSON is nested too deeply; the limit is {MAX_DEPTH}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadValue(f"this is not valid JSON: {_cause(data) or error}") from None
    if len(data) <= 2 * MAX_DEPTH:
        return document
    brackets: Any = "[{" if isinstance(data, str) else b"[{"
    if data.count(brackets[0]) + data.count(brackets[1]) > MAX_DEPTH:  # or it cannot be too deep
        _check_depth(document, 0)
    return document


def _cause(data: bytes | str) -> str | None:
    """What is often pasted along with JSON, and which the decoder calls an invalid character."""
    text = data.decode("utf-8-sig", "replace") if isinstance(data, bytes) else data
    if text.lstrip().startswith("```"):
        return "it is in a Markdown code fence; remove the ``` lines"
    if found := _UP_TO_A_COMMENT.match(text):
        line = found[0].count("\n") + 1
        return f"line {line} has a comment, which JSON does not allow; remove it"
    return None


def _check_depth(value: Any, depth: int) -> None:
    if type(value) in (dict, list):
        if depth >= MAX_DEPTH:
            raise BadValue(f"the JSON is nested too deeply; the limit is {MAX_DEPTH}")
        for item in value.values() if type(value) is dict else value:
            _check_depth(item, depth + 1)


def to_data(record: object) -> Any:
    """Records as dicts under their JSON names, with numbers and dates left as they are."""
    return msgspec.to_builtins(record, builtin_types=_KEPT, enc_hook=_plain)


def _marked(record: object) -> Any:
    """The same, with each `Temporal` or `Opaque` as a bytearray: msgspec lets no others through."""
    return msgspec.to_builtins(record, builtin_types=(*_KEPT, bytearray), enc_hook=_mark)


def _mark(value: object) -> bytearray:
    if isinstance(value, Opaque):
        return bytearray(pack([type(value).__name__, value.parts]), "utf-8")
    return bytearray(_plain(value), "ascii")


def _unmarked(text: str) -> Any:
    if text[0] != "[":
        return read_temporal(text)
    name, parts = _untagged(DECODER.decode(text))
    return {"Range": Range, "Closure": Closure}[name](*parts)


def to_values(record: object) -> Any:
    """Records as values that a condition can read."""

    def value_of(data: Any) -> Any:
        kind = type(data)
        if kind is dict:
            return {key: value_of(item) for key, item in data.items()}
        if kind is list or kind is tuple:
            return [value_of(item) for item in data]
        if kind is bytearray:
            return _unmarked(data.decode())
        return Decimal(data) if kind is int else data

    return value_of(_marked(record))


def pack(record: object) -> str:
    """For storage: `unpack` gives back an equal record, whatever types its values have."""
    return _ENCODER.encode(_tagged(_marked(record))).decode()


def unpack(text: str | bytes, shape: type[T]) -> T:
    record: T = msgspec.convert(_untagged(DECODER.decode(text)), shape, builtin_types=_KEPT)
    return record


def _tagged(value: Any) -> Any:
    kind = type(value)
    if kind is Decimal:
        return {"$number": str(value)}
    if kind is dict:
        inner = {k: v if type(v) in _AS_IT_IS else _tagged(v) for k, v in value.items()}
        looks_tagged = len(inner) == 1 and not _TAGS.isdisjoint(inner)
        return {"$object": list(inner.items())} if looks_tagged else inner
    if kind is list or kind is tuple:
        return [item if type(item) in _AS_IT_IS else _tagged(item) for item in value]
    if kind is datetime:
        return {"$dateTime": value.isoformat()}
    if kind is date:
        return {"$date": value.isoformat()}
    if kind is bytearray:  # no tag of its own, which an object that is stored already might have
        return {"$date": f"@{value.decode()}"}
    return value


def _untagged(value: Any) -> Any:
    kind = type(value)
    if kind is list:
        return [_untagged(item) for item in value]
    if kind is not dict:
        return value
    if len(value) == 1:
        if "$number" in value:
            return Decimal(value["$number"])
        if "$date" in value:
            text = value["$date"]
            return _unmarked(text[1:]) if text[0] == "@" else date.fromisoformat(text)
        if "$dateTime" in value:
            return datetime.fromisoformat(value["$dateTime"])
        if "$object" in value:
            value = dict(value["$object"])
    return {k: v if type(v) is str else _untagged(v) for k, v in value.items()}
