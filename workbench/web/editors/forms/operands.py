"""Operands (a value, another key or an expression) and the operators that take them."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from workbench.core.formats.written import PRESENT, form_of, kind_of, phrase_of
from workbench.core.language.operators import OperandForm, Operator
from workbench.core.yaml import edits, typed
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import FALSE, TRUE, Tree, find
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.widgets import At, Field, Words

_KINDS = {"value": "value", "key": "key", "expr": "formula"}
_LISTS = {fields.TEXT: fields.TEXTS, fields.NUMBER: fields.NUMBERS}
_BOUND = replace(fields.VALUE, doubt=typed.doubt_of_values)
# Spaces at either end of a prefix or a pattern count.
_PATTERN = fields.FieldReading(str, typed.shown_text)


def picker(at: At, written: str, name: str, allows_ai: bool) -> Field:
    """Swaps the operator at `at`, keeping as much of its operand as fits. With no operator
    `written`, a plain value stands there."""

    def change(text: str, chosen: str) -> str:
        key = str(Operator.IS_NULL) if chosen == PRESENT else chosen
        if not written:
            return edits.replace(text, at.path, {key: _fitted(chosen, find(read(text), at.path))})
        fitted = _fitted(chosen, find(read(text), (*at.path, written)), written)
        text = edits.rename(text, (*at.path, written), key)
        return edits.set_value(text, (*at.path, key), fitted)

    names = [str(each) for each in Operator if each is not Operator.AI]
    names.insert(names.index(Operator.IS_NULL) + 1, PRESENT)
    offered = [(each, phrase_of(each)) for each in names]
    offered += [(str(Operator.AI), "ask AI")] if allows_ai else []
    return fields.select(at.id("operator"), "Operator", name, offered, change, "operator")


def operand(
    at: At,
    label: str = "Value",
    reading: fields.FieldReading = fields.VALUE,
    suggests: str = "",
    keys: Collection[str] = (),
) -> list[Field | Words]:
    """A value that looks like one of the `keys`, a formula or a number is asked about."""
    if reading in (fields.VALUE, fields.NUMBER):
        reading = replace(reading, doubt=partial(typed.doubt_of_value, keys=keys))
    return [_kind(at, label, reading), _operand(at, label, reading, suggests)]


def _fitted(name: str, value: "Tree | None", before: str = "") -> Tree:
    form, former = form_of(name), form_of(before)
    if form is OperandForm.FLAG:
        return FALSE if name == PRESENT else TRUE
    if value is None or former is OperandForm.FLAG or OperandForm.QUESTION in (form, former):
        value = ""
    listed = [member for member in typed.as_list(value) if member != ""]
    if form is OperandForm.BOUNDS:
        return [*listed, "", ""][:2]
    if form is OperandForm.LIST:
        return value if kind_of(value) else listed
    if former.joint:
        return listed[0] if listed else ""
    return value


def operand_for(
    at: At,
    name: str,
    reading: fields.FieldReading = fields.VALUE,
    suggests: str = "",
    keys: Collection[str] = (),
) -> list[Field | Words]:
    """The fields that follow an operator."""
    form = form_of(name)
    if form is OperandForm.FLAG:
        return []
    if form is OperandForm.QUESTION:
        return [fields.entry(at, "A yes-or-no question", fields.TEXT, "wide prose")]
    if form is OperandForm.BOUNDS and isinstance(at.value, list) and len(at.value) == 2:
        low = fields.entry(at.inside(0), "From", _BOUND, "short")
        return [low, Words("and"), fields.entry(at / 1, "To", _BOUND, "short")]
    if form is OperandForm.LIST:
        return operand(at, "Values, with commas", _LISTS.get(reading, fields.LIST))
    is_text = form in (OperandForm.TEXT, OperandForm.PATTERN)
    return operand(at, "Value", _PATTERN if is_text else reading, suggests, keys)


def _kind(at: At, label: str, reading: fields.FieldReading) -> Field:
    def change(text: str, kind: str) -> str:
        current = find(read(text), at.path)
        wrapper = kind_of(current)
        inner = typed.shown_text(find(current, (wrapper,)) if wrapper else current)
        return edits.replace(
            text, at.path, reading.parse(inner) if kind == "value" else {kind: inner}
        )

    chosen = kind_of(at.value) or "value"
    return fields.select(at.id("kind"), f"{label}: kind", chosen, _KINDS.items(), change, "kind")


def _operand(at: At, label: str, reading: fields.FieldReading, suggests: str) -> Field:
    kind = kind_of(at.value)
    if kind == "key":
        return fields.entry(at.inside(kind), "Key", fields.TEXT, "mono wide", suggests="keys")
    if kind == "expr":
        return formula(at.inside(kind), "total * 0.9")
    if kind == "value":
        return fields.entry(at.inside(kind), label, reading, "wide")
    return fields.entry(at, label, reading, "wide", suggests=suggests)


def formula(at: At, example: str) -> Field:
    field = fields.entry(at, "Formula", fields.TEXT, "mono wide prose", placeholder=example)
    field.beside = "editors/functions_button.html"
    return field
