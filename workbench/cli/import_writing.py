"""Writes an import's files: all of them, or none."""

import os
import secrets
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from workbench.core.model.problems import Problem, ProblemsError


def on_disk(folder: Path, path: str) -> bytes | None:
    file = folder / path
    if not Path(os.path.realpath(file)).is_relative_to(folder.resolve()):
        message = f"A link leads from here to outside {folder}, so nothing was written."
        raise ProblemsError([Problem(path, 1, message)])
    return file.read_bytes() if file.exists() else None


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    """Every file is written under a hidden name before any takes its place."""
    mark = f".{secrets.token_hex(8)}"
    with ExitStack() as undo:
        staged = []
        for number, (path, data) in enumerate(files.items()):
            file = folder / path
            for parent in reversed([each for each in file.parents if not each.exists()]):
                parent.mkdir()
                undo.callback(_remove_if_empty, parent)
            draft = file.with_name(f"{mark}-{number}.part")
            undo.callback(draft.unlink, missing_ok=True)
            draft.write_bytes(data)
            staged.append((file, draft, draft.with_suffix(".old")))
        for file, draft, old in staged:
            if file.exists():
                shutil.copymode(file, draft)
                file.replace(old)
                undo.callback(old.replace, file)
            draft.replace(file)
            undo.callback(file.unlink)
        undo.pop_all()
    for _, _, old in staged:
        old.unlink(missing_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
