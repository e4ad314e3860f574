"""Writes the rows below a header as a plain CSV of cases.

A row that loses anything on the way is kept but skipped, so it cannot pass on less than it asked.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from workbench.core.formats.case_sheets import column_of
from workbench.core.formats.cell_dates import serial_date
from workbench.core.formats.cells import Column, guarded, refuse_error, unguarded
from workbench.core.formats.limits import MAX_NAME
from workbench.core.formats.margins import margins
from workbench.core.formats.message_sheets import holds_values, method_named
from workbench.core.formats.sheets import Sheet, SheetRow, cell_at
from workbench.core.importing.headings import Headings, Meaning, Use
from workbench.core.importing.pages import Page, cell_name
from workbench.core.importing.records import LeftOut
from workbench.core.language.faults import BadValue
from workbench.core.language.intake import convert
from workbench.core.language.times import time_text
from workbench.core.language.values import ValueType

_NOT_SKIPPED = ("no", "n", "false", "0")
_JOINED = ("description", "tags", "skip")


class Fit(NamedTuple):
    """How a page reads as the cases of one automation."""

    headings: Headings
    header: SheetRow  # as wide as the widest row
    meanings: list[Meaning]

    def count_of(self, *uses: Use) -> int:
        return sum(meaning.use in uses for meaning in self.meanings)


class CaseWriter:
    def __init__(self, file: str, page: Page, fit: Fit, stem: str, taken: set[str]) -> None:
        self.file, self.page, self.fit, self.stem, self.taken = file, page, fit, stem, taken
        self.left_out: list[LeftOut] = []
        self.count = self.skipped = self.renamed = self.hidden = 0
        self._next: dict[str, int] = {}
        self._vocabulary = fit.headings.vocabulary
        self._texts = fit.headings.texts
        self._rows = list(self._case_rows())
        self._columns = [self._column(at) for at in range(len(fit.meanings))]
        self._has_codes = [
            any(re.fullmatch(r"0\d+", text) for text in self._cells(at))
            for at in range(len(fit.meanings))
        ]

    def csv(self) -> bytes:
        self._list_columns()
        cases = [self._case(row) for row in self._rows]
        self.count = len(cases)
        kept = [
            (at, each.column)
            for at, each in enumerate(self.fit.meanings)
            if each.column not in ("", "caseId", "Passing score", *_JOINED)
        ]
        own = [name for name in _JOINED if any(name in case for case in cases)]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["caseId", *(name for _, name in kept), *own])
        keys: list[int | str] = ["caseId", *(at for at, _ in kept), *own]
        writer.writerows([case.get(key, "") for key in keys] for case in cases)
        return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")

    def _leave(self, row: SheetRow, what: str, why: str) -> None:
        where = f' of the sheet "{self.page.title}"' if self.page.title else ""
        self.left_out.append(LeftOut(self.file, row.line, what + where, why))

    def _case_rows(self) -> Iterator[SheetRow]:
        header = self.fit.header
        repeated = [text for text in header.cells if text]
        below = [
            row
            for row in self.page.rows
            if row.number > header.number and [text for text in row.cells if text] != repeated
        ]
        not_cases = margins(Sheet(self.page.delimiter, header, below))
        asking = [
            at for at, m in enumerate(self.fit.meanings) if m.use not in (Use.OWN, Use.RECORD)
        ]
        for row in self.page.rows:
            if row.number < header.number - 1 and len(set(row.cells) - {""}) > 2:
                self._leave(row, f"Row {row.number}", "It is above the header. Move it below.")
        for row in below:
            if row.number in not_cases:
                self._leave(row, f"Row {row.number}", f"It is a row of {not_cases[row.number]}.")
            elif row.number in self.page.banners or not any(cell_at(row, at) for at in asking):
                what = f'Row {row.number} ("{next(filter(None, row.cells))[:60]}")'
                self._leave(row, what, "It is a caption: it gives nothing and expects nothing.")
            else:
                yield row

    def _list_columns(self) -> None:
        header = self.fit.header
        for at, meaning in enumerate(self.fit.meanings):
            cells = {cell_at(row, at) for row in self._rows} - {""}
            name = f'"{header.cells[at]}"' if header.cells[at] else cell_name((0, at))[:-1]
            why = ""
            if meaning.use is Use.UNPLACED and (cells or header.cells[at]):
                why = meaning.why + " The cases with a value in it are skipped." * bool(cells)
            elif meaning.use is Use.RECORD:
                why = "It is a record of testing by hand, and no part of a case."
            elif meaning.column == "Passing score" and cells:
                why = "A rubric is met or not met; it has no score."
            elif meaning.column == "Test method":
                for cell in sorted(cells):
                    if difference := method_named(cell).difference:
                        self._leave(header, f'The test method "{cell[:60]}"', difference)
            if why:
                self._leave(header, f"The column {name}", why)

    def _cells(self, at: int) -> Iterator[str]:
        """A number or a date that the workbook typed says nothing of how its text is written."""
        typed = self.page.typed
        return ("0" if (row.number, at) in typed else cell_at(row, at) for row in self._rows)

    def _column(self, at: int) -> Column:
        name, cells = self.fit.meanings[at].column, partial(self._cells, at)
        role = name if name == "asOf" else "expected" if name.startswith("expected.") else "input"
        key = name.removeprefix("context." if self.fit.headings.converses else "expected.")
        key = self._vocabulary.spelt(key) or key
        column = column_of(self._vocabulary, role, key, cells, self.page.delimiter)
        return replace(column, epoch=self.page.epoch)

    def _case(self, row: SheetRow) -> dict[int | str, str]:
        case: dict[int | str, str] = {}
        own: dict[str, list[str]] = {}
        lost = []
        for at, text in enumerate(row.cells):
            use, column, _ = self.fit.meanings[at]
            if not text or use is Use.RECORD or (column == "skip" and text.lower() in _NOT_SKIPPED):
                continue
            try:
                if trouble := self.page.troubles.get((row.number, at)):
                    raise BadValue(f"It {trouble}")
                refuse_error(text)
                if use is Use.UNPLACED:
                    lost.append(
                        f"{self.fit.header.cells[at] or cell_name((row.number, at))}: {text}"
                    )
                elif column in ("caseId", *_JOINED):
                    own.setdefault(column, []).append(unguarded(text))
                elif column == "asOf":  # loading the written file checks it
                    case[at] = self._written(text, row, at)
                else:
                    case[at] = self._checked(self._written(text, row, at), at)
            except BadValue as fault:
                self._leave(row, f"The cell {cell_name((row.number, at))}", f"{fault}.")
                if column not in ("caseId", "description", "tags"):
                    lost.append(f"{self.fit.header.cells[at]}: {text}")
        if self.fit.headings.converses:
            at = [meaning.column for meaning in self.fit.meanings].index("message")
            if at not in case:
                self._leave(row, f"Row {row.number}", "It has no message, so it is skipped.")
                case[at] = "(none)"
                lost.append("the message")
        if lost:
            own.setdefault("skip", []).append(f"not carried over: {'; '.join(lost)}")
        self.skipped += bool(lost)
        self.hidden += row.number in self.page.hidden_rows
        own["caseId"] = [self._id("".join(own.get("caseId", ())), row)]
        return case | {name: guarded("; ".join(texts)) for name, texts in own.items()}

    def _id(self, given: str, row: SheetRow) -> str:
        wanted = " ".join(given.split())[: MAX_NAME - 10] or f"{self.stem}-{row.number}"
        found = wanted
        while found in self.taken:
            self._next[wanted] = self._next.get(wanted, 1) + 1
            found = f"{wanted}-{self._next[wanted]}"
        self.renamed += found != wanted
        self.taken.add(found)
        return found

    def _checked(self, written: str, at: int) -> str:
        """What is not of its column's declared type would only be found by a run."""
        column = self._columns[at]
        if column.kind and column.kind is not ValueType.STRING:
            convert(_plain(column).value(written), column.kind, column.zone)
        return written

    def _written(self, text: str, row: SheetRow, at: int) -> str:
        """The one spelling that reads back as the cell's value, whatever else its column holds."""
        column = self._columns[at]
        if (row.number, at) in self.page.typed:
            is_time = column.kind in (ValueType.DATE, ValueType.DATE_TIME)
            day = serial_date(text, column.zone, column.epoch) if is_time else None
            return time_text(day) if day else text  # a date that lost its format
        if text not in self._texts:  # pasted text looks the same as typed text, and should be
            text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
        if self.fit.headings.converses and (name := self.fit.meanings[at].column) != "asOf":
            text = column.plain(text) if holds_values(name) else text
            return text if re.fullmatch(r"-\d+(\.\d+)?", text) else guarded(unguarded(text))
        is_text = self.page.title and not column.kind and text[0].isdigit()
        value = text if is_text and (self._has_codes[at] or text in self._texts) else None
        value = column.value(text) if value is None else value
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, Decimal):
            return f"{value:f}"
        if isinstance(value, date):
            return time_text(value)
        if not isinstance(value, str):
            return text
        plain = _plain(column)
        for spelling in (guarded(value), f"'{value}", f'="{value}"'):
            try:
                if spelling and spelling == spelling.strip() and plain.value(spelling) == value:
                    return spelling
            except BadValue:
                continue
        return text


def _plain(column: Column) -> Column:
    """The column as the written file has it, with no other cell to settle a doubt."""
    return replace(column, cells=tuple, delimiter=",")
