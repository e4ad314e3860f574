"""A CSV of cases: one row each, with inputs and `expected.<key>` columns."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from workbench.core.expectations.plugins import plugin_key, takes_text
from workbench.core.faults import BadValue
from workbench.core.formats.case_shapes import Values
from workbench.core.formats.expectation_shapes import EXPECTED
from workbench.core.formats.filler_rows import filler_rows
from workbench.core.language.conditions import Clause, Literal
from workbench.core.language.intake import convert, put
from workbench.core.language.keys import segments
from workbench.core.language.operators import Operator
from workbench.core.language.spelling import misspelt, squeezed
from workbench.core.language.values import Context, ValueType
from workbench.core.language.wording import suggest
from workbench.core.model.cases import Input
from workbench.core.model.definitions import Action
from workbench.core.model.expectations import AnyExpectation, Assertion, Expected
from workbench.core.model.fields import field_at
from workbench.core.shapes.basic import NAME
from workbench.core.shapes.reading import Reader
from workbench.core.shapes.vocabulary import Constants, Vocabulary, any_item
from workbench.core.sheets.cells import Column, refuse_error, says_no, unguarded
from workbench.core.sheets.reader import (
    Sheet,
    SheetRow,
    cell_at,
    check_width,
    is_known_heading,
    is_remark,
    read_sheet,
)
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Scalar, node_of, parse_value

_OWN = {
    "caseid": "caseId",
    "tags": "tags",
    "asof": "asOf",
    "description": "description",
    "skip": "skip",
}


class Heading(NamedTuple):
    """What a column of cases means. `role` is `input`, `expected`, `plugin` (its expectation), or
    one of the case's own keys."""

    position: int
    role: str
    key: str
    column: Column


def read_case_sheet(
    data: bytes, vocabulary: Vocabulary, reader: Reader
) -> Iterator[tuple[int, Values]]:
    try:
        sheet = read_sheet(
            data, lambda text: is_known_heading(text) or bool(vocabulary.spelt(text))
        )
    except FileFault as fault:
        reader.fault(fault)
        return
    if not_cases := filler_rows(sheet):
        sheet = sheet._replace(rows=[row for row in sheet.rows if row.number not in not_cases])
    headings = read_headings(sheet, vocabulary, reader)
    stem = PurePosixPath(reader.file).stem
    for row in sheet.rows:
        try:
            check_width(sheet, row)
        except FileFault as fault:
            reader.fault(fault)
        yield row.line, {"case_id": f"{stem}-{row.number}"} | _row(row, headings, reader)


def read_headings(sheet: Sheet, vocabulary: Vocabulary, reader: Reader) -> list[Heading]:
    headings: dict[tuple[str, str], Heading] = {}
    for index, text in enumerate(sheet.header.cells):
        if not text:
            continue
        try:
            role, key = _meaning(text, vocabulary)
            if role == "description":
                key = str(index)  # several columns of remarks add up
            if (role, key) in headings:
                raise BadValue(f'The column "{text}" is there twice. Keep one.')
        except BadValue as fault:
            reader.problem(sheet.header.line, str(fault))
            continue

        def cells(index: int = index) -> Iterator[str]:
            return (cell_at(row, index) for row in sheet.rows)

        column = column_of(vocabulary, role, key, cells, sheet.delimiter)
        headings[role, key] = Heading(index, role, key, column)
    return list(headings.values())


def column_of(
    vocabulary: Vocabulary, role: str, key: str, cells: Callable[[], Iterable[str]], delimiter: str
) -> Column:
    """A declaration says how the cells read. Without one, the rules' own constants do."""
    zone = vocabulary.project.zone
    if role == "asOf":
        return Column(cells, ValueType.DATE_TIME, zone, delimiter)
    if field := field_at(vocabulary.fields, key):
        return Column(cells, field.type, zone, delimiter, field.values or ())
    has_results = role in ("expected", "plugin")
    constants = (vocabulary.given if has_results else vocabulary.compared).get(key, Constants())
    return Column(
        cells,
        None,
        zone,
        delimiter,
        texts=frozenset(constants.texts),
        has_results=has_results,
        meets_numbers=constants.are_numbers and not has_results,
        meets_dates=constants.are_dates,
    )


