"""A decision table as a CSV table, or as one formula where a lookup cannot stand."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from workbench.core.formats.table_cells import (
    QUOTED,
    formula_cell,
    heading,
    table_bytes,
    value_cell,
)
from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.cells import output_cell
from workbench.core.importing.dmn.code import FALSE, NULL, TRUE, Code
from workbench.core.importing.dmn.elements import Invalid, Unsupported
from workbench.core.importing.dmn.kinds import Base, list_of
from workbench.core.importing.jdm import parsing
from workbench.core.importing.jdm.flow import Given
from workbench.core.importing.jdm.graphs import Content, GraphColumn
from workbench.core.importing.jdm.parsing import Tree, path_of
from workbench.core.importing.jdm.pieces import (
    Path,
    Piece,
    both,
    choice,
    either,
    holds,
    is_name,
    negated,
    nested,
    written,
)
from workbench.core.importing.jdm.translating import ZenTranslator
from workbench.core.language.grammar import keys_read, parse
from workbench.core.sheets.cells import guarded

# Names the place of a fault that is raised inside it.
Place = Callable[[str], AbstractContextManager[None]]
_BOUNDS = ("<", ">", "<=", ">=")
_LONGEST_CHAIN = 20
_NEVER = "it cannot hold in ZEN either, for the keys and the types that reach this node"


class Test(NamedTuple):
    """One thing that a row asks. It has a `key` and a `cell` if a plain cell can say it."""

    code: Code
    key: str = ""
    cell: str = ""


class GraphRow(NamedTuple):
    tests: list[Test]
    values: dict[Path, Piece]
    collected: dict[Path, Piece]
    notes: str


def key_path(text: str) -> Path:
    path = tuple(text.split("."))
    if not all(name and is_name(name) for name in path):
        raise Unsupported(f'"{text}" cannot be a key. Use names joined by single dots')
    return path


def _no_subject(_: Path) -> Code:
    """To ZEN it is the field of whichever cell it happened to test last."""
    raise Unsupported("$ is imported only in an input column that has a field. Name the field")


class Table:
    """A decision table node, with its rows translated.

    `keep` gives a column's computed value a key, and `skipped` hears of rows that ZEN skips.
    """

    def __init__(
        self,
        content: Content,
        translator: ZenTranslator,
        at: Place,
        keep: Callable[[GraphColumn, Piece], Piece],
        skipped: Callable[[str, Invalid], None],
    ) -> None:
        self.content, self.at, self.keep = content, at, keep
        self.translator = translator.binding("$", _no_subject)
        self.is_collect = content.hit_policy == "collect"
        self._about: dict[str, ZenTranslator] = {}
        self._tests: dict[tuple[str, str], list[Test]] = {}
        self._place = ""
        self.rows: list[GraphRow] = []
        for number, cells in enumerate(content.rules, 1):
            try:
                self.rows.append(self._row(number, cells))
            except Invalid as fault:
                skipped(self._place, fault)

    def _filled(
        self, number: int, cells: Mapping[str, str | None], columns: Sequence[GraphColumn]
    ) -> Iterator[tuple[GraphColumn, str]]:
        for column in columns:
            if text := (cells.get(column.id) or "").strip():
                self._place = f'row {number}, column "{column.name or column.field or column.id}"'
                yield column, text

    def _row(self, number: int, cells: Mapping[str, str | None]) -> GraphRow:
        row = GraphRow([], {}, {}, (cells.get("_description") or "").strip())
        for column, text in self._filled(number, cells, self.content.inputs):
            if (column.id, text) not in self._tests:
                with self.at(self._place):
                    self._tests[column.id, text] = self._cell(column, text)
            row.tests.extend(t for t in self._tests[column.id, text] if t.code.text != TRUE.text)
            if any(test.code.text in (FALSE.text, NULL.text) for test in row.tests):
                raise Invalid(_NEVER)
        for column, text in self._filled(number, cells, self.content.outputs):
            if not (field := (column.field or "").strip()):
                continue
            with self.at(self._place):
                piece = self.translator.piece(parsing.expression(text))
                path = key_path(field.removesuffix("[]").strip())
            is_gathered = field.endswith("[]") and not self.is_collect
            (row.collected if is_gathered else row.values)[path] = piece
            if not piece.is_safe:  # ZEN goes on to the next row
                row.tests.append(Test(negated(piece.fault)))
            if piece.fault is TRUE:
                raise Invalid(_NEVER)
        return row

    def _cell(self, column: GraphColumn, text: str) -> list[Test]:
        if not (field := (column.field or "").strip()):
            return list(_tests(parsing.expression(text), self.translator))
        if column.id not in self._about:
            subject = self.keep(column, self.translator.piece(parsing.expression(field)))
            self._about[column.id] = replace(self.translator, subject=subject)
        translator = self._about[column.id]
        tests = list(_tests(parsing.unary(text), translator))
        if translator.subject and not any(test.cell and "null" not in test.cell for test in tests):
            tests.append(Test(negated(translator.subject.fault)))
        return tests

    @property
    def gathers(self) -> list[Path]:
        fields = [(column.field or "").strip() for column in self.content.outputs]
        listed = [each[:-2].strip() for each in fields if each.endswith("[]")]
        return [] if self.is_collect else [key_path(each) for each in listed if each]

    def gives(self) -> dict[Path, Given]:
        """Of the first row that matches."""
        last = next((at for at, row in enumerate(self.rows) if not row.tests), None)
        found = {}
        for path in dict.fromkeys(path for row in self.rows for path in row.values):
            pieces = [row.values[path] for row in self.rows if path in row.values]
            always = last is not None and all(path in row.values for row in self.rows)
            kind = code.shared_kind(piece.code for piece in pieces)
            found[path] = Given(kind, always, all(piece.is_solid for piece in pieces))
        return found

    @property
    def is_total(self) -> bool:
        return any(not row.tests for row in self.rows)

    def records(self) -> list[Code]:
        return [nested({path: each.code for path, each in row.values.items()}) for row in self.rows]

    def formula(self) -> Code:
        """What the table gives: an object or null, or a list of objects."""
        hits = [holds(both(test.code for test in row.tests)) for row in self.rows]
        results = list(zip(hits, self.records(), strict=True))
        if self.is_collect:
            return _matching(results)
        first = NULL
        for hit, record in reversed(results) if len(results) <= _LONGEST_CHAIN else ():
            first = choice(hit, record, first)
        if len(results) > _LONGEST_CHAIN:
            first = written("{0}[1]", (every := _matching(results)).kind.member, every)
        if not self.gathers:
            return first
        pairs = list(zip(hits, (row.collected for row in self.rows), strict=True))
        lists = {
            path: _matching([(hit, cells[path].code) for hit, cells in pairs if path in cells])
            for path in self.gathers
        }
        return choice(either(hits), code.called("mergePatch", [first, nested(lists)]), NULL)

    def csv(self, home: Path, is_known: Callable[[str], bool]) -> bytes:
        placed = [_placed(row.tests) for row in self.rows]
        used = dict.fromkeys(key for cells in placed for key in cells)
        subjects = [each.subject.code.key for each in self._columns() if each.subject]
        keys = [key for key in dict.fromkeys([*subjects, *used]) if key in used]
        outputs = list(self.gives())
        # Without backticks, a heading would also find an input in another letter case.
        headings = [heading(key, beside=keys) if is_known(key) else f"`{key}`" for key in keys]
        names = [".".join(home + path) for path in outputs]
        rows = [[*headings, *(heading(name, True, [*keys, *names]) for name in names)]]
        for row, cells in zip(self.rows, placed, strict=True):
            results = (output_cell(row.values[p].code) if p in row.values else "-" for p in outputs)
            rows.append([*(cells.get(key, "-") for key in keys), *results])
        if any(row.notes for row in self.rows) and not is_known("Notes") and not is_known("notes"):
            notes = ["Notes", *(guarded(row.notes) for row in self.rows)]
            rows = [[*cells, note] for cells, note in zip(rows, notes, strict=True)]
        return table_bytes(rows)

    def _columns(self) -> list[ZenTranslator]:
        return [self._about[each.id] for each in self.content.inputs if each.id in self._about]

    @property
    def fits_csv(self) -> bool:
        """Each test must read a key, in whose column it can stand."""
        tests = {test.code.text: test for row in self.rows for test in row.tests}
        return bool(self.gives()) and not self.gathers and all(map(_key_of, tests.values()))


def _matching(results: Sequence[tuple[Code, Code]]) -> Code:
    lists = [choice(hit, code.listed([value]), code.listed([])) for hit, value in results]
    kind = list_of(code.shared_kind(value for _, value in results))
    return replace(code.called("concatenate", lists or [code.listed([])], kind), sure=True)


def _joined(tree: Tree, word: str) -> list[Tree]:
    if tree.kind == "binary" and tree.detail == word:
        return [each for part in tree.parts for each in _joined(part, word)]
    return [tree]


def _tests(tree: Tree, translator: ZenTranslator) -> Iterator[Test]:
    for part in _joined(tree, "and"):
        options = [_plain(each, translator) for each in _joined(part, "or")]
        first = options[0]
        is_plain = first is not None and all(each and each[:2] == first[:2] for each in options)
        cells = [each[2] for each in options if each]
        if first and is_plain and (len(cells) == 1 or _may_be_listed(cells)):
            yield Test(translator.truth(part), first[0], ", ".join(cells))
        else:
            yield Test(translator.truth(part))


def _may_be_listed(cells: list[str]) -> bool:
    """A cell such as `>= 70, < 85` matches every number, which a table refuses as a slip."""
    bounds = sorted((c[0], Decimal(c.split()[1])) for c in cells if c[0] in "<>")
    is_everything = len(bounds) == 2 and bounds[0][0] < bounds[1][0] and bounds[0][1] > bounds[1][1]
    return not is_everything and not any(cell[0] in "!n{" for cell in cells)


def _plain(tree: Tree, translator: ZenTranslator) -> tuple[str, Base, str] | None:
    """The key, the kind of the constants that it meets, and the cell as people write it."""
    if path_of(tree):
        tree = Tree("binary", "==", (tree, Tree("constant", True)))
    if (
        tree.kind != "binary"
        or tree.detail not in parsing.COMPARISONS
        or not path_of(tree.parts[0])
    ):
        return None
    sign, subject, other = tree.detail, translator.piece(tree.parts[0]).code, tree.parts[1]
    ends = other.parts if other.kind in ("list", "range") else (other,)
    if not subject.key or not ends or any(end.kind != "constant" for end in ends):
        return None
    if (sign in ("in", "not in")) is (other.kind == "constant"):
        return None
    if other.kind == "constant" and other.detail is None and sign in ("==", "!="):
        return subject.key, Base.ANY, formula_cell("null") if sign == "==" else "!= null"
    base = code.shared_kind(code.constant(end.detail) for end in ends).base
    cells = [value_cell(end.detail) for end in ends]
    if base is Base.ANY or None in (end.detail for end in ends):
        return None
    is_typed, is_number = subject.kind.base is base, base is Base.NUMBER
    if not is_typed and (subject.kind.base is not Base.ANY or sign in ("!=", "not in")):
        return None
    if other.kind == "range":
        if not is_number or sign != "in" or ends[0].detail >= ends[1].detail:
            return None
        return subject.key, base, f"{other.detail[0]}{cells[0]}..{cells[1]}{other.detail[1]}"
    if sign in _BOUNDS:
        return (subject.key, base, f"{sign} {cells[0]}") if is_number else None
    if sign in ("==", "in"):
        return subject.key, base, ", ".join(cells)
    # Null differs from every value in ZEN.
    if subject.sure:
        return subject.key, base, f"not({', '.join(cells)})"
    return (subject.key, base, f"!= {cells[0]}, {{expr: null}}") if len(cells) == 1 else None


def _spelling(key: str) -> re.Pattern[str]:
    """Finds the key in a formula, and texts so as to pass over them."""
    name = re.escape(code.path(key).text)
    return re.compile(rf"{QUOTED}|(?<![\w.`])({name})(?![\w`(]|:)")


def _key_of(test: Test) -> str:
    """The key that the formula names first."""
    if test.key:
        return test.key
    text, places = test.code.at(), {}
    keys = keys_read(parse(text))
    for key in (key for key in keys if not any(each.startswith(f"{key}.") for each in keys)):
        if found := [each.start() for each in _spelling(key).finditer(text) if each[1]]:
            places[key] = (found[0], -len(key))
    return min(places, key=places.__getitem__, default="")


def _placed(tests: Sequence[Test]) -> dict[str, str]:
    """The cells of a row, by key."""
    by_key: dict[str, list[Test]] = {}
    for test in tests:
        by_key.setdefault(_key_of(test), []).append(test)
    cells = {}
    for key, own in by_key.items():
        counts = Counter(test.cell[:1] for test in own)
        if len(own) == 1 and own[0].cell:
            cells[key] = own[0].cell
        elif len(own) == 2 and counts == {"<": 1, ">": 1} and (span := _span(own)):
            cells[key] = span
        else:
            text = both(test.code for test in own).at()
            cells[key] = formula_cell(_spelling(key).sub(lambda f: "?" if f[1] else f[0], text))
    return cells


def _span(tests: Sequence[Test]) -> str:
    high, low = sorted(test.cell.split() for test in tests)
    if len(high) != 2 or len(low) != 2 or Decimal(low[1]) >= Decimal(high[1]):
        return ""
    return f"{'[' if low[0] == '>=' else '('}{low[1]}..{high[1]}{']' if high[0] == '<=' else ')'}"
