"""What each file adds to a content hash, kept so that a save parses only the files it changed."""

import threading
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from functools import partial

from workbench.apps.projects.blobs import StoredFiles
from workbench.core.formats.hashing import Mention, Mentions, content_hash, lines_of
from workbench.core.formats.layout import is_yaml
from workbench.core.model.project import ParsedProject

_MOST_BYTES = 32_000_000
_OVERHEAD_BYTES = 500

# A file's lines, compressed, and what it mentions. The key is the file's own hash and its format,
# and a process keeps the plug-ins that it first saw, so nothing here can go stale.
_Kept = tuple[bytes, frozenset[Mention]]


def cached_content_hash(
    definitions: ParsedProject, files: StoredFiles, name: str, with_cases: bool = True
) -> str:
    return content_hash(definitions, files, name, partial(_cache.lines, files), with_cases)


class _Cache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: OrderedDict[tuple[str, bool], _Kept] = OrderedDict()
        self._size = 0

    def lines(self, files: StoredFiles, path: str, mentioned: Mentions) -> Iterator[bytes]:
        key = files.tree[path], is_yaml(path)
        with self._lock:
            if kept := self._kept.get(key):
                self._kept.move_to_end(key)
        if kept is None:
            own = Mentions()
            kept = zlib.compress(b"".join(lines_of(files, path, own)), 1), frozenset(own)
            self._keep(key, kept)
        mentioned.update(kept[1])
        yield zlib.decompress(kept[0])

    def _keep(self, key: tuple[str, bool], kept: _Kept) -> None:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = kept
                self._size += len(kept[0]) + _OVERHEAD_BYTES
            while self._size > _MOST_BYTES:
                _, (dropped, _) = self._kept.popitem(last=False)
                self._size -= len(dropped) + _OVERHEAD_BYTES


_cache = _Cache()
