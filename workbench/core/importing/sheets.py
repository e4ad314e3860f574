"""Cases from a CSV file or a workbook, into the automation that their columns fit."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.formats.case_sheets import column_of
from workbench.core.formats.cases import read_cases
from workbench.core.formats.filler_rows import filler_rows
from workbench.core.formats.loading import load_project
from workbench.core.formats.message_sheets import holds_values, method_named
from workbench.core.importing.copilot import import_kit, kit_header
from workbench.core.importing.headings import ColumnUse, Headings, Meaning
from workbench.core.importing.records import Imported, ImportSource, LeftOut, untaken
from workbench.core.language import intake
from workbench.core.language.spelling import squeezed
from workbench.core.language.times import time_text
from workbench.core.language.values import ValueType
from workbench.core.language.wording import count, suggest
from workbench.core.limits import MAX_CASES, MAX_NAME
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.core.sheets.cells import Column, guarded, refuse_error, serial_date, unguarded
from workbench.core.sheets.reader import (
    LOOK_AHEAD,
    Sheet,
    SheetRow,
    cell_at,
    delimiter_of,
    is_known_heading,
)
from workbench.core.sheets.workbooks import (
    Page,
    cell_name,
    read_pages,
)
from workbench.core.text import FileFault

MAX_COLUMNS = 1000
_NOT_SKIPPED = ("no", "n", "false", "0")
_JOINED = ("description", "tags", "skip")

IF_TABLE = 'If it is a decision table, write "Hit policy: unique" above it, or give --as tables.'


class Fit(NamedTuple):
    """How a page reads as the cases of one automation."""

    headings: Headings
    header: SheetRow  # as wide as the widest row
    meanings: list[Meaning]

    def count_of(self, *uses: ColumnUse) -> int:
        return sum(meaning.use in uses for meaning in self.meanings)


class CaseWriter:
    """Writes the rows below a header as a plain CSV of cases.

    A row that loses anything is kept but skipped, so it cannot pass on less than it asked.
    """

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
        not_cases = filler_rows(Sheet(self.page.delimiter, header, below))
        asking = [
            at
            for at, m in enumerate(self.fit.meanings)
            if m.use not in (ColumnUse.OWN, ColumnUse.RECORD)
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
            if meaning.use is ColumnUse.UNPLACED and (cells or header.cells[at]):
                why = meaning.why + " The cases with a value in it are skipped." * bool(cells)
            elif meaning.use is ColumnUse.RECORD:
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
            if (
                not text
                or use is ColumnUse.RECORD
                or (column == "skip" and text.lower() in _NOT_SKIPPED)
            ):
                continue
            try:
                if trouble := self.page.troubles.get((row.number, at)):
                    raise BadValue(f"It {trouble}")
                refuse_error(text)
                if use is ColumnUse.UNPLACED:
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
            intake.convert(_plain(column).value(written), column.kind, column.zone)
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


def claims(source: ImportSource) -> list[str]:
    return list(source.files)


def convert(source: ImportSource) -> Imported:
    ((name, data),) = source.files.items()
    return import_cases(name, data, source.existing, source.automation)


def import_cases(
    name: str, data: bytes, existing: Files, automation: str | None = None
) -> Imported:
    project = load_project(existing)
    try:
        candidates = _candidates(project, automation)

        def is_heading(text: str) -> bool:
            return any(each.of(text).column for each in candidates)

        pages = read_pages(name, data, partial(delimiter_of, recognises=is_heading))
        if any(map(kit_header, pages)):
            return import_kit(name, pages, existing, automation)
        cases, faults = cases_of(name, pages, candidates, project, existing)
        if not cases.files:
            raise (
                faults[0] if faults else FileFault(1, "There are no cases in this file to import.")
            )
        return cases
    except FileFault as fault:
        raise ProblemsError([Problem(name, fault.line, str(fault))]) from None


def _candidates(project: ParsedProject, automation: str | None) -> list[Headings]:
    if automation and automation not in project.automations:
        hint = suggest(automation, project.automations)
        raise FileFault(1, f'There is no automation "{automation}" to put these cases in.{hint}')
    if not project.automations:
        raise FileFault(
            1, f"Cases need something to test. Add or import an automation first. {IF_TABLE}"
        )
    return headings_of(project, [automation] if automation else list(project.automations))


def headings_of(project: ParsedProject, names: list[str]) -> list[Headings]:
    return [Headings(Vocabulary.of(project, name)) for name in names]


def cases_of(
    name: str,
    pages: list[Page],
    candidates: list[Headings],
    project: ParsedProject,
    existing: Files,
) -> tuple[Imported, list[FileFault]]:
    """The cases on these pages, and why each page that holds none does not."""
    stem = PurePosixPath(name.replace("\\", "/")).stem
    left_out: list[LeftOut] = []
    fitted: list[tuple[Page, Fit]] = []
    faults: list[FileFault] = []
    for page in pages:
        try:
            if page.is_hidden:
                raise FileFault(1, "It is hidden. Show it, if its rows are cases or rules.")
            if page.rows:
                fitted.append((page, best_fit(page, candidates, stem)))
        except FileFault as fault:
            faults += [] if page.is_hidden else [fault]
            left_out.append(LeftOut(name, fault.line, f'The sheet "{page.title}"', str(fault)))
    # Any sheet fits an action that takes anything, a read-me too.
    if any(fit.count_of(ColumnUse.EXPECTED) for _, fit in fitted):
        for page, fit in list(fitted):
            if fit.headings.takes_anything and not fit.count_of(ColumnUse.EXPECTED):
                fitted.remove((page, fit))
                why = "It expects nothing. Add a column named expected.<key>, if it holds cases."
                left_out.append(LeftOut(name, 1, f'The sheet "{page.title}"', why))
    paths: list[str] = []
    for page, fit in fitted:
        base = _slug(stem if len(fitted) == 1 else f"{stem}-{page.title}")
        path = f"{fit.headings.vocabulary.automation.folder}/tests/{base}"
        paths.append(untaken(path, paths, ".csv", len(paths) + 1))
    others = {path: data for path, data in existing.items() if path not in paths}
    files, made = {}, []
    taken: dict[str, set[str]] = {}
    for path, (page, fit) in zip(paths, fitted, strict=True):
        owner = fit.headings.vocabulary.name
        if owner not in taken:
            taken[owner] = {case.case_id for case in read_cases(project, others, owner, [])}
        writer = CaseWriter(name, page, fit, PurePosixPath(path).stem, taken[owner])
        data = writer.csv()
        left_out += writer.left_out
        if writer.count:
            files[path] = data
            made.append(" ".join(_sentences(name, path, writer)))
        elif page.title:
            left_out.append(LeftOut(name, 1, f'The sheet "{page.title}"', "It has no cases."))
    return Imported(files, tuple(made), tuple(left_out)), faults


def _slug(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text.lower()).strip("-._")[:80] or "imported"


def best_fit(page: Page, candidates: list[Headings], stem: str) -> Fit:
    width = max(len(row.cells) for row in page.rows)
    if width > MAX_COLUMNS or len(page.rows) > MAX_CASES + LOOK_AHEAD:
        raise FileFault(1, f"The limit is {MAX_CASES:,} rows and {MAX_COLUMNS:,} columns.")
    fits = [fit for headings in candidates if (fit := _fit(page, headings, width))]
    if not fits:
        first = max(page.rows[:LOOK_AHEAD], key=lambda row: len(set(row.cells)))
        listed = ", ".join(f'"{text[:40]}"' for text in first.cells[:8] if text)
        whose = candidates[0].vocabulary.name if len(candidates) == 1 else "any automation"
        raise FileFault(
            first.line,
            f"The columns ({listed}) do not fit {whose}. Name them after its inputs and "
            f"expected.<key>, or Question and Expected response for an assistant. {IF_TABLE}",
        )

    def rank(fit: Fit) -> tuple[bool, bool, int]:
        owner = fit.headings.vocabulary.automation
        takes_anything = not (
            owner.inputs or fit.headings.vocabulary.read or fit.headings.converses
        )
        is_named = squeezed(owner.name) in (squeezed(page.title), squeezed(stem))
        return is_named, not takes_anything, fit.count_of(ColumnUse.INPUT, ColumnUse.EXPECTED)

    top = max(map(rank, fits))
    best, *equal = (fit for fit in fits if rank(fit) == top)
    if equal:
        names = " and ".join(fit.headings.vocabulary.name for fit in (best, *equal))
        raise FileFault(best.header.line, f"These columns fit {names}. Name the automation.")
    return best


def _fit(page: Page, headings: Headings, width: int) -> Fit | None:
    def padded(row: SheetRow) -> list[str]:
        return [cell_at(row, at) for at in range(width)]

    def score(row: SheetRow) -> tuple[int, int]:
        if headings.takes_anything and (known := sum(map(is_known_heading, row.cells))):
            return known + MAX_COLUMNS, -row.number  # any row of words would fit as well
        return len({headings.of(text).column for text in set(row.cells)} - {""}), -row.number

    early = page.rows[:LOOK_AHEAD]
    header = max(early, key=score)
    at = early.index(header)
    # Of "Inputs | Expected" above "tier | refund", the lower row is the header.
    if at + 1 < len(early) and score(early[at + 1])[0] == score(header)[0]:
        lower = {headings.of(text).use for text in early[at + 1].cells}
        if ColumnUse.INPUT in lower and all(
            headings.of(t).use is not ColumnUse.INPUT for t in header.cells
        ):
            at += 1
    header = early[at]
    above = early[at - 1] if at and early[at - 1].number == header.number - 1 else None
    groups = padded(above) if above else [""] * width
    texts = [" ".join(text.split()) for text in padded(header)]
    values = [{cell_at(row, n) for row in page.rows[at + 1 :]} for n in range(width)]
    meanings = headings.of_row(texts, groups, values)
    fit = Fit(headings, header._replace(cells=texts), meanings)
    if headings.converses:
        return fit if any(meaning.column == "message" for meaning in meanings) else None
    return fit if fit.count_of(ColumnUse.INPUT, ColumnUse.EXPECTED) else None


def _sentences(name: str, path: str, writer: CaseWriter) -> Iterator[str]:
    fit, title = writer.fit, writer.page.title
    source = f'the sheet "{title}" of {name}' if title else name
    cases = count(writer.count, "case")
    yield f"{cases} for {fit.headings.vocabulary.name}, from {source}, in {path}."
    if mapped := [
        f'"{text}" as {meaning.column}'
        for text, meaning in zip(fit.header.cells, fit.meanings, strict=True)
        if meaning.column not in ("", text, "Passing score")
    ]:
        yield f"Read {', '.join(mapped)}."
    if writer.page.rows[0].number < fit.header.number:
        yield f"The header is row {fit.header.number}; the rows above it are not cases."
    for number, what in (
        (writer.hidden, "Hidden rows, imported like the others"),
        (writer.renamed, "Ids that were taken, and now end in a number"),
        (writer.skipped, "Skipped until what was left out is mended"),
    ):
        if number:
            yield f"{what}: {number:,}."
