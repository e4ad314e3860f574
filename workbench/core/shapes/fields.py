"""Declared inputs in files, and the values that are given for them."""

from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.intake import convert, data_type, is_typed_entry, put
from workbench.core.language.values import Context, Value, ValueType, show
from workbench.core.language.wording import suggest
from workbench.core.model.fields import Field, Fields, field_at
from workbench.core.shapes.basic import (
    FLAG,
    KEY,
    PROSE,
    TEXT,
    VALUE,
    Form,
    Shape,
    as_map,
    list_of,
    map_of,
    members,
    one_of,
    shape,
)
from workbench.core.shapes.reading import Reader
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar, Seq, plain, with_codes, without_codes

_RANGED = (ValueType.NUMBER, ValueType.DATE, ValueType.DATE_TIME)


@shape({"enum": [*map(str, ValueType), "Integer", "Decimal"]})
def TYPE(node: Node, reader: Reader, name: str) -> ValueType:
    text = TEXT.read(node, reader, name)
    kind = ValueType.named(text)
    if kind is None:
        raise FileFault(node.line, f'There is no type "{text}".{suggest(text, ValueType)}')
    return kind


def _field(values: dict[str, Any], node: Map, reader: Reader) -> Field:
    kind = values["type"]

    def typed(given: Node, name: str) -> Value:
        try:
            if kind is ValueType.LIST:
                return plain(given)
            return convert(_as_typed(given, kind), kind, reader.zone)
        except BadValue as fault:
            raise FileFault(given.line, f"{name}: {fault}.") from None

    for key, fits in (("min", _RANGED), ("max", _RANGED), ("items", (ValueType.LIST,))):
        if key in values and kind not in fits:
            reader.problem(node.lines[key], f"{key} is for a {' or '.join(fits)}, not a {kind}.")
            del values[key]
    if values.get("secret") and kind is ValueType.BOOLEAN:
        message = "A Boolean cannot be secret: the rules that matched would give it away."
        reader.problem(node.lines["secret"], f"{message} Remove `secret`.")
    values |= {key: typed(node.entries[key], key) for key in ("min", "max") if key in values}
    low, high = values.get("min"), values.get("max")
    if low is not None and high is not None and low > high:
        reader.problem(node.lines["max"], f"max ({show(high)}) is below min ({show(low)}).")
    if "values" in values:
        listed = with_codes(members(node.entries["values"]))
        values["values"] = [typed(item, "values") for item in listed]
    return Field(from_ai=bool(values.pop("from", None)), line=node.line, **values)


_FIELDS_REF = {"$ref": "#/$defs/fields"}
FIELD = Form(
    "a declaration",
    {
        "type": TYPE,
        "description": PROSE,
        "required": FLAG,
        "values": list_of(TEXT),
        "min": VALUE,
        "max": VALUE,
        "from": one_of("ai"),
        "untrusted": FLAG,
        "secret": FLAG,
        "items": Shape(lambda *args: FIELDS.read(*args), _FIELDS_REF),
    },
    required=("type",),
).build(_field)
FIELDS: Shape[dict[str, Field]] = map_of(FIELD, KEY)


def _as_typed(node: Node, kind: ValueType | None) -> Value:
    if kind is ValueType.STRING and isinstance(node, Scalar) and not node.is_null:
        return node.text
    return plain(without_codes(node) if kind is ValueType.NUMBER else node)


def read_context(node: Node, fields: Fields, name: str) -> Context:
    """The values as given, but a declared String keeps what was typed: `00170`, `1.10`."""
    node = as_map(node, name)
    context: Context = {}
    for key, child in node.entries.items():
        try:
            put(context, key, _given(child, key, fields))
        except FileFault:
            raise
        except BadValue as fault:
            raise FileFault(node.lines[key], f"{fault}.") from None
    return context


def _given(node: Node, key: str, fields: Fields) -> Value:
    if isinstance(node, Seq):
        items = enumerate(with_codes(node.items))
        return [_given(item, f"{key}.{index}", fields) for index, item in items]
    if isinstance(node, Scalar):
        field = field_at(fields, key)
        return _as_typed(node, field.type if field else None)
    if is_typed_entry(node.entries):
        name, value = plain(node.entries["DataType"]), node.entries["Value"]
        kind = data_type(str(name))
        if isinstance(value, Seq):
            return {"DataType": name, "Value": [_as_typed(item, kind) for item in value.items]}
        return {"DataType": name, "Value": _as_typed(value, kind)}
    return {inner: _given(item, f"{key}.{inner}", fields) for inner, item in node.entries.items()}
