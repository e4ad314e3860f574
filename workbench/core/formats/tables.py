"""A lookup table: a CSV whose rows become ordinary rules."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache, partial
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

from workbench.core.collector import uncollected
from workbench.core.faults import BadValue
from workbench.core.formats.filler_rows import is_totals, is_units
from workbench.core.formats.table_cells import ANYTHING, SETS
from workbench.core.formats.table_columns import TableColumn, values_in
from workbench.core.language.conditions import AllOf, Literal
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
    cells_at,
    check_width,
    is_remark,
    read_sheet,
)
from workbench.core.text import FileFault

T = TypeVar("T")
Headings = list[tuple[str, int]]
_Tests = list[tuple[TableColumn, list[str]]]  # each with the text of its cells


class _Layout(NamedTuple):
    """All that reading the rows takes from the rule set."""

    keys: Headings
    outputs: Headings
    holder: str  # what stands before each output's key
    types: Mapping[str, tuple[ValueType, Sequence[Value]]]  # of the declared keys
    loose: tuple[str, ...]


@uncollected()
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
        if sets := SETS.match(heading):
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
    lines = [row.line for row in sheet.rows]
    places = (*layout.keys, *layout.outputs)
    texts = [cells_at(sheet.rows, at) for _, at in places]
    spellings = list(_spellings(sheet, layout, reader, texts))
    count, faults = len(layout.keys), _wide_rows(sheet)

    def read(texts: list[list[str]]) -> tuple[list[TableColumn], list[list[Any]]]:
        columns = [TableColumn(key, each) for (key, _), each in zip(places, spellings, strict=True)]
        readers = [each.tests if at < count else each.outputs for at, each in enumerate(columns)]
        return columns, [each(own, lines) for each, own in zip(readers, texts, strict=True)]

    columns, cells = read(texts)
    if faults or any(column.faults for column in columns):
        texts = list(_until_faults(columns, texts, lines, faults))
        columns, cells = read(texts)
    for fault in faults.values():
        reader.fault(fault)
    name = reader.file.split("/", 2)[2]
    rows = zip(lines, _across(cells[:count]), _across(cells[count:]), strict=False)
    rules = [
        Rule(f"{name}:{line}", AllOf(when), (SetStep(then, line),), line=line)
        for line, when, then in rows
        if line not in faults
    ]
    undeclared = [(c, t) for c, t in zip(columns[:count], texts, strict=False) if not c.column.kind]
    return Table(
        reader.file,
        tuple(dict(layout.keys)),
        tuple(dict(layout.outputs)),
        tuple(rules),
        sheet.header.line,
        layout.loose,
        _measures(undeclared, lines, reader),
        _serials(undeclared, lines),
    )


def _spellings(
    sheet: Sheet, layout: _Layout, reader: Reader, texts: list[list[str]]
) -> Iterator[Column]:
    keys = [key for key, _ in layout.keys] + [layout.holder + key for key, _ in layout.outputs]
    for at, (key, own) in enumerate(zip(keys, texts, strict=True)):
        (kind, values), sets = layout.types.get(key, (None, ())), at >= len(layout.keys)
        cells = partial(values_in, own, sets)
        yield Column(cells, kind, reader.zone, sheet.delimiter, values, has_results=sets)


def _wide_rows(sheet: Sheet) -> dict[int, FileFault]:
    faults, headed = {}, [*sheet.header.cells, ""].index("")
    for row in [each for each in sheet.rows if len(each.cells) > headed]:
        try:
            check_width(sheet, row)
        except FileFault as fault:
            faults[row.line] = fault
    return faults


def _until_faults(
    columns: list[TableColumn],
    texts: list[list[str]],
    lines: list[int],
    faults: dict[int, FileFault],
) -> Iterator[list[str]]:
    """Adds each row's first fault. From there on its cells are blank, and tell of no column."""
    for column, own in zip(columns, texts, strict=True):
        for text, line in zip(own, lines, strict=True):
            if text in column.faults and line not in faults:
                message = f"In the column {column.key}: {column.faults[text]}."
                faults[line] = FileFault(line, message)
        yield ["" if line in faults else text for text, line in zip(own, lines, strict=True)]


def _across(columns: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    """Each row's cells, less those that say nothing."""
    rows = zip(*columns, strict=True) if columns else repeat(())
    return rows if all(map(all, columns)) else map(tuple, map(partial(filter, None), rows))


def _measures(columns: _Tests, lines: list[int], reader: Reader) -> dict[str, tuple[int, str]]:
    """Text among numbers never matches one, and the rows below it would hide that."""
    bounded = {column.key for column, _ in columns if column.has_bound}
    numbered = {column.key for column, _ in columns if column.has_number}
    cells = (
        (line, at, column.key, text)
        for at, (column, texts) in enumerate(columns)
        for cell, line in zip(texts, lines, strict=True)
        if cell in column.bare
        for text in column.bare[cell]
        if column.key in bounded or is_measure(text)
    )
    found: dict[str, tuple[int, str]] = {}
    for line, _, key, text in sorted(cells, key=lambda cell: cell[:2]):
        if key in bounded or key in numbered:
            reader.problem(
                line,
                f'In the column {key}: "{text}" is not a number, and other cells there are. '
                "Write a number without a unit, a range such as [10..20], or - for anything. "
                "If it is text, put it in quotes.",
            )
        else:
            found.setdefault(key, (line, text))
    return found


def _serials(columns: _Tests, lines: list[int]) -> dict[str, int]:
    cells = [
        (line, at, column.key)
        for at, (column, texts) in enumerate(columns)
        for cell, line in zip(texts, lines, strict=True)
        if cell in column.serials
    ]
    return {key: line for line, _, key in sorted(cells, reverse=True)}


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
    if len(sheet.rows) > 2 and is_totals(last := sheet.rows[-1], sheet.rows[:-1]):
        raise FileFault(
            last.line,
            "This row holds totals, and would be a rule. Delete it, or put its text in quotes.",
        )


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
                if meant and not (meant in reach.writes and key.startswith(f"{meant}.")):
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
