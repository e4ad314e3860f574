"""Conditions and operands in files."""

from decimal import Decimal
from functools import partial

from workbench.core.language.conditions import (
    ALWAYS,
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    KeyRef,
    Literal,
    Members,
    Named,
    Not,
    Operand,
)
from workbench.core.language.grammar import parse
from workbench.core.language.keys import ABSENT
from workbench.core.language.operators import OperandForm, Operator, pattern, temporal_order
from workbench.core.language.temporal import spells_time
from workbench.core.language.times import parse_time
from workbench.core.language.values import ValueType
from workbench.core.language.wording import nearest, suggest
from workbench.core.model.fields import field_at
from workbench.core.shapes.basic import (
    FLAG,
    KEY,
    NAME,
    PHRASE,
    TEXT,
    Schema,
    Shape,
    is_null,
    members,
    shape,
    wrong,
)
from workbench.core.shapes.reading import Reader, Reported
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Scalar, Seq, plain, with_codes, without_codes

_OPERAND_KEYS = ("key", "expr", "value")
_GROUPS = ("all", "any", "not", "condition", "expr")
_REF: Schema = {"$ref": "#/$defs/condition"}


@shape(TEXT.schema)
def EXPRESSION(node: Node, reader: Reader, name: str) -> Expr:
    source = TEXT.read(node, reader, name).strip()
    parse(source)
    return Expr(source, node.line)


@shape({"description": "A literal, {key: other}, {expr: ...} or {value: literal}"})
def OPERAND(node: Node, reader: Reader, name: str) -> Operand:
    if isinstance(node, Map) and len(node.entries) == 1:
        ((key, inner),) = node.entries.items()
        if key == "key":
            return KeyRef(KEY.read(inner, reader, key))
        if key == "expr":
            return EXPRESSION.read(inner, reader, key)
        if key == "value":
            return Literal(plain(inner))
        if sorted(key.lower()) in (sorted("key"), sorted("expr")) or key in ("exp", "expression"):
            raise FileFault(
                node.line,
                f'"{key}" is not an operand.{suggest(key, _OPERAND_KEYS)} '
                "For an object with that key, write {value: {...}}.",
            )
    return Literal(plain(node))


def for_key(key: str, node: Node, reader: Reader) -> Node:
    """The operand that a key is compared with or set to, as the key's declaration reads it."""
    field = field_at(reader.inputs, key.removeprefix("context."))
    kind = field.type if field else None
    if kind is ValueType.STRING and isinstance(node, Seq):
        scalars = [each for each in node.items if isinstance(each, Scalar)]
        if len(scalars) == len(node.items) and any(each.is_code for each in scalars):
            return Seq([Scalar(each.text, each.is_null, each.line) for each in scalars], node.line)
    return without_codes(node) if kind is ValueType.NUMBER else node


def _operand(form: OperandForm, node: Node, reader: Reader, name: str) -> Operand:
    match form:
        case OperandForm.FLAG:
            return Literal(FLAG.read(node, reader, name))
        case OperandForm.QUESTION:
            return Literal(PHRASE.read(node, reader, name))
        case OperandForm.ORDERED:
            return _ordered(node, reader, name)
        case OperandForm.TEXT | OperandForm.PATTERN if not isinstance(node, Map):
            text = TEXT.read(node, reader, name)
            if form is OperandForm.PATTERN:
                pattern(text)
            return Literal(text)
        case OperandForm.BOUNDS if not isinstance(node, Map):
            return _bounds(node, reader, name)
        case OperandForm.LIST if not isinstance(node, Map):
            if is_null(node):
                raise wrong(node, name, "a list")
            items = with_codes(members(node))
            return _gathered([OPERAND.read(item, reader, name) for item in items])
    return OPERAND.read(node, reader, name)


def _ordered(node: Node, reader: Reader, name: str) -> Operand:
    operand = OPERAND.read(without_codes(node), reader, name)
    if isinstance(operand, Literal) and type(operand.value) is not Decimal:
        text = node.text if isinstance(node, Scalar) else str(operand.value)
        is_timed = spells_time(text)
        if not is_timed and parse_time(text, reader.zone) is None:
            raise wrong(
                node,
                name,
                "a number without quotes, a date, a time, a duration, {key: ...} or {expr: ...}",
            )
    return operand


def _bounds(node: Node, reader: Reader, name: str) -> Operand:
    if not isinstance(node, Seq) or len(node.items) != 2:
        raise wrong(node, name, "two values, [low, high]")
    bounds = _gathered([_ordered(item, reader, name) for item in node.items])
    match bounds:
        case Literal([Decimal() as low, Decimal() as high]) if low > high:
            raise FileFault(node.line, f"Nothing is between {low} and {high}. Put {high} first.")
        case Literal([str(first), str(last)]) if temporal_order(first, last, reader.zone) == 1:
            raise FileFault(node.line, f"Nothing is between {first} and {last}. Put {last} first.")
    return bounds


