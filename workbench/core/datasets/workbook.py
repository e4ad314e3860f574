"""An xlsx dataset: the sheet whose headings suit the rules best, or else the first."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO

from workbench.core.archives import MEGABYTE, is_zip
from workbench.core.datasets.packed import pieces_of, split
from workbench.core.datasets.records import PIECE_ROWS, PIECE_SIZE, Format, Layout, Piece, Split
from workbench.core.datasets.tabular import squared
from workbench.core.datasets.workbook_rows import Workbook, WorkbookRow
from workbench.core.sheets.reader import LOOK_AHEAD, SheetRow, header_among
from workbench.core.sheets.workbooks import (
    DAMAGED,
    check_sheet_count,
    refuse_other_formats,
)
from workbench.core.text import FileFault

__all__ = ["scan", "split"]


def scan(
    file: IO[bytes], name: str, recognises: Callable[[str], bool]
) -> Iterator[tuple[Layout, Piece, Split]]:
    file.seek(0)
    if not is_zip(start := file.read(MEGABYTE)):
        refuse_other_formats(start)
    try:
        with Workbook(file) as book:
            layout, path = _chosen(book, name, recognises)
            rows = (row for row in book.rows(path) if row.number > layout.line)
            for batch in _batches(_spread(rows, book.merged(path), len(layout.headings))):
                found = squared([r.number for r in batch], [r.cells for r in batch], {}, layout)
                troubled = {row.number: row.troubles for row in batch if row.troubles}
                troubles = {
                    (at, column): why
                    for at, line in enumerate(found.lines)
                    for column, why in troubled.get(line, {}).items()
                }
                yield from pieces_of(found._replace(troubles=troubles), layout)
    except FileFault:
        raise
    except Exception:  # zip files and XML have no one error for a malformed file
        raise FileFault(1, DAMAGED) from None


def _chosen(book: Workbook, name: str, recognises: Callable[[str], bool]) -> tuple[Layout, str]:
    check_sheet_count(len(book.sheets))
    starts = {}
    for title, path in book.sheets.items():
        early = islice(book.rows(path), LOOK_AHEAD)
        if rows := [SheetRow(at, at, list(map(str, cells))) for at, cells, _ in early]:
            score = max(sum(map(recognises, row.cells)) for row in rows)
            starts[title] = (score, len(rows) > 1), rows
    if not starts:
        raise FileFault(1, "This workbook has no rows in any sheet that is shown.")
    title = max(starts, key=lambda each: starts[each][0])
    _, header = header_among(((",", row) for row in starts.pop(title)[1]), recognises)
    others = ", ".join(f'"{each}"' for each in starts)
    notes = (f'Only the sheet "{title}" is read, and not {others}.',) * bool(others)
    headings = tuple(header.cells)
    layout = Layout(
        name, Format.XLSX, headings, line=header.line, is_1904=book.is_1904, notes=notes
    )
    return layout, book.sheets[title]


def _spread(
    rows: Iterator[WorkbookRow], merged: dict[int, list[tuple[range, int]]], width: int
) -> Iterator[WorkbookRow]:
    """A merged cell's value holds wherever it lies. A row that is one such cell is a caption."""
    held: dict[int, tuple[object, str | None, int]] = {}
    for row in rows:
        number, cells, troubles = row
        is_alone = number in merged and len(cells) - cells.count("") == 1
        cells += [""] * (width - len(cells))
        is_caption = False
        for span, bottom in merged.get(number, ()):
            if span[0] < width and cells[span[0]] != "":
                is_caption = is_alone and len(span) > 1
                covered = () if is_caption else span[: width - span[0]]
                held |= dict.fromkeys(covered, (cells[span[0]], troubles.get(span[0]), bottom))
        held = {at: each for at, each in held.items() if each[2] >= number}
        for at, (cell, trouble, _) in held.items():
            cells[at] = cell
            troubles |= {at: trouble} if trouble else {}
        if not is_caption:
            yield row


def _batches(rows: Iterator[WorkbookRow]) -> Iterator[list[WorkbookRow]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(cell) if type(cell) is str else 8 for cell in row.cells) + len(row.cells)
        if len(batch) == PIECE_ROWS or size >= PIECE_SIZE:
            yield batch
            batch, size = [], 0
    yield batch
