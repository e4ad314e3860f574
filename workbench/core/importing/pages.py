"""One sheet of a workbook, or one CSV file, as rows of text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from itertools import islice

from workbench.core.sheets.reader import SheetRow, rows_of
from workbench.core.text import decode

LOOK_AHEAD = 30
Place = tuple[int, int]  # a row's number, and a position in its cells


@dataclass
class Page:
    title: str  # empty for a CSV file
    rows: list[SheetRow] = field(default_factory=list)
    delimiter: str = ","
    typed: set[Place] = field(default_factory=set)  # numbers and dates that need no reading
    troubles: dict[Place, str] = field(default_factory=dict)  # cells with no usable value
    hidden_rows: set[int] = field(default_factory=set)
    banners: set[int] = field(default_factory=set)  # rows that are one cell, merged across
    epoch: date = date(1899, 12, 30)  # the workbook's day 0
    is_hidden: bool = False


def csv_page(data: bytes, recognises: Callable[[str], bool]) -> Page:
    """The delimiter is the one that makes the best header of an early row."""
    text = decode(data)

    def score(delimiter: str) -> tuple[int, int]:
        rows = islice(rows_of(text, delimiter, strict=False), LOOK_AHEAD)
        scores = ((sum(map(recognises, set(row.cells))), len(row.cells)) for row in rows)
        return max(scores, default=(0, 0))

    delimiter = max(",;\t|", key=score)
    return Page("", list(rows_of(text, delimiter, strict=True)), delimiter)


def cell_name(place: Place) -> str:
    """As a spreadsheet shows it: C7."""
    letters, rest = "", place[1] + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{place[0]}"
