"""Operands (a value, another key or an expression) and the operators that take them."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from workbench.core.language.operators import Operator
from workbench.core.language.wording import PHRASES
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import FALSE, TRUE, Path, Tree, find
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.widgets import At, Field, Words

PRESENT = "isNotNull"
OPERATORS = {
    **{operator.value: PHRASES[operator] for operator in Operator if operator.value != "isNull"},
    "isNull": "is missing",
    PRESENT: "is present",
    "ai": "ask AI",
}
ON_TEXT = {"contains", "notContains", "startsWith", "endsWith", "matches"}
_ON_LISTS = {"in", "notIn"}
_BY_LOWER = {name.lower(): name for name in OPERATORS if name != PRESENT}
_KINDS = {"value": "value", "key": "key", "expr": "formula"}


def operator_of(mapping: dict[str, Tree]) -> tuple[str, str] | None:
    """The mapping's one operator: its key as written, and its name in `OPERATORS`."""
    found = [key for key in mapping if key.lower() in _BY_LOWER]
    if len(found) != 1:
        return None
    name = _BY_LOWER[found[0].lower()]
    return found[0], PRESENT if name == "isNull" and typed.is_false(mapping[found[0]]) else name


def kind_of(value: "Tree | None") -> str:
    """key, expr or value if the operand is wrapped in one of those, else the empty text."""
    wrapper = next(iter(value)) if isinstance(value, dict) and len(value) == 1 else ""
    return wrapper if wrapper in _KINDS else ""


def operand(
    at: At,
    value: Tree,
    label: str = "Value",
    reading: fields.FieldReading = fields.VALUE,
    suggests: str = "",
    keys: Collection[str] = (),
) -> list[Field | Words]:
    """A value that looks like one of the `keys`, a formula or a number is asked about."""
    if reading in (fields.VALUE, fields.NUMBER):
        reading = replace(reading, doubt=partial(typed.doubt_of_value, keys=keys))
    return [_kind(at, value, label, reading), _operand(at, value, label, reading, suggests)]


def operator_change(path: Path, written: str, name: str, text: str) -> str:
    """Swap the operator of the mapping at `path`, keeping as much of its operand as fits."""
    key = "isNull" if name == PRESENT else name
    fitted = fitted_to(name, find(read(text), (*path, written)), written)
    return edits.set_value(edits.rename(text, (*path, written), key), (*path, key), fitted)


def fitted_to(name: str, value: "Tree | None", before: str = "") -> Tree:
    if name in ("isNull", PRESENT):
        return TRUE if name == "isNull" else FALSE
    if value is None or before.lower() in ("isnull", "ai") or name == "ai":
        value = ""
    listed = [member for member in typed.as_list(value) if member != ""]
    if name == "between":
        return [*listed, "", ""][:2]
    if name in _ON_LISTS:
        return value if kind_of(value) else listed
    if before.lower() in ("in", "notin", "between"):
        return listed[0] if listed else ""
    return value


def operand_for(
    at: At,
    name: str,
    value: Tree,
    reading: fields.FieldReading = fields.VALUE,
    suggests: str = "",
    keys: Collection[str] = (),
) -> list[Field | Words]:
    """The fields that follow an operator."""
    if name in ("isNull", PRESENT):
        return []
    if name == "ai":
        question = "A yes-or-no question"
        return [fields.entry(at, value, question, fields.TEXT, style="wide prose")]
    if name == "between" and isinstance(value, list) and len(value) == 2:
        low, high = (
            fields.entry(at.inside(0), value[0], "From", _BOUND),
            fields.entry(at / 1, value[1], "To", _BOUND),
        )
        low.style = high.style = "short"
        return [low, Words("and"), high]
    if name in _ON_LISTS:
        listing = {fields.TEXT: fields.TEXTS, fields.NUMBER: fields.NUMBERS}.get(
            reading, fields.LIST
        )
        return operand(at, value, "Values, with commas", listing)
    is_text = name in ("startsWith", "endsWith", "matches")
    return operand(at, value, "Value", _PATTERN if is_text else reading, suggests, keys)


_BOUND = replace(fields.VALUE, doubt=typed.doubt_of_values)
# Spaces at either end of a prefix or a pattern count.
_PATTERN = fields.FieldReading(str, typed.shown_text)


def _kind(at: At, value: Tree, label: str, reading: fields.FieldReading) -> Field:
    def change(text: str, kind: str) -> str:
        current = find(read(text), at.path)
        wrapper = kind_of(current)
        inner = typed.shown_text(find(current, (wrapper,)) if wrapper else current)
        return edits.replace(
            text, at.path, reading.parse(inner) if kind == "value" else {kind: inner}
        )

    chosen = kind_of(value) or "value"
    return fields.select(at.id("kind"), f"{label}: kind", chosen, _KINDS.items(), change, "kind")


def _operand(at: At, value: Tree, label: str, reading: fields.FieldReading, suggests: str) -> Field:
    kind = kind_of(value)
    inner = find(value, (kind,))
    if kind == "key":
        return fields.entry(
            at.inside(kind), inner, "Key", fields.TEXT, suggests="keys", style="mono wide"
        )
    if kind == "expr":
        return formula(at.inside(kind), inner)
    if kind == "value":
        return fields.entry(at.inside(kind), inner, label, reading, style="wide")
    return fields.entry(at, value, label, reading, suggests=suggests, style="wide")


def formula(at: At, value: "Tree | None") -> Field:
    example = "total * 0.9"
    return fields.entry(
        at, value, "Formula", fields.TEXT, placeholder=example, style="mono wide prose"
    )
