"""Tests that were written for a Copilot Studio agent: YAML lists, and the Kit's sheets."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from workbench.core.formats.cases import read_cases
from workbench.core.formats.copilot_tests import is_test_list
from workbench.core.formats.kit_tests import is_kit_header, kit_tests
from workbench.core.formats.loading import load_project
from workbench.core.importing.records import Imported, ImportSource, LeftOut, name_for, untaken
from workbench.core.language.wording import count, suggest
from workbench.core.limits import MAX_CASES
from workbench.core.model.definitions import Assistant
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.sheets.reader import FENCE, LOOK_AHEAD, SheetRow
from workbench.core.sheets.workbooks import Page, cell_name
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import read_documents
from workbench.core.yaml.writing import dump_yaml


def claims(source: ImportSource) -> list[str]:
    """The Kit's sheets are not among them: the importer of sheets hands those to `import_kit`."""
    return [name for name, data in source.files.items() if _has_test_list(data)]


def _has_test_list(data: bytes) -> bool:
    try:
        return b"utterance" in data.replace(b"\0", b"") and any(
            map(is_test_list, read_documents(data))
        )
    except FileFault:
        return False


def convert(source: ImportSource) -> Imported:
    """It is copied as it is, so that its own tooling can go on reading it."""
    ((name, data),) = source.files.items()
    assistant = _assistant(name, load_project(source.existing), source.automation)
    path = f"{assistant.folder}/tests/{_stem(name)}.yaml"
    return Imported({path: data}, (f"The tests of {name} for {assistant.name}, in {path}.",))


def kit_header(page: Page) -> SheetRow | None:
    early = () if page.is_hidden else page.rows[:LOOK_AHEAD]
    return next((row for row in early if is_kit_header(row.cells)), None)


def import_kit(name: str, pages: list[Page], existing: Files, automation: str | None) -> Imported:
    project = load_project(existing)
    assistant = _assistant(name, project, automation)
    path = f"{assistant.folder}/tests/{_stem(name)}.yaml"
    others = {each: data for each, data in existing.items() if each != path}
    taken = {case.case_id for case in read_cases(project, others, assistant.name, [])}
    texts, left_out, differences, skipped = list[str](), list[LeftOut](), dict[str, int](), 0
    for page in pages:
        if (header := kit_header(page)) is None:
            why = "It is hidden." if page.is_hidden else "It is not the Kit's. Import it by itself."
            left_out += [LeftOut(name, 1, f'The sheet "{page.title}"', why)] if page.rows else []
            continue
        for test in kit_tests(header, list(_rows(page, header)), _stem(name)):
            case_id = untaken(test.case["caseId"], taken, first=len(texts) + 1)
            taken.add(case_id)
            texts.append(dump_yaml(test.case | {"caseId": case_id}))
            if test.lost:
                skipped += 1
                why = f"It is skipped, and keeps its row under metadata; {test.case['skip']}."
                left_out.append(LeftOut(name, test.line, f'The test "{case_id}"', why))
            else:
                differences = dict.fromkeys(test.differences, test.line) | differences
    if not texts:
        raise FileFault(1, "There are no cases in this file to import.")
    left_out += (LeftOut(name, at, "How the Kit judges", why) for why, at in differences.items())
    made = f"{count(len(texts), 'case')} for {assistant.name}, from {name}, in {path}."
    made += f" Skipped until what was left out is mended: {skipped:,}." if skipped else ""
    left_out.sort(key=lambda each: each.line)
    return Imported({path: "---\n".join(texts).encode()}, (made,), tuple(left_out))


def _rows(page: Page, header: SheetRow) -> Iterator[SheetRow]:
    if len(page.rows) > MAX_CASES + LOOK_AHEAD:
        raise FileFault(1, f"The limit is {MAX_CASES:,} rows.")
    for place, trouble in page.troubles.items():
        if place[0] > header.number:
            raise FileFault(place[0], f"The cell {cell_name(place)} {trouble}.")
    below = (row for row in page.rows if row.number > header.number)
    return (row for row in below if row.cells not in (header.cells, FENCE))


def _stem(name: str) -> str:
    return name_for(PurePosixPath(name.replace("\\", "/")).stem).lstrip("_") or "imported"


def _assistant(source: str, project: ParsedProject, automation: str | None) -> Assistant:
    known = {n: each for n, each in project.automations.items() if isinstance(each, Assistant)}
    if automation in known:
        return known[automation]
    if automation:
        remedy = f'"{automation}" is not one.{suggest(automation, known)}'
    elif len(known) == 1:
        return next(iter(known.values()))
    else:
        remedy = f"Name the automation: {' or '.join(known)}." if known else "Add one first."
    raise ProblemsError([Problem(source, 1, f"These are an assistant's tests. {remedy}")])
