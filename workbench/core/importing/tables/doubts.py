"""Habits of layout that mean more to a person than to a table. Each is named in the report."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from workbench.core.importing.tables.blocks import Block
from workbench.core.model.steps import Hit
from workbench.core.sheets.reader import SheetRow, cell_at

_LIMIT = re.compile(
    r"^(?:from|to|min|max)$|\b(?:lower|upper|over|under|above|below)\b|[<>≤≥]", re.I
)
_HAS_FIGURE = re.compile(r"\d|^-?$")


class Columns(NamedTuple):
    """The places of a table's columns."""

    inputs: list[int]
    outputs: list[int]
    notes: list[int]
    numbers: int | None


def doubts(
    block: Block, header: SheetRow, rows: list[SheetRow], columns: Columns, hit: Hit
) -> Iterator[str]:
    """Raises FileFault where another table's headings would become a rule."""
    yield from _gaps(block, rows, columns.inputs + columns.outputs)
    for at in columns.inputs:
        heading, texts = cell_at(header, at), [cell_at(row, at) for row in rows]
        is_plain = all(re.fullmatch(r"[-\d.,]*", text) for text in texts)
        if _LIMIT.search(heading) and is_plain and any(texts):
            yield (
                f'"{heading}" is an input that must equal the cell. If the cells are limits, '
                "head them as Age from and Age to, or write >= or <= before each."
            )
        is_outline = texts[0] and any(not a and b not in ("", "-") for a, b in pairwise(texts))
        if at == columns.inputs[0] and is_outline:
            yield (
                f'An empty cell of "{heading}" matches anything. If it stands for the value above '
                "it, repeat that value, or merge the cells."
            )
    for at in columns.notes:
        if at < min(columns.outputs):
            yield f'"{cell_at(header, at)}" is kept as notes. If it is an input, rename it.'
    if columns.numbers is not None:
        names = [text for row in rows if (text := cell_at(row, columns.numbers))]
        heading = cell_at(header, columns.numbers)
        if heading and not block.has_corner and len(set(names)) < len(names):
            yield f'"{heading}" only names the rules. If it is an input, rename it.'
        numbers = [int(name) for name in names if re.fullmatch(r"\d{1,9}", name)]
        if hit in (Hit.FIRST, Hit.RULE_ORDER) and numbers != sorted(numbers):
            yield "The rules count in the order of their rows, which is not that of their numbers."


def _gaps(block: Block, rows: list[SheetRow], places: list[int]) -> Iterator[str]:
    """Only the first row of new words after a blank one is looked at."""
    seen: set[str] = set()
    for at, (before, row) in enumerate(pairwise(rows)):
        seen.update(before.cells)
        texts = [cell_at(row, place) for place in places if cell_at(row, place)]
        is_apart = row.number > before.number + 1 and row is not rows[-1]
        if not is_apart or len(texts) < 2 or any(_HAS_FIGURE.search(t) or t in seen for t in texts):
            continue
        advice = "If it heads another table, give that one a hit policy or a sheet of its own"
        for place in places:
            above = [cell_at(each, place) for each in rows[: at + 1]]
            is_numeric = all(map(_HAS_FIGURE.search, above)) and set(above) - {"", "-"}
            if (
                is_numeric
                and cell_at(row, place)
                and re.search(r"\d", cell_at(rows[at + 2], place))
            ):
                raise block.fault(row, place, f"this is text, among numbers. {advice}")
        yield f"Row {row.number} is taken for a rule. {advice}."
        return
