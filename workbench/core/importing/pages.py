"""One sheet of a workbook, or one CSV file, as rows of text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date

from workbench.core.sheets.reader import SheetRow, delimiter_of, rows_of
from workbench.core.text import decode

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
    text = decode(data)
    delimiter = delimiter_of(text, recognises)
    return Page("", list(rows_of(text, delimiter, strict=True)), delimiter)


def cell_name(place: Place) -> str:
    """As a spreadsheet shows it: C7."""
    letters, rest = "", place[1] + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{place[0]}"
