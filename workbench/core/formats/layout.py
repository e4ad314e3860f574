"""Which file is what, by its path."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from workbench.core.formats.project_shapes import NAME_PATTERN, NAME_RULE
from workbench.core.language.spelling import misspelt
from workbench.core.model.definitions import Kind
from workbench.core.model.problems import Problem
from workbench.core.model.project import ACTION_SETS_FILE, CONDITIONS_FILE, PROJECT_FILE, Files

KINDS = {kind.folder: kind for kind in Kind}
SHARED_FILES = (PROJECT_FILE, CONDITIONS_FILE, ACTION_SETS_FILE)
YAML_SUFFIXES = (".yaml", ".yml")
CASE_SUFFIXES = (*YAML_SUFFIXES, ".csv")
RECORDINGS = "recordings"
_SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".tsv")
_ABOUT_CASES = (".md", ".py", ".sh", ".xml", ".zip", ".bak", ".orig")
_CASES = re.compile(rb'(?m)(?:^|[{"])caseId"?:|[,;\t]"?[Ee]xpected\.\w')


def is_yaml(path: str) -> bool:
    return path.lower().endswith(YAML_SUFFIXES)


def is_defaults(path: str) -> bool:
    return "_defaults" in path and is_yaml(path) and PurePosixPath(path).stem == "_defaults"


def is_recording(path: str) -> bool:
    parts = path.split("/")
    return (
        len(parts) == 4 and parts[0] in KINDS and parts[2] == RECORDINGS and path.endswith(".json")
    )


def owner_of(path: str) -> str | None:
    """The automation whose folder holds the file."""
    parts = path.split("/")
    return parts[1] if len(parts) > 2 and parts[0] in KINDS else None


def test_files(paths: Iterable[str], folder: str) -> list[str]:
    """An automation's case files and their defaults, in the order in which they run."""
    prefix = f"{folder}/tests/"
    return sorted(p for p in paths if p.startswith(prefix) and p.lower().endswith(CASE_SUFFIXES))


def suite_of(path: str) -> str:
    first, *deeper = path.split("/")[3:]
    return first if deeper else PurePosixPath(first).stem


def find_automations(files: Files, problems: list[Problem]) -> dict[str, Kind]:
    folders: dict[tuple[str, str], str] = {}
    for path in sorted(files):
        problems += (Problem(path, 1, message) for message in _misplaced(path, files))
        if name := owner_of(path):
            folders.setdefault((path.split("/")[0], name), path)
    found: dict[str, Kind] = {}
    for (folder, name), first in folders.items():
        kind = KINDS[folder]
        file = f"{folder}/{name}/{kind}.yaml"
        place = file if file in files else first
        if not NAME_PATTERN.fullmatch(name):
            problems.append(
                Problem(place, 1, f'Rename the folder "{name}": a name is {NAME_RULE}.')
            )
        elif name in found:
            message = f'The name "{name}" is taken by {found[name].folder}/{name}. Rename one.'
            problems.append(Problem(place, 1, message))
        else:
            found[name] = kind
            if file not in files:
                problems.append(
                    Problem(first, 1, f"{folder}/{name} has no {kind}.yaml. Add or rename it.")
                )
    order = list(Kind)
    return dict(sorted(found.items(), key=lambda item: order.index(item[1])))


def _misplaced(path: str, files: Files) -> Iterator[str]:
    """Files that look meant to be read and would not be: their cases would never run."""
    parts = path.split("/")
    if parts[0] in KINDS and parts[2:3] == ["tests"] and path.endswith(CASE_SUFFIXES):
        return
    suffix = PurePosixPath(path).suffix.lower()
    if parts[0] not in KINDS:
        names, noun = (SHARED_FILES, "file") if len(parts) == 1 else (KINDS, "folder")
        if is_yaml(path) and (meant := misspelt(parts[0], names)):
            yield f'The {noun} "{parts[0]}" is not read. Did you mean "{meant}"?'
        elif parts[:-1] in ([], ["tests"]) and suffix in CASE_SUFFIXES and _has_cases(files[path]):
            yield "These cases would never run. Move them to rulesets/<name>/tests/."
    elif len(parts) == 2:
        if is_yaml(path):
            yield f"This file is not read. Move it to {parts[0]}/<name>/{KINDS[parts[0]]}.yaml."
    elif parts[2] == "tests":
        is_other = suffix not in CASE_SUFFIXES + _ABOUT_CASES
        if suffix in _SHEET_SUFFIXES or (is_other and _has_cases(files[path])):
            yield "Cases in this kind of file are not read. Save it as .csv or .yaml."
    elif suffix in CASE_SUFFIXES and parts[2] != f"{KINDS[parts[0]]}.yaml":
        in_near_folder = len(parts) > 3 and misspelt(parts[2], ["tests"])
        if in_near_folder or _has_cases(files[path]):
            yield f"These cases would never run. Move them to {parts[0]}/{parts[1]}/tests/."


def _has_cases(data: bytes) -> bool:
    return bool(_CASES.search(data[:4096].replace(b"\0", b"")))
