"""Each file of an import as the preview draws it: a grid, its text, or a diff."""

import csv
import difflib
import io
from itertools import islice

import msgspec

from workbench.apps.projects.services.import_sources import Import
from workbench.core.importing.effect import Effect

MOST_FILES = 100
_OPEN_FILES = 4
_MOST_BYTES = 48 * 1024
_MOST_LINES = 200
_MOST_ROWS = 30
_MOST_COLUMNS = 40
_MOST_DIFFED = 2000
_ORDER = [Effect.REPLACED, Effect.ADDED, Effect.SAME]


class Shown(msgspec.Struct, frozen=True):
    """`cut` says that only the start is shown."""

    path: str
    effect: Effect
    is_open: bool
    grid: list[list[str]] = []
    text: str = ""
    diff: str = ""
    cut: bool = False


def shown_files(done: Import) -> list[Shown]:
    """What would be replaced comes first, then tables and definitions, then cases."""
    paths = sorted(
        done.effects,
        key=lambda p: (_ORDER.index(done.effects[p]), "/tests/" in p, not p.endswith(".csv")),
    )
    return [_shown(done, path, at < _OPEN_FILES) for at, path in enumerate(paths[:MOST_FILES])]


def _shown(done: Import, path: str, is_open: bool) -> Shown:
    data, effect = done.imported.files[path], done.effects[path]
    is_open = is_open and effect is not Effect.SAME
    if effect is Effect.REPLACED and (diff := _diff(done.replaced[path], data)):
        return Shown(path, effect, is_open, diff=diff)
    if b"\0" in data[:_MOST_BYTES]:
        return Shown(path, effect, is_open, text=f"{len(data):,} bytes that are not text.")
    cut = len(data) > _MOST_BYTES
    lines = _lines(data[:_MOST_BYTES])
    if path.endswith(".csv") and (rows := _rows(lines[:-1] if cut else lines)):
        grid = [row[:_MOST_COLUMNS] for row in rows[: _MOST_ROWS + 1]]
        return Shown(path, effect, is_open, grid=grid, cut=cut or grid != rows)
    text = "\n".join(lines[:_MOST_LINES])
    return Shown(path, effect, is_open, text=text, cut=cut or len(lines) > _MOST_LINES)


def _diff(old: bytes, new: bytes) -> str:
    """Nothing for large files: comparing takes time by the square of their lines."""
    if any(len(d) > 4 * _MOST_BYTES or len(d.splitlines()) > _MOST_DIFFED for d in (old, new)):
        return ""
    return "\n".join(difflib.unified_diff(_lines(old), _lines(new), lineterm=""))


def _rows(lines: list[str]) -> list[list[str]]:
    delimiter = max(",;\t", key=lines[0].count) if lines else ","
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter)
    return list(islice(filter(None, reader), _MOST_ROWS + 2))


def _lines(data: bytes) -> list[str]:
    return [line.decode("utf-8-sig", errors="replace") for line in data.splitlines()]
