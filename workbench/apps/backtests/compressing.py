"""How pieces, figures and notes are stored: there are many, and each repeats itself."""

import zlib
from typing import TypeVar

import msgspec

T = TypeVar("T")
_LEVEL = 3


def compressed(record: object) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(record), _LEVEL)


def expanded(data: bytes | memoryview | None, shape: type[T]) -> T:
    assert data is not None
    return msgspec.msgpack.decode(zlib.decompress(data), type=shape)
