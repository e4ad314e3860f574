"""A CSV of an assistant's cases, also as Copilot Studio's evaluations have them."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from workbench.core.expectations.plugins import plugin_key, takes_text
from workbench.core.faults import BadValue
from workbench.core.formats.copilot_tests import case_ids
from workbench.core.formats.expectation_shapes import EXPECTED_FORM, expected_form
from workbench.core.formats.kit_tests import is_kit_header, kit_tests
from workbench.core.language.spelling import squeezed
from workbench.core.language.values import ValueType
from workbench.core.language.wording import suggest
from workbench.core.model.fields import field_at
from workbench.core.shapes.reading import Reader
from workbench.core.sheets.cells import Column, refuse_error, says_no, unguarded
from workbench.core.sheets.reader import (
    Sheet,
    SheetRow,
    cell_at,
    check_width,
    is_remark,
    read_sheet,
)
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, node_of, parse_value

_SPELLINGS = {
    "message": ("message", "question", "prompt", "utterance", "testutterance"),
    "Expected response": ("expectedresponse", "expectedanswer"),
    "Test method": ("testmethodtype", "testmethod", "testingmethod"),
    "Passing score": ("passingscore",),
    **{key: (key.lower(),) for key in ("caseId", "description", "tags", "skip", "asOf")},
    **{key: (key.lower(),) for key in ("allowLiveAi", "actor.id", "actor.roles")},
}
_COLUMNS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}
_KEYS = {key.lower(): key for key in EXPECTED_FORM.shapes}
_PHRASES = ("contains", "notContains", "containsAny")
_WORDED = (*_PHRASES, "regex", "rubric", "notes")
_TEXTS = (*_WORDED, "equals")
_NAMES = (
    "usedTool",
    "notUsedTool",
    "usedTopic",
    "notUsedTopic",
    "blocked",
    "callOrder",
    "capabilities",
    "rules",
    "evidence",
)
_QUOTED = r"""(?:"(?:[^"]|"")*+"|'[^']*+')"""
_BRACKETS = re.compile(rf"\[((?:{_QUOTED}|[^\[\]])*+)\]")
_ITEM = re.compile(rf"({_QUOTED})\s*+(?=,|$)|([^\s,](?:[^,]|(?<=\d),(?=\d))*+)")


class Method(NamedTuple):
    """How one of Copilot Studio's test methods is judged here."""

    key: str | None  # what its expected response becomes; with none, the case is skipped
    difference: str = ""


_BY_MEANING = Method(
    "rubric", "The reply is held to the meaning of the expected response, not to its wording."
)
_METHODS = {
    "": Method("rubric"),
    "comparemeaning": Method("rubric"),
    "generalquality": Method(
        "rubric",
        "The reply is held to the expected response, as a rubric. "
        "Relevance, groundedness and completeness are not graded.",
    ),
    "textsimilarity": _BY_MEANING,
    "similarity": _BY_MEANING,
    "exactmatch": Method("equals"),
    "keywordmatch": Method("contains"),
    "keywordmatchall": Method("contains"),
    "keywordmatchany": Method("containsAny"),
    "partialmatch": Method("contains"),
    "contains": Method("contains"),
    "textmatch": Method(
        "contains", "The reply only has to contain the text. Write Exact match to demand more."
    ),
}
_UNKNOWN = Method(
    None,
    "The file does not hold what this method checks, so its cases are skipped. Empty the "
    "cell, and say what is expected in a column such as expected.usedTool or expected.rubric.",
)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def method_named(text: str) -> Method:
    return _METHODS.get(_letters(text), _UNKNOWN)


def phrases(text: str) -> list[str]:
    """A list is `[a, b]`, or has a comma and a space. So `1,000 euros` is one phrase."""
    if not (listed := _BRACKETS.fullmatch(text)):
        return [phrase for part in re.split(r",\s", text) if (phrase := part.strip())]
    items = _ITEM.findall(listed[1])
    found = (q[1:-1].replace('""', '"') if q else plain.strip() for q, plain in items)
    return list(filter(None, found))


