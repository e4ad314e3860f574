"""Writes a workbook whose cells come back as the very text that they were given."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import zip_longest
from typing import Any, NamedTuple

from workbench.core.faults import BadValue

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_CELL = 32_767  # characters, as Excel has it
_MAX_TITLE = 31
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_NOT_IN_TITLES = re.compile(r"[\\/?*\[\]:'\x00-\x1f]")
# A spreadsheet gives such a number back as it is written here: not 1.10, 007 or 25 digits.
_EXACT_NUMBER = re.compile(r"(?!-0\Z)(?=.{1,15}\Z)-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")
_WIDTHS = 12, 60


class NewSheet(NamedTuple):
    """`facts` stand above the headings, each a label and its value. The headings of the columns in
    `accented` have a colour of their own."""

    title: str
    facts: Sequence[tuple[str, str]]
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    accented: Sequence[int] = ()


def workbook_bytes(sheets: Sequence[NewSheet]) -> bytes:
    """No cell is a formula. Raises BadValue for text that no cell can hold."""
    from openpyxl import Workbook

    for sheet in sheets:
        texts = (text for row in (*sheet.facts, sheet.headings, *sheet.rows) for text in row)
        if long := next((text for text in texts if len(_escaped(text)) > MAX_CELL), None):
            raise BadValue(
                f'In {sheet.title}, the cell "{long[:30]}…" is longer than the {MAX_CELL:,} '
                "characters that a workbook's cell can hold. Shorten it"
            )
    book, data = Workbook(write_only=True), io.BytesIO()
    for sheet, title in zip(sheets, _titles(each.title for each in sheets), strict=True):
        _fill(book.create_sheet(title), sheet)
    book.save(data)
    return data.getvalue()


def _escaped(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _titles(wanted: Iterable[str]) -> Iterator[str]:
    taken = {"history"}  # Excel keeps that name for itself
    for each in wanted:
        # Excel counts in UTF-16, where an emoji is two.
        cut = _NOT_IN_TITLES.sub("-", each).encode("utf-16-le")[: 2 * _MAX_TITLE]
        title = stem = cut.decode("utf-16-le", "ignore") or "table"
        number = 1
        while title.casefold() in taken:
            number += 1
            title = f"{stem[:-6] or stem} {number}"
        taken.add(title.casefold())
        yield title


def _fill(page: Any, sheet: NewSheet) -> None:
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    columns = list(zip_longest(sheet.headings, *sheet.rows, fillvalue=""))
    are_numbers = [
        any(column[1:]) and all(_EXACT_NUMBER.fullmatch(text) for text in column[1:] if text)
        for column in columns
    ]
    for at, column in enumerate(columns):
        size = page.column_dimensions[get_column_letter(at + 1)]
        size.width = min(max(_WIDTHS[0], max(map(len, column)) + 3), _WIDTHS[1])
        if not are_numbers[at]:
            size.number_format = "@"  # so that 1/2, typed in a new row, does not become a date
    page.freeze_panes = f"A{len(sheet.facts) + 3}"
    cell = _cell_maker(page)
    for label, value in sheet.facts:
        page.append([cell(label, font=Font(name="Calibri", size=11, color="595959")), cell(value)])
    page.append([])
    bold = Font(name="Calibri", size=11, bold=True)
    page.append(
        cell(
            text,
            font=bold,
            fill=PatternFill("solid", "DDEBDA" if at in sheet.accented else "DEE6F2"),
            alignment=Alignment("right" if are_numbers[at] else "left"),
        )
        for at, text in enumerate(sheet.headings)
    )
    for row in sheet.rows:
        page.append(
            (Decimal(text) if are_numbers[at] else cell(text)) if text else None
            for at, text in enumerate(row)
        )


def _cell_maker(page: Any) -> Callable[..., Any]:
    from openpyxl.cell import WriteOnlyCell

    def cell(text: str, **style: object) -> Any:
        made = WriteOnlyCell(page, _escaped(text))
        made.data_type = "s"  # openpyxl takes =1+1 for a formula, and #N/A for an error
        made.number_format = "@"
        if text.startswith(("=", "+", "-", "@", "'")):
            made.quotePrefix = True  # it stays text when somebody edits it
        for name, value in style.items():
            setattr(made, name, value)
        return made

    return cell
