"""Writes a file, or several, whole or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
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


def write_together(root: Path, written: Mapping[str, bytes], moved: Mapping[str, str]) -> None:
    """Writes files and then moves folders, all of them or none.

    A folder moves as one, so what a project does not hold, such as an `.env`, goes with it.
    """
    with ExitStack() as undo:
        for path, data in written.items():
            file = (root / path).resolve()
            before = file.read_bytes() if file.exists() else None
            write_whole(file, data)
            undo.callback(file.unlink if before is None else partial(write_whole, file, before))
        for path, new_path in moved.items():
            folder, target = root / path, root / new_path
            # Where letter case does not count, `Fee` is already there as `fee`.
            if os.path.lexists(target) and not (target.exists() and target.samefile(folder)):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
            folder.rename(target)
            undo.callback(target.rename, folder)
        undo.pop_all()
