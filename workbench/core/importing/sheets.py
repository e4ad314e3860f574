"""Cases from a CSV file or a workbook, into the automation that their columns fit."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from workbench.core.formats.cases import read_cases
from workbench.core.formats.limits import MAX_CASES
from workbench.core.formats.loading import load_project
from workbench.core.formats.sheets import SheetRow, cell_at, is_known_heading
from workbench.core.formats.spelling import squeezed
from workbench.core.formats.text import FileFault
from workbench.core.formats.vocabulary import Vocabulary
from workbench.core.importing.archives import is_zip
from workbench.core.importing.copilot import import_kit, kit_header
from workbench.core.importing.headings import Headings, Use
from workbench.core.importing.naming import untaken
from workbench.core.importing.pages import LOOK_AHEAD, Page, csv_page
from workbench.core.importing.records import Imported, LeftOut
from workbench.core.importing.sheet_cases import CaseWriter, Fit
from workbench.core.importing.workbooks import is_workbook, read_workbook
from workbench.core.language.wording import count, suggest
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files, Project

MAX_COLUMNS = 1000


def import_cases(
    name: str, data: bytes, existing: Files, automation: str | None = None
) -> Imported:
    project = load_project(existing)
    try:
        candidates = _candidates(project, automation)
        if is_workbook(name, data) or is_zip(data):
            pages = read_workbook(data)
        else:
            pages = [csv_page(data, lambda text: any(h.of(text).column for h in candidates))]
        if any(map(kit_header, pages)):
            return import_kit(name, pages, existing, automation)
        return _imported(name, pages, candidates, project, existing)
    except FileFault as fault:
        raise ProblemsError([Problem(name, fault.line, str(fault))]) from None


def _candidates(project: Project, automation: str | None) -> list[Headings]:
    if automation and automation not in project.automations:
        hint = suggest(automation, project.automations)
        raise FileFault(1, f'There is no automation "{automation}" to put these cases in.{hint}')
    if not project.automations:
        raise FileFault(1, "Cases need something to test. Add or import an automation first.")
    names = [automation] if automation else list(project.automations)
    return [Headings(Vocabulary.of(project, name)) for name in names]


def _imported(
    name: str, pages: list[Page], candidates: list[Headings], project: Project, existing: Files
) -> Imported:
    stem = PurePosixPath(name.replace("\\", "/")).stem
    left_out: list[LeftOut] = []
    fitted: list[tuple[Page, Fit]] = []
    faults: list[FileFault] = []
    for page in pages:
        try:
            if page.is_hidden:
                raise FileFault(1, "It is hidden. Show it, if its rows are cases.")
            if page.rows:
                fitted.append((page, _best_fit(page, candidates, stem)))
        except FileFault as fault:
            faults += [] if page.is_hidden else [fault]
            left_out.append(LeftOut(name, fault.line, f'The sheet "{page.title}"', str(fault)))
    # Any sheet fits an action that takes anything, a read-me too.
    if any(fit.count_of(Use.EXPECTED) for _, fit in fitted):
        for page, fit in list(fitted):
            if fit.headings.takes_anything and not fit.count_of(Use.EXPECTED):
                fitted.remove((page, fit))
                why = "It expects nothing. Add a column named expected.<key>, if it holds cases."
                left_out.append(LeftOut(name, 1, f'The sheet "{page.title}"', why))
    paths: list[str] = []
    for page, fit in fitted:
        base = _slug(stem if len(fitted) == 1 else f"{stem}-{page.title}")
        path = f"{fit.headings.vocabulary.automation.folder}/tests/{base}"
        paths.append(untaken(path, paths, ".csv", len(paths) + 1))
    others = {path: data for path, data in existing.items() if path not in paths}
    files, made = {}, []
    taken: dict[str, set[str]] = {}
    for path, (page, fit) in zip(paths, fitted, strict=True):
        owner = fit.headings.vocabulary.name
        if owner not in taken:
            taken[owner] = {case.case_id for case in read_cases(project, others, owner, [])}
        writer = CaseWriter(name, page, fit, PurePosixPath(path).stem, taken[owner])
        data = writer.csv()
        left_out += writer.left_out
        if writer.count:
            files[path] = data
            made.append(" ".join(_sentences(name, path, writer)))
        elif page.title:
            left_out.append(LeftOut(name, 1, f'The sheet "{page.title}"', "It has no cases."))
    if not files:
        raise faults[0] if faults else FileFault(1, "There are no cases in this file to import.")
    return Imported(files, tuple(made), tuple(left_out))


def _slug(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text.lower()).strip("-._")[:80] or "imported"


def _best_fit(page: Page, candidates: list[Headings], stem: str) -> Fit:
    width = max(len(row.cells) for row in page.rows)
    if width > MAX_COLUMNS or len(page.rows) > MAX_CASES + LOOK_AHEAD:
        raise FileFault(1, f"The limit is {MAX_CASES:,} rows and {MAX_COLUMNS:,} columns.")
    fits = [fit for headings in candidates if (fit := _fit(page, headings, width))]
    if not fits:
        first = max(page.rows[:LOOK_AHEAD], key=lambda row: len(set(row.cells)))
        listed = ", ".join(f'"{text[:40]}"' for text in first.cells[:8] if text)
        whose = candidates[0].vocabulary.name if len(candidates) == 1 else "any automation"
        raise FileFault(
            first.line,
            f"The columns ({listed}) do not fit {whose}. Name them after its inputs and "
            "expected.<key>, or Question and Expected response for an assistant.",
        )

    def rank(fit: Fit) -> tuple[bool, bool, int]:
        owner = fit.headings.vocabulary.automation
        takes_anything = not (
            owner.inputs or fit.headings.vocabulary.read or fit.headings.converses
        )
        is_named = squeezed(owner.name) in (squeezed(page.title), squeezed(stem))
        return is_named, not takes_anything, fit.count_of(Use.INPUT, Use.EXPECTED)

    top = max(map(rank, fits))
    best, *equal = (fit for fit in fits if rank(fit) == top)
    if equal:
        names = " and ".join(fit.headings.vocabulary.name for fit in (best, *equal))
        raise FileFault(best.header.line, f"These columns fit {names}. Name the automation.")
    return best


def _fit(page: Page, headings: Headings, width: int) -> Fit | None:
    def padded(row: SheetRow) -> list[str]:
        return [cell_at(row, at) for at in range(width)]

    def score(row: SheetRow) -> tuple[int, int]:
        if headings.takes_anything and (known := sum(map(is_known_heading, row.cells))):
            return known + MAX_COLUMNS, -row.number  # any row of words would fit as well
        return len({headings.of(text).column for text in set(row.cells)} - {""}), -row.number

    early = page.rows[:LOOK_AHEAD]
    header = max(early, key=score)
    at = early.index(header)
    # Of "Inputs | Expected" above "tier | refund", the lower row is the header.
    if at + 1 < len(early) and score(early[at + 1])[0] == score(header)[0]:
        lower = {headings.of(text).use for text in early[at + 1].cells}
        if Use.INPUT in lower and all(headings.of(t).use is not Use.INPUT for t in header.cells):
            at += 1
    header = early[at]
    above = early[at - 1] if at and early[at - 1].number == header.number - 1 else None
    groups = padded(above) if above else [""] * width
    texts = [" ".join(text.split()) for text in padded(header)]
    values = [{cell_at(row, n) for row in page.rows[at + 1 :]} for n in range(width)]
    meanings = headings.of_row(texts, groups, values)
    fit = Fit(headings, header._replace(cells=texts), meanings)
    if headings.converses:
        return fit if any(meaning.column == "message" for meaning in meanings) else None
    return fit if fit.count_of(Use.INPUT, Use.EXPECTED) else None


def _sentences(name: str, path: str, writer: CaseWriter) -> Iterator[str]:
    fit, title = writer.fit, writer.page.title
    source = f'the sheet "{title}" of {name}' if title else name
    cases = count(writer.count, "case")
    yield f"{cases} for {fit.headings.vocabulary.name}, from {source}, in {path}."
    if mapped := [
        f'"{text}" as {meaning.column}'
        for text, meaning in zip(fit.header.cells, fit.meanings, strict=True)
        if meaning.column not in ("", text, "Passing score")
    ]:
        yield f"Read {', '.join(mapped)}."
    if writer.page.rows[0].number < fit.header.number:
        yield f"The header is row {fit.header.number}; the rows above it are not cases."
    for number, what in (
        (writer.hidden, "Hidden rows, imported like the others"),
        (writer.renamed, "Ids that were taken, and now end in a number"),
        (writer.skipped, "Skipped until what was left out is mended"),
    ):
        if number:
            yield f"{what}: {number:,}."
