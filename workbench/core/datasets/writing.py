"""Rows of results as CSV, xlsx or JSON lines. Text stays text, and numbers stay exact."""

import csv
import io
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any

from workbench.core.datasets.records import Format
from workbench.core.language.codec import to_json
from workbench.core.language.conditions import Record
from workbench.core.language.times import time_text
from workbench.core.language.values import Value
from workbench.core.sheets.cells import guarded
from workbench.core.sheets.writing import MAX_CELL

SUFFIXES = {
    ".csv": Format.CSV,
    ".xlsx": Format.XLSX,
    ".jsonl": Format.JSON_LINES,
    ".ndjson": Format.JSON_LINES,
}
MAX_SHEET_ROWS = 1_048_575  # below the header
_SHEET_DIGITS = 15
_FIRST_SHEET_DAY = date(1900, 3, 1)
_NEGATIVE = re.compile(r"-[0-9][0-9.,]*")  # a carried amount, which is no formula
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Form(Record, frozen=True):
    """How the rows of a file are written. Another process can encode them, since that is slow."""

    format: Format
    headings: tuple[str, ...]

    def encode(self, rows: Iterable[Sequence[Value]]) -> bytes:
        """Each row has a value under each heading. None is a blank cell."""
        if self.format is Format.JSON_LINES:
            objects = (dict(zip(self.headings, row, strict=True)) for row in rows)
            return b"".join(to_json(each) + b"\n" for each in objects)
        if self.format is Format.XLSX:
            return pickle.dumps([list(map(_for_sheet, row)) for row in rows])
        text = io.StringIO()
        csv.writer(text).writerows([_SPELLINGS.get(type(v), _other)(v) for v in r] for r in rows)
        return text.getvalue().encode("utf-8", "replace")


def distinct(headings: Iterable[str]) -> tuple[str, ...]:
    """A heading that comes again gets a number, so that no column hides another."""
    found: dict[str, None] = {}
    for heading in headings:
        name, count = heading, 1
        while name in found:
            name = f"{heading} ({(count := count + 1)})"
        found[name] = None
    return tuple(found)


@contextmanager
def writing(stream: IO[bytes], form: Form) -> Iterator[Callable[[bytes], object]]:
    """Gives the function that takes what `form.encode` made."""
    if form.format is not Format.XLSX:
        if form.format is Format.CSV:
            stream.write(form.encode([form.headings]))
        yield stream.write
        return
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet("Rows")
    sheet.freeze_panes = "A2"

    def cell(value: Value) -> object:
        if type(value) is not tuple:
            return value
        made = WriteOnlyCell(sheet, value[1])
        made.data_type = value[0]  # or openpyxl would round a number, and take text for a formula
        return made

    def write(encoded: bytes) -> None:
        for row in pickle.loads(encoded):
            sheet.append(list(map(cell, row)))

    sheet.append([cell(("s", _sheet_text(heading))) for heading in form.headings])
    try:
        yield write
    except BaseException:
        sheet.close()
        raise
    book.save(stream)


def _text(text: str) -> str:
    return text if text[:1].isalnum() or _NEGATIVE.fullmatch(text) else guarded(text)


def _number(number: Decimal) -> str:
    return f"{number:f}" if abs(number.adjusted()) < 40 else str(number)


def _json(value: Value) -> str:
    return to_json(value).decode()


def _other(value: object) -> str:
    return _text(str(value))


_SPELLINGS: dict[type, Callable[[Any], str]] = {
    str: _text,
    Decimal: _number,
    int: str,
    bool: ("false", "true").__getitem__,
    type(None): lambda _: "",
    date: date.isoformat,
    datetime: time_text,
    **dict.fromkeys((list, tuple, dict), _json),
}


def _for_sheet(value: Value) -> object:
    """What openpyxl can be trusted with, or else the type of the cell and its text."""
    kind = type(value)
    if value is None or kind is bool or (kind is date and value >= _FIRST_SHEET_DAY):
        return value
    text = str(value) if isinstance(value, str) else _SPELLINGS.get(kind, str)(value)
    if kind is int or kind is Decimal:
        # A spreadsheet would change the last digits of a long account number.
        is_long = len(text.lstrip("-").partition(".")[0]) > _SHEET_DIGITS or "E" in text
        return "s" if is_long else "n", text
    return "s", _sheet_text(text)


def _sheet_text(text: str) -> str:
    text = _NOT_XML.sub("\ufffd", text)
    return text if len(text) <= MAX_CELL else text[: MAX_CELL - 1] + "…"
