"""What importers are given and give back, and the names of what they make."""

import re
from collections.abc import Callable, Container, Mapping
from enum import StrEnum

from workbench.core.language.conditions import Record
from workbench.core.model.problems import Problem
from workbench.core.model.project import Files


class SheetsHold(StrEnum):
    TABLES = "tables"
    CASES = "cases"


class SheetHints(Record, frozen=True):
    """What the user says of spreadsheets, in place of what would be read from them. `outputs` are
    headings."""

    hold: SheetsHold | None = None
    hit: str = ""
    outputs: tuple[str, ...] = ()


NO_HINTS = SheetHints()


class ImportSource(Record, frozen=True):
    """What an importer works on.

    To `claims`, `files` are those with its suffixes and `others` the rest that are unclaimed. To
    `convert`, they are those that it claimed: one, unless it converts them together.
    """

    files: Mapping[str, bytes]
    existing: Files = {}  # the project, with what this import has made so far
    automation: str | None = None  # whose cases the user says they are
    others: Mapping[str, bytes] = {}
    hints: SheetHints = NO_HINTS


class LeftOut(Record, frozen=True):
    """Something in a source that could not be carried over. `why` says what to do about it."""

    file: str
    line: int
    what: str
    why: str


class Imported(Record, frozen=True):
    """The files that an import made. `made` has a sentence for each automation and each set of
    cases.

    `problems` are those that the project would gain; only `import_files` looks for them. `edited`
    are files of the project that keep what a person wrote, so that changing them needs no force.
    """

    files: dict[str, bytes] = {}
    made: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    problems: tuple[Problem, ...] = ()
    edited: tuple[str, ...] = ()


class FileEffect(StrEnum):
    """What an import does to a file of the project."""

    ADDED = "added"
    REPLACED = "replaced"
    SAME = "same"


def effects(files: Files, before: Callable[[str], bytes | None]) -> dict[str, FileEffect]:
    return {path: _effect(before(path), files[path]) for path in sorted(files)}


def _effect(old: bytes | None, new: bytes) -> FileEffect:
    if old is None:
        return FileEffect.ADDED
    return FileEffect.SAME if old == new else FileEffect.REPLACED


def name_for(text: object) -> str:
    """The nearest name that a folder or a file may have."""
    return re.sub(r"[^\w.-]+", "-", str(text)).strip("-.")[:100] or "unnamed"


def untaken(stem: str, taken: Container[str], suffix: str = "", first: int = 2) -> str:
    """The stem and the suffix, with the lowest number from `first` between them if need be."""
    found, number = stem + suffix, first
    while found in taken:
        found, number = f"{stem}-{number}{suffix}", number + 1
    return found


def slug(name: str, taken: Container[str] = (), otherwise: str = "model") -> str:
    """A name for a folder, a file, a rule or a case, which is not yet taken."""
    stem = re.sub(r"[\W_]+", "-", name).strip("-").lower()[:60].strip("-") or otherwise
    return untaken(stem, taken)
