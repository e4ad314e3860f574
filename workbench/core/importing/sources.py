"""One import: zips are opened, each file goes to its importer, and the result is checked."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from workbench.core.formats.folder import path_fault
from workbench.core.formats.layout import KINDS, owner_of
from workbench.core.formats.validation import validate
from workbench.core.importing import IMPORTERS, importable
from workbench.core.importing.records import NO_HINTS, Imported, ImportSource, LeftOut, SheetHints
from workbench.core.language.wording import suggest
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import PROJECT_FILE, Files

MAX_SOURCES = 5000
MAX_SOURCE_BYTES = 100 * 2**20
_OLD_SHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_LITTER = (".DS_Store", "__MACOSX", ".git", "Thumbs.db", "desktop.ini")


def import_files(
    sources: Mapping[str, bytes],
    existing: Files,
    automation: str | None = None,
    name: str = "imported",
    hints: SheetHints = NO_HINTS,
) -> Imported:
    """The files that the sources become, beside `existing`. Nothing is written.

    Sheets of cases go to `automation`, or else to the one that their columns fit. `name` is the
    project's, if it has no project.yaml yet.
    """
    files = {} if PROJECT_FILE in existing else {PROJECT_FILE: project_file(name)}
    made: list[str] = []
    left_out: list[LeftOut] = []
    edited: list[str] = []
    for part in _parts(_opened(sources), existing, files, automation, hints):
        _admit(part.files, {path: files[path] for path in files if path not in part.edited})
        edited += (path for path in part.edited if path not in files)
        files |= part.files
        made += part.made
        left_out += part.left_out
    if automation and automation not in (known := automations_in({**existing, **files})):
        message = f'There is no automation "{automation}".{suggest(automation, known)}'
        raise ProblemsError([Problem("", 0, message)])
    if not automations_in(files):
        reasons = [Problem(each.file, each.line, f"{each.what}: {each.why}") for each in left_out]
        nothing = f"There is nothing to import. Casewright imports {importable()}."
        raise ProblemsError(reasons or [Problem("", 0, nothing)])
    return Imported(
        files, tuple(made), tuple(left_out), new_problems(existing, files), tuple(edited)
    )


def automations_in(files: Files) -> list[str]:
    """Rule sets come first, then assistants and actions, each in the order of its files."""
    owners = [(path.split("/")[0], owner) for path in files if (owner := owner_of(path))]
    return list(dict.fromkeys(name for kind in KINDS for at, name in owners if at == kind))


def _parts(
    rest: dict[str, bytes], existing: Files, files: Files, automation: str | None, hints: SheetHints
) -> Iterator[Imported]:
    """`files` grows between the parts, so that cases find a model that came with them."""
    for importer in IMPORTERS:
        offered = {name: rest[name] for name in rest if name.lower().endswith(importer.suffixes)}
        if not offered:
            continue
        module, others = importer.load(), {n: rest[n] for n in rest if n not in offered}
        names = module.claims(
            ImportSource(offered, {**existing, **files}, automation, others, hints)
        )
        own = {name: rest.pop(name) for name in sorted(names)}
        for batch in [own] if own and importer.together else ({n: own[n]} for n in own):
            yield module.convert(
                ImportSource(batch, {**existing, **files}, automation, hints=hints)
            )
    yield Imported(left_out=tuple(LeftOut(name, 1, "This file", _why_not(name)) for name in rest))


def check_amount(count: int, size: int) -> None:
    if count > MAX_SOURCES or size > MAX_SOURCE_BYTES:
        limit = f"{MAX_SOURCES:,} files and {MAX_SOURCE_BYTES // 2**20} MB"
        message = f"One import takes up to {limit}, zips counted unpacked. Import them in parts."
        raise ProblemsError([Problem("", 0, message)])


def _opened(given: Mapping[str, bytes]) -> dict[str, bytes]:
    """A zip reads as a folder of its name. A zip inside it stays shut."""
    files: dict[str, bytes] = {}
    size = 0
    for name, data in sorted(given.items()):
        inside = {name: data}
        if _suffix(name) == ".zip":
            from workbench.core.archives import read_zip

            inside = {f"{name[:-4]}/{path}": each for path, each in read_zip(name, data).items()}
        if twice := next((p for p in inside if files.get(p, inside[p]) != inside[p]), None):
            message = "Two different files have this name. Import them one after the other."
            raise ProblemsError([Problem(twice, 1, message)])
        files |= inside
        size += sum(map(len, inside.values()))
        check_amount(len(files), size)
    return {name: data for name, data in sorted(files.items()) if not _is_litter(name)}


def _is_litter(name: str) -> bool:
    """What an operating system or Excel leaves beside a file holds none of the user's work."""
    return any(part in _LITTER or part.startswith(("._", "~$")) for part in name.split("/"))


def _why_not(name: str) -> str:
    if _suffix(name) in _OLD_SHEETS:
        return "This kind of workbook is not read. Save it as .xlsx or .csv, and import that."
    if _suffix(name) == ".zip":
        return "A zip inside a zip is not opened. Import it by itself."
    return f"It is not of a kind that is imported: {importable()}."


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _admit(part: Files, files: Files) -> None:
    """Names come from strangers' files, so every importer's paths are checked again here."""
    for path, data in part.items():
        if fault := path_fault(path):
            raise ProblemsError([Problem("", 0, f"Nothing was imported: {fault}")])
        if path.count("/") > 1 and files.get(path, data) != data:
            message = f"Two of the sources would both become {path}. Rename one of them."
            raise ProblemsError([Problem("", 0, message)])


def project_file(name: str) -> bytes:
    slug = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:100] or "imported"
    # Quoted, since `null` and `1.10` are names too.
    return f'format: 1\nname: "{slug}"\n'.encode()


def new_problems(existing: Files, files: Files) -> tuple[Problem, ...]:
    """What was already wrong elsewhere in the project is not the import's doing."""
    problems = validate({**existing, **files}).problems
    if PROJECT_FILE not in existing or all(each.file in files for each in problems):
        return tuple(problems)
    before = set(validate(existing).problems)
    return tuple(each for each in problems if each.file in files or each not in before)
