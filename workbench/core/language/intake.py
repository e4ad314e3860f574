"""Turns what callers hand in into values: Python's numbers, typed entries, dotted keys."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json
from workbench.core.language.keys import merged, read, write
from workbench.core.language.numbers import parse_number, spell_float, to_number
from workbench.core.language.temporal import (
    Days,
    Stamp,
    Temporal,
    TimeOfDay,
    amount_of,
    nanoseconds,
)
from workbench.core.language.times import instant, parse_time, time_text, wall_clock
from workbench.core.language.values import Context, Opaque, Value, ValueType, show, type_of
from workbench.core.limits import MAX_DEPTH

_EXACT = 10**9  # well inside what needs no rounding, and quick to compare
_BOOLEANS = {"true": True, "false": False}
# What other rule engines call our types.
_DATA_TYPES = dict.fromkeys(("long", "double", "float", "short", "byte"), ValueType.NUMBER) | {
    "url": ValueType.STRING
}
_LIST_OF = re.compile(r"list<(\w+)>|listof(\w+)|(\w+)(?:list|\[\])")
_EXAMPLES = {
    ValueType.NUMBER: " such as 12.50",
    ValueType.DATE: " such as 2026-01-31",
    ValueType.DATE_TIME: " such as 2026-01-31T09:00:00Z",
}


def take_context(given: Mapping[str, object], zone: tzinfo) -> Context:
    """A fresh context. `{order.total: 5}` means `{order: {total: 5}}`."""
    context: Context = {}
    for key, raw in given.items():
        try:
            value = raw if type(raw) is str else take(raw, zone, 1)
        except BadValue as fault:
            raise BadValue(f"{key}: {fault}") from None
        if type(key) is not str:
            key = str(key)
        if "." in key or key in context:
            put(context, key, value)
        else:
            context[key] = value
    return context


def put(context: Context, key: str, value: Value) -> None:
    """Adds to what other spellings of the same object have already given."""
    if "" in key.split("."):  # not a path, so it is somebody's data: keep it as it is
        context[key] = value
        return
    earlier = read(context, key)
    write(context, key, merged(earlier, value) if type(earlier) is type(value) is dict else value)


def take(raw: object, zone: tzinfo, depth: int = 0) -> Value:
    if type(raw) is int and -_EXACT < raw < _EXACT:
        return Decimal(raw)
    if type(raw) is float and -_EXACT < raw < _EXACT:
        return Decimal(spell_float(raw).decode())
    if raw is None or type(raw) is bool or type(raw) is str:
        return raw
    if depth <= MAX_DEPTH and type(raw) is dict and "DataType" not in raw:
        return {
            str(key): item if type(item) is str else take(item, zone, depth + 1)
            for key, item in raw.items()
        }
    if isinstance(raw, int | float | Decimal):
        return to_number(float(raw) if isinstance(raw, float) else raw)
    if isinstance(raw, str):
        return str.__str__(raw)
    if isinstance(raw, date):
        return instant(raw, zone) if isinstance(raw, datetime) else raw
    if isinstance(raw, time | timedelta):
        return written(raw)
    if depth > MAX_DEPTH:
        raise BadValue(f"it is nested too deeply; the limit is {MAX_DEPTH}")
    if isinstance(raw, Mapping):
        if is_typed_entry(raw):
            return _typed(raw["DataType"], take(raw["Value"], zone, depth + 1), zone, depth + 1)
        return {str(key): take(item, zone, depth + 1) for key, item in raw.items()}
    if isinstance(raw, list | tuple):
        return [take(item, zone, depth + 1) for item in raw]
    if isinstance(raw, Opaque):  # from the context of another execution
        return str(raw)
    raise BadValue(f"a Python {type(raw).__name__} is not a value that rules can read")


def written(raw: datetime | time | timedelta) -> str:
    """As ISO text, with its own offset or zone, or with neither."""
    if isinstance(raw, timedelta):
        return str(Days(nanoseconds(raw)))
    offset = raw.utcoffset()
    zone = getattr(raw.tzinfo, "key", None) or (None if offset is None else nanoseconds(offset))
    if isinstance(raw, time):
        return str(TimeOfDay(amount_of(datetime.combine(date.min, raw)), zone))
    return str(Stamp(amount_of(raw), zone, bool(raw.fold)))


def is_typed_entry(raw: Mapping[str, object]) -> bool:
    return len(raw) == 2 and "DataType" in raw and "Value" in raw


def data_type(name: str) -> ValueType | None:
    """The type of a typed entry's value or, if that is a list, of each item."""
    name = name.lower()
    if listed := _LIST_OF.fullmatch(name):
        name = "".join(listed.groups(""))
    return ValueType.named(name) or _DATA_TYPES.get(name)


def _typed(name: object, value: Value, zone: tzinfo, depth: int) -> Value:
    if not isinstance(name, str) or (kind := data_type(name)) is None:
        names = ", ".join([*ValueType, "Integer", "Decimal", *map(str.title, _DATA_TYPES)])
        raise BadValue(
            f"{show(name)} is not a DataType; use one of {names}, or a list such as List<Date>"
        )
    names_items = _LIST_OF.fullmatch(name.lower())
    if names_items or kind is ValueType.LIST:
        if isinstance(value, str) and value.lstrip().startswith("["):
            value = take(from_json(value), zone, depth)  # some tools send every Value as text
        value = convert(value, ValueType.LIST, zone)
    if isinstance(value, list) and (names_items or kind is not ValueType.LIST):
        return [convert(item, kind, zone) for item in value]
    return convert(value, kind, zone)


def convert(value: Value, kind: ValueType, zone: tzinfo) -> Value:
    """Text becomes the type, and a String keeps what was typed. Nothing else is converted."""
    found = type_of(value)
    if found is kind or value is None:
        return str(value) if isinstance(value, Temporal) else value
    if found is ValueType.STRING:
        parsed = _parsed(value, kind, zone)
        if type_of(parsed) is kind:
            return parsed
    elif kind is ValueType.STRING and found is ValueType.NUMBER:
        return str(value)
    elif kind is ValueType.STRING and found is ValueType.DATE:
        return time_text(value)
    elif (moment := _as_time(value, kind, zone)) is not None:
        return moment
    raise BadValue(f"{show(value)} is not {kind.noun}{_EXAMPLES.get(kind, '')}")


def _parsed(text: str, kind: ValueType, zone: tzinfo) -> Value:
    if kind is ValueType.NUMBER:
        return parse_number(text)
    if kind is ValueType.BOOLEAN:
        return _BOOLEANS.get(text.strip().lower())
    return _as_time(parse_time(text, zone), kind, zone)


def _as_time(value: Value, kind: ValueType, zone: tzinfo) -> date | None:
    """A date is its midnight, so each can stand for the other."""
    if not isinstance(value, date):
        return None
    if kind is ValueType.DATE_TIME:
        return instant(value, zone)
    if kind is ValueType.DATE:
        try:
            local = wall_clock(value, zone)
        except OverflowError:
            return None
        return local.date() if local.time() == time() else None
    return None