def as_list(items: list[str]) -> str:
    """The cell that `phrases` reads as these."""
    if phrases(plain := ", ".join(items)) == items:
        return plain
    return "[" + ", ".join('"' + item.replace('"', '""') + '"' for item in items) + "]"


def read_message_sheet(data: bytes, reader: Reader) -> Iterator[Map]:
    """Each row, as the case that it would be in YAML."""
    try:
        sheet = read_sheet(data, lambda text: column_named(text) is not None)
    except FileFault as fault:
        reader.fault(fault)
        return
    if is_kit_header(sheet.header.cells):
        yield from _kit_cases(sheet, reader)
        return
    columns = [_spelt(column_named(text), reader) for text in sheet.header.cells]
    for text, column in zip(sheet.header.cells, columns, strict=True):
        if text and column is None:
            choices = [*_SPELLINGS, *(f"expected.{key}" for key in expected_form().shapes)]
            reader.problem(sheet.header.line, f'"{text}" is not a column.{suggest(text, choices)}')
        elif column in _SPELLINGS and column != "description" and columns.count(column) > 1:
            reader.problem(sheet.header.line, f"Two columns mean {column}. Keep one.")
    if columns and "message" not in columns:
        reader.problem(sheet.header.line, "Add a column named message, Question or Prompt.")
        return
    readers = {at: _column(sheet, at, name, reader) for at, name in enumerate(columns) if name}
    for row in sheet.rows:
        try:
            check_width(sheet, row)
            row = _plain(row, columns, readers)
            document = {"caseId": f"{PurePosixPath(reader.file).stem}-{row.number}"} | _document(
                row, columns
            )
            node = node_of(document, row.line)
        except FileFault as fault:
            reader.fault(fault)
        else:
            assert isinstance(node, Map)
            yield node


def _spelt(column: str | None, reader: Reader) -> str | None:
    """`context.Total` is the declared input `total`."""
    declared = [f"context.{key}" for key in reader.inputs]
    if not column or column in declared:
        return column
    return next((each for each in declared if squeezed(each) == squeezed(column)), column)


def holds_values(column: str) -> bool:
    """Whether its cells may be numbers and dates. In the others, `12,5` is wording."""
    holder, _, key = column.partition(".")
    if holder == "expected":
        return key.partition(".")[0] not in (*_TEXTS, *_NAMES) and not _is_one_text(key)
    return holder in ("context", "asOf")


def _is_one_text(key: str) -> bool:
    is_ours = key.partition(".")[0] in EXPECTED_FORM.shapes
    return key == "equals" if is_ours else takes_text(key)


def _column(sheet: Sheet, at: int, name: str, reader: Reader) -> Column:
    field = field_at(reader.inputs, name[8:]) if name.startswith("context.") else None
    return Column(
        lambda: (cell_at(row, at) for row in sheet.rows),
        ValueType.DATE_TIME if name == "asOf" else field.type if field else None,
        reader.zone,
        sheet.delimiter,
        has_results=name.startswith("expected."),
    )


def _plain(row: SheetRow, names: list[str | None], columns: dict[int, Column]) -> SheetRow:
    """With numbers and dates as YAML has them, however the spreadsheet wrote them."""
    cells = list(row.cells)
    for at, (name, text) in enumerate(zip(names, row.cells, strict=False)):
        try:
            if name and text and holds_values(name):
                cells[at] = columns[at].plain(text)
            elif name and name != "description":
                refuse_error(text)
        except BadValue as fault:
            raise FileFault(row.line, f"In the column {name}: {fault}.") from None
    return row._replace(cells=cells)


def _kit_cases(sheet: Sheet, reader: Reader) -> Iterator[Map]:
    tests = list(kit_tests(sheet.header, sheet.rows, PurePosixPath(reader.file).stem))
    for test, case_id in zip(tests, case_ids([t.case["caseId"] for t in tests]), strict=True):
        node = node_of(test.case | {"caseId": case_id}, test.line)
        assert isinstance(node, Map)
        yield node


