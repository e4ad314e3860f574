"""The one reader of CSV, as spreadsheets save it: any delimiter, a title above, blank rows.

`read_sheet` gives a header and the rows below it. It is made of `early_rows`, among which a header
is sought, and `rows_of`, which trims what `raw_rows` splits. Other formats pick their own header
from those.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from typing import NamedTuple

from workbench.core.language.spelling import squeezed
from workbench.core.text import FileFault, decode

csv.field_size_limit(2**31 - 1)  # it is the whole file that has a limit
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
LOOK_AHEAD = 30  # rows, among which the header is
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
    delimiter, header = header_among(early_rows(text), recognises)
    rows, skipped = rows_of(text, delimiter, strict=True), (header.cells, FENCE)
    below = [row for row in rows if row.number > header.number and row.cells not in skipped]
    return Sheet(delimiter, header, below)


def header_among(
    early: Iterable[tuple[str, SheetRow]], recognises: Callable[[str], bool]
) -> tuple[str, SheetRow]:
    """The delimiter and the header, which has no cells if there are no rows at all."""
    candidates = []
    for delimiter, row in early:
        score = sum(map(recognises, row.cells))
        filled = sum(map(bool, row.cells))
        candidates.append(((score, filled if score else filled > 1), delimiter, row))
    if not candidates:
        return ",", SheetRow(1, 1, [])
    _, delimiter, header = max(candidates, key=lambda found: (found[0], -found[2].number))
    for (score, _), each, row in candidates:
        if each == delimiter and row.number < header.number and _is_no_title(row, score, header):
            raise FileFault(
                row.line,
                f"This row is above the header on line {header.line}, so it would not be read. "
                "Keep one header, above all the rows.",
            )
    return delimiter, header


def _is_no_title(row: SheetRow, recognised: int, header: SheetRow) -> bool:
    if row.cells[0].startswith("#"):
        return False
    is_as_wide = sum(map(bool, row.cells)) >= max(len(header.cells), 3)
    return is_as_wide or recognised > 1 or any(map(is_known_heading, row.cells[1:]))


def early_rows(text: str) -> Iterator[tuple[str, SheetRow]]:
    """The rows that may be the header, under each delimiter that the file may have."""
    hint = _HINT.match(text)
    for delimiter in hint[1] if hint else ",;\t|":
        for row in islice(rows_of(text, delimiter, strict=False), bool(hint), LOOK_AHEAD):
            yield delimiter, row


def delimiter_of(text: str, recognises: Callable[[str], bool] = is_known_heading) -> str:
    """For a file whose header is not settled: the one that makes the best header of any row."""

    def score(found: tuple[str, SheetRow]) -> tuple[int, int]:
        return sum(map(recognises, set(found[1].cells))), len(found[1].cells)

    return max(early_rows(text), key=score, default=(",",))[0]


def rows_of(text: str, delimiter: str, strict: bool) -> Iterator[SheetRow]:
    """The rows that are not blank, with their cells trimmed and no empty ones at the end."""
    has_unseen = "\u200b" in text or "\ufeff" in text
    whole = _single_lines(text, delimiter) if strict else None
    for number, line, written in whole or raw_rows(text, delimiter, strict):
        cells = list(map(str.strip, written))
        if has_unseen:
            cells = [cell.strip("\u200b\ufeff") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield SheetRow(number, line, cells)


def _single_lines(text: str, delimiter: str) -> Iterator[tuple[int, int, list[str]]] | None:
    """`raw_rows` at one go, if no quote runs past the end of its line."""
    # A quote that is open in the last line swallows the one that is added.
    lines = chain(io.StringIO(text, newline=None), "\n")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = list(reader)
    return zip(count(1), count(1), rows) if reader.line_num == len(rows) else None


def raw_rows(
    text: str, delimiter: str, strict: bool = False, skips_spaces: bool = True
) -> Iterator[SheetRow]:
    """Every row, one at a time. `strict` refuses a stray quote, which would swallow rows."""
    source = io.StringIO(text, newline=None)
    ended = False
    written: list[str] = []  # the lines of the row that is being read

    def lines() -> Iterator[str]:
        nonlocal ended
        for each in source:
            written.append(each)
            yield each
        ended = True

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=skips_spaces)
    line = 1
    for number, cells in enumerate(reader, 1):
        if ended and strict:  # the reader only asks past the end from inside a quoted cell
            raise FileFault(
                line, 'A quote (") opens in this row and never closes. Close or double it.'
            )
        if len(written) > 1 and strict:
            _check_quotes("".join(written), delimiter, line)
        written.clear()
        yield SheetRow(number, line, cells)
        line = reader.line_num + 1


def written_cells(text: str, delimiter: str) -> Iterator[re.Match[str]]:
    """Each cell as it is written: the part in quotes, the rest, and what ends it."""
    mark = re.escape(delimiter)
    return re.finditer(rf'( *"(?:[^"]|"")*+"|)([^{mark}\n]*)({mark}|\n|\Z)', text)


def _check_quotes(row: str, delimiter: str, line: int) -> None:
    """A stray quote is closed by the next one, and the rows between would become one cell."""
    for cell in written_cells(row, delimiter):
        if "\n" in cell[1] and cell[2].strip():
            last = line + row.count("\n", 0, cell.end(2))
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


def cells_at(rows: list[SheetRow], index: int) -> list[str]:
    return [cells[index] if index < len(cells) else "" for _, _, cells in rows]


def all_rows(data: bytes) -> list[list[str]]:
    """The delimiter, which decides how `1.234` reads, and then every row that is not blank."""
    delimiter = read_sheet(data).delimiter
    return [[delimiter], *(row.cells for row in rows_of(decode(data), delimiter, strict=True))]
