"""A lookup table: a CSV whose rows become ordinary rules."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from typing import NamedTuple, TypeVar

from workbench.core.faults import BadValue
from workbench.core.formats.filler_rows import is_totals, is_units
from workbench.core.formats.table_cells import ANYTHING, Cell
from workbench.core.language.conditions import AllOf, Condition, Literal
from workbench.core.language.keys import segments
from workbench.core.language.spelling import misspelt, squeezed
from workbench.core.language.values import Value, ValueType, noun_of, show
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.fields import field_at
from workbench.core.model.lookups import outputs_of, rank_of
from workbench.core.model.problems import Problem
from workbench.core.model.project import Files, ParsedProject
from workbench.core.model.steps import Aggregate, LookupStep, SetStep
from workbench.core.shapes.reading import Reader
from workbench.core.sheets.cells import Column, is_measure
from workbench.core.sheets.reader import (
    Sheet,
    SheetRow,
    cell_at,
    check_width,
    is_remark,
    read_sheet,
)
from workbench.core.text import FileFault

T = TypeVar("T")
Headings = list[tuple[str, int]]


class _Layout(NamedTuple):
    """All that reading the rows takes from the rule set."""

    keys: Headings
    outputs: Headings
    holder: str  # what stands before each output's key
    types: Mapping[str, tuple[ValueType, Sequence[Value]]]  # of the declared keys
    loose: tuple[str, ...]


def read_table(
    files: Files,
    reader: Reader,
    known_keys: set[str],
    into: str | None = None,
    earlier: Iterable[str] = (),
) -> Table:
    """Headings in any letter case mean the rule set's spelling of a key, or an earlier table's.

    With `into`, the outputs are fields of that key, and have nothing to do with other keys.
    """
    sheet = cache(lambda: read_sheet(files[reader.file]))
    empty = Table(reader.file, (), (), ())

    def part(read: Callable[[Reader], T], given: object) -> T | None:
        def reporting(own: Reader) -> T | None:
            try:
                return read(own)
            except FileFault as fault:
                own.fault(fault)
                return None

        return reader.once(reporting, given)

    if (header := part(lambda _: sheet().header, "header")) is None:
        return empty
    try:
        layout = _layout(header, reader, known_keys, into, earlier)
    except FileFault as fault:
        reader.fault(fault)
        return empty
    return part(lambda own: _table(sheet(), layout, own), layout) or empty


def _layout(
    header: SheetRow, reader: Reader, known_keys: set[str], into: str | None, earlier: Iterable[str]
) -> _Layout:
    named = known_keys.union(earlier)
    fields = {key.removeprefix(f"{into}.") for key in named if key.startswith(f"{into}.")}
    spellings = [{squeezed(key): key for key in sorted(each)} for each in (named, fields)]

    def key_of(heading: str, is_field: bool = False) -> str:
        if re.fullmatch(r"`[^`]+`", heading) and heading not in known_keys:
            return heading[1:-1]
        is_exact = heading in (fields if is_field else named)
        return heading if is_exact else spellings[is_field].get(squeezed(heading), heading)

    keys: Headings = []
    outputs: Headings = []
    for index, heading in enumerate(header.cells):
        if sets := re.match(r"set\s*\.", heading, re.IGNORECASE):
            key = key_of(heading[sets.end() :].strip(), is_field=bool(into))
            _check_heading(key, key in dict(outputs), header)
            outputs.append((key, index))
        elif heading and (key_of(heading) in named or not is_remark(heading)):
            _check_heading(key_of(heading), False, header)
            keys.append((key_of(heading), index))
    if not outputs:
        raise FileFault(header.line, "This table sets nothing. Add a column named set.<key>.")
    holder = f"{into}." if into else ""
    used = [*dict(keys), *(holder + key for key, _ in outputs)]
    types = {k: (f.type, f.values or ()) for k in used if (f := field_at(reader.inputs, k))}
    # With both `x` and `X` among its headings, a table means two keys.
    alike = Counter(map(squeezed, dict(keys)))
    own = (key for key, at in keys if key not in known_keys and header.cells[at][0] != "`")
    loose = tuple(dict.fromkeys(key for key in own if alike[squeezed(key)] == 1))
    return _Layout(keys, outputs, holder, types, loose)


def _table(sheet: Sheet, layout: _Layout, reader: Reader) -> Table:
    _check_filler_rows(sheet, layout.outputs)
    seen: list[Cell] = []
    rows = tuple(_rules(sheet, layout, reader, seen))
    return Table(
        reader.file,
        tuple(dict(layout.keys)),
        tuple(dict(layout.outputs)),
        rows,
        sheet.header.line,
        layout.loose,
        _measures(seen, reader),
        {cell.key: cell.line for cell in reversed(seen) if cell.has_serial},
    )


def _measures(cells: list[Cell], reader: Reader) -> dict[str, tuple[int, str]]:
    """Text among numbers never matches one, and the rows below it would hide that."""
    bounded = {cell.key for cell in cells if cell.has_bound}
    numbered = {cell.key for cell in cells if cell.has_number}
    found: dict[str, tuple[int, str]] = {}
    for cell, text in ((each, text) for each in cells for text in each.bare):
        if cell.key in bounded or (cell.key in numbered and is_measure(text)):
            reader.problem(
                cell.line,
                f'In the column {cell.key}: "{text}" is not a number, and other cells there are. '
                "Write a number without a unit, a range such as [10..20], or - for anything. "
                "If it is text, put it in quotes.",
            )
        elif is_measure(text):
            found.setdefault(cell.key, (cell.line, text))
    return found


def _check_heading(key: str, repeated: bool, header: SheetRow) -> None:
    if repeated:
        raise FileFault(header.line, f'The column "set.{key}" is there twice. Keep one.')
    try:
        segments(key)
    except BadValue as fault:
        raise FileFault(header.line, f"{fault}.") from None


def _check_filler_rows(sheet: Sheet, outputs: Headings) -> None:
    """As a rule, `,,kg` below the header would match everything and set "kg"."""
    if len(sheet.rows) < 2:
        return
    row, *below = sheet.rows[:50]
    if any(cell_at(row, at) not in ANYTHING for _, at in outputs) and is_units(row, below):
        raise FileFault(row.line, "This row holds units, and would be a rule. Delete it.")
    if len(sheet.rows) > 2 and is_totals(last := sheet.rows[-1], sheet.rows):
        raise FileFault(
            last.line,
            "This row holds totals, and would be a rule. Delete it, or put its text in quotes.",
        )


def _rules(sheet: Sheet, layout: _Layout, reader: Reader, seen: list[Cell]) -> Iterator[Rule]:
    """The cells to match whose key has no declared type are added to `seen`."""

    def column(key: str, index: int, has_results: bool = False) -> Column:
        def cells() -> Iterator[str]:
            for row in sheet.rows:
                if "{" in (text := cell_at(row, index)):
                    continue
                bare = re.sub(r"^(?i:not)\s*\(", "", text).strip("<>=!≤≥≠[]() ")
                yield from [text] if has_results else re.split(r"\s*\.\.\s*|, ", bare)

        kind, values = layout.types.get(key, (None, ()))
        return Column(cells, kind, reader.zone, sheet.delimiter, values, has_results=has_results)

    def test(cell: Cell) -> Condition:
        condition = cell.test()
        if not cell.column.kind:
            seen.append(cell)
        return condition

    tests = [(key, index, column(key, index)) for key, index in layout.keys]
    sets = [(key, at, column(layout.holder + key, at, True)) for key, at in layout.outputs]
    name = reader.file.split("/", 2)[2]
    for row in sheet.rows:
        try:
            check_width(sheet, row)
            when = _cells(row, tests, test)
            then = _cells(row, sets, lambda cell: (cell.key, cell.operand()))
        except FileFault as fault:
            reader.fault(fault)
            continue
        yield Rule(f"{name}:{row.line}", AllOf(when), (SetStep(then, row.line),), line=row.line)


def _cells(
    row: SheetRow, columns: list[tuple[str, int, Column]], read: Callable[[Cell], T]
) -> tuple[T, ...]:
    found = []
    for key, index, column in columns:
        text = cell_at(row, index)
        try:
            if text not in ANYTHING:
                found.append(read(Cell(key, text, column, row.line)))
        except BadValue as fault:
            raise FileFault(row.line, f"In the column {key}: {fault}.") from None
    return tuple(found)


def check_tables(project: ParsedProject, problems: list[Problem]) -> None:
    """A misspelt heading makes its rows unknown, and a catch-all row would then hide that."""
    for name, ruleset in project.rulesets.items():
        reach = project.reach(name)
        for table in ruleset.tables.values():
            for key in sorted(set(table.keys) - reach.writes - reach.declared.keys()):
                first, dot, rest = key.partition(".")
                meant = misspelt(key, [*reach.declared, *sorted(reach.writes)])
                if dot and first.lower() in ("sett", "sets", "ste", "est"):
                    meant = f"set.{rest}"
                if meant:
                    message = f'Nothing declares or writes "{key}". Did you mean "{meant}"?'
                    problems.append(Problem(table.file, table.line, message))


def lookup_problems(step: LookupStep, table: Table, file: str) -> Iterator[Problem]:
    """`file` is where the step is written."""
    if not table.outputs:
        return
    for option, keys in (
        ("order", [key for key, _ in step.order]),
        ("default", [] if step.into and step.gives_lists else [key for key, _ in step.default]),
    ):
        for key in (key for key in keys if key not in table.outputs):
            message = f'{option} names "{key}", but {step.table} has no column set.{key}.'
            yield Problem(file, step.line, message + suggest(key, table.outputs))
    if step.order or step.aggregate:
        asked = "misfits", repr(step.order), step.aggregate
        yield from table.once(asked, lambda: tuple(_misfits(step, table)))


def _misfits(step: LookupStep, table: Table) -> Iterator[Problem]:
    for row in table.rows:
        for key, operand in outputs_of(row):
            if isinstance(operand, Literal) and (fault := _fault(step, key, operand.value)):
                yield Problem(table.file, row.line, f"In the column {key}: {fault}.")


def _fault(step: LookupStep, key: str, value: Value) -> str | None:
    order = dict(step.order).get(key)
    if order is not None and rank_of(value, order) is None:
        return f"{show(value)} is not in its order, {show(order)}. Add it there, or change the cell"
    if value is None or step.aggregate in (None, Aggregate.COUNT):
        return None
    if not isinstance(value, Decimal if step.aggregate is Aggregate.SUM else Decimal | date | str):
        return f"{show(value)} is {noun_of(value)}, which has no {step.aggregate}. Write a number"
    return None
