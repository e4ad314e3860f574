"""Which importer each source is for, with zips opened."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from workbench.core.importing.records import LeftOut
from workbench.core.language.conditions import Record
from workbench.core.model.problems import Problem, ProblemsError

KNOWN = (
    "Casewright imports DMN models with their TCK test files, cases in CSV or xlsx, "
    "Copilot Studio tests, and AI Fabrix role assistant folders."
)
MAX_SOURCES = 5000
MAX_SOURCE_BYTES = 100 * 2**20
_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm")
_OLD_SHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_LITTER = (".DS_Store", "__MACOSX", ".git", "Thumbs.db", "desktop.ini")


class Sources(Record, frozen=True):
    models: dict[str, bytes]
    fabrix: dict[str, bytes]
    sheets: dict[str, bytes]
    others: tuple[LeftOut, ...]
    test_lists: dict[str, bytes] = {}


def sort_sources(given: Mapping[str, bytes]) -> Sources:
    rest = _opened(given)
    models = {name: rest.pop(name) for name in list(rest) if _is_model(name, rest[name])}
    if any(_suffix(name) not in _SHEETS for name in rest):
        from workbench.core.importing.fabrix import is_fabrix

        if is_fabrix(rest):
            # A sheet inside the assistant's folder is its data; one beside it holds cases.
            roots = tuple(n.rpartition("role-assistant.")[0] for n in rest if is_fabrix({n: b""}))
            beside = [n for n in rest if _suffix(n) in _SHEETS and not n.startswith(roots)]
            sheets = {name: rest.pop(name) for name in beside if name.count("/") < 2}
            return Sources(models, rest, sheets, ())
    sheets = {name: rest.pop(name) for name in list(rest) if _suffix(name) in _SHEETS}
    test_lists = {name: rest.pop(name) for name in list(rest) if _is_test_list(name, rest[name])}
    others = (LeftOut(name, 1, "This file", _why_not(name)) for name in rest)
    return Sources(models, {}, sheets, tuple(others), test_lists)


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
            from workbench.core.importing.archives import read_zip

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


def _is_model(name: str, data: bytes) -> bool:
    if _suffix(name) in _SHEETS:
        return False
    from workbench.core.importing.dmn import is_dmn

    return is_dmn(name, data)


def _is_test_list(name: str, data: bytes) -> bool:
    if _suffix(name) not in (".yaml", ".yml"):
        return False
    from workbench.core.importing.copilot import has_test_list

    return has_test_list(data)


def _why_not(name: str) -> str:
    if _suffix(name) in _OLD_SHEETS:
        return "This kind of workbook is not read. Save it as .xlsx or .csv, and import that."
    if _suffix(name) == ".zip":
        return "A zip inside a zip is not opened. Import it by itself."
    return "It is no DMN model, TCK test file, sheet of cases or part of a role assistant."


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
