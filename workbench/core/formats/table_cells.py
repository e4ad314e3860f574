"""One cell of a table: read as a test or as what is set, and written so that it reads back."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache

from workbench.core.faults import BadValue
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
)
from workbench.core.language.grammar import parse, unescape
from workbench.core.language.keys import segments
from workbench.core.language.operators import Operator, comparison
from workbench.core.language.spelling import misspelt, squeezed
from workbench.core.language.temporal import Temporal, spells_time
from workbench.core.language.values import Value, ValueType, as_text, show
from workbench.core.language.wording import suggest
from workbench.core.model.lookups import outline
from workbench.core.sheets.cells import NULL, SERIAL, Column, is_measure, number_readings
from workbench.core.sheets.reader import is_remark

QUOTED = r'"(?:[^"\\]|\\.)*"'
SETS = re.compile(r"set\s*\.", re.IGNORECASE)  # how an output's heading begins
_FORMULA_OPENING = re.compile(rf"{QUOTED}|(\{{\s*expr\s*:)", re.DOTALL)
_INSIDE = re.compile(rf"{QUOTED}|`[^`]*`|[{{}}?]", re.DOTALL)
_WORDS = (
    "if then else some every for in satisfies return and or not true false null between instance of"
)
# Half of a surrogate pair, which no decoded file holds.
MARK = "\ud800"


class Formulas:
    """A cell with a mark in place of each formula, whose commas and dots mean nothing to it."""

    def __init__(self, cell: str) -> None:
        self.sources: list[str] = []
        self.text, at = "", 0
        while "{" in cell and (found := _FORMULA_OPENING.search(cell, at)):
            if not found[1]:
                self.text, at = self.text + cell[at : found.end()], found.end()
                continue
            end = _closing(cell, found.end())
            self.text += f"{cell[at : found.start()]}{MARK}{len(self.sources)}"
            self.sources.append(_unquoted(cell[found.end() : end].strip()))
            at = end + 1
        self.text += cell[at:]

    def source(self, text: str) -> str | None:
        """The formula that this part of the cell is, if it is one."""
        if MARK not in text:
            return None
        if not re.fullmatch(rf"{MARK}\d+", text) or int(text[1:]) >= len(self.sources):
            raise BadValue(
                "a formula has other text beside it. Put all of it inside {expr: …}, "
                "or put the cell in quotes if it is text"
            )
        return self.sources[int(text[1:])]


def _closing(cell: str, start: int) -> int:
    depth = 1
    for found in _INSIDE.finditer(cell, start):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if not depth:
            return found.start()
    raise BadValue(
        f"the formula in {cell[:60]} never closes. End it with }}, "
        "and put the cell in quotes if it holds the file's delimiter"
    )


def _unquoted(source: str) -> str:
    """People write {expr: "a * b"} as they do in YAML, and never mean the text by it."""
    if re.fullmatch(QUOTED, source):
        return unescape(source)
    if re.fullmatch(r"'(?:[^']|'')*'", source):
        return source[1:-1].replace("''", "'")
    return source


@lru_cache(maxsize=256)
def name_of(key: str) -> str:
    """The key as an expression spells it."""
    names = key.split(".")
    if all(re.fullmatch(r"[A-Za-z_]\w*", name) and name not in _WORDS.split() for name in names):
        return key
    return f"`{key}`"


def about(source: str, key: str) -> str:
    """With the key in place of each `?`."""
    return _INSIDE.sub(lambda found: name_of(key) if found[0] == "?" else found[0], source)


def operand_of(source: str, line: int) -> Literal | Expr:
    """A constant is a literal, which indexes and proofs can use."""
    with suppress(BadValue):  # the message has to quote the source itself
        if parse(outline(source)).kind != "constant":
            return Expr(source, line)
    term = parse(source)
    is_literal = term.kind == "constant" and not isinstance(term.detail, Temporal)
    return Literal(term.detail) if is_literal else Expr(source, line)


ANYTHING = ("", "-", "–", "—")
NARROW = {wide: wide - 0xFEE0 for wide in map(ord, "０１２３４５６７８９．，＋－％")}
_RANGE = re.compile(r"([\[(\]])\s*(.+?)\s*\.\.\s*(.+?)\s*([\])\[])")
_RELATION = re.compile(r"(<=|>=|=<|=>|==|!=|<>|[<>=≤≥≠])\s*(.*)")
_NOT = re.compile(r"not\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
_OPENING = rf'["<>=≤≥\[(\]{MARK}]|date\('  # of a test that is not bare text
# Tests as other tools write them: not "a", in(a, b), !a, 'a'
_FOREIGN = re.compile(r"""(?i:not)\s*(?:"|\([^)]*$)|in\s*[\[(]|[!"]|'.*'$""")
_UNEQUAL = ("!=", "<>", "≠")
_WILDCARDS = ("*", "any", "all", "else", "other", "otherwise", "default")
_CURLY = re.compile(r"[“„]([^\"“”„]*)[”“]")
_WHOLE_NUMBERS = re.compile(r"\d+(?:,(?:0|[1-9]\d*)){2,}")
_PRICE = re.compile(r"[$€£¥][\d.,]+")
_CODES = re.compile(r"0\d+(?:,\d+)+")
_DATE_CALL = re.compile(r'date\(\s*"([^"]*)"\s*\)')
_RELATIONS = {
    "<": Operator.LESS_THAN,
    ">": Operator.GREATER_THAN,
    **dict.fromkeys(("=", "=="), Operator.EQUALS),
    **dict.fromkeys(("<=", "=<", "≤"), Operator.LESS_OR_EQUAL),
    **dict.fromkeys((">=", "=>", "≥"), Operator.GREATER_OR_EQUAL),
    **dict.fromkeys(_UNEQUAL, Operator.NOT_EQUALS),
}
_IF_TEXT = "If it is text, put it in quotes"
_HOW = 'Write - for anything, "a", "b" for a list, and not("a") for all but one'
_is_above = comparison(Operator.GREATER_THAN)


class Cell:
    def __init__(self, key: str, text: str, column: Column, line: int) -> None:
        self.key = key
        self.column = column
        self.line = line
        self.formulas = Formulas(text)
        # What `test` met, by which the table can tell a column of numbers from one of labels.
        self.bare: list[str] = []
        self.has_number = self.has_bound = self.has_serial = False

    def test(self) -> Condition:
        text = self.formulas.text
        if '"' not in text and text not in self.column.names:  # as pasted from a document
            text = _CURLY.sub(r'"\1"', text.replace("\xa0", " "))
        return self._test(text)

    def operand(self) -> Operand:
        return self._operand(self.formulas.text)

    def _operand(self, text: str) -> Operand:
        source = self.formulas.source(text)
        return Literal(self._value(text)) if source is None else operand_of(source, self.line)

    def _value(self, text: str) -> Value:
        if '"' in text and re.fullmatch(QUOTED, text):
            return unescape(text)
        call, kind = '"' in text and _DATE_CALL.fullmatch(text), self.column.kind
        value = self.column.value(call[1] if call else text)
        if type(value) is Decimal and SERIAL.fullmatch(text):
            self.has_serial = True
        if type(value) is str and kind is not None and kind is not ValueType.STRING:
            value = self.column.value(value.translate(NARROW))
            if type(value) is str:
                raise BadValue(f'"{text}" is not {kind.noun}')
        return value

    def _test(self, text: str, is_listed: bool = False) -> Condition:
        if text in self.column.names and "," not in text and not _RELATION.match(text):
            return self._equal(Operator.EQUALS, text)
        negated = _NOT.fullmatch(text)
        if negated and not re.search(r"\),\s*not\s*\(", re.sub(QUOTED, "", text), re.IGNORECASE):
            return Not(self._test(negated[1].strip(), is_listed=True))
        if not text:
            raise BadValue("a value is missing from its list. Remove the extra comma, or add it")
        if len(parts := self._alternatives(text)) > 1:
            tests = tuple(self._test(part, is_listed=True) for part in parts)
            self._check_either(text, tests)
            return AnyOf(tests)
        if is_listed and text in NULL:
            return self._equal(Operator.EQUALS, text, is_listed)
        if span := _RANGE.fullmatch(text):
            return self._range(span)
        if text.startswith("[") or re.fullmatch(r"[-\d.,]+\s*\.\.\s*[-\d.,]+\]?", text):
            if MARK in text:
                raise BadValue("this is not a range such as [1..{expr: limit * 2}]")
            raise BadValue(
                f'"{text}" is not a range such as [18..24]. If it is text, put it in quotes'
            )
        if (relation := _RELATION.fullmatch(text)) and not text.startswith('="'):
            operator = _RELATIONS[relation[1]]
            if operator in (Operator.EQUALS, Operator.NOT_EQUALS):
                return self._equal(operator, relation[2], is_listed=True)
            return self._beyond(relation[1], relation[2])
        if (source := self.formulas.source(text)) and (test := about(source, self.key)) != source:
            operand_of(test, self.line)  # for its faults
            return Expr(test, self.line)
        return self._equal(Operator.EQUALS, text)

    def _equal(self, operator: Operator, text: str, is_listed: bool = False) -> Condition:
        if not text:
            raise BadValue('a value is missing after its sign. For the empty text, write ""')
        is_null = is_listed and text in NULL and text not in self.column.names
        operand = Literal(None) if is_null else self._operand(text)
        match operand:
            case Literal(None):
                operator, operand = Operator.IS_NULL, Literal(operator is Operator.EQUALS)
            case Literal(Decimal() as number) if text.isdigit() and self.column.holds_codes:
                # Beside 00170, 10115 is a code too, which a caller may give either way.
                operator = Operator.IN if operator is Operator.EQUALS else Operator.NOT_IN
                operand = Literal([text, number])
            case Literal(Decimal()):
                self.has_number = True
            case Literal(str()) if text in NULL and text not in self.column.names:
                # Among texts it may be either, as it is in a sheet of cases.
                is_missing = Clause(self.key, Operator.IS_NULL, Literal(True), line=self.line)
                return AnyOf((is_missing, Clause(self.key, operator, operand, line=self.line)))
            case Literal(str(value)) if value == text:
                self._check_text(text)
                self.bare.append(text)
        return Clause(self.key, operator, operand, line=self.line)

    def _check_text(self, text: str) -> None:
        """Text without quotes that was meant as something else would never match."""
        names = self.column.names
        if text in names:
            return
        words = re.findall(r"\w+", text) if names else ()
        if _FOREIGN.match(text):
            raise BadValue(f"{text} is not a test. {_HOW}. {_IF_TEXT}")
        if names and (
            misspelt(text, names) or text.lower() in _WILDCARDS or any(w in names for w in words)
        ):
            hint = suggest(text, names) if misspelt(text, names) else f" {_HOW}."
            raise BadValue(f'"{text}" is not one of {show(list(names))[1:-1]}.{hint} {_IF_TEXT}')

    def _check_either(self, text: str, tests: tuple[Condition, ...]) -> None:
        match sorted(tests, key=lambda test: getattr(test, "operator", "")):
            case [Clause(_, above, Literal(low)), Clause(_, below, Literal(high))] if (
                above.startswith("greater")
                and below.startswith("less")
                and _is_above(high, low, self.column.zone)
            ):
                raise BadValue(
                    f'a comma means "or", so {text} matches everything. '
                    "For what is between them, write a range such as [18..24]"
                )

    def _range(self, span: re.Match[str]) -> Condition:
        opening, first, last, closing = span.groups()
        low = self._beyond(">=" if opening == "[" else ">", first)
        high = self._beyond("<=" if closing == "]" else "<", last)
        match low, high:
            case Clause(operand=Literal(start)), Clause(operand=Literal(end)):
                is_reversed = _is_above(start, end, self.column.zone)
                if start == end and opening + closing != "[]":
                    raise BadValue(f"{span[0]} holds nothing. For that one value, write {first}")
            case _:
                is_text = re.fullmatch(QUOTED, first) and re.fullmatch(QUOTED, last)
                is_reversed = bool(is_text) and unescape(first) > unescape(last)
        if is_reversed:
            raise BadValue(
                f"{span[0]} is reversed, so nothing is in the range. "
                f"Put the lower end first: {opening}{last}..{first}{closing}"
            )
        return AllOf((low, high))

    def _beyond(self, sign: str, text: str) -> Condition:
        sign = {"≤": "<=", "=<": "<=", "≥": ">=", "=>": ">="}.get(sign, sign)
        if (source := self.formulas.source(text)) is not None:
            # Only an expression orders text, which a formula may give.
            operand: Operand = operand_of(source, self.line)
            if not isinstance(operand, Literal) or type(operand.value) is not Decimal:
                return Expr(f"{name_of(self.key)} {sign} ({source})", self.line)
        elif spells_time(text):
            operand = Literal(text)
        elif re.fullmatch(r"[^\W\d][\w.]*|`[^`]+`", text):
            operand = KeyRef(".".join(segments(text.strip("`"))))
        elif isinstance(value := self._value(text.strip('"').translate(NARROW)), Decimal | date):
            operand = Literal(value)
            self.has_bound = self.has_bound or type(value) is Decimal
        elif re.fullmatch(QUOTED, text) and not re.match(r'"[-+]?[\d.,]+\s*[^\d\s".,]', text):
            return Expr(f"{name_of(self.key)} {sign} {text}", self.line)
        else:
            raise BadValue(
                f'"{text}" is not a number, a date or a key, so nothing is more or less than it'
                + ". Write one number, without a unit" * is_measure(text)
            )
        return Clause(self.key, _RELATIONS[sign], operand, line=self.line)

    def _alternatives(self, text: str) -> list[str]:
        """`"a", "b"` and `1, 2` are lists, `12,5` is a number, and `Smith, John` is in doubt."""
        column, parts = self.column, _split(text) if "," in text else [text]
        if len(parts) == 1:
            return parts
        if '"' not in text and column.delimiter != "," and not _is_whole_numbers(text):
            is_declared = all(part in column.names for part in parts)
            parts = parts if is_declared else _split(text, r"(?<!\d),|,(?!\d)")
        first, *others = parts
        is_bare = first not in NULL and not re.match(rf"{_OPENING}|[!≠]|(?i:not|in)[ (]", first)
        if others and is_bare and all(part[:1] == '"' for part in others):
            parts[0] = f'"{first}"'  # typed as `"a", "b";…`: CSV took the first quotes for its own
        if any(part.startswith(_UNEQUAL) or _NOT.match(part) for part in parts) and others:
            return self._unequal(parts)
        is_list = all(map(self._is_test, parts))
        # `$1,234.50` is one number: no list has a currency before its first member alone.
        if not others or ((not is_list or _PRICE.fullmatch(text)) and self._is_one(text)):
            return [text]
        if column.kind is not ValueType.STRING:
            if '"' in text or column.delimiter == ",":
                _check_commas(text)
        elif re.search(r"\d,\d", re.sub(QUOTED, "", text)) and not _CODES.fullmatch(text):
            is_declared = all(part in column.names for part in parts)
            is_list = is_declared or (is_list and not number_readings(text, declared=True))
        if not is_list or text in column.names:
            raise BadValue(self._doubt(text, parts))
        return parts

    def _is_test(self, part: str) -> bool:
        """Whether it can be nothing but one member of a list."""
        if part in self.column.names or part in NULL or part.lower() in ("true", "false"):
            return True
        if re.match(_OPENING, part) or re.fullmatch(r"-?[\d.]+", part):
            return True
        if self.column.kind is ValueType.STRING:
            return False
        if re.fullmatch(r"[-\d][\d.,:/T+Z-]*", part) or number_readings(part, declared=True):
            return True
        return bool(part) and type(self.column.value(part)) is not str

    def _is_one(self, text: str) -> bool:
        """A declared `Smith, John`, or a date such as `Jan 5, 2026`."""
        return text in self.column.names or type(self.column.value(text)) is not str

    def _doubt(self, text: str, parts: list[str]) -> str:
        if MARK in text:
            return "this list has text without quotes. Put each text in quotes"
        if _FOREIGN.match(text) or text[0] + text[-1] in ("[]", "()"):
            return f"{text} is not a test. {_HOW}. {_IF_TEXT}"
        names = self.column.names
        slips = "".join(suggest(part, names) for part in parts if misspelt(part, names))
        return (
            f"{text} could be a list or one text.{slips} Add quotes: "
            f"{self._quoted(parts)} for a list, or {show(text)} for one text"
        )

    def _quoted(self, parts: list[str]) -> str:
        def is_text(part: str) -> bool:
            if part in NULL or re.match(_OPENING, part):
                return False
            return self.column.kind is ValueType.STRING or not self._is_test(part)

        quoted = ", ".join(show(part) if is_text(part) else part for part in parts if part)
        return re.sub(rf"{MARK}\d+", "{expr: …}", quoted)

    def _unequal(self, parts: list[str]) -> list[str]:
        """Read as "any of these", `!= a, b` would match b, and `!= a, != b` everything."""
        if parts[1:] == [f"{MARK}0"] and self.formulas.sources == ["null"]:
            return parts  # as DMN's not(a) is imported
        values = [re.sub(r"^(?:!=|<>|≠)\s*|^(?i:not)\s*\((.*)\)$", r"\1", each) for each in parts]
        raise BadValue(
            "!= takes one value, and not(…) takes the whole cell. "
            f"For none of these, with any text in quotes, write not({self._quoted(values)})"
        )


def _split(text: str, comma: str = ",") -> list[str]:
    parts, start = [], 0
    for found in re.finditer(rf"{QUOTED}|({comma})", text):
        if found[1]:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]


def _is_whole_numbers(text: str) -> bool:
    is_several = _WHOLE_NUMBERS.fullmatch(text) and not number_readings(text, declared=True)
    return bool(is_several or _CODES.fullmatch(text))


def _check_commas(text: str) -> None:
    """Taken for a list, `< 1,500` would mean below 1, or 500."""
    for piece in re.split(r",(?!\d)", re.sub(QUOTED, "", text)):
        number = piece.strip().lstrip("<>=!≤≥ ")
        if "," not in number or _WHOLE_NUMBERS.fullmatch(piece.strip()) or _CODES.fullmatch(number):
            continue
        if re.fullmatch(r"\d+,\d+", number) or number_readings(number, declared=True):
            raise BadValue(
                f'"{number}" could be one number or several. '
                "Write a number like 1234.5, and a list with a space after each comma"
            )


def heading(key: str, sets: bool = False, beside: Iterable[str] = ()) -> str:
    """`beside` are the rule set's keys, one of which it might be taken for."""
    is_odd = key != key.strip() or any(k != key and squeezed(k) == squeezed(key) for k in beside)
    if sets:
        return f"set.`{key}`" if is_odd else f"set.{key}"
    is_odd = is_odd or is_remark(key) or bool(SETS.match(key)) or key.startswith(tuple("-=+@#"))
    return f"`{key}`" if is_odd else key


def formula_cell(source: str) -> str:
    """Quotes round the whole of a formula are read as YAML's, so a text needs brackets."""
    return f"{{expr: ({source})}}" if re.fullmatch(QUOTED, source) else f"{{expr: {source}}}"


def value_cell(value: Value) -> str:
    is_plain = type(value) in (str, bool, Decimal, date)
    return _source(value) if is_plain else formula_cell(_source(value))


def _source(value: Value) -> str:
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False)
        case datetime():
            return f'dateAndTime("{value.isoformat()}")'
        case date():
            return f'date("{value.isoformat()}")'
        case list():
            return f"[{', '.join(map(_source, value))}]"
        case dict():
            entries = (f"{_source(key)}: {_source(item)}" for key, item in value.items())
            return f"{{{', '.join(entries)}}}"
    return as_text(value)


def table_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
