"""One file: its tables become rule sets or go back to theirs, and its other sheets are cases."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from workbench.core.formats.layout import owner_of
from workbench.core.formats.loading import load_project
from workbench.core.formats.table_books import table_name
from workbench.core.formats.table_cells import SETS
from workbench.core.importing.copilot import kit_header
from workbench.core.importing.headings import ColumnUse, Headings
from workbench.core.importing.records import Imported, ImportSource, LeftOut, SheetsHold, slug
from workbench.core.importing.sheets import IF_TABLE, Fit, best_fit, cases_of, headings_of
from workbench.core.importing.tables.blocks import (
    HIT_POLICIES,
    Block,
    ColumnRole,
    blocks_of,
    delimiter_in,
    policy_named,
    word,
)
from workbench.core.importing.tables.layouts import TableLayout
from workbench.core.importing.tables.returning import anew, exported_path, returned
from workbench.core.importing.tables.rulesets import NewTable, grouped, ruleset_files, translated
from workbench.core.importing.tables.table_or_cases import BANDED, grounds
from workbench.core.language.spelling import squeezed
from workbench.core.language.wording import count, suggest
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.sheets.reader import is_remark
from workbench.core.sheets.workbooks import Page, read_pages
from workbench.core.text import FileFault

_MOST_FAULTS = 100


class Book:
    """The import of one workbook or CSV file that may hold decision tables."""

    def __init__(self, name: str, source: ImportSource) -> None:
        self.name, self.source, self.hints = name, source, source.hints
        self.path = PurePosixPath(name.replace("\\", "/"))
        self.files: dict[str, bytes] = {}
        self.made: list[str] = []
        self.left_out: list[LeftOut] = []
        self.edited: list[str] = []
        self.faults: list[FileFault] = []

    def has_tables(self) -> bool:
        try:
            return bool(self._tables)
        except FileFault as fault:
            if self._project.automations:
                return False  # the importer of cases may read it, or says what is wrong
            raise ProblemsError([Problem(self.name, fault.line, str(fault))]) from None

    def imported(self) -> Imported:
        """Nothing is made of a file with a cell that cannot be carried over."""
        if self.hints.hit and not policy_named(self.hints.hit):
            self.faults.append(
                FileFault(1, f'"{self.hints.hit}" is no hit policy. Give {HIT_POLICIES}.')
            )
        layouts: list[TableLayout] = []
        strays: dict[str, list[NewTable]] = {}
        for block, why in self._tables:
            try:
                if path := self._home_of(block):
                    self._add(
                        returned(self.name, block, path, self._project, self._all, self.hints)
                    )
                elif (path := exported_path(block)) and owner_of(path) in self._project.rulesets:
                    sentence = f"{path} is added. No rule looks it up yet."
                    self._add(Imported({path: anew(block, path, self.hints).data}, (sentence,)))
                elif path:
                    strays.setdefault(path.split("/")[1], []).append(anew(block, path, self.hints))
                else:
                    layouts.append(TableLayout(block, self.hints))
                    layouts[-1].assumed[:0] = [_taken(why)] if why else []
            except FileFault as fault:
                self._refuse(block, why, [fault])
        made = self._make(self._translated(layouts), strays)
        if self.faults:
            faults = self.faults[:_MOST_FAULTS]
            raise ProblemsError([Problem(self.name, each.line, str(each)) for each in faults])
        self._add_cases(made)
        return Imported(self.files, tuple(self.made), tuple(self.left_out), (), tuple(self.edited))

    @cached_property
    def _pages(self) -> list[Page]:
        return read_pages(self.name, self.source.files[self.name], delimiter_in)

    @cached_property
    def _project(self) -> ParsedProject:
        return load_project(self.source.existing)

    @property
    def _all(self) -> dict[str, bytes]:
        return {**self.source.existing, **self.files}

    @cached_property
    def _candidates(self) -> list[Headings]:
        named = (
            self.source.automation if self.source.automation in self._project.automations else None
        )
        return headings_of(self._project, [named] if named else list(self._project.automations))

    @cached_property
    def _blocks(self) -> list[Block]:
        pages = (page for page in self._pages if not kit_header(page))
        return [block for page in pages for block in blocks_of(page)]

    @cached_property
    def _tables(self) -> list[tuple[Block, str]]:
        """Each with the grounds on which it is taken for a table, if it does not say so itself."""
        blocks, hold = self._blocks, self.hints.hold
        if hold is SheetsHold.TABLES and len(blocks) == 1:
            return [(blocks[0], "")]
        judged = ((each, grounds(each, self._fit(each), hold)) for each in blocks)
        found = [(block, why) for block, why in judged if why is not None]
        # Plain values under the headings of a table beside them are its cases.
        known = {word(text) for block, why in found if why != BANDED for text in _headings(block)}
        return [
            (block, why)
            for block, why in found
            if why != BANDED or not known.issuperset(map(word, _headings(block)[-2:]))
        ]

    def _fit(self, block: Block) -> Fit | None:
        page = replace(
            block.page, rows=[*filter(None, [block.band]), block.header, *block.below[:50]]
        )
        fits = []
        for headings in self._candidates:
            with suppress(FileFault):
                fits.append(best_fit(page, [headings], self.path.stem))
        return max(fits, key=_closeness, default=None)

    def _home_of(self, block: Block) -> str:
        """The project's table that the sheet is: the one that it names, or the one named like it in
        the rule set that it was given to."""
        path, rulesets = exported_path(block), self._project.rulesets
        if path:
            return path if path in self.source.existing and path.split("/")[1] in rulesets else ""
        ruleset = rulesets.get(self.source.automation or "")
        if ruleset is None or not any(map(SETS.match, block.header.cells)):
            return ""
        name = squeezed(block.page.title or self.path.stem)
        paths = (table.file for table in ruleset.tables.values())
        return next((p for p in paths if squeezed(PurePosixPath(table_name(p)).stem) == name), "")

    def _add(self, part: Imported) -> None:
        if twice := next((p for p in part.files if p in self.files and p.endswith(".csv")), None):
            raise FileFault(1, f"Two sheets both say that they are {twice}. Keep one.")
        self.files |= part.files
        self.made += part.made
        self.left_out += part.left_out
        self.edited += part.edited

    def _refuse(self, block: Block, why: str, faults: list[FileFault]) -> None:
        """A sheet that only looked like a table does not stop those that say they are."""
        if why and any(not grounds for _, grounds in self._tables):
            self.left_out.append(LeftOut(self.name, faults[0].line, block.name, str(faults[0])))
        else:
            self.faults += faults

    def _translated(self, layouts: list[TableLayout]) -> list[NewTable]:
        spellings: dict[str, str] = {}
        for layout in layouts:
            layout.fields = [
                replace(f, key=spellings.get(squeezed(f.key), f.key)) for f in layout.fields
            ]
            spellings |= {
                squeezed(f.key): f.key for f in layout.fields if f.role is not ColumnRole.NOTE
            }
        keys = list(
            dict.fromkeys(f.key for e in layouts for f in e.fields if f.role is not ColumnRole.NOTE)
        )
        for wanted in self.hints.outputs if layouts else ():
            if word(wanted) not in map(word, keys):
                self.faults.append(
                    FileFault(1, f'No column is named "{wanted}".{suggest(wanted, keys)}')
                )
        tables = []
        for layout in layouts:
            block = layout.block
            table = translated(layout, keys, self.path.stem, self._project.zone)
            if table.faults:
                self._refuse(
                    block, next(why for each, why in self._tables if each is block), table.faults
                )
                continue
            tables.append(table)
            for row, why in layout.passed_over:
                self.left_out.append(
                    LeftOut(self.name, row.line, f"Row {row.number}{block.of_sheet}", f"{why}.")
                )
        return tables

    def _make(self, tables: list[NewTable], strays: dict[str, list[NewTable]]) -> list[str]:
        """Gives the names of the new rule sets."""
        groups, wanted = grouped(tables), self.source.automation
        named: dict[str, list[NewTable]] = dict(strays)
        for group in groups:
            if len(groups) == 1 and wanted and wanted not in self._others:
                named[wanted] = group
            else:
                name = self.path.stem if len(groups) == 1 else group[-1].name
                named[slug(name, [*named, *self._others], "table")] = group
        for name, group in named.items():
            self.files |= ruleset_files(name, group, self.path.name)
            self.made.append(
                f"The rule set {name}, with {count(len(group), 'table')}, from {self.name}."
            )
            self.made += (sentence for table in group for sentence in table.sentences)
        return list(named)

    @property
    def _others(self) -> list[str]:
        """The project's automations, less the rule sets that an import of this file made."""
        own = (f"(from {self.path.name})", f"From {self.path.name}")
        found = self._project.automations.items()
        return [name for name, each in found if not each.description.endswith(own)]

    def _add_cases(self, made: list[str]) -> None:
        tables = [block for block, _ in self._tables]
        pages = [p for p in self._pages if not any(each.page is p for each in tables)]
        for block in self._blocks:
            if not any(block is each for each in tables) and not any(
                block.page is p for p in pages
            ):
                pages.append(replace(block.page, rows=block.rows))
        if not any(page.rows or page.is_hidden for page in pages):
            return
        project = load_project(self._all)
        names = made or list(dict.fromkeys(path.split("/")[1] for path in self.files))
        candidates = headings_of(project, [name for name in names if name in project.automations])
        for page in [each for each in pages if each.rows and not self._expects(each, candidates)]:
            pages.remove(page)
            why = f"It is not marked as a table, and expects nothing of one as cases. {IF_TABLE}"
            self.left_out.append(LeftOut(self.name, 1, f'The sheet "{page.title}"', why))
        cases, _ = cases_of(self.name, pages, candidates, project, self._all)
        self.files |= cases.files
        self.made += cases.made
        self.left_out += cases.left_out

    def _expects(self, page: Page, candidates: list[Headings]) -> bool:
        """A glossary or a read-me names the same keys, and holds no cases."""
        for headings in candidates:
            with suppress(FileFault):
                fit = best_fit(page, [headings], self.path.stem)
                if fit.count_of(ColumnUse.EXPECTED) and fit.count_of(ColumnUse.INPUT):
                    return True
        return False


def _headings(block: Block) -> list[str]:
    return [text for text in block.header.cells if text and not is_remark(text)]


def _closeness(fit: Fit) -> tuple[bool, int]:
    return not fit.headings.takes_anything, fit.count_of(ColumnUse.INPUT, ColumnUse.EXPECTED)


def _taken(why: str) -> str:
    return f"It is taken for a table since {why}. If it holds cases, import it with --as cases."
