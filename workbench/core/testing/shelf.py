"""Many records, held compactly until they are read back in order."""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")
_BATCH = 100


class Shelf(Generic[T]):
    """A case takes kilobytes as objects, which the garbage collector would walk again and again.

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
