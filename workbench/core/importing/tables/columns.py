"""One column of a sheet as a column of a table: its type, and each cell as a table writes it."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.formats.table_cells import ANYTHING, QUOTED, Cell, value_cell
from workbench.core.importing.tables.blocks import ColumnRole, is_test
from workbench.core.importing.tables.entries import Part, part_of, split, tidied, unwrapped
from workbench.core.importing.tables.formulas import Feel
from workbench.core.importing.tables.layouts import HeadedColumn, TableLayout
from workbench.core.language.grammar import unescape
from workbench.core.language.temporal import spells_time
from workbench.core.language.values import Value, ValueType
from workbench.core.sheets.cells import (
    Column,
    date_readings,
    is_measure,
    number_readings,
    refuse_error,
    unguarded,
)
from workbench.core.sheets.reader import SheetRow
from workbench.core.text import FileFault

_FALLBACKS = ("else", "otherwise")
_WILDCARDS = ("*", "any", *_FALLBACKS)
_PAIR = re.compile(r"\[\s*([-\d.]+)\s*,\s*([-\d.]+)\s*\]")
_TRIPLES = re.compile(r"\d{3}(?:,(?!000)\d{3})+")  # 100,200,300, but not 250,000
_JOINED = re.compile(
    r"\w\s*[\n/|&]\s*\w|\s(?:and|OR|Or)\s|^(?i:not|(?:all |any )?(?:except|but))\s"
)
_DITTOS = ("ditto", "〃", "same", "as above", "same as above")
_DOUBTFUL = ("all", "other", "others", "default", "n/a")
_CALL = re.compile(r'(?:date|date and time|time|duration)\(\s*"([^"]*)"\s*\)|@"([^"]*)"')
_CODE = re.compile(r"0\d+|.*-")  # 00170, and 18-, which is no negative number here
_SAFE_BARE = re.compile(r"(?!(?i:true|false|null|not|in)\b)[^\W\d_]+(?:[ _-][^\W\d_]+)*")
_TYPES = {Decimal: "Number", bool: "Boolean", date: "Date", datetime: "DateTime", str: "String"}
_ONE_TEXT = "matches only that very text. For a list write a, b, and for all others not(a, b)."
_YES_NO = {"yes": True, "y": True, "1": True, "no": False, "n": False, "0": False}


class CellEntry(NamedTuple):
    """A cell's alternatives. With none, it is a formula."""

    parts: tuple[Part, ...] = ()
    is_negated: bool = False


def _joined(entry: CellEntry, bare: set[str]) -> str:
    """A label that reads like a list or a negation, as `gold/silver` and `all but gold` do."""
    labels = (part.text for part in entry.parts if part.text in bare)
    return " ".join(next(filter(_JOINED.search, labels), "").split())


