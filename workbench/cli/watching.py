"""`test --watch`."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import typer
from watchfiles import DefaultFilter, watch

from workbench.adapters.agent_places import located
from workbench.adapters.code_folders import read_code
from workbench.adapters.variables import Variables
from workbench.cli.output import Exit, stop_on_problems
from workbench.core.formats.folder import find_project
from workbench.core.formats.loading import load_project
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import PROJECT_FILE


def keep_running(
    run: Callable[[], Exit],
    path: Path,
    cases_root: Path | None,
    outputs: Iterable[Path | None],
    as_json: bool,
) -> NoReturn:
    folders = [find_project(path), *([cases_root] if cases_root and cases_root.is_dir() else [])]
    own = DefaultFilter(ignore_paths=[output.resolve() for output in outputs if output])
    code: int = Exit.NO_PROOF
    with suppress(KeyboardInterrupt):
        for _ in _changes(folders, own):
            code = _once(run, as_json)
            typer.echo("Watching for changes. Press Ctrl-C to stop.\n", err=True)
    raise typer.Exit(code)


def _changes(folders: list[Path], own: DefaultFilter) -> Iterator[None]:
    """One at the start, and one for each change in the folders or in an agent's code."""
    while True:
        agents, seen = _code_folders(folders[0]), None
        # The first, empty batch comes once watching has begun, so no edit during a run is missed.
        batches = watch(
            *folders, *agents, watch_filter=own, yield_on_timeout=True, rust_timeout=100
        )
        for changes in batches:
            if not changes and seen is not None:
                continue
            if _code_folders(folders[0]) != agents:
                break
            # What .gitignore lists is no code, so an agent that writes a log sets off no run.
            now = [_code_in(folder) for folder in agents]
            if now != seen or any(_is_within(path, folders) for _, path in changes):
                seen = now
                yield None
        else:
            return


def _is_within(path: str, folders: list[Path]) -> bool:
    return any(Path(path).resolve().is_relative_to(folder.resolve()) for folder in folders)


def _code_folders(root: Path) -> list[Path]:
    try:
        project = load_project({PROJECT_FILE: (root / PROJECT_FILE).read_bytes()})
    except OSError:
        return []
    variables = Variables(os.environ.get)
    paths = (variables.fill("", each, lenient=True).get("path") for each in project.agents())
    found = {located(root, path) for path in paths if path}
    return sorted(each for each in found if each.is_dir() and not each.is_relative_to(root))


def _code_in(folder: Path) -> object:
    try:
        return read_code(folder)
    except CannotRun:  # it is too large to compare, so any change in it counts
        return object()


def _once(run: Callable[[], Exit], as_json: bool) -> int:
    try:
        return run()
    except ProblemsError as error:
        with suppress(typer.Exit):
            stop_on_problems(error.problems, as_json)
        return Exit.CANNOT_START
