"""The pieces of a format that is not text: their cells, as JSON."""

from collections.abc import Iterable, Iterator

import msgspec

from workbench.core.datasets.lines import too_long
from workbench.core.datasets.records import MAX_ROW_SIZE, PIECE_SIZE, Layout, Piece, Split
from workbench.core.language.codec import DECODER, to_json


def pieces_of(found: Split, layout: Layout) -> Iterator[tuple[Layout, Piece, Split]]:
    """One, unless the rows are long. Each comes with its cells as they will be read again."""
    rows, start, size = list(map(to_json, found.rows)), 0, 0
    for at, row in enumerate(rows):
        if len(row) > MAX_ROW_SIZE:
            raise too_long(found.lines[at])
        if (size := size + len(row)) >= PIECE_SIZE or at == len(rows) - 1:
            piece = _piece(found, range(start, at + 1), map(msgspec.Raw, rows[start : at + 1]))
            yield layout, piece, split(piece, layout)
            start, size = at + 1, 0


def _piece(found: Split, part: range, rows: Iterable[msgspec.Raw]) -> Piece:
    lines = list(found.lines[part.start : part.stop])
    faults = [(at - part.start, why) for at, why in found.faults.items() if at in part]
    troubles = [(at - part.start, c, why) for (at, c), why in found.troubles.items() if at in part]
    return Piece(lines[0], len(lines), to_json([lines, list(rows), faults, troubles]).decode())


def split(piece: Piece, layout: Layout) -> Split:
    lines, rows, faults, troubles = DECODER.decode(piece.text)
    return Split(lines, rows, dict(faults), {(at, column): why for at, column, why in troubles})
