"""CSV as spreadsheets save it: any delimiter and encoding, a title above, blank rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from workbench.core.language.spelling import squeezed
from workbench.core.limits import MAX_FILE_BYTES
from workbench.core.text import FileFault, decode

csv.field_size_limit(MAX_FILE_BYTES)
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_LOOK_AHEAD = 30
FENCE = ["```"]  # what ends a table that was copied from a chat


class SheetRow(NamedTuple):
    number: int  # as a spreadsheet counts them
    line: int  # in the file; a quoted cell may span several
    cells: list[str]


class Sheet(NamedTuple):
    delimiter: str
    header: SheetRow
    rows: list[SheetRow]


def is_known_heading(heading: str) -> bool:
    name = squeezed(heading)
    return name == "caseid" or name.startswith(("expected.", "set."))


def is_remark(heading: str) -> bool:
    """A column for people, unless the automation has a key of that name."""
    return bool(re.fullmatch(r"(note|comment|remark|annotation)s?|description", squeezed(heading)))


def read_sheet(data: bytes, recognises: Callable[[str], bool] = is_known_heading) -> Sheet:
    """The header is the early row with the most headings that are recognised. Cells are trimmed."""
    text = decode(data)
    hint = _HINT.match(text)
    candidates = []
    for delimiter in hint[1] if hint else ",;\t|":
        rows = islice(rows_of(text, delimiter, strict=False), bool(hint), _LOOK_AHEAD)
        for row in rows:
            score = sum(map(recognises, row.cells))
            filled = sum(map(bool, row.cells))
            candidates.append(((score, filled if score else filled > 1), delimiter, row))
    if not candidates:
        return Sheet(",", SheetRow(1, 1, []), [])
    _, delimiter, header = max(candidates, key=lambda found: (found[0], -found[2].number))
    for (score, _), each, row in candidates:
        if each == delimiter and row.number < header.number and _is_no_title(row, score, header):
            raise FileFault(
                row.line,
                f"This row is above the header on line {header.line}, so it would not be read. "
                "Keep one header, above all the rows.",
            )
    below = (row for row in rows_of(text, delimiter, strict=True) if row.number > header.number)
    return Sheet(
        delimiter, header, [row for row in below if row.cells not in (header.cells, FENCE)]
    )


def _is_no_title(row: SheetRow, recognised: int, header: SheetRow) -> bool:
    if row.cells[0].startswith("#"):
        return False
    is_as_wide = sum(map(bool, row.cells)) >= max(len(header.cells), 3)
    return is_as_wide or recognised > 1 or any(map(is_known_heading, row.cells[1:]))


def rows_of(text: str, delimiter: str, strict: bool) -> Iterator[SheetRow]:
    source = io.StringIO(text, newline=None)
    ended = False
    written: list[str] = []  # the lines of the row that is being read

    def lines() -> Iterator[str]:
        nonlocal ended
        for each in source:
            written.append(each)
            yield each
        ended = True

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for number, raw in enumerate(reader, 1):
        if ended and strict:  # the reader only asks past the end from inside a quoted cell
            raise FileFault(
                line, 'A quote (") opens in this row and never closes. Close or double it.'
            )
        if len(written) > 1 and strict:
            _check_quotes("".join(written), delimiter, line)
        written.clear()
        cells = [cell.strip().strip("\u200b\ufeff") for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield SheetRow(number, line, cells)
        line = reader.line_num + 1


def _check_quotes(row: str, delimiter: str, line: int) -> None:
    """A stray quote is closed by the next one, and the rows between would become one cell."""
    mark = re.escape(delimiter)
    for cell in re.finditer(rf'( *"(?:[^"]|"")*+")?([^{mark}\n]*)', row):
        if cell[1] and "\n" in cell[1] and cell[2].strip():
            last = line + row.count("\n", 0, cell.end())
            raise FileFault(
                line,
                f'A quote (") opens in this row and runs on to line {last}. Close or double it.',
            )


def check_width(sheet: Sheet, row: SheetRow) -> None:
    """A value with no heading would otherwise be dropped in silence."""
    headings = sheet.header.cells
    for index, cell in enumerate(row.cells):
        if cell and (index >= len(headings) or not headings[index]):
            raise FileFault(
                row.line,
                f'"{cell[:60]}" is in column {index + 1}, which has no heading. Name the column, '
                f"or put quotes round a value that contains the delimiter ({sheet.delimiter!r}).",
            )


def cell_at(row: SheetRow, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


def all_rows(data: bytes) -> list[list[str]]:
    """The delimiter, which decides how `1.234` reads, and then every row that is not blank."""
    delimiter = read_sheet(data).delimiter
    return [[delimiter], *(row.cells for row in rows_of(decode(data), delimiter, strict=True))]
