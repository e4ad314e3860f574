"""Looks through each part of a workbook before openpyxl does.

That bounds what openpyxl will hold, and finds what its read-only mode does not tell: merged
cells, hidden rows, formulas that were never worked out, and the true size of a sheet.
"""

from typing import IO, Any
from xml.parsers import expat

from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from workbench.core.archives import MEGABYTE, Archive
from workbench.core.limits import MAX_DEPTH
from workbench.core.text import FileFault

MAX_TEXTS = 500_000
_MAX_HELD = 150_000  # elements that are in memory together
_MAX_ROWS = 1_048_576
_MAX_TAG = 4 * MEGABYTE
_ADVICE = "Copy the cases to a new workbook, or save them as CSV."


class Survey:
    """What a sheet holds besides values. Rows and columns count from 1."""

    def __init__(self, is_streamed: bool) -> None:
        self.height = self.width = 0
        self.merged: list[tuple[int, int, int, int]] = []  # left, top, right, bottom
        self.hidden: set[int] = set()
        self.uncalculated: set[tuple[int, int]] = set()
        self._is_streamed = is_streamed
        self._item = ""  # the element that openpyxl lets go of once it has read it
        self._depth = self._held = self._held_outside = self._items = self._row = self._column = 0
        self._is_formula = self._is_filled = self._is_text = False
        self._last = ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._last = tag = tag.rpartition(":")[2]
        if not self._depth and self._is_streamed:
            self._item = {"worksheet": "row", "sst": "si"}.get(tag, "")
        self._depth += 1
        self._held += 1
        if self._held > _MAX_HELD or self._depth > MAX_DEPTH:
            raise FileFault(1, f"A part of this workbook is too intricate to read. {_ADVICE}")
        if tag == "c":
            place = attributes.get("r")
            self._column = coordinate_to_tuple(place)[1] if place else self._column + 1
            self._is_formula = self._is_filled = False
            self._is_text = attributes.get("t") == "str"
        elif tag == "f":
            self._is_formula = True
        elif tag == "v":  # a formula's result may be the empty text
            self._is_filled = self._is_text
        elif tag == self._item:
            self._start_item(tag, attributes)
        elif tag == "mergeCell":
            left, top, right, bottom = (at or 0 for at in range_boundaries(attributes["ref"]))
            self.merged.append((left, top, right, bottom))

    def _start_item(self, tag: str, attributes: dict[str, str]) -> None:
        self._held_outside = self._held - 1
        self._items += 1
        self._row, self._column = int(float(attributes.get("r", self._row + 1))), 0
        if tag == "si" and self._items > MAX_TEXTS:
            raise FileFault(1, f"This workbook has over {MAX_TEXTS:,} different texts. {_ADVICE}")
        if max(self._row, self._items) > _MAX_ROWS:
            raise FileFault(1, f"A sheet has more rows than Excel allows. {_ADVICE}")
        if attributes.get("hidden") in ("1", "true"):
            self.hidden.add(self._row)

    def text(self, _: str) -> None:
        self._is_filled = self._is_filled or self._last in ("v", "t")

    def end(self, tag: str) -> None:
        tag, self._last = tag.rpartition(":")[2], ""
        self._depth -= 1
        if tag == self._item:
            self._held = self._held_outside
        elif tag == "c" and (self._is_filled or self._is_formula):
            self.height, self.width = max(self.height, self._row), max(self.width, self._column)
            if not self._is_filled:
                self.uncalculated.add((self._row, self._column))
                self._held_outside += 1


class Parts(Archive):
    """The archive that openpyxl is given. It gets no part that has not been surveyed."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._surveys: dict[tuple[str, bool], Survey] = {}

    def open(self, name: Any, *args: Any, **kwargs: Any) -> IO[bytes]:
        self.survey(name)
        return super().open(name)

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        self.survey(name, is_streamed=False)
        return b"".join(self.chunks(name))

    def survey(self, name: str, is_streamed: bool = True) -> Survey:
        if (name, is_streamed) in self._surveys:
            return self._surveys[name, is_streamed]
        survey, parser, size = Survey(is_streamed), expat.ParserCreate(), 0
        parser.StartDoctypeDeclHandler = _refuse_entities
        parser.StartElementHandler, parser.EndElementHandler = survey.start, survey.end
        parser.CharacterDataHandler = survey.text
        for chunk in self.chunks(name):
            parser.Parse(chunk)
            size += len(chunk)
            if size - parser.CurrentByteIndex > _MAX_TAG:
                raise FileFault(1, f"A part of this workbook is too intricate to read. {_ADVICE}")
        parser.Parse(b"", True)
        self._surveys[name, is_streamed] = survey
        return survey


def _refuse_entities(*_: object) -> None:
    raise FileFault(
        1, f"This workbook declares XML entities (a DOCTYPE), as no spreadsheet does. {_ADVICE}"
    )
