"""The few cells of a column that settle how it reads, however many it has."""

from collections.abc import Iterable
from datetime import UTC

from workbench.core.datasets.records import Cell
from workbench.core.datasets.tabular import trimmed
from workbench.core.sheets.cells import testimony


class Witnesses:
    def __init__(self) -> None:
        self._found: dict[object, str] = {}

    @property
    def cells(self) -> tuple[str, ...]:
        return tuple(sorted(self._found.values()))

    def hear(self, cells: Iterable[Cell]) -> None:
        for text in {cell for cell in cells if type(cell) is str}:
            if (text := trimmed(text)) and len(text) < 80:
                self._found.setdefault(testimony(text, UTC), text)
