"""A table's column, read as tests or as what is set. Each distinct cell is read once.

`Cell` says what a cell means. The usual forms, in which nothing is in doubt, are spelt out here,
because a long table has thousands of them.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.formats.table_cells import ANYTHING, Cell, name_of, operand_of
from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    Literal,
    Not,
    Operand,
)
from workbench.core.language.operators import Operator
from workbench.core.language.values import Value
from workbench.core.sheets.cells import SERIAL, Column

_EQUALS = Operator.EQUALS
_QUOTED = re.compile(r'"[^"\\]*"')
# What makes more of a cell than the one value that `Column.usual` may see in it.
_SYNTAX = re.compile(r'[,"{“„\xa0]|\.\.|\A(?:(?i:not)|in)\s*[\[(]')
_FORMULA = re.compile(r"\{expr: *([^\"'`{}]*)\}")
_BEYOND = {
    "<": Operator.LESS_THAN,
    "<=": Operator.LESS_OR_EQUAL,
    ">": Operator.GREATER_THAN,
    ">=": Operator.GREATER_OR_EQUAL,
}
_FROM = {"[": _BEYOND[">="], "(": _BEYOND[">"], "]": _BEYOND[">"]}
_UNTIL = {"]": _BEYOND["<="], ")": _BEYOND["<"], "[": _BEYOND["<"]}
_ORDERED = (Decimal, date, datetime)


def values_in(texts: Sequence[str], are_results: bool) -> Iterator[str]:
    """The cells less their signs and brackets, from which a `Column` learns how they are spelt."""
    for text in dict.fromkeys(texts):
        if "{" in text:
            continue
        if are_results:
            yield text
            continue
        bare = re.sub(r"^(?i:not)\s*\(", "", text) if "(" in text[3:] else text
        bare = bare.strip("<>=!≤≥≠[]() ")
        yield from re.split(r"\s*\.\.\s*|, ", bare) if ".." in bare or ", " in bare else (bare,)


class TableColumn:
    def __init__(self, key: str, column: Column) -> None:
        self.key = key
        self.column = column
        self.faults: dict[str, str] = {}  # by the cell's text
        # What its tests hold, by which the table can tell a column of numbers from one of labels.
        self.bare: dict[str, Sequence[str]] = {}
        self.serials: set[str] = set()
        self.has_number = self.has_bound = False
        self._members: dict[str, Literal] = {}

    def tests(self, texts: Sequence[str], lines: Sequence[int]) -> list[Condition | None]:
        """None for a cell that matches anything, or has a fault."""
        known: dict[str, Condition | None] = dict.fromkeys(ANYTHING)
        found = []
        for text, line in zip(texts, lines, strict=True):
            if text not in known:
                test = known[text] = self._usual_test(text, text, line) or self._test(text, line)
            elif test := known[text]:
                test = _on_line(test, line)
            found.append(test)
        return found

    def outputs(
        self, texts: Sequence[str], lines: Sequence[int]
    ) -> list[tuple[str, Operand] | None]:
        """None for a cell that sets nothing, or has a fault."""
        key, usual = self.key, self.column.usual
        known: dict[str, tuple[str, Operand] | None] = dict.fromkeys(ANYTHING)
        found = []
        for text, line in zip(texts, lines, strict=True):
            if text not in known:
                value = None if "{" in text or '"' in text else usual(text)
                operand = self._operand(text, line) if value is None else Literal(value)
                output = known[text] = (key, operand) if operand else None
            elif (output := known[text]) and type(output[1]) is Expr:
                output = key, Expr(output[1].source, line)
            found.append(output)
        return found

    def _operand(self, text: str, line: int) -> Operand | None:
        try:
            if formula := _FORMULA.fullmatch(text):
                return operand_of(formula[1].strip(), line)
            if _QUOTED.fullmatch(text):
                return Literal(text[1:-1])
            return Cell(self.key, text, self.column, line).operand()
        except BadValue as fault:
            self.faults[text] = str(fault)
            return None

    def _test(self, text: str, line: int) -> Condition | None:
        try:
            test = (cell := Cell(self.key, text, self.column, line)).test()
        except BadValue as fault:
            self.faults[text] = str(fault)
            return None
        self.has_number |= cell.has_number
        self.has_bound |= cell.has_bound
        if cell.has_serial:
            self.serials.add(text)
        if cell.bare:
            self.bare[text] = cell.bare
        return test

    def _usual_test(self, text: str, cell: str, line: int) -> Condition | None:
        """`text` is the cell, or a part of it."""
        key, column, first = self.key, self.column, text[:1]
        if not text or (text in column.names and (first in "!<>=" or _SYNTAX.search(text))):
            return None
        if first in "[(]<>":
            is_doubtful = "," in text and (column.delimiter == "," or ":" in text)
            return None if column.names or is_doubtful else self._usual_bounds(text, cell, line)
        if text is cell and text.startswith("not(") and text[-1] == ")":
            return (test := self._usual_test(text[4:-1].strip(), cell, line)) and Not(test)
        if first == "{":
            return self._usual_formula(text, line)
        if ", " in text:
            return self._usual_list(text, cell, line)
        operator = _EQUALS
        if first == "!" and text[1:2] == "=":
            operator, text = Operator.NOT_EQUALS, text[2:].lstrip(" ")
        if member := self._member(text):
            return self._noted(cell, (text,), Clause(key, operator, member, False, line), member)
        is_code = text is cell and text.isdigit() and column.holds_codes
        if not (is_code and type(number := column.usual(text)) is Decimal):
            return None
        self.serials.update(filter(SERIAL.fullmatch, (text,)))
        return Clause(key, Operator.IN, Literal([text, number]), False, line)

    def _usual_formula(self, text: str, line: int) -> Condition | None:
        if "?" in text and (formula := _FORMULA.fullmatch(text)):
            with suppress(BadValue):
                test = operand_of(formula[1].strip().replace("?", name_of(self.key)), line)
                return test if type(test) is Expr else None
        return None

    def _usual_list(self, text: str, cell: str, line: int) -> Condition | None:
        key, column, first = self.key, self.column, text[0]
        parts = text.split(", ")
        if not all(members := list(map(self._member, parts))):
            return None
        if first == '"':
            is_list = all(part[0] == '"' for part in parts)
        elif column.names:
            is_list = all(part in column.names for part in parts)
        else:
            is_list = {type(each.value) for each in members} == {Decimal}
        if not is_list:
            return None
        tests = tuple([Clause(key, _EQUALS, member, False, line) for member in members])
        return self._noted(cell, parts, AnyOf(tests), members[0])

    def _member(self, text: str) -> Any:
        """The literal that a value must equal, or None if this is no usual one."""
        if known := self._members.get(text):
            return known
        column = self.column
        value: Value
        if text[:1] == '"':
            value = text[1:-1] if _QUOTED.fullmatch(text) else None
        else:
            has_syntax = not text.isalnum() and _SYNTAX.search(text)
            is_unlisted = column.names and text not in column.names
            value = None if has_syntax or is_unlisted else column.usual(text)
        if value is None or (type(value) is Decimal and text.isdigit() and column.holds_codes):
            return None
        return self._members.setdefault(text, Literal(value))

    def _noted(self, cell: str, parts: Sequence[str], test: Condition, first: Literal) -> Condition:
        if self.column.kind:
            return test
        if type(first.value) is Decimal:
            self.has_number = True
            if any(map(SERIAL.fullmatch, parts)):
                self.serials.add(cell)
        elif first.value == parts[0]:
            self.bare[cell] = parts
        return test

    def _usual_bounds(self, text: str, cell: str, line: int) -> Condition | None:
        key, usual = self.key, self.column.usual
        test: Condition
        if text[0] in "<>":
            sign = text[: 1 + (text[1:2] == "=")]
            first = last = text[len(sign) :].lstrip(" ")
            if type(low := usual(first)) not in _ORDERED:
                return None
            test = Clause(key, _BEYOND[sign], Literal(low), False, line)
        else:
            first, _, last = text[1:-1].partition("..")
            low, high = usual(first := first.strip(" ")), usual(last := last.strip(" "))
            is_range = text[-1] in _UNTIL and type(low) in _ORDERED and type(high) is type(low)
            if not (is_range and low < high):
                return None
            start = Clause(key, _FROM[text[0]], Literal(low), False, line)
            test = AllOf((start, Clause(key, _UNTIL[text[-1]], Literal(high), False, line)))
        if not self.column.kind and type(low) is Decimal:
            self.has_bound = True
            if SERIAL.fullmatch(first) or SERIAL.fullmatch(last):
                self.serials.add(cell)
        return test


def _on_line(test: Any, line: int) -> Any:
    """The same test, or its formula, as another row has it."""
    kind = type(test)
    if kind is Clause:
        operand = test.operand
        operand = Expr(operand.source, line) if type(operand) is Expr else operand
        return Clause(test.key, test.operator, operand, False, line)
    if kind is Expr:
        return Expr(test.source, line)
    if kind is Not:
        return Not(_on_line(test.part, line))
    return kind(tuple([_on_line(part, line) for part in test.parts]))