class ReadColumn:
    """A column, read. `cells` are as a table writes them, and `faults` name those that are not."""

    def __init__(self, layout: TableLayout, field: HeadedColumn, feel: Feel, zone: tzinfo) -> None:
        self.key, self.is_input = field.key, field.role is ColumnRole.INPUT
        self.faults: list[FileFault] = []
        self._layout, self._field, self._feel, self._zone = layout, field, feel, zone
        self._said: dict[str, str] = {}
        self._values: dict[str, Value] = {}
        page = layout.block.page
        self._typed = {r.cells[field.at] for r in layout.rows if (r.number, field.at) in page.typed}
        texts = [self._text(row) for row in layout.rows]
        self._entries = {text: self._entry(text) for text in dict.fromkeys(texts) if text}
        self._settle_words()
        self.kind = self._kind()
        self._written: dict[str, str] = {"": "-"}
        self.cells = [self._cell(row, text) for row, text in zip(layout.rows, texts, strict=True)]
        layout.assumed += self._said.values()

    @property
    def is_always_tested(self) -> bool:
        """Whether no rule would match without a value."""
        return not any(text == "-" or "null" in text for text in self.cells)

    def allowed(self) -> list[Value]:
        """The values in DMN's row of allowed ones, if it lists nothing but values."""
        row = self._layout.allowed
        if row is None or not (text := self._field.text(row)):
            return []
        parts = [part_of(each) for each in split(tidied(text), ", " not in text)]
        with suppress(BadValue):
            is_text = self.kind == "String"
            if all(part.form == "{}" or (part.is_worded and is_text) for part in parts):
                return [self._typed_value(part.text) for part in parts]
        why = f'The allowed values of "{self.key}" are not checked. Declare them in ruleset.yaml'
        self._layout.passed_over.append((row, why))
        return []

    def _say(self, topic: str, text: str, sentence: str) -> None:
        self._said.setdefault(topic, f'In "{self.key}", {text[:60]} {sentence}')

    def _text(self, row: SheetRow) -> str:
        """Empty for a cell that matches anything, or sets nothing."""
        text = unicodedata.normalize("NFC", self._field.text(row))
        if self.is_input and text.lower() in _WILDCARDS:
            self._say("any", text, "matches anything. If it is a value, put it in quotes.")
            return ""
        return "" if text in ANYTHING else text

    def _entry(self, text: str) -> CellEntry:
        if "{expr" in text:
            return CellEntry()
        if not self.is_input:
            plain = tidied(text)
            plain = plain if re.fullmatch(QUOTED, plain) else unguarded(text)
            is_code = self._feel.may_be_code(plain) and not self._is_value(plain)
            return (
                CellEntry()
                if is_code and plain[0] != "="
                else CellEntry((Part(plain, "{}", (plain,)),))
            )
        is_negated, inner = unwrapped(tidied(text))
        pieces = [inner] if self._is_one(inner) else split(inner, self._lists_digits(inner))
        parts = tuple(map(part_of, pieces))
        if any(self._is_formula(part, value) for part in parts for value in part.values):
            return CellEntry()
        return CellEntry(parts, is_negated)

    def _is_one(self, text: str) -> bool:
        """`Jan 5, 2026` and `1,500` are no lists, nor is any bare text to Camunda."""
        if self._layout.is_camunda and self._field.kind == "String" and '"' not in text:
            return True
        part = part_of(text)
        return all(self._is_figure(value) for value in part.values) and ", " not in text[-4:]

    def _lists_digits(self, text: str) -> bool:
        """In `1,2,3` and `A1,2B` a comma divides, and in `1,500, 2,500` only one with a space."""
        return ", " not in text and ";" not in text and not is_test(text)

    def _is_figure(self, text: str) -> bool:
        try:
            return bool(number_readings(text, True) or date_readings(text, self._zone, False))
        except BadValue:
            return True

    def _is_value(self, text: str) -> bool:
        return bool(re.fullmatch(QUOTED, text) or _CALL.fullmatch(text)) or self._is_figure(text)

    def _is_formula(self, part: Part, text: str) -> bool:
        if self._is_value(text) or (part.is_bounded and spells_time(text)):
            return False
        if part.is_bounded and not part.is_worded:
            return not is_measure(text)
        is_odd = re.search(r'["<>=*]|(?<!\w)\?|\.\.|^[\[!]', text) and text != "?"
        is_named = part.text != text and text in self._feel.keys
        return bool(is_odd or is_named) or self._feel.may_be_code(text)

    def _parts(self) -> Iterator[Part]:
        return (part for entry in self._entries.values() for part in entry.parts)

    def _is_label(self, text: str) -> bool:
        """Whether it is bare text."""
        is_word = text.lower() in ("true", "false", "null") or spells_time(text)
        return not is_word and (not self._is_value(text) or bool(_CODE.fullmatch(text)))

    @property
    def _is_given(self) -> bool:
        """Whether it is an output that is an input too."""
        return not self.is_input and any(
            f.key == self.key for f in self._layout.having(ColumnRole.INPUT)
        )

    def _settle_words(self) -> None:
        """Among texts, `18-25` is one of them. Among numbers, a column's name stands for its
        value. `not gold` is a test if another cell is `gold`."""
        parts = list(self._parts())
        bare = {v for p in parts for v in p.values if self._is_label(v)} - set(self._feel.keys)
        has_texts = bool(bare) or any(v[:1] == '"' for p in parts for v in p.values)
        is_compared = any(part.is_bounded and not part.is_worded for part in parts)
        are_labels = has_texts and not is_compared
        if self._field.kind:
            are_labels = self._field.kind == "String"
        for text, entry in self._entries.items():
            worded = [part for part in entry.parts if part.is_worded]
            if worded and are_labels:
                self._say("worded", worded[0].text, "is a label, since the column holds text.")
                labels = tuple(p.as_label() if p.is_worded else p for p in entry.parts)
                self._entries[text] = entry._replace(parts=labels)
            elif worded:
                read = worded[0].form.format(*worded[0].values)
                self._say("worded", text, f"is read as {read}. If it is a label, put it in quotes.")
            elif text in self._feel.keys and (text != self.key or self._is_given) and not bare:
                self._entries[text] = CellEntry()
            elif self.is_input and text[:4].lower() == "not " and text[4:] in bare:
                self._say("not", text, f"matches all but {text[4:]}.")
                self._entries[text] = CellEntry((part_of(text[4:]),), is_negated=True)
            elif self.is_input and (joined := _joined(entry, bare)):
                self._say("joined", joined, _ONE_TEXT)
            elif text.lower() in _DITTOS:
                self._say("ditto", text, "is read as that text. Repeat the value in its place.")
            elif len(entry.parts) > 1 and any(part.text in bare for part in entry.parts):
                self._say("list", text, "is a list. If it is one text, put it in quotes.")
            elif self.is_input and text.lower() in _DOUBTFUL and are_labels:
                self._say("all", text, "matches only that text. For anything, write -.")

    @cached_property
    def _figures(self) -> list[str]:
        """The texts by which the column's decimal mark and its order of day and month are told."""
        texts = [v for part in self._parts() for v in part.values if v not in self._typed]
        if any(re.search(r",000\b|^[$£].*,\d{3}\b", text) for text in texts):
            texts.append("0.5")  # nobody writes ten as 10,000
        return texts

    def _reader(self, kind: ValueType) -> Column:
        # With a semicolon the reader doubts that 10.000 is ten, as it should here.
        is_doubtful = any(re.search(r"[1-9]\d*\.000\b", text) for text in self._figures)
        page = self._layout.block.page
        delimiter = ";" if is_doubtful else page.delimiter
        return Column(lambda: self._figures, kind, self._zone, delimiter, epoch=page.epoch)

    @cached_property
    def _numbers(self) -> Column:
        return self._reader(ValueType.NUMBER)

    @cached_property
    def _dates(self) -> Column:
        return self._reader(ValueType.DATE)

    def _value(self, text: str) -> Value:
        """What the text is, taken by itself."""
        if text not in self._values:
            self._values[text] = self._read(text)
        return self._values[text]

    def _read(self, text: str) -> Value:
        if re.fullmatch(QUOTED, text):
            return unescape(text)
        if call := _CALL.fullmatch(text):
            text = call[1] or call[2] or ""
        if text.lower() in ("true", "false", "null"):
            return {"true": True, "false": False}.get(text.lower())
        refuse_error(text)
        if not _CODE.fullmatch(text) and number_readings(text, True):
            return Decimal(text) if text in self._typed else self._number(text)
        return self._dates.value(text) if date_readings(text, self._zone, False) else text

    def _number(self, text: str) -> Value:
        is_whole_cell = self.is_input and text in self._entries
        if is_whole_cell and re.fullmatch(r"\d+,\d\d?", text) and self._numbers.delimiter == ",":
            raise BadValue(
                f'"{text}" could be one number or two. Write a number like 12.5, and a list with '
                "a space after each comma"
            )
        return self._numbers.value(text)

    def _kind(self) -> str:
        """Empty where the cells do not tell, or an output's differ."""
        kinds: dict[str, str] = {}
        bounds: set[str] = set()
        for part in self._parts():
            for text in part.values:
                with suppress(BadValue):
                    if kind := _TYPES.get(type(self._value(text))):
                        kinds.setdefault(kind, text)
                        bounds |= {kind} if part.is_bounded else set()
        if "DateTime" in kinds and self._field.kind in ("", "Date"):
            kinds.pop("Date", None)
            bounds = {"DateTime"}
        elif self._field.kind:
            return self._field.kind
        if not self.is_input and self._has_formulas and self._has_labels:
            self._say(
                "mixed", kinds.get("String", ""), "is read as text, beside cells that are formulas."
            )
            return ""
        if not self.is_input and any(re.fullmatch(r"0\d+", text) for text in self._entries):
            return "String"  # beside 00170, 10115 is a code too
        if len(kinds) < 2:
            return next(iter(kinds), "")
        if not self.is_input:
            one, other = list(kinds.values())[:2]
            self._say("mixed", one, f"and {other[:60]} differ in type, so none is declared.")
            return ""
        if bounds - {"String"} or "String" not in kinds:
            return min(bounds - {"String"} or kinds, key=list(kinds).index)
        if "Number" in kinds and is_measure(kinds["String"]):
            return "Number"
        other = next(text for kind, text in kinds.items() if kind != "String")
        self._say("mixed", other, f"is read as text, since {kinds['String'][:60]} is text.")
        return "String"

    @property
    def _has_formulas(self) -> bool:
        return any(not entry.parts for entry in self._entries.values())

    @property
    def _has_labels(self) -> bool:
        return any(self._is_label(part.text) for part in self._parts())

    def _typed_value(self, text: str) -> Value:
        kind = self.kind
        if kind == "String" and text != "null" and text[:1] != '"' and not _CALL.fullmatch(text):
            refuse_error(text)
            return text
        value = self._value(text)
        if kind == "Boolean" and text.lower() in _YES_NO:
            return _YES_NO[text.lower()]
        if kind.startswith("Date") and type(value) is Decimal:
            value = self._dates.value(text)
        wanted = {"Integer": ("Number",), "DateTime": ("Date", "DateTime")}.get(kind, (kind,))
        if kind and value is not None and _TYPES[type(value)] not in wanted:
            raise BadValue(
                f"{text[:80]} is no {kind}, as this column is. Write a {kind} without a unit"
                + ", a test such as >= 18 or [10..20), or - for anything" * self.is_input
            )
        return value

    def _cell(self, row: SheetRow, text: str) -> str:
        block, at = self._layout.block, self._field.at
        try:
            if trouble := block.trouble(row, at) or self._doubt(self._field.text(row)):
                raise BadValue(trouble)
            if text not in self._written:
                self._written[text] = self._checked(self._translated(text))
        except BadValue as fault:
            self.faults.append(block.fault(row, at, str(fault)))
        return self._written.get(text, "")

    def _doubt(self, text: str) -> str:
        """Why a test could be meant in two ways, if it could."""
        if not self.is_input:
            return ""
        if text.lower() in _FALLBACKS and self._layout.policy[0].is_multiple:
            return (
                f"under this hit policy every rule that matches counts, so {text} would count "
                "beside the others. Write the test that it stands for, or - for anything"
            )
        if self.kind in ("", "String") or text in self._typed:
            return ""
        if (pair := _PAIR.fullmatch(text)) and not self._layout.is_camunda:
            low, high = pair.groups()
            return f"{text} could be a range or a list. Write [{low}..{high}], or {low}, {high}"
        if _TRIPLES.fullmatch(text):
            return (
                f"{text} could be one number or a list. Write a number without commas, and a "
                "list with a space after each"
            )
        return ""

    def _translated(self, text: str) -> str:
        parts, is_negated = self._entries[text]
        if not parts:
            return text if "{expr" in text else self._formula(text)
        if not self.is_input and is_test(text) and self._layout.block.band is None:
            raise BadValue(
                f"{text} is a test, but its column is taken for an output. Mark the outputs, or "
                "put it in quotes if it is text"
            )
        if any(not value for part in parts for value in part.values):
            raise BadValue("a value is missing from this list. Remove the extra comma")
        is_alone = len(parts) == 1 and not is_negated
        cells = (p.form.format(*(self._spelt(v, p, is_alone) for v in p.values)) for p in parts)
        return f"not({', '.join(cells)})" if is_negated else ", ".join(cells)

    def _spelt(self, text: str, part: Part, is_alone: bool) -> str:
        value = self._typed_value(text)
        if value is None:
            return "{expr: null}" if is_alone and part.form == "{}" else "null"
        if isinstance(value, date):
            return value.isoformat()
        if type(value) is str and part.is_bounded and text[0] != '"':
            if not spells_time(value):
                raise BadValue(f"{text} is not a number. Write one number, without a unit")
            return value
        is_bare = is_alone and part.form == "{}" and self.kind == "String"
        return (
            value
            if is_bare and type(value) is str and _SAFE_BARE.fullmatch(value)
            else value_cell(value)
        )

    def _formula(self, text: str) -> str:
        try:
            made = self._feel.cell(tidied(text), self.kind, self.is_input)
        except BadValue:
            if self.is_input or self._feel.is_code(text) or self.kind not in ("", "String"):
                raise
            self._say("prose", text, "is read as text, since it is no formula of the columns.")
            return value_cell(text)
        self._say("formula", text, "is read as a formula. If it is text, put it in quotes.")
        return made

    def _checked(self, text: str) -> str:
        """The table's own reader has the last word, while the cell's place is still known."""
        kind = ValueType("Number" if self.kind == "Integer" else self.kind) if self.kind else None
        cell = Cell(self.key, text, Column(lambda: (), kind, self._zone, ","), 0)
        _ = cell.test() if self.is_input else cell.operand()
        return text
