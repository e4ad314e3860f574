"""A workbook or a CSV file as pages of rows, each cell as the text that means the same in CSV."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from workbench.core.archives import MEGABYTE, is_zip
from workbench.core.limits import MAX_FILE_BYTES
from workbench.core.sheets.cells import EPOCH
from workbench.core.sheets.reader import SheetRow, rows_of
from workbench.core.text import FileFault, decode

if TYPE_CHECKING:
    from workbench.core.sheets.workbook_parts import Survey

MAX_CELLS = 3_000_000
MAX_SHEETS = 200
# Also the kinds that are refused, so that the refusal can say what to do.
_SUFFIXES = (".xlsx", ".xlsm", ".xltx", ".xlsb", ".xls", ".ods")
OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapper of an encrypted xlsx
SAVE_AS = "Open it and save it as .xlsx or .csv."
DAMAGED = f"This workbook is damaged, or is not xlsx. {SAVE_AS}"
UNCALCULATED = "is a formula with no saved result. Open the workbook, and save it again"
_PADDED = re.compile(r"0+(?:\\?[- ]0+)*")
# What XML cannot hold, and the underscore that would start such an escape. Never NUL.
_ESCAPED = re.compile(r"_x(?!0000)((?i:00[01][0-9a-f]|005f|007f|fff[ef]))_")
_MOST_RULED = 500  # rows, among which the headings of a sheet's tables are
Place = tuple[int, int]  # a row's number, and a position in its cells


@dataclass
class Page:
    """One sheet of a workbook, or one CSV file."""

    title: str  # empty for a CSV file
    rows: list[SheetRow] = field(default_factory=list)
    delimiter: str = ","
    typed: set[Place] = field(default_factory=set)  # numbers and dates that need no reading
    troubles: dict[Place, str] = field(default_factory=dict)  # cells with no usable value
    hidden_rows: set[int] = field(default_factory=set)
    banners: set[int] = field(default_factory=set)  # rows that are one cell, merged across
    ruled: set[Place] = field(default_factory=set)  # cells with a double line on their left
    struck: set[Place] = field(default_factory=set)  # cells that are struck through
    epoch: date = EPOCH  # the workbook's day 0
    is_hidden: bool = False


def read_pages(name: str, data: bytes, delimiter_in: Callable[[str], str]) -> list[Page]:
    """`delimiter_in` tells a CSV file's from its text."""
    if name.lower().endswith(_SUFFIXES) or data.startswith(OLD_OFFICE) or is_zip(data):
        return list(_read_workbook(data))
    text = decode(data)
    delimiter = delimiter_in(text)
    return [Page("", list(rows_of(text, delimiter, strict=True)), delimiter)]


def cell_name(place: Place) -> str:
    """As a spreadsheet shows it: C7."""
    letters, rest = "", place[1] + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{place[0]}"


