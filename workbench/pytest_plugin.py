"""The pytest plug-in. Every pytest run loads it, so the rest waits until a project is met."""

import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

# For each kind's folder: its definitions, and the key that each must have.
_KINDS = {
    "rulesets": ("*/ruleset.yaml", rb"\brules\W*:"),
    "assistants": ("*/assistant.yaml", rb"\bconnection\W*:"),
    "actions": ("*/action.yaml", rb"\btier\W*:"),
}
_FORMAT = rb"(?m)^format: *\d+\s"
_PROJECTS = pytest.StashKey[dict[Path, bool]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("casewright", "Casewright cases").addoption
    add("--casewright-env", metavar="NAME", help="By default, the project's first environment.")
    add("--casewright-record", action="store_true", help="Keep what the models answer.")
    add("--casewright-replay", action="store_true", help="Answer from recordings; ask no model.")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml", ".csv"):
        return None
    if (root := _project_of(file_path, parent.config)) is None:
        return None
    from workbench.cli.pytest_cases import ProjectFile

    return ProjectFile.from_parent(parent, path=file_path, root=root)


@pytest.hookimpl(tryfirst=True)
def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """pytest passes over folders such as `build`, which may be an automation or a suite."""
    name = collection_path.name
    if name.startswith(".") or not any(fnmatch(name, p) for p in config.getini("norecursedirs")):
        return None
    root = _project_of(collection_path, config)
    parts = collection_path.relative_to(root).parts if root else ()
    ignored = (config.invocation_params.dir / path for path in config.getoption("ignore") or ())
    has_cases = len(parts) == 2 or parts[2:3] == ("tests",)
    return False if has_cases and collection_path not in ignored else None


def _project_of(path: Path, config: pytest.Config) -> Path | None:
    """The project whose project.yaml this is, or in whose automations it lies."""
    known = config.stash.setdefault(_PROJECTS, {})
    for inner in (path, *path.parents):
        if inner.name in _KINDS or inner.name == "project.yaml":
            if (folder := inner.parent) not in known:
                known[folder] = _is_project(folder)
            if known[folder]:
                return folder
    return None


def _is_project(folder: Path) -> bool:
    """Other tools have a project.yaml too. One of ours counts even while it is broken."""
    if not (settings := folder / "project.yaml").is_file():
        return False
    return any(
        _has(settings, _FORMAT) or any(_has(file, key) for file in (folder / kind).glob(files))
        for kind, (files, key) in _KINDS.items()
        if (folder / kind).is_dir()
    )


def _has(file: Path, pattern: bytes) -> bool:
    try:
        return bool(re.search(pattern, file.read_bytes().replace(b"\0", b"")))  # UTF-16 too
    except OSError:
        return False
