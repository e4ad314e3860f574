"""The rows of a table of cases that are no cases: units below the header, totals at the end.

A case that is dropped cannot fail, so a row counts as one of these only on strong evidence.
"""

import re
from collections.abc import Iterable
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.sheets.cells import number_readings
from workbench.core.sheets.reader import Sheet, SheetRow, cell_at

_TOTAL = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt|summa|yhteensä|totaal|totale|合計|合计):?",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"\([^\d()]{1,20}\)|\[[^\d\[\]\",]{1,20}\]|[-%$€£¥]|°[CF]|EUR|USD|GBP|CHF|SEK|JPY"
    r"|(?i:[km]?g|[kcm]?m|m?s|h|min|pcs|lbs?|units?|years?|months?|days?|hours?|percent|count)"
)


def filler_rows(sheet: Sheet) -> dict[int, str]:
    """What each such row holds, by its number."""
    found, rows = {}, sheet.rows
    if len(rows) > 1 and is_units(rows[0], rows[1:50]):
        found[rows[0].number], rows = "units", rows[1:]
    if len(rows) > 2 and is_totals(rows[-1], rows[:-1]):
        found[rows[-1].number] = "totals"
    return found


def _numbers(text: str) -> dict[str, Decimal]:
    try:
        return number_readings(text, declared=True)
    except BadValue:
        return {}


def is_units(row: SheetRow, below: list[SheetRow]) -> bool:
    """Nothing but units, and one of them where the rows below have nothing but numbers."""
    if not all(_UNIT.fullmatch(text) for text in row.cells if text):
        return False
    # Beside other text a dash may be a case's way to say "none", as in `S,-`.
    units = set(row.cells) - {"", "-"} or {"-"}
    columns = (
        {cell_at(each, at) for each in below} - {""}
        for at, text in enumerate(row.cells)
        if text in units
    )
    return any(cells and all(map(_numbers, cells)) for cells in columns)


def is_totals(row: SheetRow, above: Iterable[SheetRow]) -> bool:
    """A word for a total, and then nothing but the sums of the columns."""
    (_, label), *sums = ((at, text) for at, text in enumerate(row.cells) if text)
    if not _TOTAL.fullmatch(label) or not sums:
        return False
    rests = {at: _numbers(text) for at, text in sums}
    for each in above:
        for at, rest in rests.items():
            for point, number in _numbers(cell_at(each, at)).items():
                if point in rest:
                    rest[point] -= number
    return all(any(abs(n) < Decimal("0.005") for n in rest.values()) for rest in rests.values())
