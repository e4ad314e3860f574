"""What a dataset is made of, and its limits."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct

from workbench.core.archives import MEGABYTE
from workbench.core.language.conditions import Record
from workbench.core.text import FileFault

MAX_BYTES = 4096 * MEGABYTE  # of the file, and of what it unpacks to
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2000
MAX_ROW_SIZE = MEGABYTE
PIECE_ROWS = 1000
PIECE_SIZE = MEGABYTE // 2

# Text, as CSV has it, or a JSON value from a format that has types. Empty text and None are blank.
Cell: TypeAlias = Any


class Format(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"
    JSON_LINES = "jsonl"
    PARQUET = "parquet"


class Layout(Record, frozen=True):
    """All that is known of a dataset as a whole."""

    name: str  # of its file
    format: Format
    headings: tuple[str, ...]
    rows: int = 0  # bad ones too
    pieces: int = 0
    line: int = 1  # of the header
    delimiter: str = ","
    # For each column, a few cells that settle what one cell leaves open, as all of them would.
    witnesses: tuple[tuple[str, ...], ...] = ()
    fillers: tuple[int, ...] = ()  # the lines of units and totals, which are no rows
    is_1904: bool = False  # a workbook that counts its days from that year
    notes: tuple[str, ...] = ()  # of what in the file is not read

    @property
    def is_sheet(self) -> bool:
        """Its text may stand for any type, as in a CSV of cases."""
        return self.format in (Format.CSV, Format.XLSX)


class Piece(Record, frozen=True):
    """Some rows, as they were written. Pieces come in the order of their lines."""

    line: int  # no row of it starts before this one, and none of an earlier piece starts after
    rows: int
    text: str


class Row(Struct, gc=False):
    """A row as one rule set reads it. Rows share their values, so nothing may change them."""

    line: int  # in a workbook and in Parquet, the number of the row
    id: str  # empty if it has none
    as_of: datetime | None
    input: dict[str, Any]  # as a caller might give it: `execute_ruleset` checks it
    cells: Sequence[Cell]  # one under each heading, carried columns too


class BadRow(Struct, gc=False):
    line: int
    id: str
    cause: str
    cells: Sequence[Cell]  # one under each heading, as far as they could be told apart


class Split(NamedTuple):
    """A piece in cells. Every row has one under each heading."""

    lines: Sequence[int]
    rows: Sequence[Sequence[Cell]]
    faults: dict[int, str]  # why the row at a position cannot be read
    troubles: dict[tuple[int, int], str] = {}  # the same of a cell, by its row and its column


def check_limits(line: int, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    if columns > MAX_COLUMNS:
        raise FileFault(
            line, f"This dataset is over the limit of {MAX_COLUMNS:,} columns. Leave some out."
        )
    if size > MAX_BYTES or rows > MAX_ROWS:
        limit = f"{MAX_ROWS:,} rows" if rows > MAX_ROWS else f"{MAX_BYTES // MEGABYTE:,} MB"
        raise FileFault(line, f"This dataset is over the limit of {limit}. Split it into several.")
