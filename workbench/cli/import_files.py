"""An import's files: those that are named are read under a limit, and all or none are written."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from workbench.core.importing.sources import MAX_SOURCE_BYTES, check_amount
from workbench.core.model.problems import Problem, ProblemsError

_PEEK = 4096


def read_sources(paths: Sequence[Path], project: Path) -> dict[str, bytes]:
    """Each is named from the folder that holds them all, so that their layout is kept."""
    if missing := [path for path in paths if not path.exists()]:
        raise ProblemsError(Problem("", 0, f"There is no file or folder {p}.") for p in missing)
    given = [_absolute(path) for path in paths]
    base = os.path.commonpath([path.parent for path in given])
    sources: dict[str, bytes] = {}
    size = 0
    for file in (file for path in given for file in _files(path, project.resolve())):
        with file.open("rb") as stream:
            data = stream.read(min(file.stat().st_size or MAX_SOURCE_BYTES, MAX_SOURCE_BYTES) + 1)
        size += len(data)
        check_amount(len(sources) + 1, size)
        name = file.relative_to(base).as_posix()
        sources[name.encode(errors="replace").decode()] = data
    return sources


def tests_beside(paths: Sequence[Path]) -> list[Path]:
    """TCK test files that lie beside a model and name it, but were not given."""
    given = set(map(_absolute, paths))
    return sorted(
        {
            file
            for model in paths
            if model.suffix.lower() == ".dmn" and model.is_file()
            for file in model.parent.glob("*.xml")
            if given.isdisjoint([_absolute(file), *_absolute(file).parents]) and _tests(file, model)
        }
    )


def _tests(file: Path, model: Path) -> bool:
    if not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        start = stream.read(_PEEK)
    named = file.name.startswith(model.stem) or os.fsencode(model.name) in start
    return named and b"testCases" in start


def _files(path: Path, project: Path) -> Iterator[Path]:
    """Hidden files are passed over, and so is the project, which may lie inside the folder."""
    if not path.is_dir():
        yield path
        return
    for folder, folders, names in os.walk(path, onerror=_stop):
        here = Path(folder)
        folders[:] = sorted(
            name for name in folders if name[0] != "." and (here / name).resolve() != project
        )
        yield from (here / n for n in sorted(names) if n[0] != "." and (here / n).is_file())


def _stop(error: OSError) -> None:
    raise error


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps the name that it was given by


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
