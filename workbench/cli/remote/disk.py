"""Keeping what a server names inside the project's folder."""

import os
from contextlib import suppress
from pathlib import Path

from workbench.cli.remote.errors import RemoteError


def inside(folder: Path, path: str) -> Path:
    file = folder / path
    if not Path(os.path.realpath(file)).is_relative_to(folder.resolve()):
        raise RemoteError(f"{file} leads outside {folder}, so nothing was written.")
    return file


def remove(folder: Path, file: Path) -> None:
    """Folders that this empties go too: an empty one would read as a broken automation."""
    file.unlink(missing_ok=True)
    with suppress(OSError):
        for parent in list(file.relative_to(folder).parents)[:-1]:
            (folder / parent).rmdir()
