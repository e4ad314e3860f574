from collections.abc import Callable, Container
from enum import StrEnum

from workbench.core.language.conditions import Record
from workbench.core.model.problems import Problem
from workbench.core.model.project import Files


class LeftOut(Record, frozen=True):
    """Something in a source that could not be carried over. `why` says what to do about it."""

    file: str
    line: int
    what: str
    why: str


class Imported(Record, frozen=True):
    """`made` has a sentence for each automation and each set of cases.

    `problems` are those that the project would gain; only `import_files` looks for them.
    """

    files: dict[str, bytes] = {}
    made: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    problems: tuple[Problem, ...] = ()


# What an import does to each file of a project.


class FileEffect(StrEnum):
    ADDED = "added"
    REPLACED = "replaced"
    SAME = "same"


def effects(files: Files, before: Callable[[str], bytes | None]) -> dict[str, FileEffect]:
    return {path: _effect(before(path), files[path]) for path in sorted(files)}


def _effect(old: bytes | None, new: bytes) -> FileEffect:
    if old is None:
        return FileEffect.ADDED
    return FileEffect.SAME if old == new else FileEffect.REPLACED


# Names for what an import makes, so that nothing takes the place of something else.


def untaken(stem: str, taken: Container[str], suffix: str = "", first: int = 2) -> str:
    """The stem and the suffix, with the lowest number from `first` between them if need be."""
    found, number = stem + suffix, first
    while found in taken:
        found, number = f"{stem}-{number}{suffix}", number + 1
    return found
