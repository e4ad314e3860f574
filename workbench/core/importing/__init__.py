"""Turns what users already have into ordinary project files."""

import re
from collections.abc import Iterator, Mapping

from workbench.core.formats.folder import path_fault
from workbench.core.formats.layout import KINDS, owner_of
from workbench.core.formats.validation import validate
from workbench.core.importing.records import Imported, LeftOut
from workbench.core.importing.sources import KNOWN, Sources, sort_sources
from workbench.core.language.wording import suggest
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import PROJECT_FILE, Files

__all__ = ["Imported", "LeftOut", "automations_in", "import_files"]


def import_files(
    sources: Mapping[str, bytes],
    existing: Files,
    automation: str | None = None,
    name: str = "imported",
) -> Imported:
    """The files that the sources become, beside `existing`. Nothing is written.

    Sheets of cases go to `automation`, or else to the one that their columns fit. `name` is the
    project's, if it has no project.yaml yet.
    """
    found = sort_sources(sources)
    files = {} if PROJECT_FILE in existing else {PROJECT_FILE: _settings(name)}
    made: list[str] = []
    left_out: list[LeftOut] = []
    for part in _parts(found, existing, files, automation):
        _admit(part.files, files)
        files |= part.files
        made += part.made
        left_out += part.left_out
    left_out += found.others
    if not automations_in(files):
        reasons = [Problem(each.file, each.line, f"{each.what}: {each.why}") for each in left_out]
        raise ProblemsError(reasons or [Problem("", 0, f"There is nothing to import. {KNOWN}")])
    return Imported(files, tuple(made), tuple(left_out), _new_problems(existing, files))


def automations_in(files: Files) -> list[str]:
    """Rule sets come first, then assistants and actions, each in the order of its files."""
    owners = [(path.split("/")[0], owner) for path in files if (owner := owner_of(path))]
    return list(dict.fromkeys(name for kind in KINDS for at, name in owners if at == kind))


def _parts(
    found: Sources, existing: Files, files: Files, automation: str | None
) -> Iterator[Imported]:
    """`files` grows between the parts, so that cases find a model that came with them."""
    if found.models:
        from workbench.core.importing.dmn import import_dmn

        yield import_dmn(found.models, {**existing, **files})
    if found.fabrix:
        from workbench.core.importing.fabrix import import_fabrix

        yield import_fabrix(found.fabrix, {**existing, **files})
    known = automations_in({**existing, **files})
    if automation and automation not in known and not found.sheets:
        message = f'There is no automation "{automation}".{suggest(automation, known)}'
        raise ProblemsError([Problem("", 0, message)])
    for source, data in found.sheets.items():
        from workbench.core.importing.sheets import import_cases

        yield import_cases(source, data, {**existing, **files}, automation)
    for source, data in found.test_lists.items():
        from workbench.core.importing.copilot import import_test_list

        yield import_test_list(source, data, {**existing, **files}, automation)


def _admit(part: Files, files: Files) -> None:
    """Names come from strangers' files, so every importer's paths are checked again here."""
    for path, data in part.items():
        if fault := path_fault(path):
            raise ProblemsError([Problem("", 0, f"Nothing was imported: {fault}")])
        if path.count("/") > 1 and files.get(path, data) != data:
            message = f"Two of the sources would both become {path}. Rename one of them."
            raise ProblemsError([Problem("", 0, message)])


def _settings(name: str) -> bytes:
    slug = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:100] or "imported"
    # Quoted, since `null` and `1.10` are names too.
    return f'format: 1\nname: "{slug}"\n'.encode()


def _new_problems(existing: Files, files: Files) -> tuple[Problem, ...]:
    """What was already wrong elsewhere in the project is not the import's doing."""
    problems = validate({**existing, **files}).problems
    if PROJECT_FILE not in existing or all(each.file in files for each in problems):
        return tuple(problems)
    before = set(validate(existing).problems)
    return tuple(each for each in problems if each.file in files or each not in before)
