"""A CSV file, of cases or of a rule set's table, as a grid."""

from functools import lru_cache

from django.core.paginator import Paginator
from django.http import QueryDict
from msgspec import Struct

from workbench.core.formats.written import use_of
from workbench.core.model.definitions import Kind, RuleSet
from workbench.core.model.problems import Problem
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import LookupStep
from workbench.core.sheets.grid import Grid
from workbench.core.yaml.encoding import with_line_feeds
from workbench.core.yaml.tree import EditRefused
from workbench.web.editors.editor import Editor
from workbench.web.editors.forms.expectations import OF_REPLIES, OF_TOOLS
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.forms import number
from workbench.web.groups import tab_of

PAGE = 50
MOST_COLUMNS = 200
_OF_MESSAGES = (
    "message",
    "actor.id",
    "actor.roles",
    "allowLiveAi",
    *(f"expected.{'.'.join(map(str, kind.path))}" for kind in (*OF_REPLIES, *OF_TOOLS)),
)


# One request looks at the same text several times. Only a Grid of its own is ever changed.
_to_read = lru_cache(maxsize=1)(Grid)


class GridRow(Struct, frozen=True):
    index: int
    line: int
    columns: list[str]
    cells: list[str]
    is_marked: bool
    problems: list[str]

    @property
    def named(self) -> list[tuple[str, str]]:
        return list(zip(self.columns, self.cells, strict=True))

    @property
    def is_tall(self) -> bool:
        return any("\n" in cell for cell in self.cells)


class GridEditor(Editor):
    template = "editors/grid.html"
    form_name = "Grid"

    @property
    def holds_cases(self) -> bool:
        return tab_of(self.draft.file) == "tests"

    def obstacle(self) -> str:
        try:
            width = _to_read(self.draft.text).width
        except EditRefused as refusal:
            return str(refusal)
        return f"It has more than {MOST_COLUMNS} columns." if width > MOST_COLUMNS else ""

    def fill(self, posted: QueryDict) -> None:
        grid = Grid(self.draft.text)
        cells = enumerate(grid.cells(grid.header))
        headings = {(grid.header, at, cell.replace("\n", "")) for at, cell in cells}
        for name in posted:
            mark, row, column = [*name.split(" "), "", ""][:3]
            value = with_line_feeds(str(posted[name]))
            # A heading is a one-line field, from which a browser drops any line break.
            if mark == "cell" and (number(row), number(column), value) not in headings:
                grid.set(number(row, -1), number(column, -1), value, as_text=self.holds_cases)
        self.write(grid.text())

    def press(self, name: str) -> None:
        verb, first, second = [*name.split(" "), "", ""][:3]
        if verb == "page":
            self.draft = self.draft.but(page=number(first, 1))
            return
        grid, at = Grid(self.draft.text), number(first, -1)
        if verb == "add-row":
            at = grid.add_row()
            self.draft = self.draft.but(page=(at - grid.header - 1) // PAGE + 1)
        elif verb == "paste":
            block = with_line_feeds("".join(name.split(" ", 3)[3:]))
            grid.paste(at, number(second, -1), block, as_text=self.holds_cases)
        elif verb == "duplicate-row":
            grid.duplicate_row(at)
        elif verb == "move-row":
            grid.move_row(at, number(second, -1))
        elif verb == "delete-row":
            grid.remove_row(at)
        elif verb == "add-column":
            grid.add_column("new")
        elif verb == "delete-column":
            grid.remove_column(at)
        self.draft = self.draft.but(text=grid.text(), opened="")

    def show_line(self, line: int) -> None:
        if not self.obstacle():
            grid = _to_read(self.draft.text)
            index = sum(start <= line for start in grid.lines()) - 1
            page = max(index - grid.header - 1, 0) // PAGE + 1
            self.draft = self.draft.but(page=page, opened=str(index))

    def _uses(self) -> list[tuple[str, str]]:
        """Each rule that looks this table up, and how: rows mean little without their policy."""
        ruleset, action_sets = self.place.definition, self.place.loaded.action_sets
        return [
            (rule.name, use_of(step))
            for rule in (ruleset.rules if isinstance(ruleset, RuleSet) else ())
            for step in all_steps(rule.then + rule.otherwise, action_sets)
            if isinstance(step, LookupStep) and f"{ruleset.folder}/{step.table}" == self.draft.file
        ]

    def context(self, problems: list[Problem]) -> dict[str, object]:
        grid = _to_read(self.draft.text)
        lines, width = grid.lines(), grid.width
        page = Paginator(range(grid.header + 1, len(lines)), PAGE).get_page(self.draft.page)

        def cells(index: int) -> list[str]:
            return [*grid.cells(index), *[""] * width][:width]

        def row(index: int) -> GridRow:
            found = [problem.message for problem in problems if problem.line == lines[index]]
            is_marked = self.draft.opened == str(index)
            return GridRow(index, lines[index], cells(grid.header), cells(index), is_marked, found)

        keys = Vocabulary.of(self.place.loaded, self.place.files, self.place.definition.name).keys
        fixed, prefix = (
            (["caseId", "tags", "asOf"], "expected") if self.holds_cases else ([], "set")
        )
        columns = [*fixed, *keys, *(f"{prefix}.{key}" for key in keys)]
        converses = self.holds_cases and self.place.definition.kind is Kind.ASSISTANT
        return {
            "converses": converses,
            "uses": self._uses(),
            "header": row(grid.header),
            "rows": [row(index) for index in page],
            "page": page,
            "holds_cases": self.holds_cases,
            "lists": {"columns": [*fixed, *_OF_MESSAGES] if converses else columns},
        }
