"""A project's files on disk."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from workbench.core.formats.layout import KINDS, is_yaml
from workbench.core.language.spelling import misspelt
from workbench.core.limits import MAX_DEPTH, MAX_FILE_BYTES
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import PROJECT_FILE, RECORDS_FOLDER, SIMULATORS_FOLDER

_READ = (*KINDS, RECORDS_FOLDER, SIMULATORS_FOLDER)
_PASSED_OVER = ("__pycache__", "node_modules", "Thumbs.db", "desktop.ini")


def find_project(path: str | os.PathLike[str]) -> Path:
    """The folder with project.yaml, at or above the path."""
    start = Path(os.path.abspath(path))  # noqa: PTH100 - resolve() would leave the project by a link
    if not start.exists():
        raise ProblemsError([Problem("", 0, f"There is no file or folder {path}.")])
    for folder in (start, *start.parents):
        if (folder / PROJECT_FILE).is_file():
            return folder
    message = f"There is no project.yaml in {start} or above it. Make one with: casewright init DIR"
    raise ProblemsError([Problem("", 0, message)])


def read_folder(
    root: str | os.PathLike[str],
    everything: bool = True,
    leaves_out: Callable[[str], bool] = lambda path: False,
) -> dict[str, bytes]:
    """Every file that is not hidden; without `everything`, only those that loading can need.

    A file that is too large is cut just past the limit, which loading then refuses.
    `leaves_out` is asked of each file, and of each folder with a / after its path.
    """
    root = Path(root)
    files = {}
    try:
        for name, path in _walk(str(root), "", (), everything, leaves_out):
            with open(path, "rb") as stream:  # noqa: PTH123 - a Path for each file costs more
                too_large = os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES
                files[name] = stream.read(MAX_FILE_BYTES + 1 if too_large else -1)
    except OSError as error:
        file = os.path.relpath(error.filename or root, root)
        raise ProblemsError([Problem(file, 1, f"This cannot be read: {error.strerror}.")]) from None
    return files


def _walk(
    folder: str,
    prefix: str,
    above: tuple[str, ...],
    everything: bool,
    leaves_out: Callable[[str], bool],
) -> Iterator[tuple[str, str]]:
    """Each file's path in the project, and on the disk."""
    real = os.path.realpath(folder)
    if real in above:
        return  # a link back up; its files have been seen
    for entry in _listed(folder):
        name, path = entry.name, entry.path
        # A DirEntry knows its kind without asking the disk, but raises on links that loop.
        kind = Path(path) if entry.is_symlink() else entry
        is_folder = kind.is_dir()
        if leaves_out(prefix + name + "/" * is_folder):
            continue
        if is_folder:
            wanted = everything or name in _READ or misspelt(name, KINDS)
            if name == "tests" and not wanted:  # to report cases that were put there
                yield from (
                    (f"{prefix}{name}/{file.name}", file.path)
                    for file in _listed(path)
                    if is_yaml(file.name) and Path(file).is_file()
                )
            if wanted and not Path(path, "pyvenv.cfg").exists():
                yield from _walk(path, f"{prefix}{name}/", (*above, real), True, leaves_out)
        elif (everything or is_yaml(name)) and (kind.is_file() or not Path(path).exists()):
            yield prefix + name, path  # a broken link is reported when it is opened


def _listed(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((e for e in entries if not is_passed_over(e.name)), key=lambda e: e.name)


def is_passed_over(name: str) -> bool:
    return name.startswith((".", "~$")) or name.endswith("~") or name in _PASSED_OVER


def path_fault(path: str) -> str | None:
    """Why a path may not be stored in a project: a download must give back the same files."""
    if fault := escape_fault(path):
        return fault
    if name := next(filter(is_passed_over, path.split("/")), None):
        return f'"{name}" is a hidden or temporary name, which a project does not hold. Rename it.'
    return None


def escape_fault(path: str) -> str | None:
    """Written to a disk, a path must stay inside its folder."""
    parts = path.split("/")
    if re.search(r"[\x00-\x1f\x7f\\\ud800-\udfff]|^[A-Za-z]:", path) or {"", ".", ".."} & set(
        parts
    ):
        return f"{path!r} is not a path inside the folder. Write it like folder/name.yaml."
    if len(path) > 500 or len(parts) > MAX_DEPTH or any(len(p.encode()) > 255 for p in parts):
        return f"The path {path[:60]}… is too long; the limit is 500 characters, 255 for each name."
    return None
