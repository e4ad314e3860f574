"""Reads the pieces of a dataset as one rule set's inputs, a column at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import repeat
from typing import Any, NamedTuple

from workbench.core.datasets.opening import split
from workbench.core.datasets.records import BadRow, Cell, Format, Layout, Piece, Row, Split
from workbench.core.datasets.roles import Roles
from workbench.core.datasets.tabular import trimmed
from workbench.core.faults import BadValue
from workbench.core.formats.case_sheets import column_of
from workbench.core.language.codec import from_json
from workbench.core.language.intake import convert, put, take
from workbench.core.language.keys import ABSENT
from workbench.core.language.spelling import squeezed
from workbench.core.language.values import Value, ValueType, as_text
from workbench.core.model.project import ParsedProject
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.core.sheets.cells import Column, unguarded

_REMEMBERED = 100_000  # cells, in all the columns together
_LONGEST_REMEMBERED = 40
# Not 007, which is a code, nor 1.234, which may be a thousand.
_FIGURE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.(?![0-9]{3}\Z)[0-9]{1,15})?")
_AS_TYPED = (None, ValueType.NUMBER, ValueType.STRING)


class _Unreadable(NamedTuple):
    cause: str


def _unusual(text: str) -> None:
    return None


def _whole_number(text: str) -> Decimal | None:
    return Decimal(text) if text.isdigit() and text.isascii() and len(text) < 16 else None


def _json(text: str) -> Any:
    try:
        return from_json(text) if text[:1] in "[{" else None
    except BadValue:
        return None  # it may be YAML


# For each type, the value of a cell as it is most often written, and else None.
_USUAL: dict[ValueType | None, Callable[[str], Any]] = {
    ValueType.NUMBER: _whole_number,
    ValueType.LIST: _json,
    ValueType.OBJECT: _json,
}


class _Values(dict[str, Any]):
    """The value of each cell of a column. It remembers some, since most cells come again."""

    def __init__(self, column: Column, is_typed: bool, room: int) -> None:
        self.column, self._is_typed, self._room = column, is_typed, room
        self.has_gaps = False  # some cell was blank or unreadable
        self._usual = _USUAL.get(column.kind, _unusual)

    def __missing__(self, text: str) -> Any:
        if (value := self._usual(text)) is None:
            value = self.of(text)
        if len(self) < self._room and len(text) <= _LONGEST_REMEMBERED:
            self[text] = value
        return value

    def of(self, cell: Cell) -> Any:
        """A value, `ABSENT` or `_Unreadable`."""
        try:
            value = self._read(cell)
        except BadValue as fault:
            value = _Unreadable(str(fault).rstrip("."))
        self.has_gaps = self.has_gaps or value is ABSENT or type(value) is _Unreadable
        return value

    def _read(self, cell: Cell) -> Any:
        kind = self.column.kind
        if type(cell) is not str:
            if kind in _AS_TYPED or type(cell) not in (int, Decimal):
                return ABSENT if cell is None else cell
            return self.column.value(as_text(cell))  # 1 for true, or a date's serial number
        if self._is_typed and kind in (None, ValueType.STRING):
            return cell
        if not (text := trimmed(cell)):
            return ABSENT
        if kind is None and text not in self.column.texts and (nested := _json(text)) is not None:
            return nested
        return self.column.value(text)


class RowReader:
    """Reads a dataset's pieces as the rows that one rule set is given.

    Raises ProblemsError if the dataset's columns do not suit the rule set.
    """

    def __init__(self, layout: Layout, project: ParsedProject, name: str) -> None:
        self.layout, self._zone = layout, project.zone
        self._vocabulary = Vocabulary.of(project, name)
        self._roles = roles = Roles(layout, project, name)
        self.inputs = roles.inputs  # the key of each column that is one, by its position
        self.missing, self.has_clocks = roles.missing, roles.as_of is not None
        self._values = {at: self._column(at, "input", key) for at, key in roles.inputs.items()}
        self._moments = None if roles.as_of is None else self._column(roles.as_of, "asOf", "")
        self._figures = [  # carried columns of plain numbers, which a spreadsheet should add up
            at
            for at, cells in enumerate(layout.witnesses if layout.is_sheet else ())
            if at not in (*roles.inputs, roles.id) and all(map(_FIGURE.fullmatch, cells))
        ]
        self._read_columns = dict(self._values)
        if roles.as_of is not None and self._moments is not None:
            self._read_columns.setdefault(roles.as_of, self._moments)

    @property
    def warnings(self) -> list[str]:
        """What whoever is shown the results must be told with them."""
        missing = (
            f"No column gives {key}, which the rules read. It is missing in every row."
            for key in self.missing
        )
        return [*self.layout.notes, *missing, *self._roles.doubts]

    def _column(self, at: int, role: str, key: str, kind: ValueType | None = None) -> _Values:
        layout = self.layout
        cells = layout.witnesses[at] if at < len(layout.witnesses) else ()
        column = column_of(self._vocabulary, role, key, lambda: cells, layout.delimiter)
        column.kind = column.kind or kind
        if layout.is_1904:
            column.epoch = date(1904, 1, 1)
        return _Values(column, not layout.is_sheet, _REMEMBERED // max(len(self.inputs), 4))

    @property
    def _manner(self) -> object:
        """All that decides how a row is read."""
        columns = (each.column for each in self._values.values())
        manners = [(c.kind, c.names, c.texts, c.meets_numbers, c.meets_dates) for c in columns]
        return self.inputs, self._zone, manners

    def read(self, piece: Piece) -> list[Row | BadRow]:
        return self._rows(split(piece, self.layout))

    def read_with(
        self, other: "RowReader", piece: Piece
    ) -> Iterator[tuple[Row | BadRow, Row | BadRow]]:
        """Each row as this reads it and as the other does: one object, if they read alike."""
        found = split(piece, self.layout)
        rows = self._rows(found)
        theirs = rows if self._manner == other._manner else other._rows(found)
        return zip(rows, theirs, strict=True)

    def own(self, row: Row | BadRow) -> list[Value]:
        """The row's cells for a file of results: inputs as they were read, others as they are."""
        is_sheet = self.layout.is_sheet
        found = [_as_meant(c) if is_sheet and type(c) is str else c for c in row.cells]
        for at in self._figures:
            if type(text := found[at]) is str and _FIGURE.fullmatch(text):
                found[at] = Decimal(text)
        if type(row) is Row:
            for at, values in self._read_columns.items():
                cell = row.cells[at]
                value = values[cell] if type(cell) is str else values.of(cell)
                found[at] = None if value is ABSENT else value
        return found

    def column(
        self, heading: str, kind: ValueType | None = None
    ) -> Callable[[Row | BadRow], Value] | None:
        """Gives a row's value under a heading, carried or not, or raises BadValue. None if the
        dataset has no such column. `kind` is how to read one that nothing declares."""
        names = list(map(squeezed, self.layout.headings))
        if squeezed(heading) not in names:
            return None
        at = names.index(squeezed(heading))
        values = self._values.get(at)
        if values is None:
            values = self._column(at, "input", heading, kind)

        def value_in(row: Row | BadRow) -> Value:
            value = values[cell] if type(cell := row.cells[at]) is str else values.of(cell)
            if type(value) is _Unreadable:
                raise BadValue(f"In the column {heading}: {value.cause}.")
            return None if value is ABSENT else take(value, self._zone)

        return value_in

    def _rows(self, found: Split) -> list[Row | BadRow]:
        if not found.rows:
            return []
        cells, faults = list(zip(*found.rows, strict=True)), dict(found.faults)
        for (row, at), trouble in found.troubles.items():
            if at in self.inputs or at == self._roles.as_of:
                faults.setdefault(row, f"The cell under {self.layout.headings[at]} {trouble}.")
        for at, meant in self._roles.misspellings:
            for row, cell in enumerate(cells[at]):
                if cell is not None and cells[meant][row] is None:
                    slip, key = self.layout.headings[at], self.inputs[meant]
                    faults.setdefault(row, f'"{slip}" is not an input. Did you mean "{key}"?')
        ids = [""] * len(found.rows) if self._roles.id is None else _ids(cells[self._roles.id])
        inputs = self._inputs(cells, faults, len(found.rows))
        moments = self._as_of(cells, faults)
        rows: list[Row | BadRow] = list(map(Row, found.lines, ids, moments, inputs, found.rows))
        for at, cause in faults.items():
            rows[at] = BadRow(found.lines[at], ids[at], cause, found.rows[at])
        return rows

    def _inputs(
        self, cells: Sequence[Sequence[Cell]], faults: dict[int, str], count: int
    ) -> list[dict[str, Any]]:
        keys = list(self.inputs.values())
        columns = [self._read(values, cells[at]) for at, values in self._values.items()]
        by_row = zip(*columns, strict=True) if columns else repeat((), count)
        inputs = list(map(dict, map(zip, repeat(keys), by_row)))
        for key, values, column in zip(keys, self._values.values(), columns, strict=True):
            for at, value in enumerate(column if values.has_gaps else ()):
                if value is ABSENT:
                    del inputs[at][key]
                elif type(value) is _Unreadable:
                    faults.setdefault(at, f"In the column {key}: {value.cause}.")
        if any("." in key for key in keys):
            for at, flat in enumerate(inputs):
                inputs[at] = {}
                for key, value in flat.items():
                    try:
                        put(inputs[at], key, value)
                    except BadValue as fault:
                        faults.setdefault(at, f"In the column {key}: {fault}.")
        return inputs

    def _read(self, values: _Values, cells: Sequence[Cell]) -> list[Any]:
        if self.layout.format is Format.CSV:
            return list(map(values.__getitem__, cells))
        return [values[cell] if type(cell) is str else values.of(cell) for cell in cells]

    def _as_of(self, cells: Sequence[Sequence[Cell]], faults: dict[int, str]) -> Iterator[Any]:
        if self._moments is None or self._roles.as_of is None:
            return repeat(None)
        moments = self._read(self._moments, cells[self._roles.as_of])
        for at, value in enumerate(moments):
            try:
                if type(value) is _Unreadable:
                    raise BadValue(value.cause)
                value = None if value is ABSENT else take(value, self._zone)
                moments[at] = convert(value, ValueType.DATE_TIME, self._zone)
            except BadValue as fault:
                faults.setdefault(at, f"In the column asOf: {fault}.")
        return iter(moments)


def _as_meant(cell: str) -> str | None:
    return unguarded(cell.strip()) or None


def _ids(cells: Sequence[Cell]) -> list[str]:
    return [
        unguarded(cell.strip()) if type(cell) is str else "" if cell is None else as_text(cell)
        for cell in cells
    ]
