"""A CSV dataset. Its pieces are its own text, cut between rows."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice
from typing import IO

from workbench.core.datasets.lines import batches_of_lines
from workbench.core.datasets.records import MAX_ROW_SIZE, Format, Layout, Piece, Split
from workbench.core.datasets.tabular import squared
from workbench.core.sheets.reader import LOOK_AHEAD, early_rows, header_among, raw_rows

_CLOSED = re.compile(r'(?:[^"]|"")*+"')
_NEVER_CLOSES = 'A quote (") opens in this row and does not close. Close or double it.'


def scan(
    file: IO[bytes], name: str, recognises: Callable[[str], bool]
) -> Iterator[tuple[Layout, Piece, Split]]:
    batches = batches_of_lines(file)
    lines: list[str] = []
    while len(lines) < 10 * LOOK_AHEAD and sum(map(len, lines)) < MAX_ROW_SIZE:
        if (batch := next(batches, None)) is None:
            break
        lines += batch
    start = "\n".join(lines)
    delimiter, header = header_among(early_rows(start), recognises)
    layout = Layout(name, Format.CSV, tuple(header.cells), line=header.line, delimiter=delimiter)
    *_, written = header, *islice(raw_rows(start, delimiter, strict=True), header.number)
    line = header.line + sum(cell.count("\n") for cell in written.cells) + 1
    held: list[str] = []
    for batch in chain([lines[line - 1 :]], batches, [None]):
        held += batch or ()
        found, used = _split(held, line, layout, is_whole=batch is None)
        yield layout, Piece(line, len(found.rows), "\n".join(held[:used])), found
        held, line = held[used:], line + used


def split(piece: Piece, layout: Layout) -> Split:
    return _split(piece.text.split("\n"), piece.line, layout, is_whole=True)[0]


def _split(lines: list[str], first: int, layout: Layout, is_whole: bool) -> tuple[Split, int]:
    """Also gives how many lines were used: a quoted cell may go on in those that follow."""
    rows = _cells([*lines, ""], layout.delimiter)
    if len(rows) > len(lines):  # no quote runs past its line, or it would swallow the added one
        return squared(range(first, first + len(lines)), rows[:-1], {}, layout), len(lines)
    starts, texts, faults, used = list[int](), [], {}, 0
    for start, used, fault in _extents(lines, first, layout, is_whole):
        text = "\n".join(lines[start:used])
        if fault:
            faults[len(starts)] = fault
        starts.append(first + start)
        texts.append(text + '"' * (fault is _NEVER_CLOSES))
    return squared(starts, _cells(texts, layout.delimiter), faults, layout), used


def _cells(texts: list[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(texts, delimiter=delimiter, skipinitialspace=True))


def _extents(
    lines: list[str], first: int, layout: Layout, is_whole: bool
) -> Iterator[tuple[int, int, str]]:
    """Where each row starts and ends, and its fault. A stray quote spoils its own line only."""
    ends_open, delimiter = _ends_open(layout.delimiter), layout.delimiter
    start = hopeless = 0  # a quote that is left open before `hopeless` is known not to close
    while start < len(lines):
        end, fault = start + 1, ""
        if '"' in lines[start] and ends_open(lines[start]):
            last, is_closed = (hopeless, False)
            if start >= hopeless:
                last, is_closed = _closing(lines, start, delimiter)
            if last == len(lines) and not is_whole:
                return
            if not is_closed:
                hopeless, fault = last, _NEVER_CLOSES
            elif _are_rows(lines[start : (end := last + 1)], layout):
                fault = (
                    f'A quote (") opens in this row and runs on to line {first + last}, over what '
                    "look like rows. Close or double it."
                )
        yield start, end, fault
        start = end


def _closing(lines: list[str], start: int, delimiter: str) -> tuple[int, bool]:
    """The line that settles an open quote, and whether the row ends well there."""
    size = len(lines[start])
    for at in range(start + 1, len(lines)):
        if (size := size + len(lines[at]) + 1) > MAX_ROW_SIZE:
            return at, False
        if closed := _CLOSED.match(lines[at]):
            if lines[at][closed.end() :].partition(delimiter)[0].strip():
                return at, False
            if not _ends_open(delimiter)('"' + lines[at]):
                return at, True
    return len(lines), False


@cache
def _ends_open(delimiter: str) -> Callable[[str], object]:
    mark, opened = re.escape(delimiter), ' *"(?:[^"]++|"")*+'
    return re.compile(rf'(?:(?:{opened}"|(?! *"))[^{mark}]*+{mark})*+{opened}').fullmatch


def _are_rows(lines: list[str], layout: Layout) -> bool:
    """Two stray quotes in one column make a well-formed cell of the rows between them."""
    marks = len(layout.headings) - 1
    return marks > 1 and all(line.count(layout.delimiter) == marks for line in lines if line)