def column_named(heading: str) -> str | None:
    first, _, rest = heading.partition(".")
    if squeezed(first) == "context" and rest:
        return f"context.{rest.strip()}"
    if squeezed(first) == "expected" and rest:
        key, dot, inner = rest.strip().partition(".")
        known = _KEYS.get(squeezed(key)) or plugin_key(key)
        return f"expected.{known}{dot}{inner}" if known and not (dot and known in _TEXTS) else None
    return "description" if is_remark(heading) else _COLUMNS.get(squeezed(heading))


def _names(text: str) -> list[str]:
    return [name for part in re.split("[,;|]", text.strip("[]")) if (name := part.strip())]


def _document(row: SheetRow, columns: list[str | None]) -> dict[str, Any]:
    cells = [
        (name, unguarded(cell_at(row, at)))
        for at, name in enumerate(columns)
        if name and cell_at(row, at) and not (name == "skip" and says_no(cell_at(row, at)))
    ]
    given = dict(cells)
    if "description" in given:
        given["description"] = "; ".join(text for name, text in cells if name == "description")
    if "message" not in given:
        raise FileFault(row.line, "This row has no message. Add one, or remove the row.")
    named, response = given.get("Test method", ""), given.get("Expected response")
    method = method_named(named)
    if method.key is None:
        given.setdefault("skip", f'not carried over: the test method "{named}"')
    elif response:
        is_whole = method.key == "contains" and not _letters(named).startswith("keyword")
        cells.append((f"expected.{method.key}", as_list([response]) if is_whole else response))
        if method is _BY_MEANING:
            cells.append(("expected.notes", method.difference))
    elif named and not any(name.startswith("expected.") for name in given):
        given.setdefault("skip", f'not carried over: "{named}" with no expected response')
    actor = {"id": given.get("actor.id"), "roles": _names(given.get("actor.roles", ""))}
    context: dict[str, Any] = {}
    for name, text in (cell for cell in cells if cell[0].startswith("context.")):
        if name[8:] in context:
            raise _clash(name, row.line)
        context[name[8:]] = parse_value(text)
    document = {
        key: given[key] for key in ("caseId", "description", "skip", "asOf") if key in given
    }
    live = (
        {"allowLiveAi": parse_value(given["allowLiveAi"].lower())} if "allowLiveAi" in given else {}
    )
    return (
        document
        | live
        | {
            "tags": _names(given.get("tags", "")),
            "input": {
                "message": given["message"],
                "context": context,
                "actor": {k: v for k, v in actor.items() if v},
            },
            "expected": _expected(
                [(n[9:], text) for n, text in cells if n.startswith("expected.")], row.line
            ),
        }
    )


def _expected(cells: list[tuple[str, str]], line: int) -> dict[str, Any]:
    expected: dict[str, Any] = {}
    for name, text in cells:
        key, _, inner = name.partition(".")
        holder, last = (expected.setdefault(key, {}), inner) if inner else (expected, key)
        if not isinstance(holder, dict):
            raise _clash(f"expected.{key}", line)
        if (key in _WORDED or key in _NAMES) and isinstance(holder.setdefault(last, []), list):
            holder[last] += _members(key, text, line)
        elif last in holder:
            raise _clash(f"expected.{name}", line)
        else:
            holder[last] = text if _is_one_text(name) else parse_value(text)
    return expected


def _members(key: str, text: str, line: int) -> list[str]:
    if key not in _PHRASES:
        return [text] if key in _WORDED else _names(text)
    # Read as one phrase, a list of words that must be absent would always be absent.
    if key == "notContains" and text[0] != "[" and re.search(r"\D,\S|,[^\d\s]", text):
        raise FileFault(
            line,
            f'"{text[:60]}" could be one phrase or a list. Put a space after each comma of a '
            'list, or write one phrase as ["a,b"].',
        )
    if not (found := phrases(text)):
        raise FileFault(line, f"The list for {key} is empty. Fill it, or empty the cell.")
    return found


def _clash(column: str, line: int) -> FileFault:
    return FileFault(line, f"Two cells of this row give {column}. Put all of it in one.")
