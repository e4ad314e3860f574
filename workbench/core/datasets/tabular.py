"""Fits the rows of a sheet to its header."""

from collections.abc import Sequence

from workbench.core.datasets.records import Cell, Layout, Split
from workbench.core.sheets.reader import FENCE, Sheet, SheetRow, check_width
from workbench.core.text import FileFault


def trimmed(cell: Cell) -> Cell:
    return cell.strip().strip("\u200b\ufeff") if type(cell) is str else cell


def squared(
    lines: Sequence[int], rows: list[list[Cell]], faults: dict[int, str], layout: Layout
) -> Split:
    """Without blank rows, fillers and repeats of the header. Cells are left untrimmed."""
    if not rows or (not faults and _are_usual(lines, rows, layout)):
        return Split(lines, rows, faults)
    headings = list(layout.headings)
    sheet = Sheet(layout.delimiter, SheetRow(layout.line, layout.line, headings), [])
    kept_lines, kept, kept_faults = [], list[list[Cell]](), {}
    for at, (line, row) in enumerate(zip(lines, rows, strict=True)):
        cells = [trimmed(cell) if type(cell) is str else str(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if at in faults:
            kept_faults[len(kept)] = faults[at]
        elif cells in ([], headings, FENCE) or line in layout.fillers:
            continue
        elif len(cells) > len(headings) or "" in headings:
            try:
                check_width(sheet, SheetRow(line, line, cells))
            except FileFault as fault:
                kept_faults[len(kept)] = str(fault)
        kept_lines.append(line)
        kept.append(row[: len(headings)] + [""] * (len(headings) - len(row)))
    return Split(kept_lines, kept, kept_faults)


def _are_usual(lines: Sequence[int], rows: list[list[Cell]], layout: Layout) -> bool:
    """Told without a look at each cell: every row is full, and its first cell shows it is one."""
    if set(map(len, rows)) != {len(layout.headings)} or not all(layout.headings or [""]):
        return False
    firsts = set(map(trimmed, {row[0] for row in rows}))
    odd = ("", layout.headings[0], *FENCE)
    return firsts.isdisjoint(odd) and not any(line in lines for line in layout.fillers)
