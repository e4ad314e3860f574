"""Declared inputs and outputs, and checking values against them."""

from collections.abc import Iterator, Mapping
from datetime import tzinfo

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Record
from workbench.core.language.intake import convert
from workbench.core.language.keys import is_index, read, write
from workbench.core.language.operators import Operator, comparison
from workbench.core.language.values import Context, Value, ValueType, show

_among = comparison(Operator.IN)
_below = comparison(Operator.LESS_THAN)


class Field(Record, frozen=True):
    type: ValueType
    description: str = ""
    required: bool = False
    values: list[Value] | None = None
    min: Value = None
    max: Value = None
    from_ai: bool = False
    untrusted: bool = False
    items: "dict[str, Field]" = {}
    line: int = 0
    secret: bool = False


Fields = Mapping[str, Field]


def conform(context: Context, fields: Fields, zone: tzinfo, prefix: str = "") -> list[str]:
    """Converts the declared keys in place, and says what is wrong with any of them."""
    faults: list[str] = []
    for key, field in fields.items():
        given = read(context, key) if "." in key else context.get(key)
        if given is None:
            if field.required:
                faults.append(f"{prefix}{key} is required, but it is missing")
            continue
        try:
            value = convert(given, field.type, zone)
        except BadValue as fault:
            faults.append(f"{prefix}{key}: {fault}")
            continue
        if field.items:
            value = _conform_items(value, field.items, zone, prefix + key, faults)
        if breach := _breach(value, field, zone):
            faults.append(f"{prefix}{key}: {breach}")
        if value is not given:
            write(context, key, value)
    return faults


def conform_answer(answer: Context, outputs: Fields, zone: tzinfo) -> list[str]:
    """The same for a person's answer, which holds nothing but its step's outputs, if it has any."""
    if not outputs:
        return []
    strays = (
        f"{key} is not one of its outputs ({', '.join(outputs)})"
        for key in _strays(answer, outputs)
    )
    return [*strays, *conform(answer, outputs, zone)]


def _strays(given: Context, fields: Fields, prefix: str = "") -> Iterator[str]:
    for name, value in given.items():
        key = prefix + name
        if type(value) is dict and any(each.startswith(f"{key}.") for each in fields):
            yield from _strays(value, fields, f"{key}.")
        elif key not in fields:
            yield key


def _conform_items(
    items: list[Value], fields: Fields, zone: tzinfo, key: str, faults: list[str]
) -> list[Value]:
    copies = [dict(item) if type(item) is dict else item for item in items]
    for index, item in enumerate(copies):
        if type(item) is dict:
            faults += conform(item, fields, zone, f"{key}.{index}.")
        else:
            faults.append(f"{key}.{index}: {show(item)} is not an object with {', '.join(fields)}")
    return copies


def _breach(value: Value, field: Field, zone: tzinfo) -> str | None:
    if field.values is not None:
        for item in value if field.type is ValueType.LIST else (value,):
            if not _among(item, field.values, zone):
                return f"{show(item)} is not one of {show(field.values)[1:-1]}"
    if field.min is not None and _below(value, field.min, zone):
        return f"{show(value)} is below the minimum of {show(field.min)}"
    if field.max is not None and _below(field.max, value, zone):
        return f"{show(value)} is above the maximum of {show(field.max)}"
    return None


def field_at(fields: Fields, key: str) -> Field | None:
    """The declaration of a key, also inside a list: `drivers.0.born`."""
    if key in fields:
        return fields[key]
    for name, field in fields.items():
        if field.items and key.startswith(name + "."):
            index, _, rest = key[len(name) + 1 :].partition(".")
            if is_index(index):
                return field_at(field.items, rest)
    return None


def declared_keys(fields: Fields) -> Iterator[str]:
    """Each declared key, with `0` standing for any item of a list."""
    for key, field in fields.items():
        yield key
        yield from (f"{key}.0.{inner}" for inner in declared_keys(field.items))