def _is_for_people(heading: str, vocabulary: Vocabulary) -> bool:
    if not is_remark(heading) or vocabulary.takes(vocabulary.spelt(heading) or heading):
        return False
    # An action that declares no inputs may well read a `comment` or a `note`.
    takes_anything = isinstance(vocabulary.automation, Action) and not vocabulary.is_strict
    return not takes_anything or heading != heading.lower() or heading.startswith("remark")


def _meaning(text: str, vocabulary: Vocabulary) -> tuple[str, str]:
    name, known = squeezed(text), vocabulary.spelt(text)
    if name.startswith("expected."):
        key = text.partition(".")[2].strip()
        segments(key)
        if not vocabulary.spelt(key) and (added := plugin_key(key)):
            return "plugin", added
        return "expected", vocabulary.spelt(key) or key
    if name in _OWN and (name == "caseid" or not (known and vocabulary.takes(known))):
        return _OWN[name], ""
    if _is_for_people(text, vocabulary):
        return "description", ""
    key = known or text
    first, dot, rest = text.partition(".")
    if dot and misspelt(first, ["expected"]) and not vocabulary.takes(key):
        raise BadValue(f'"{text}" is not a column. Did you mean "expected.{rest}"?')
    if (
        name.startswith("expected")
        and not vocabulary.takes(key)
        and (meant := vocabulary.spelt(name[8:]))
    ):
        raise BadValue(f'"{text}" is not a column. Did you mean "expected.{meant}"?')
    if vocabulary.is_strict and not vocabulary.declares(key):
        choices = [
            *vocabulary.declared,
            *_OWN.values(),
            *(f"expected.{k}" for k in vocabulary.written),
        ]
        raise BadValue(f'The column "{text}" is not a declared input.{suggest(text, choices)}')
    if not vocabulary.takes(key) and (
        meant := misspelt(text, ["caseId", "asOf"]) or vocabulary.meant_input(any_item(key))
    ):
        raise BadValue(f'"{text}" is not a column. Did you mean "{meant}"?')
    segments(key)
    return "input", key


def _row(row: SheetRow, headings: list[Heading], reader: Reader) -> Values:
    values: dict[str, Any] = {}
    context: Context = {}
    expectations: list[AnyExpectation] = []
    for index, role, key, column in headings:
        if not (text := cell_at(row, index)):
            continue
        try:
            if role in ("caseId", "tags", "skip"):
                refuse_error(text)
            if role == "input":
                put(context, key, column.value(text))
            elif role == "expected":
                clause = Clause(key, Operator.IS_NULL, Literal(True), line=row.line)
                if (value := column.value(text)) is not None:
                    clause = Clause(key, Operator.EQUALS, Literal(value), line=row.line)
                path = ("assertions", len(expectations))
                expectations.append(Assertion(clause, path=path, line=row.line))
            elif role == "plugin":
                refuse_error(text)
                value = unguarded(text) if takes_text(key) else parse_value(column.plain(text))
                node = node_of({key: value}, row.line)
                expectations += EXPECTED.read(node, reader, role).expectations
            elif role == "asOf":
                values["as_of"] = convert(column.value(text), ValueType.DATE_TIME, reader.zone)
            elif role == "tags":
                values["tags"] = tuple(filter(None, re.split(r"\s*[,;|]\s*|\s+", unguarded(text))))
            elif role == "caseId":
                values["case_id"] = NAME.read(
                    Scalar(unguarded(text), False, row.line), reader, role
                )
            elif role == "description":
                values[role] = "; ".join(filter(None, (values.get(role), unguarded(text))))
            elif not says_no(text):
                values[role] = unguarded(text)
        except BadValue as fault:
            reader.problem(row.line, f"In the column {key or role}: {str(fault).rstrip('.')}.")
    return values | {"input": Input(context), "expected": Expected(tuple(expectations))}
