"""The rows of an xlsx file, one at a time.

openpyxl holds every text of a workbook in memory, and a million rows may have a million ids.
"""

import posixpath
import re
import struct
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import IO, NamedTuple
from xml.parsers import expat

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from workbench.core.archives import MEGABYTE, check_entries
from workbench.core.datasets.lines import too_long
from workbench.core.datasets.records import MAX_BYTES, MAX_ROW_SIZE, Cell, check_limits
from workbench.core.limits import MAX_DEPTH
from workbench.core.sheets.workbooks import UNCALCULATED, cell_text, refuse_other_zips
from workbench.core.text import FileFault

_MOST_LISTED = 200_000  # merged cells, styles or sheets
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
_SPAN = struct.Struct("2Q")
# The formats of dates that a spreadsheet in an East Asian language has built in.
_FORMATS = {**dict.fromkeys((*range(27, 32), *range(34, 37), *range(50, 59)), "y-m-d")}
_FORMATS |= BUILTIN_FORMATS
Start = Callable[[str, dict[str, str]], object]


class WorkbookRow(NamedTuple):
    number: int
    cells: list[Cell]  # text, or a Decimal where the workbook has a number
    troubles: dict[int, str]


class Workbook(ExitStack):
    """An open xlsx file, whose sheets are read row by row.

    Raises whatever a damaged file leads to.
    """

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__()
        self._zip = zipfile.ZipFile(file)
        check_entries(self._zip, file.seek(0, 2), MAX_BYTES)
        refuse_other_zips(self._zip.namelist())
        main = next(path for _, kind, path in self._related("") if kind == "officeDocument")
        related = self._related(main)
        paths = {name: path for name, kind, path in related if kind == "worksheet"}
        self._parts = {kind: path for _, kind, path in related}
        listed = self._listed(main, "sheet", "workbookPr")
        self.is_1904 = any(each.get("date1904") in ("1", "true") for _, each in listed)
        self.sheets = {  # the paths of those that are shown, by their titles
            each["name"]: paths[each["id"]]
            for tag, each in listed
            if tag == "sheet" and each.get("state", "visible") == "visible" and each["id"] in paths
        }

    def __enter__(self) -> "Workbook":
        self._formats = self._number_formats()
        self._shared = self._shared_texts()
        self._number = lru_cache(2**14)(self._number_cell)
        return self

    def _chunks(self, path: str) -> Iterator[bytes]:
        with self._zip.open(path) as source:
            while chunk := source.read(2**16):
                yield chunk

    def _parsing(self, path: str, start: Start, reader: "_Texts | None" = None) -> Iterator[None]:
        """Pauses after each chunk."""
        parser, size = expat.ParserCreate(), 0
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler, parser.StartElementHandler = _refuse, start
        if reader:
            parser.EndElementHandler, parser.CharacterDataHandler = reader.end, reader.text
        for chunk in self._chunks(path):
            parser.Parse(chunk)
            if (size := size + len(chunk)) - parser.CurrentByteIndex > 4 * MEGABYTE:
                _refuse()
            yield
        parser.Parse(b"", True)

    def _listed(self, path: str, *tags: str) -> list[tuple[str, dict[str, str]]]:
        found = []

        def start(tag: str, attributes: dict[str, str]) -> None:
            if (tag := _local(tag)) in tags:
                found.append((tag, {_local(name): text for name, text in attributes.items()}))

        for _ in self._parsing(path, start):
            if len(found) > _MOST_LISTED:
                _refuse()
        return found

    def _related(self, path: str) -> list[tuple[str, str, str]]:
        """The id, the kind and the path of each part that a part refers to."""
        folder, name = posixpath.split(path)
        listed = self._listed(posixpath.join(folder, "_rels", f"{name}.rels"), "Relationship")
        spelt = {name.lower(): name for name in self._zip.namelist()}
        found = []
        for _, each in listed:
            target = posixpath.normpath(posixpath.join(folder, each["Target"])).lstrip("/")
            if target.lower() in spelt:
                found.append((each["Id"], posixpath.basename(each["Type"]), spelt[target.lower()]))
        return found

    def _number_formats(self) -> list[str]:
        """Of each style that a cell may have."""
        path = self._parts.get("styles")
        own: dict[int, str] = {}
        formats, group = [], ""
        tags = ("numFmt", "xf", "cellXfs", "cellStyleXfs", "dxfs")
        for tag, each in self._listed(path, *tags) if path else ():
            number = int(each.get("numFmtId", 0))
            if tag == "numFmt":
                own.setdefault(number, each.get("formatCode", ""))
            elif tag != "xf":
                group = tag
            elif group == "cellXfs":
                formats.append(own.get(number) or _FORMATS.get(number, "General"))
        return formats

    def _shared_texts(self) -> Callable[[str], str]:
        texts, ends = (self.enter_context(tempfile.TemporaryFile()) for _ in range(2))  # noqa: SIM115
        ends.write(bytes(8))
        size = 0

        def keep(text: str) -> None:
            nonlocal size
            size += texts.write(text.encode())
            ends.write(struct.pack("Q", size))

        reader = _Texts("si", keep)
        if path := self._parts.get("sharedStrings"):
            for _ in self._parsing(path, reader.start, reader):
                pass

        @lru_cache(2**10)
        def text_at(index: str) -> str:
            ends.seek(8 * int(index))
            start, end = _SPAN.unpack(ends.read(_SPAN.size))
            texts.seek(start)
            return cell_text(texts.read(end - start).decode(), "")[0]

        return text_at

    def _number_cell(self, written: str, style: int) -> Cell:
        pattern = self._formats[style] if style < len(self._formats) else "General"
        value = int(written) if written.isdigit() else float(written)
        if pattern != "General" and is_date_format(pattern):
            epoch = MAC_EPOCH if self.is_1904 else WINDOWS_EPOCH
            return cell_text(from_excel(value, epoch, is_timedelta_format(pattern)), pattern)[0]
        text, is_number = cell_text(value, pattern)
        if is_number and not Decimal(text).is_finite():
            raise ValueError(text)
        return Decimal(text) if is_number else text

    def _cell(self, written: str, attributes: dict[str, str]) -> Cell:
        match attributes.get("t", "n"):
            case "n":
                return self._number(written, int(attributes.get("s", 0)))
            case "s":
                return self._shared(written)
            case "b":
                return "true" if written in ("1", "true") else "false"
            case "d":
                return cell_text(datetime.fromisoformat(written), "")[0]
        return cell_text(written, "")[0]

    def merged(self, path: str) -> dict[int, list[tuple[range, int]]]:
        """By its top row, the positions that each merged cell covers, and its bottom row."""
        found: set[bytes] = set()
        rest = b""
        for chunk in self._chunks(path):
            found.update(_MERGED.findall(rest + chunk))
            rest = chunk[-100:]
            if len(found) > _MOST_LISTED:
                _refuse()
        by_top: dict[int, list[tuple[range, int]]] = {}
        for each in found:
            left, top, right, bottom = (at or 1 for at in range_boundaries(each.decode()))
            by_top.setdefault(top, []).append((range(left - 1, right), bottom))
        return by_top

    def rows(self, path: str) -> Iterator[WorkbookRow]:
        """Those that are not blank."""
        ready: list[WorkbookRow] = []
        row, position, size, lacks_result = WorkbookRow(0, [], {}), -1, 0, False
        about: dict[str, str] = {}

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, position, size, lacks_result, about
            if (tag := reader.start(tag, attributes)) == "c":
                letters = attributes.get("r", "").rstrip("0123456789")
                position = column_index_from_string(letters) - 1 if letters else position + 1
                about, lacks_result = attributes, False
            elif tag == "f":
                lacks_result = True
            elif tag == "v" and about.get("t") == "str":
                lacks_result = False  # it has its result, which may be the empty text
            elif tag == "row":
                ready.extend([row] * bool(row.cells))
                number = max(int(float(attributes.get("r", 0))), row.number + 1)
                row, position, size = WorkbookRow(number, [], {}), -1, 0

        def keep(written: str) -> None:
            nonlocal size
            try:
                cell = self._cell(written, about) if written else ""
            except (ValueError, ArithmeticError):
                cell, row.troubles[position] = written, "holds no number or date that can be read"
            if lacks_result and not written:
                cell, row.troubles[position] = "=?", UNCALCULATED
            elif about.get("t") == "e":
                row.troubles[position] = f"holds the error {written}. Mend its formula"
            if cell == "":
                return
            if position != len(row.cells):
                check_limits(row.number, columns=position)
                row.cells.extend([""] * (position - len(row.cells)))
            row.cells[position : position + 1] = [cell]
            if (size := size + (len(cell) if type(cell) is str else 8)) > MAX_ROW_SIZE:
                raise too_long(row.number)

        reader = _Texts("c", keep)
        for _ in self._parsing(path, start, reader):
            yield from ready
            ready.clear()
        yield from ready + [row] * bool(row.cells)


class _Texts:
    """Gathers the text of each element of one kind, without its formula or its phonetic guide."""

    def __init__(self, tag: str, keep: Callable[[str], None]) -> None:
        self._tag, self._keep = tag, keep
        self._open: list[str] = []
        self._text = ""

    def start(self, tag: str, attributes: dict[str, str]) -> str:
        self._open.append(tag := _local(tag) if ":" in tag else tag)
        if tag == self._tag or tag == "is":  # some programs write a value before an inline text
            self._text = ""
        elif len(self._open) > MAX_DEPTH:
            _refuse()
        return tag

    def text(self, text: str) -> None:
        if self._open[-1] in ("v", "t") and "rPh" not in self._open:
            self._text += text
            if len(self._text) > MAX_ROW_SIZE:
                _refuse()

    def end(self, _: str) -> None:
        if self._open.pop() == self._tag:
            self._keep(self._text)


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse(*_: object) -> None:
    raise FileFault(1, "A part of this workbook is too intricate to read. Save the rows as CSV.")