def _gathered(items: list[Operand]) -> Operand:
    literals = [item.value for item in items if isinstance(item, Literal)]
    return Literal(literals) if len(literals) == len(items) else Members(tuple(items))


_OPERANDS = {each: Shape(partial(_operand, each.spec.takes), {}) for each in Operator}
_BESIDE_A_KEY = (*Operator, "ignoreCase")


def _clause(key: str, node: Map, reader: Reader, others: tuple[str, ...] = ()) -> Clause:
    operators, allowed = {}, _BESIDE_A_KEY + others
    for name in node.entries:
        if operator := Operator.named(name):
            operators[name] = operator
        elif name not in allowed:
            reader.problem(
                node.lines[name], f'"{name}" is not an operator.{suggest(name, allowed)}'
            )
    if len(operators) > 1:
        raise FileFault(
            node.line,
            f"A clause has one operator, but this has {' and '.join(operators)}. "
            "Write a clause for each.",
        )
    if not operators:
        if all(name in allowed for name in node.entries):
            raise FileFault(node.line, f'The clause on "{key}" needs an operator, such as equals.')
        raise Reported
    ((name, operator),) = operators.items()
    operand = _OPERANDS[operator].attempt(for_key(key, node.entries[name], reader), reader, name)
    folding = node.entries.get("ignoreCase")
    ignore_case = folding is not None and FLAG.read(folding, reader, "ignoreCase")
    if operand is ABSENT:
        raise Reported
    return Clause(key, operator, operand, ignore_case, node.line)


def matcher(key: str, node: Node, reader: Reader) -> Clause:
    """`key: value` or `key: {operator: operand}`, as in `facts` and `calls`."""
    if isinstance(node, Map):
        names = [name for name in node.entries if name != "ignoreCase"]
        if names and all(map(Operator.named, names)):
            clause = _clause(key, node, reader)
            if clause.operator is Operator.AI:
                raise FileFault(node.line, "An expectation cannot use ai. Use rubric for that.")
            return clause
    operand = OPERAND.read(for_key(key, node, reader), reader, key)
    return Clause(key, Operator.EQUALS, operand, line=node.line)


@shape(_REF)
def CONDITION(node: Node, reader: Reader, name: str) -> Condition:
    if isinstance(node, Seq):
        return AllOf(_parts(node, reader, name))
    if not isinstance(node, Map) or not node.entries:
        raise wrong(node, name, "a condition, such as {key: total, greaterThan: 100}")
    if "key" in node.entries:
        return _clause(KEY.read(node.entries["key"], reader, "key"), node, reader, ("key",))
    (key, inner), *rest = node.entries.items()
    if key not in _GROUPS:
        if Operator.named(key) and not any(nearest(other, ["key"]) for other, _ in rest):
            raise FileFault(node.line, f'This clause has {key} but no "key" to apply it to.')
        key = next((each for each in node.entries if not Operator.named(each)), key)
        remedy = suggest(key, ("key", *_GROUPS))
        if "Did you" not in remedy:
            remedy = f" Write it as {{key: {key}, equals: ...}}."
        raise FileFault(node.lines[key], f'"{key}" does not start a condition.{remedy}')
    if rest:
        extra = rest[0][0]
        raise FileFault(
            node.lines[extra], f'"{extra}" cannot stand beside "{key}". List both under all.'
        )
    if key == "expr":
        return EXPRESSION.read(inner, reader, key)
    if key == "condition":
        named = Named(NAME.read(inner, reader, key), inner.line)
        reader.refer("condition", named.name, named.line)
        return named
    if key == "not":
        return Not(CONDITION.read(inner, reader, key))
    return (AllOf if key == "all" else AnyOf)(_parts(inner, reader, key))


def _parts(node: Node, reader: Reader, name: str) -> tuple[Condition, ...]:
    if not members(node):
        raise FileFault(
            node.line, f"{name} has an empty list, which checks nothing. Add a condition."
        )
    parts = (CONDITION.attempt(item, reader, name) for item in members(node))
    return tuple(part for part in parts if part is not ABSENT)


@shape(_REF)
def WHEN(node: Node, reader: Reader, name: str) -> Condition:
    return (
        ALWAYS if isinstance(node, Seq) and not node.items else CONDITION.read(node, reader, name)
    )


def condition_schema() -> Schema:
    def only(key: str, inner: Schema) -> Schema:
        return {"type": "object", "properties": {key: inner}, "required": [key], "maxProperties": 1}

    any_case = "|".join("".join(f"[{c.lower()}{c.upper()}]" for c in name) for name in Operator)
    clause = {
        "type": "object",
        "properties": {"key": KEY.schema, "ignoreCase": FLAG.schema}
        | {operator.value: OPERAND.schema for operator in Operator},
        "patternProperties": {f"^({any_case})$": {}},
        "required": ["key"],
        "minProperties": 2,
        "additionalProperties": False,
    }
    groups = [only(key, _REF if key in ("all", "any", "not") else TEXT.schema) for key in _GROUPS]
    return {"anyOf": [clause, {"type": "array", "items": _REF}, *groups]}