def refuse_other_formats(data: bytes) -> None:
    if data.startswith(OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise FileFault(1, "This workbook is protected by a password. Save it without one.")
        raise FileFault(1, f"This is an Excel 97-2003 workbook (.xls). {SAVE_AS}")
    if not is_zip(data):
        raise FileFault(1, f"This is not an xlsx workbook, whatever its name says. {SAVE_AS}")


def refuse_other_zips(names: list[str]) -> None:
    if {"content.xml", "xl/workbook.bin"}.intersection(names):
        raise FileFault(1, f"Workbooks in the .ods and .xlsb formats are not read. {SAVE_AS}")


def check_sheet_count(count: int) -> None:
    if count > MAX_SHEETS:
        raise FileFault(1, f"This workbook has more sheets than the limit of {MAX_SHEETS}.")


@lru_cache(maxsize=1)  # two importers look at each workbook
def _read_workbook(data: bytes) -> list[Page]:
    refuse_other_formats(data)
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            return _pages(data)
    except FileFault:
        raise
    except Exception as error:  # openpyxl has no one error for a malformed file
        if isinstance(error.__cause__, FileFault):
            raise error.__cause__ from None
        raise FileFault(1, DAMAGED) from None


def _pages(data: bytes) -> list[Page]:
    from openpyxl.reader.excel import ExcelReader

    from workbench.core.sheets.workbook_parts import Parts

    with Parts(data) as parts:
        refuse_other_zips(parts.namelist())
        reader: Any = ExcelReader(
            io.BytesIO(data), read_only=True, data_only=True, keep_links=False
        )
        reader.archive = parts
        reader.read_manifest()
        reader.read_workbook()
        check_sheet_count(len(reader.parser.sheets))
        reader.read_strings = lambda: _read_strings(reader)
        reader.read()
        pages, budget = [], _Budget()
        for sheet in reader.wb.worksheets:
            page = Page(
                sheet.title, is_hidden=sheet.sheet_state != "visible", epoch=reader.wb.epoch.date()
            )
            if not page.is_hidden:
                _fill(page, sheet, parts.survey(sheet._worksheet_path), budget)
            pages.append(page)
        return pages


def _read_strings(reader: Any) -> None:
    """As openpyxl does, but it drops each `x005F_`, by which an escape is told from its text."""
    from openpyxl.cell.text import Text
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    if (part := reader.package.find(SHARED_STRINGS)) is not None:
        with reader.archive.open(part.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    text: Any = Text.from_tree(node)
                    reader.shared_strings.append(text.content)
                    node.clear()


class _Budget:
    """The text that a workbook may still expand to. One shared text, or one merged cell, can stand
    for any number of copies."""

    cells = characters = 0

    def spend(self, cells: int = 0, characters: int = 0) -> None:
        self.cells += cells
        self.characters += characters
        if self.cells > MAX_CELLS or self.characters > MAX_FILE_BYTES:
            raise FileFault(
                1,
                f"This workbook is over the limit of {MAX_CELLS:,} cells or "
                f"{MAX_FILE_BYTES // MEGABYTE} MB of text. Split it into several.",
            )


def _fill(page: Page, sheet: Any, survey: "Survey", budget: _Budget) -> None:
    if not survey.height:
        return
    budget.spend(cells=survey.height * survey.width)
    page.hidden_rows = survey.hidden
    grid: dict[int, list[str]] = {}
    # The size that a sheet declares is often wrong, so the surveyed one is given.
    for number, row in enumerate(sheet.iter_rows(1, survey.height, 1, survey.width), 1):
        cells = [""] * survey.width
        for at, cell in enumerate(row):
            if (number, at + 1) in survey.uncalculated:
                cells[at] = "=?"
                page.troubles[number, at] = UNCALCULATED
            elif cell.value is not None:
                cells[at], is_typed = cell_text(cell.value, cell.number_format)
                budget.spend(characters=len(cells[at]))
                if cell.data_type == "e":
                    page.troubles[number, at] = f"holds the error {cell.value}. Mend its formula"
                elif is_typed:
                    page.typed.add((number, at))
                if _is_struck(cell):
                    page.struck.add((number, at))
                if number <= _MOST_RULED:
                    page.ruled.update((number, at + step) for step in _double_sides(cell))
        if any(cells):
            grid[number] = cells
    _spread_merged(page, grid, survey, budget)
    for number, cells in grid.items():
        while not cells[-1]:
            cells.pop()
        page.rows.append(SheetRow(number, number, cells))


def _is_struck(cell: Any) -> bool:
    try:
        return bool(cell.font.strike)
    except IndexError:  # some programs write no fonts at all
        return False


def _double_sides(cell: Any) -> list[int]:
    """0 for a double line on its left, and 1 for one on its right."""
    try:
        sides = cell.border.left, cell.border.right
    except IndexError:  # some programs write no borders at all
        return []
    return [at for at, side in enumerate(sides) if side and side.style == "double"]


def _spread_merged(
    page: Page, grid: dict[int, list[str]], survey: "Survey", budget: _Budget
) -> None:
    """A merged cell's value holds in every row and column that it covers. A banner stays one."""
    filled = {number: sum(map(bool, cells)) for number, cells in grid.items()}
    for left, top, right, bottom in survey.merged:
        if top not in grid or not 0 < left <= survey.width or not (text := grid[top][left - 1]):
            continue
        if filled[top] == 1 and right > left:
            page.banners.add(top)
            continue
        rows, columns = range(top, min(bottom, survey.height) + 1), range(left - 1, right)
        columns = columns[: survey.width - left + 1]
        budget.spend(len(rows) * len(columns), len(rows) * len(columns) * len(text))
        for place in ((number, at) for number in rows if number in grid for at in columns):
            grid[place[0]][place[1]] = text
            if (top, left - 1) in page.typed:
                page.typed.add(place)
            if trouble := page.troubles.get((top, left - 1)):
                page.troubles[place] = trouble


def cell_text(value: object, number_format: str) -> tuple[str, bool]:
    """The text, and whether it is already written as a CSV of cases would have it."""
    if isinstance(value, bool):
        return str(value).lower(), True
    if isinstance(value, int | float):
        # Excel keeps 15 digits. Those after them are the noise of binary fractions.
        text = str(value) if isinstance(value, int) else f"{Decimal(f'{value:.15g}'):f}"
        pattern = number_format.replace("\\", "")
        if text.isdigit() and _PADDED.fullmatch(number_format) and len(text) <= pattern.count("0"):
            digits = iter(text.zfill(pattern.count("0")))  # a postal code, shown with its zeros
            shown = "".join(next(digits) if mark == "0" else mark for mark in pattern)
            return shown, shown == text
        return text, True
    if isinstance(value, datetime):
        moment = (value + timedelta(milliseconds=500)).replace(microsecond=0)
        return (moment.date() if moment.time() == time() else moment).isoformat(), True
    if isinstance(value, date):
        return value.isoformat(), True
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes"), False
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}", False
    text = _ESCAPED.sub(lambda found: chr(int(found[1], 16)), str(value))
    return re.sub(r"\r\n?", "\n", text).strip().strip("\u200b\ufeff"), False
