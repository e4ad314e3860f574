"""Writes a file whole, or not at all."""

import os
import secrets
from pathlib import Path


def write_whole(file: Path, data: bytes, mode: int | None = None) -> None:
    """Without a `mode`, a file keeps the one it had: a script stays executable."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and file.exists():
        mode = file.stat().st_mode & 0o777
    draft = file.with_name(f".{secrets.token_hex(8)}.part")
    try:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with os.fdopen(os.open(draft, flags, 0o666 if mode is None else mode), "wb") as stream:
            stream.write(data)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
