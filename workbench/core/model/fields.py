"""Declared inputs and outputs, and checking values against them."""

from collections.abc import Iterator, Mapping
from datetime import tzinfo

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Record
from workbench.core.language.intake import convert
from workbench.core.language.keys import is_index, read, write
from workbench.core.language.operators import Operator, comparison
from workbench.core.language.values import Context, Value, ValueType, show

INTEGER = "Integer"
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
    whole: bool = False  # a Number that was declared as an Integer
    each: "Field | None" = None  # of a List's plain values, as `items` is of its objects

    @property
    def type_name(self) -> str:
        return INTEGER if self.whole else self.type.value

    @property
    def choices(self) -> list[Value] | None:
        """The only values that it, or an item of it, may have."""
        return self.each.values if self.each else self.values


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
        if (value := _conformed(given, field, zone, prefix + key, faults)) is not given:
            write(context, key, value)
    return faults


def _conformed(given: Value, field: Field, zone: tzinfo, key: str, faults: list[str]) -> Value:
    if given is None:
        faults += [f"{key} is null, which no item of this list may be"] * field.required
        return None
    try:
        value = convert(given, field.type, zone)
    except BadValue as fault:
        is_for_whole = field.whole and f"is not {field.type.noun}" in str(fault)
        faults.append(f"{key}: {_not_whole(given) if is_for_whole else fault}")
        return given
    if field.items:
        value = _conform_items(value, field.items, zone, key, faults)
    elif each := field.each:
        value = [_conformed(v, each, zone, f"{key}.{at}", faults) for at, v in enumerate(value)]
    if breach := _breach(value, field, zone):
        faults.append(f"{key}: {breach}")
    return value


def _not_whole(value: Value) -> str:
    return f"{show(value)} is not a whole number"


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
    if field.whole and value != value.to_integral_value():
        return _not_whole(value)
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
        if (field.items or field.each) and key.startswith(name + "."):
            index, _, rest = key[len(name) + 1 :].partition(".")
            if is_index(index):
                return field_at(field.items, rest) if rest else field.each
    return None


def declared_keys(fields: Fields) -> Iterator[str]:
    """Each declared key, with `0` standing for any item of a list."""
    for key, field in fields.items():
        yield key
        yield from (f"{key}.0.{inner}" for inner in declared_keys(field.items))
