"""One cell of a table, as a test or as what is set."""

import re
from datetime import date
from decimal import Decimal

from workbench.core.formats.cell_numbers import number_readings
from workbench.core.formats.cells import Column
from workbench.core.formats.table_formulas import (
    MARK,
    QUOTED,
    Formulas,
    about,
    name_of,
    operand_of,
)
from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    KeyRef,
    Literal,
    Not,
    Operand,
    Operator,
)
from workbench.core.language.faults import BadValue
from workbench.core.language.grammar import parse, unescape
from workbench.core.language.keys import segments
from workbench.core.language.values import Value, ValueType

ANYTHING = ("", "-", "–", "—")
NARROW = {wide: wide - 0xFEE0 for wide in map(ord, "０１２３４５６７８９．，＋－％")}
_RANGE = re.compile(r"([\[(\]])\s*(.+?)\s*\.\.\s*(.+?)\s*([\])\[])")
_RELATION = re.compile(r"(<=|>=|!=|<>|[<>=≤≥])\s*(.*)")
_WHOLE_NUMBERS = re.compile(r"\d+(?:,(?:0|[1-9]\d*)){2,}")
_DATE_CALL = re.compile(r'date\(\s*"([^"]*)"\s*\)')
_RELATIONS = {
    "<": Operator.LESS_THAN,
    ">": Operator.GREATER_THAN,
    "=": Operator.EQUALS,
    **dict.fromkeys(("<=", "≤"), Operator.LESS_OR_EQUAL),
    **dict.fromkeys((">=", "≥"), Operator.GREATER_OR_EQUAL),
    **dict.fromkeys(("!=", "<>"), Operator.NOT_EQUALS),
}


class Cell:
    def __init__(self, key: str, text: str, column: Column, line: int) -> None:
        self.key = key
        self.column = column
        self.line = line
        self.formulas = Formulas(text)

    def test(self) -> Condition:
        return self._test(self.formulas.text)

    def operand(self) -> Operand:
        return self._operand(self.formulas.text)

    def _operand(self, text: str) -> Operand:
        source = self.formulas.source(text)
        return Literal(self._value(text)) if source is None else operand_of(source, self.line)

    def _value(self, text: str) -> Value:
        if re.fullmatch(QUOTED, text):
            return unescape(text)
        call, kind = _DATE_CALL.fullmatch(text), self.column.kind
        value = self.column.value(call[1] if call else text)
        if type(value) is str and kind is not None and kind is not ValueType.STRING:
            if text == "null":
                return None
            if type(value := self.column.value(value.translate(NARROW))) is str:
                raise BadValue(f'"{text}" is not {kind.noun}')
        return value

    def _test(self, text: str) -> Condition:
        if negated := re.fullmatch(r"not\s*\((.+)\)", text):
            return Not(self._test(negated[1].strip()))
        parts = _alternatives(text, self.column)
        if len(parts) > 1:
            return AnyOf(tuple(map(self._test, parts)))
        if span := _RANGE.fullmatch(text):
            low, high = ">=" if span[1] == "[" else ">", "<=" if span[4] == "]" else "<"
            return AllOf((self._beyond(low, span[2]), self._beyond(high, span[3])))
        if text.startswith("[") or re.fullmatch(r"[-\d.,]+\s*\.\.\s*[-\d.,]+\]?", text):
            if MARK in text:
                raise BadValue("this is not a range such as [1..{expr: limit * 2}]")
            raise BadValue(
                f'"{text}" is not a range such as [18..24]. If it is text, put it in quotes'
            )
        if (relation := _RELATION.fullmatch(text)) and not text.startswith('="'):
            operator = _RELATIONS[relation[1]]
            if operator in (Operator.EQUALS, Operator.NOT_EQUALS):
                return self._equal(operator, relation[2])
            return self._beyond(relation[1], relation[2])
        if (source := self.formulas.source(text)) and (test := about(source, self.key)) != source:
            parse(test)
            return Expr(test, self.line)
        return self._equal(Operator.EQUALS, text)

    def _equal(self, operator: Operator, text: str) -> Condition:
        operand = self._operand(text)
        if isinstance(operand, Literal) and operand.value is None:
            operator, operand = Operator.IS_NULL, Literal(operator is Operator.EQUALS)
        return Clause(self.key, operator, operand, line=self.line)

    def _beyond(self, sign: str, text: str) -> Condition:
        sign = {"≤": "<=", "≥": ">="}.get(sign, sign)
        if (source := self.formulas.source(text)) is not None:
            # Only an expression orders text, which a formula may give.
            operand: Operand = operand_of(source, self.line)
            if not isinstance(operand, Literal) or type(operand.value) is not Decimal:
                return Expr(f"{name_of(self.key)} {sign} ({source})", self.line)
        elif re.fullmatch(r"[^\W\d][\w.]*|`[^`]+`", text):
            operand = KeyRef(".".join(segments(text.strip("`"))))
        elif isinstance(value := self._value(text.strip('"').translate(NARROW)), Decimal | date):
            operand = Literal(value)
        elif re.fullmatch(QUOTED, text) and not re.match(r'"[-+]?[\d.,]+\s*[^\d\s".,]', text):
            return Expr(f"{name_of(self.key)} {sign} {text}", self.line)
        else:
            raise BadValue(
                f'"{text}" is not a number, a date or a key, so nothing is more or less than it'
            )
        return Clause(self.key, _RELATIONS[sign], operand, line=self.line)


def _alternatives(text: str, column: Column) -> list[str]:
    """`"a", "b"` and `1, 2` are lists. `12,5` is a number, and `Smith, John` is one text."""
    listed = '"' in text or column.delimiter == ","
    comma = r"," if listed else r"(?<!\d),|,(?!\d)"
    parts, start = [], 0
    for found in re.finditer(rf"{QUOTED}|({comma})", text):
        if found[1]:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    parts.append(text[start:].strip())
    first, *others = parts
    if others and all(part[:1] == '"' for part in others) and first[:1] not in f'"<>=≤≥[(]{MARK}':
        parts[0] = f'"{first}"'  # typed as `"a", "b";…`: CSV took the first quotes for its own
    is_test = re.compile(r'["<>=≤≥\[(\]\d-]|date\(').match
    if MARK not in text and not all(map(is_test, parts)):
        return [text]
    if others and listed and column.kind is not ValueType.STRING:
        _check_commas(text)
    return parts


def _check_commas(text: str) -> None:
    """Taken for a list, `< 1,500` would mean below 1, or 500."""
    for piece in re.split(r",(?!\d)", re.sub(QUOTED, "", text)):
        number = piece.strip().lstrip("<>=!≤≥ ")
        if "," not in number or _WHOLE_NUMBERS.fullmatch(piece.strip()):
            continue
        if re.fullmatch(r"\d+,\d+", number) or number_readings(number, declared=True):
            raise BadValue(
                f'"{number}" could be one number or several. '
                "Write a number like 1234.5, and a list with a space after each comma"
            )
