"""Bytes, stored by their hash."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec

from workbench.apps.projects.models import Blob

_BATCH = 200


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def store(contents: Iterable[bytes]) -> None:
    by_digest = {digest_of(data): data for data in contents}
    # In one order, so that two saves of the same new bytes cannot deadlock.
    blobs = [Blob(digest, by_digest[digest]) for digest in sorted(by_digest)]
    Blob.objects.bulk_create(blobs, ignore_conflicts=True, batch_size=_BATCH)


def fetch(digest: str) -> bytes:
    # Written out, because a page opens several and building it costs more than running it.
    (blob,) = Blob.objects.raw("SELECT digest, data FROM projects_blob WHERE digest = %s", [digest])
    return bytes(blob.data)


def listing(tree_digest: str) -> dict[str, str]:
    """Each path of a revision, and its blob's digest."""
    return msgspec.json.decode(fetch(tree_digest), type=dict[str, str])


class StoredFiles(Mapping[str, bytes]):
    """The core's `Files`, read from the database only when a file is opened."""

    def __init__(self, tree: Mapping[str, str], unsaved: Mapping[str, bytes] | None = None) -> None:
        self.tree = tree
        self.unsaved = unsaved or {}

    def __getitem__(self, path: str) -> bytes:
        digest = self.tree[path]
        return self.unsaved[path] if path in self.unsaved else fetch(digest)

    def __contains__(self, path: object) -> bool:
        return path in self.tree

    def __iter__(self) -> Iterator[str]:
        return iter(self.tree)

    def __len__(self) -> int:
        return len(self.tree)

    def differs(self, path: str, data: bytes | None) -> bool:
        return self.tree.get(path) != (None if data is None else digest_of(data))

    def changed_by(self, changes: Mapping[str, bytes | None]) -> "StoredFiles":
        written = {path: data for path, data in changes.items() if data is not None}
        tree = {path: digest for path, digest in self.tree.items() if path not in changes}
        tree |= {path: digest_of(data) for path, data in written.items()}
        return StoredFiles(dict(sorted(tree.items())), {**self.unsaved, **written})

    def without(self, paths: Collection[str]) -> "StoredFiles":
        return StoredFiles({p: d for p, d in self.tree.items() if p not in paths}, self.unsaved)

    def read_all(self) -> dict[str, bytes]:
        """Every file, in a few queries."""
        digests = list(set(self.tree.values()))
        found: dict[str, bytes] = {}
        for start in range(0, len(digests), _BATCH):
            rows = Blob.objects.filter(pk__in=digests[start : start + _BATCH])
            found |= {blob.digest: bytes(blob.data) for blob in rows}
        return {
            path: self.unsaved[path] if path in self.unsaved else found[digest]
            for path, digest in self.tree.items()
        }
