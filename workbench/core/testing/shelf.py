"""Many records, held compactly until they are read back in order."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")
_BATCH = 100


class Shelf(Generic[T]):
    """Many records, held compressed. A case takes kilobytes as objects, which the garbage collector
    would walk again and again.

    The pickles never leave this object, so nothing that someone else wrote is unpickled.
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._packed: list[bytes] = []
        self._loose: list[T] = []
        for item in items:
            self.add(item)

    def add(self, item: T) -> None:
        if len(self._loose) == _BATCH:
            self._packed.append(zlib.compress(pickle.dumps(self._loose, 5), 1))
            self._loose = []
        self._loose.append(item)

    def __len__(self) -> int:
        return len(self._packed) * _BATCH + len(self._loose)

    def __iter__(self) -> Iterator[T]:
        for batch in self._packed:
            yield from pickle.loads(zlib.decompress(batch))
        yield from self._loose


_BLOCK = 256 * 1024


class Spool:
    """Bytes that wait for the totals which must be written above them. Small amounts stay in
    memory, and the rest goes to a temporary file without a name."""

    def __init__(self) -> None:
        from tempfile import SpooledTemporaryFile

        self._file = SpooledTemporaryFile(_BLOCK)  # noqa: SIM115 - close() closes it
        self._pending = bytearray()
        self.size = 0

    def write(self, data: bytes) -> None:
        self._pending += data
        self.size += len(data)
        if len(self._pending) >= _BLOCK:
            self._flush()

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        self._flush()
        end = self.size if end is None else end
        for at in range(start, end, _BLOCK):
            self._file.seek(at)
            yield self._file.read(min(_BLOCK, end - at))

    def close(self) -> None:
        self._file.close()

    def _flush(self) -> None:
        if self._pending:
            self._file.seek(self.size - len(self._pending))
            self._file.write(self._pending)
            self._pending.clear()
