"""Finding cases in their files."""

import re
from itertools import chain

from workbench.apps.runs.queries.cases import find_cases
from workbench.core.formats import layout
from workbench.core.yaml import documents, typed
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, find
from workbench.web.place import Place

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")
_ID_LINE = re.compile(r"^caseId:[ \t]*[\"']?([^\s\"'#]+)", re.MULTILINE)
_TEST_LIST = re.compile(r"^\ufeff?(?:\{\s*)?[\"']?tests[\"']?[ \t]*:", re.MULTILINE)
_BARE_LIST = re.compile(r"\ufeff?(?:[ \t]*(?:#.*|---.*)?\r?\n)*+[ \t]*(?:-\s|\[)")


def id_of(text: str) -> str:
    try:
        return typed.shown_text(find(read(text), ("caseId",)))
    except EditRefused:
        found = _ID_LINE.search(text)
        return found[1] if found else ""


def position_of(text: str, case_id: str, guess: int | None = None) -> int | None:
    """Which document of the file is that case. `guess` is tried first."""
    parts = documents.split(text)
    likely = (at for at, part in enumerate(parts) if text.find(case_id, part.start, part.end) >= 0)
    first = [guess] if guess is not None and 0 <= guess < len(parts) else []
    tried = chain(first, likely)
    return next((n for n in tried if id_of(text[parts[n].start : parts[n].end]) == case_id), None)


def is_test_list(text: str) -> bool:
    """Whether it is Copilot Studio's list of tests, whose cases are not documents of their own."""
    return bool(_TEST_LIST.search(text) or (_BARE_LIST.match(text) and "utterance" in text))


def test_files(place: Place) -> list[str]:
    return layout.test_files(place.files, place.definition.folder)


def tests_folder(place: Place) -> str:
    return f"{place.definition.folder}/tests/"


def defaults_file(place: Place) -> str:
    """The one that all of the automation's cases inherit from, whether or not it exists yet."""
    usual, other = (f"{tests_folder(place)}_defaults{suffix}" for suffix in layout.YAML_SUFFIXES)
    return other if other in place.files else usual


def suites(place: Place) -> list[str]:
    def listed() -> list[str]:
        cases = find_cases(place.actor, place.automation).order_by("suite")
        return list(cases.values_list("suite", flat=True).distinct()[:100])

    # It reads every case's row, and the same files always give the same.
    return place.loaded.once(("suites", place.automation.name), listed)


def suite_file(place: Place, suite: str) -> str:
    """Where a new case of that suite goes: in the suite's folder, if it is one."""
    folder = tests_folder(place)
    if any(path.startswith(f"{folder}{suite}/") for path in place.files):
        return f"{folder}{suite}/{suite}.yaml"
    for path in (f"{folder}{suite}.yaml", f"{folder}{suite}.yml"):
        if path in place.files and not layout.is_defaults(path):
            # Copilot Studio's tooling reads that file too, and would not know a case of ours.
            is_theirs = is_test_list(place.files[path].decode(errors="replace"))
            return f"{folder}{suite}/{suite}.yaml" if is_theirs else path
    return f"{folder}{checked_name(suite)}.yaml"


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise EditRefused(
            f"“{name}” cannot be a name here. Use letters, digits, dots, dashes and underscores, "
            "starting with a letter or a digit."
        )
    return name
