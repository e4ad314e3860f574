"""Opens a file as a dataset: one pass over it finds its layout, and cuts it into pieces."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import islice
from pathlib import PurePath
from types import ModuleType
from typing import IO

import msgspec
from msgspec.structs import replace

from workbench.core.archives import is_zip
from workbench.core.datasets.records import (
    Format,
    Layout,
    Piece,
    Split,
    check_limits,
)
from workbench.core.datasets.roles import OWN
from workbench.core.datasets.tabular import sheet_rows, without
from workbench.core.datasets.witnesses import Witnesses
from workbench.core.formats.filler_rows import is_totals, is_units
from workbench.core.language.spelling import squeezed
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.core.sheets.workbooks import OLD_OFFICE
from workbench.core.text import FileFault

_MODULES = {
    Format.CSV: "delimited",
    Format.XLSX: "workbook",
    Format.JSON_LINES: "json_lines",
    Format.PARQUET: "parquet",
}
_SUFFIXES = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), Format.XLSX),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON_LINES),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
}


class DatasetFile:
    """A file that was read to its end. Its pieces wait in a temporary file, which goes with it."""

    layout: Layout
    _ends_in_totals = False

    def __init__(self) -> None:
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._spool.close)

    def pieces(self) -> Iterator[Piece]:
        at = 0
        for left in reversed(range(self.layout.pieces)):
            self._spool.seek(at)
            size = int.from_bytes(self._spool.read(8))
            at += 8 + size
            piece = msgspec.msgpack.decode(self._spool.read(size), type=Piece)
            yield replace(piece, rows=piece.rows - (self._ends_in_totals and not left))

    def _keep(self, piece: Piece) -> int:
        """Gives the size of all that is kept."""
        data = msgspec.msgpack.encode(piece)
        self._spool.writelines((len(data).to_bytes(8), data))
        return self._spool.tell()


def open_dataset(
    file: IO[bytes], name: str, vocabularies: Iterable[Vocabulary] = ()
) -> DatasetFile:
    """`file` must be able to seek, and is not needed afterwards. The keys of the rule sets that
    will read it only help to tell its header from a title. Raises ProblemsError."""
    known = tuple(vocabularies)

    def recognises(text: str) -> bool:
        return any(each.spelt(text) or squeezed(text) in OWN for each in known)

    try:
        check_limits(1, size=file.seek(0, os.SEEK_END))
        return _gathered(_module(_format_of(file, name)).scan(file, name, recognises))
    except FileFault as fault:
        raise ProblemsError([Problem(name, fault.line, str(fault))]) from None


def split(piece: Piece, layout: Layout) -> Split:
    return without(_module(layout.format).split(piece, layout), layout.fillers)


def _module(format: Format) -> ModuleType:
    """Each has `scan`, which gives pieces with the layout so far and their cells, and `split`."""
    return import_module(f"{__package__}.{_MODULES[format]}")


def _format_of(file: IO[bytes], name: str) -> Format:
    file.seek(0)
    start = file.read(8)
    if start.startswith(b"PAR1\x15"):
        return Format.PARQUET
    if is_zip(start) or start.startswith(OLD_OFFICE):
        return Format.XLSX
    if start.startswith(b"\x1f\x8b"):
        raise FileFault(1, "This file is compressed. Unpack it first.")
    looks_like = Format.JSON_LINES if start.startswith(b'{"') else Format.CSV
    return _SUFFIXES.get(PurePath(name).suffix.lower(), looks_like)


def _gathered(scanned: Iterator[tuple[Layout, Piece, Split]]) -> DatasetFile:
    dataset, rows, pieces = DatasetFile(), 0, 0
    columns: list[Witnesses] = []
    fillers: dict[int, str] = {}
    for layout, piece, found in scanned:
        check_limits(layout.line, columns=len(layout.headings))
        if not piece.rows:
            continue
        if not rows and layout.is_sheet and piece.rows > 1:
            first, *below = islice(sheet_rows(found), 50)
            if is_units(first, below):
                fillers[first.line], piece = "units", replace(piece, rows=piece.rows - 1)
                found = without(found, fillers)
        rows, pieces, last = rows + piece.rows, pieces + 1, found
        check_limits(piece.line, size=dataset._keep(piece), rows=rows)
        columns += (Witnesses() for _ in layout.headings[len(columns) :])
        sound = without(found, {found.lines[at] for at in found.faults}).rows
        is_text = layout.format is Format.CSV
        for column, cells in zip(columns, zip(*sound, strict=True), strict=False):
            column.hear(cells if is_text else [cell for cell in cells if type(cell) is str])
    if not rows:
        raise FileFault(1, "This dataset has no rows. It needs headings, and inputs below them.")
    witnesses = tuple(column.cells for column in columns)
    dataset.layout = layout = replace(layout, rows=rows, pieces=pieces, witnesses=witnesses)
    if layout.is_sheet and rows > 2:
        [end] = sheet_rows(Split(last.lines[-1:], last.rows[-1:], {}))
        every = (row for each in dataset.pieces() for row in sheet_rows(split(each, layout)))
        if any(end.cells) and is_totals(end, (row for row in every if row.line != end.line)):
            fillers[end.line], rows, dataset._ends_in_totals = "totals", rows - 1, True
    notes = (f"Line {line} is left out, as a row of {what}." for line, what in fillers.items())
    dataset.layout = replace(
        layout, rows=rows, fillers=tuple(fillers), notes=(*layout.notes, *notes)
    )
    return dataset
