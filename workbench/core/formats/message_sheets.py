"""A CSV of an assistant's cases, also as Copilot Studio's evaluations have them."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from workbench.core.formats.cells import says_no, unguarded
from workbench.core.formats.expectation_shapes import EXPECTED_FORM
from workbench.core.formats.nodes import Map, node_of, parse_value
from workbench.core.formats.reading import Reader
from workbench.core.formats.sheets import SheetRow, cell_at, check_width, read_sheet
from workbench.core.formats.spelling import squeezed
from workbench.core.formats.text import FileFault
from workbench.core.language.wording import suggest

_SPELLINGS = {
    "message": ("message", "question", "prompt", "utterance"),
    "Expected response": ("expectedresponse", "expectedanswer"),
    "Test method": ("testmethodtype", "testmethod", "testingmethod"),
    "Passing score": ("passingscore",),
    **{key: (key.lower(),) for key in ("caseId", "description", "tags", "skip", "asOf")},
    **{key: (key.lower(),) for key in ("allowLiveAi", "actor.id", "actor.roles")},
}
_COLUMNS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}
_KEYS = {key.lower(): key for key in EXPECTED_FORM.shapes}
_WORDED = ("contains", "notContains", "regex", "rubric", "notes")
_NAMES = (
    "containsAny",
    "usedTool",
    "notUsedTool",
    "usedTopic",
    "notUsedTopic",
    "callOrder",
    "capabilities",
    "rules",
    "evidence",
)


def read_message_sheet(data: bytes, reader: Reader) -> Iterator[Map]:
    """Each row, as the case that it would be in YAML."""
    try:
        sheet = read_sheet(data, lambda text: column_named(text) is not None)
    except FileFault as fault:
        reader.fault(fault)
        return
    columns = [column_named(text) for text in sheet.header.cells]
    for text, column in zip(sheet.header.cells, columns, strict=True):
        if text and column is None:
            choices = [*_SPELLINGS, *(f"expected.{key}" for key in _KEYS.values())]
            reader.problem(sheet.header.line, f'"{text}" is not a column.{suggest(text, choices)}')
        elif column in _SPELLINGS and columns.count(column) > 1:
            reader.problem(sheet.header.line, f"Two columns mean {column}. Keep one.")
    if columns and "message" not in columns:
        reader.problem(sheet.header.line, "Add a column named message, Question or Prompt.")
        return
    for row in sheet.rows:
        try:
            check_width(sheet, row)
            document = {"caseId": f"{PurePosixPath(reader.file).stem}-{row.number}"} | _document(
                row, columns
            )
            node = node_of(document, row.line)
        except FileFault as fault:
            reader.fault(fault)
        else:
            assert isinstance(node, Map)
            yield node


def column_named(heading: str) -> str | None:
    first, _, rest = heading.partition(".")
    if squeezed(first) == "context" and rest:
        return f"context.{rest.strip()}"
    if squeezed(first) == "expected" and rest:
        key, dot, inner = rest.strip().partition(".")
        known = _KEYS.get(squeezed(key))
        return f"expected.{known}{dot}{inner}" if known and not (dot and known in _WORDED) else None
    return _COLUMNS.get(squeezed(heading))


def _names(text: str) -> list[str]:
    return [name for part in re.split("[,;|]", text.strip("[]")) if (name := part.strip())]


def _document(row: SheetRow, columns: list[str | None]) -> dict[str, Any]:
    cells = [
        (name, unguarded(cell_at(row, at)))
        for at, name in enumerate(columns)
        if name and cell_at(row, at) and not (name == "skip" and says_no(cell_at(row, at)))
    ]
    given = dict(cells)
    if "message" not in given:
        raise FileFault(row.line, "This row has no message. Add one, or remove the row.")
    if response := given.get("Expected response"):
        is_text_match = re.search("match|contain", given.get("Test method", ""), re.IGNORECASE)
        cells.append(("expected.contains" if is_text_match else "expected.rubric", response))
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
            holder[last] += [text] if key in _WORDED else _names(text)
        elif last in holder:
            raise _clash(f"expected.{name}", line)
        else:
            holder[last] = parse_value(text)
    return expected


def _clash(column: str, line: int) -> FileFault:
    return FileFault(line, f"Two cells of this row give {column}. Put all of it in one.")
