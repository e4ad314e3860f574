"""Loads stored files, parsing only the automations and tables that are not in memory already.

A parsed part lives as long as any definitions that were loaded with it, so there is nothing to
evict. Its key holds the hashes of its files, so it cannot go stale.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.tree_cache import Sizes
from workbench.core.formats.loading import load_project
from workbench.core.model.project import Project as Definitions


@dataclass(frozen=True, eq=False)
class _Part:
    value: Any
    size: int


class Loaded(NamedTuple):
    definitions: Definitions
    sizes: Sizes


class _Metered(StoredFiles):
    """Counts the bytes that are read."""

    size = 0

    def __getitem__(self, path: str) -> bytes:
        data = super().__getitem__(path)
        self.size += len(data)
        return data


_parts: WeakValueDictionary[tuple[str, ...], _Part] = WeakValueDictionary()


def load(files: StoredFiles) -> Loaded:
    metered, used = _Metered(files.tree, files.unsaved), list[_Part]()

    def recall(paths: Sequence[str], given: str, read: Callable[[], Any]) -> Any:
        key = given, *paths, *(files.tree[path] for path in paths)
        if (part := _parts.get(key)) is None:
            before = metered.size
            part = _parts[key] = _Part(read(), metered.size - before)
            metered.size = before
        used.append(part)
        return part.value

    definitions = load_project(metered, recall)
    definitions.once("parts", lambda: used)
    return Loaded(definitions, {definitions: metered.size, **{p: p.size for p in used}})
