"""Fits the rows of a sheet to its header."""

from collections.abc import Collection, Iterator, Sequence

from workbench.core.datasets.records import Cell, Layout, Split
from workbench.core.sheets.reader import FENCE, Sheet, SheetRow, check_width
from workbench.core.text import FileFault


def trimmed(cell: Cell) -> Cell:
    return cell.strip().strip("\u200b\ufeff") if type(cell) is str else cell


def squared(
    lines: Sequence[int], rows: list[list[Cell]], faults: dict[int, str], layout: Layout
) -> Split:
    """Without blank rows and repeats of the header. Cells are left untrimmed."""
    if not rows or (not faults and _are_usual(rows, layout)):
        return Split(lines, rows, faults)
    headings = list(layout.headings)
    # A column with no name, such as the index that pandas writes, is carried like any other.
    sheet = Sheet(layout.delimiter, SheetRow(0, 0, [each or "-" for each in headings]), [])
    kept_lines, kept, kept_faults = [], list[list[Cell]](), {}
    for at, (line, row) in enumerate(zip(lines, rows, strict=True)):
        cells = [trimmed(cell) if type(cell) is str else str(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if at in faults:
            kept_faults[len(kept)] = faults[at]
        elif cells in ([], headings, FENCE):
            continue
        elif len(cells) > len(headings):
            try:
                check_width(sheet, SheetRow(line, line, cells))
            except FileFault as fault:
                kept_faults[len(kept)] = str(fault)
        kept_lines.append(line)
        kept.append(row[: len(headings)] + [""] * (len(headings) - len(row)))
    return Split(kept_lines, kept, kept_faults)


def _are_usual(rows: list[list[Cell]], layout: Layout) -> bool:
    """Told without a look at each cell: every row is full, and its first cell shows it is one."""
    if set(map(len, rows)) != {len(layout.headings)} or not layout.headings:
        return False
    firsts = set(map(trimmed, {row[0] for row in rows}))
    return firsts.isdisjoint(("", layout.headings[0], *FENCE))


def without(found: Split, lines: Collection[int]) -> Split:
    if not any(line in found.lines for line in lines):
        return found
    kept = [at for at, line in enumerate(found.lines) if line not in lines]
    moved = {old: new for new, old in enumerate(kept)}
    return Split(
        [found.lines[at] for at in kept],
        [found.rows[at] for at in kept],
        {moved[at]: why for at, why in found.faults.items() if at in moved},
        {(moved[at], c): why for (at, c), why in found.troubles.items() if at in moved},
    )


def sheet_rows(found: Split) -> Iterator[SheetRow]:
    for line, row in zip(found.lines, found.rows, strict=True):
        yield SheetRow(line, line, [str(trimmed(cell)) for cell in row])
