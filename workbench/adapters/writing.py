"""Writes a file whole, or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def write_whole(file: Path, data: bytes, mode: int | None = None) -> None:
    with whole_file(file, mode) as stream:
        stream.write(data)


@contextmanager
def whole_file(file: Path, mode: int | None = None) -> Iterator[IO[bytes]]:
    """Without a `mode`, a file keeps the one it had: a script stays executable."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and file.exists():
        mode = file.stat().st_mode & 0o777
    draft = file.with_name(f".{secrets.token_hex(8)}.part")
    try:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with os.fdopen(os.open(draft, flags, 0o666 if mode is None else mode), "wb") as stream:
            yield stream
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
