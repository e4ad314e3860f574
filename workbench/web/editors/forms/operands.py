"""Operands (a value, another key or an expression) and the operators that take them."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from workbench.core.language.operators import BY_SPELLING, IS_PRESENT, OperandForm, Operator
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import FALSE, TRUE, Path, Tree, find
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.widgets import At, Field, Words

PRESENT = "isNotNull"
_KINDS = {"value": "value", "key": "key", "expr": "formula"}


def form_of(name: str) -> OperandForm:
    """What follows an operator, in any letter case, or `PRESENT`. No name at all means equals."""
    operator = Operator.IS_NULL if name == PRESENT else Operator.named(name)
    return (operator or Operator.EQUALS).spec.takes


def phrase_of(name: str) -> str:
    return IS_PRESENT if name == PRESENT else BY_SPELLING[name].spec.phrase


def offered(allows_ai: bool) -> list[tuple[str, str]]:
    """The choices of a picker of operators."""
    names = [str(each) for each in Operator if each is not Operator.AI]
    names.insert(names.index(Operator.IS_NULL) + 1, PRESENT)
    asking = [(str(Operator.AI), "ask AI")] if allows_ai else []
    return [*((name, phrase_of(name)) for name in names), *asking]


def operator_of(mapping: dict[str, Tree]) -> tuple[str, str] | None:
    """The mapping's one operator: its key as written, and its name in a picker."""
    found = [(key, operator) for key in mapping if (operator := Operator.named(key))]
    if len(found) != 1:
        return None
    ((key, operator),) = found
    is_present = operator is Operator.IS_NULL and typed.is_false(mapping[key])
    return key, PRESENT if is_present else str(operator)


def key_of(name: str) -> str:
    """How a picker's choice is written."""
    return str(Operator.IS_NULL) if name == PRESENT else name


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
    key = key_of(name)
    fitted = fitted_to(name, find(read(text), (*path, written)), written)
    return edits.set_value(edits.rename(text, (*path, written), key), (*path, key), fitted)


def fitted_to(name: str, value: "Tree | None", before: str = "") -> Tree:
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
    value: Tree,
    reading: fields.FieldReading = fields.VALUE,
    suggests: str = "",
    keys: Collection[str] = (),
) -> list[Field | Words]:
    """The fields that follow an operator."""
    form = form_of(name)
    if form is OperandForm.FLAG:
        return []
    if form is OperandForm.QUESTION:
        question = "A yes-or-no question"
        return [fields.entry(at, value, question, fields.TEXT, style="wide prose")]
    if form is OperandForm.BOUNDS and isinstance(value, list) and len(value) == 2:
        low, high = (
            fields.entry(at.inside(0), value[0], "From", _BOUND),
            fields.entry(at / 1, value[1], "To", _BOUND),
        )
        low.style = high.style = "short"
        return [low, Words("and"), high]
    if form is OperandForm.LIST:
        listing = {fields.TEXT: fields.TEXTS, fields.NUMBER: fields.NUMBERS}.get(
            reading, fields.LIST
        )
        return operand(at, value, "Values, with commas", listing)
    is_text = form in (OperandForm.TEXT, OperandForm.PATTERN)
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
    field = fields.entry(
        at, value, "Formula", fields.TEXT, placeholder=example, style="mono wide prose"
    )
    field.beside = "editors/functions_button.html"
    return field
