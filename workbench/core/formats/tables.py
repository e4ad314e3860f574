"""A lookup table: a CSV whose rows become ordinary rules."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from workbench.core.formats.cells import Column
from workbench.core.formats.margins import is_units
from workbench.core.formats.reading import Reader
from workbench.core.formats.sheets import Sheet, SheetRow, cell_at, check_width, read_sheet
from workbench.core.formats.spelling import squeezed
from workbench.core.formats.table_cells import ANYTHING, Cell
from workbench.core.formats.text import FileFault
from workbench.core.language.conditions import AllOf
from workbench.core.language.faults import BadValue
from workbench.core.language.keys import segments
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.fields import field_at
from workbench.core.model.steps import SetStep

REMARKS = ("note", "notes", "comment", "comments", "remarks", "description", "annotation")
T = TypeVar("T")
Headings = list[tuple[str, int]]


def read_table(data: bytes, reader: Reader, known_keys: set[str], into: str | None = None) -> Table:
    """Headings in any letter case mean the rule set's own spelling of a key.

    With `into`, the outputs are fields of that key, and have nothing to do with other keys.
    """
    spellings = {squeezed(key): key for key in sorted(known_keys)}

    def key_of(heading: str, respell: bool = True) -> str:
        if re.fullmatch(r"`[^`]+`", heading) and heading not in known_keys:
            return heading[1:-1]
        is_exact = heading in known_keys or not respell
        return heading if is_exact else spellings.get(squeezed(heading), heading)

    keys: Headings = []
    outputs: Headings = []
    try:
        sheet = read_sheet(data)
        for index, heading in enumerate(sheet.header.cells):
            if heading.lower().startswith("set."):
                key = key_of(heading[4:].strip(), respell=not into)
                _check_heading(key, key in dict(outputs), sheet)
                outputs.append((key, index))
            elif heading and (key_of(heading) in known_keys or squeezed(heading) not in REMARKS):
                _check_heading(key_of(heading), False, sheet)
                keys.append((key_of(heading), index))
        if not outputs:
            raise FileFault(
                sheet.header.line, "This table sets nothing. Add a column named set.<key>."
            )
        _check_units(sheet, outputs)
    except FileFault as fault:
        reader.fault(fault)
        return Table(reader.file, (), (), ())
    rows = tuple(_rules(sheet, keys, outputs, reader, f"{into}." if into else ""))
    return Table(reader.file, tuple(dict(keys)), tuple(dict(outputs)), rows, sheet.header.line)


def _check_heading(key: str, repeated: bool, sheet: Sheet) -> None:
    if repeated:
        raise FileFault(sheet.header.line, f'The column "set.{key}" is there twice. Keep one.')
    try:
        segments(key)
    except BadValue as fault:
        raise FileFault(sheet.header.line, f"{fault}.") from None


def _check_units(sheet: Sheet, outputs: Headings) -> None:
    """As a rule, `,,kg` below the header would match everything and set "kg"."""
    if len(sheet.rows) < 2:
        return
    row, *below = sheet.rows[:50]
    if any(cell_at(row, at) not in ANYTHING for _, at in outputs) and is_units(row, below):
        raise FileFault(row.line, "This row holds units, and would be a rule. Delete it.")


def _rules(
    sheet: Sheet, keys: Headings, outputs: Headings, reader: Reader, holder: str
) -> Iterator[Rule]:
    def column(key: str, index: int) -> Column:
        field = field_at(reader.inputs, key)

        def cells() -> Iterator[str]:
            for row in sheet.rows:
                if "{" not in (text := cell_at(row, index)):
                    yield from re.split(r"\.\.|, ", text.strip("<>=≤≥[]() "))

        return Column(cells, field.type if field else None, reader.zone, sheet.delimiter)

    tests = [(key, index, column(key, index)) for key, index in keys]
    sets = [(key, index, column(holder + key, index)) for key, index in outputs]
    name = reader.file.split("/", 2)[2]
    for row in sheet.rows:
        try:
            check_width(sheet, row)
            when = _cells(row, tests, Cell.test)
            then = _cells(row, sets, lambda cell: (cell.key, cell.operand()))
        except FileFault as fault:
            reader.fault(fault)
            continue
        yield Rule(f"{name}:{row.line}", AllOf(when), (SetStep(then, row.line),), line=row.line)


def _cells(
    row: SheetRow, columns: list[tuple[str, int, Column]], read: Callable[[Cell], T]
) -> tuple[T, ...]:
    found = []
    for key, index, column in columns:
        text = cell_at(row, index)
        try:
            if text not in ANYTHING:
                found.append(read(Cell(key, text, column, row.line)))
        except BadValue as fault:
            raise FileFault(row.line, f"In the column {key}: {fault}.") from None
    return tuple(found)
