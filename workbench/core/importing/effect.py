"""What an import does to each file of a project."""

from collections.abc import Callable
from enum import StrEnum

from workbench.core.model.project import Files


class Effect(StrEnum):
    ADDED = "added"
    REPLACED = "replaced"
    SAME = "same"


def effects(files: Files, before: Callable[[str], bytes | None]) -> dict[str, Effect]:
    return {path: _effect(before(path), files[path]) for path in sorted(files)}


def _effect(old: bytes | None, new: bytes) -> Effect:
    if old is None:
        return Effect.ADDED
    return Effect.SAME if old == new else Effect.REPLACED
