"""Declared inputs in files, and the values that are given for them."""

import re
from typing import Any

from msgspec.structs import replace

from workbench.core.faults import BadValue
from workbench.core.language.intake import convert, data_type, is_typed_entry, put
from workbench.core.language.values import Context, Value, ValueType, show
from workbench.core.language.wording import suggest
from workbench.core.model.fields import INTEGER, Field, Fields, field_at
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
    wrong,
)
from workbench.core.shapes.reading import Reader
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar, Seq, plain, with_codes, without_codes

_RANGED = (ValueType.NUMBER, ValueType.DATE, ValueType.DATE_TIME)


@shape({"enum": [*map(str, ValueType), INTEGER, "Decimal"]})
def TYPE(node: Node, reader: Reader, name: str) -> ValueType:
    text = TEXT.read(node, reader, name)
    kind = ValueType.named(text)
    if kind is None:
        remedy = suggest(text, [*ValueType, INTEGER])
        if item := re.fullmatch(r"(?i)(?:list|array) ?(?:<|\[|of) ?(\w+)[>\]]?|(\w+)\[\]", text):
            remedy = f" Write {{type: List, items: {''.join(item.groups(''))}}}."
        raise FileFault(node.line, f'There is no type "{text}".{remedy}')
    return kind


def _field(values: dict[str, Any], node: Map, reader: Reader) -> Field:
    kind = values["type"]
    whole = TEXT.read(node.entries["type"], reader, "type").lower() == INTEGER.lower()

    for key, fits in (("min", _RANGED), ("max", _RANGED), ("items", (ValueType.LIST,))):
        if key in values and kind not in fits:
            message = f"{key} is for a {' or '.join(fits)}, not a {kind}."
            hint = f" For its items, write items: {{type: Number, {key}: ...}}."
            reader.problem(node.lines[key], message + hint * (kind is ValueType.LIST))
            del values[key]
    if values.get("secret") and kind is ValueType.BOOLEAN:
        message = "A Boolean cannot be secret: the rules that matched would give it away."
        reader.problem(node.lines["secret"], f"{message} Remove `secret`.")
    if isinstance(values.get("items"), Field):
        values["each"] = values.pop("items")
    each: Field | None = values.get("each")
    one = each or Field(kind, whole=whole)
    for key in ("min", "max"):
        if key in values:
            values[key] = _limit(node.entries[key], key, one, reader)
    low, high = values.get("min"), values.get("max")
    if low is not None and high is not None and low > high:
        reader.problem(node.lines["max"], f"max ({show(high)}) is below min ({show(low)}).")
    if "values" in values:
        listed = with_codes(members(node.entries["values"]))
        values["values"] = [_limit(item, "values", one, reader) for item in listed]
        if each and each.values is not None:
            reader.problem(node.lines["values"], "Its items have values already. Remove one list.")
        if each:
            values["each"] = replace(each, values=values.pop("values"))
    return Field(from_ai=bool(values.pop("from", None)), line=node.line, whole=whole, **values)


def _limit(node: Node, name: str, field: Field, reader: Reader) -> Value:
    """A `min`, a `max` or one of the `values`, in the field's type."""
    try:
        if field.type is ValueType.LIST:
            return plain(node)
        value = convert(_as_typed(node, field.type), field.type, reader.zone)
    except BadValue as fault:
        raise FileFault(node.line, f"{name}: {fault}.") from None
    if field.whole and value is not None and value != value.to_integral_value():
        raise FileFault(node.line, f"{name}: {show(value)} is not a whole number.")
    return value


_LIMITS: dict[str, Shape[Any]] = {"values": list_of(TEXT), "min": VALUE, "max": VALUE}
_ITEM = Form(
    "a list's plain items",
    {"type": TYPE, "description": PROSE, "required": FLAG, **_LIMITS},
    required=("type",),
    elsewhere=dict.fromkeys(("from", "untrusted", "secret"), "the list itself"),
).build(lambda values, *rest: replace(_field({"required": True} | values, *rest), line=0))


@shape({"anyOf": [TYPE.schema, _ITEM.schema, {"$ref": "#/$defs/fields"}]})
def _ITEMS(node: Node, reader: Reader, name: str) -> Field | dict[str, Field]:
    """An object's field that is called `type` has a mapping, where plain values have a name."""
    if isinstance(node, Seq):
        raise wrong(node, name, "a type such as Number, or the fields of the list's objects")
    if isinstance(node, Scalar) and not node.is_null:
        node = Map({"type": node}, {"type": node.line}, node.line)
    if isinstance(node, Map) and isinstance(node.entries.get("type"), Scalar):
        return _ITEM.read(node, reader, name)
    return FIELDS.read(node, reader, name)


FIELD = Form(
    "a declaration",
    {
        "type": TYPE,
        "description": PROSE,
        "required": FLAG,
        **_LIMITS,
        "from": one_of("ai"),
        "untrusted": FLAG,
        "secret": FLAG,
        "items": _ITEMS,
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
