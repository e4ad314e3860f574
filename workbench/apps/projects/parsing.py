"""Loads stored files, and keeps what was made of them for the next request that needs it.

Only the automations and tables that are not in memory already are parsed. A parsed part lives as
long as any definitions that were loaded with it, so there is nothing to evict. Its key holds the
hashes of its files, so it cannot go stale.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from workbench.apps.projects.blobs import StoredFiles
from workbench.core.formats.loading import load_project
from workbench.core.model.project import ParsedProject

T = TypeVar("T")
# Bytes, by what was read. What several entries share counts once.
Sizes = Mapping[Hashable, int]


@dataclass
class _Entry(Generic[T]):
    project_id: int | None
    lock: threading.Lock = field(default_factory=threading.Lock)
    made: T | None = None
    sizes: Sizes = field(default_factory=dict)


class TreeCache(Generic[T]):
    """What was made of trees of files. Keyed by the tree's hash, so nothing goes stale. The least
    recently used goes first.

    It is bounded by size, so any number of small projects fit, and for each project, so that one
    project's saves do not push out what the others serve. Callers that miss together wait for one
    of them to make it, and hold up nobody else.
    """

    def __init__(self, most_bytes: int, most_per_project: int) -> None:
        self._most_bytes, self._most_per_project = most_bytes, most_per_project
        self._lock = threading.Lock()
        self._entries: OrderedDict[str, _Entry[T]] = OrderedDict()

    def get(self, digest: str, project_id: int | None, make: Callable[[], tuple[T, Sizes]]) -> T:
        """`make` also gives the sizes of what it read."""
        with self._lock:
            entry = self._entries.get(digest) or _Entry(project_id)
            self._entries[digest] = entry
            self._entries.move_to_end(digest)
        with entry.lock:
            if entry.made is None:
                entry.made, entry.sizes = make()
                self._trim(entry)
            return entry.made

    def _trim(self, newest: _Entry[T]) -> None:
        with self._lock:
            counted, size, own = set(newest.sizes), sum(newest.sizes.values()), 1
            for digest, entry in reversed(list(self._entries.items())):
                if entry is newest or (entry.made is None and entry.lock.locked()):
                    continue
                own += (is_own := entry.project_id == newest.project_id)
                is_surplus = is_own and own > self._most_per_project
                more = sum(each for key, each in entry.sizes.items() if key not in counted)
                if is_surplus or size + more > self._most_bytes:
                    del self._entries[digest]
                else:
                    counted.update(entry.sizes)
                    size += more


@dataclass(frozen=True, eq=False)
class _ParsedPart:
    value: Any
    size: int


class Loaded(NamedTuple):
    definitions: ParsedProject
    sizes: Sizes


class _Metered(StoredFiles):
    """Counts the bytes that are read."""

    size = 0

    def __getitem__(self, path: str) -> bytes:
        data = super().__getitem__(path)
        self.size += len(data)
        return data


_parts: WeakValueDictionary[tuple[str, ...], _ParsedPart] = WeakValueDictionary()


def load(files: StoredFiles) -> Loaded:
    metered, used = _Metered(files.tree, files.unsaved), list[_ParsedPart]()

    def recall(paths: Sequence[str], given: str, read: Callable[[], Any]) -> Any:
        key = given, *paths, *(files.tree[path] for path in paths)
        if (part := _parts.get(key)) is None:
            before = metered.size
            part = _parts[key] = _ParsedPart(read(), metered.size - before)
            metered.size = before
        used.append(part)
        return part.value

    definitions = load_project(metered, recall)
    definitions.once("parts", lambda: used)
    return Loaded(definitions, {definitions: metered.size, **{p: p.size for p in used}})
