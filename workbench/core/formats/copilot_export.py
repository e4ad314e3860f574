"""An assistant's cases as Copilot Studio's evaluation CSV, and all that the CSV cannot hold."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from workbench.core.formats.documents import case_document
from workbench.core.formats.message_sheets import as_list
from workbench.core.model.cases import Case
from workbench.core.sheets.cells import guarded

MAX_CASES_IN_A_FILE = 100
MAX_QUESTION = 1000
# A row has one expected response: the first of these that the case has.
_METHODS = {"equals": "Exact match", "rubric": "Compare meaning", "contains": "Keyword match"}
# These bear on no verdict.
_LABELS = ("caseId", "description", "tags", "metadata", "allowLiveAi")


class Export(NamedTuple):
    files: list[bytes]
    notes: list[str]  # what was left out, and why


class _Row(NamedTuple):
    case_id: str
    question: str
    key: str | None
    texts: list[str]

    @property
    def needs_method(self) -> bool:
        """Some portals take only two columns, so the third is written only where it must be."""
        return self.key == "equals" or (self.key == "contains" and len(self.texts) > 1)

    @property
    def cells(self) -> list[str]:
        response = as_list(self.texts) if self.key == "contains" else " ".join(self.texts)
        method = _METHODS[self.key] if self.key else "General quality"
        return [guarded(self.question), guarded(response), method]


def export_cases(cases: Iterable[Case]) -> Export:
    rows, notes = [], []
    for case in cases:
        if reason := _left_out(case):
            notes.append(f"{case.case_id} is left out: {reason}.")
            continue
        document = case_document(case)
        first, *later = document.pop("steps", [{}])
        if case.overall:
            document["expectations over all turns"] = document.pop("expected")
        document |= first
        expected = document.pop("expected", {})
        key = next((key for key in _METHODS if key in expected), None)
        texts = expected.pop(key, [])
        texts = texts if isinstance(texts, list) else [texts]
        rows.append(_Row(case.case_id, document["input"].pop("message"), key, texts))
        if later:
            notes.append(f"{case.case_id} has several turns; only the first is exported.")
        if dropped := ", ".join(_dropped(document, expected)):
            rest = "" if key else " Its row has no expected response."
            notes.append(f"{case.case_id} is exported without its {dropped}.{rest}")
    starts = range(0, len(rows), MAX_CASES_IN_A_FILE)
    parts = [rows[at : at + MAX_CASES_IN_A_FILE] for at in starts]
    return Export([_file(part) for part in parts], [*notes, *_about_methods(parts)])


def _left_out(case: Case) -> str | None:
    question = case.steps[0].input.message
    if case.user:
        return "a model plays its user"
    if not question:
        return "it has no message"
    if len(question) > MAX_QUESTION:
        return f"its question has {len(question):,} characters, and the limit is {MAX_QUESTION:,}"
    if case.continues:
        return f"it goes on from {case.continues}, and an evaluation has single questions"
    return None if case.skip is None else "it is skipped"


def _dropped(document: dict[str, Any], expected: dict[str, Any]) -> Iterator[str]:
    """Whatever is left of the case, so that a new kind of key is listed too."""
    yield from (f"expected.{key}" for key in expected)
    yield from (f"input.{key}" for key in document["input"])
    yield from (key for key in document if key not in ("input", *_LABELS))


def _about_methods(parts: list[list[_Row]]) -> Iterator[str]:
    named = [any(row.needs_method for row in part) for part in parts]
    for part, has_methods in zip(parts, named, strict=True):
        for row in (row for row in part if row.key == "contains"):
            if not has_methods:
                yield f"{row.case_id} looks for a phrase. Give it the test method Keyword match."
            if as_list(row.texts) != ", ".join(row.texts):
                yield f"{row.case_id} has a comma or brackets in a keyword. Enter it by hand."
    if any(named):
        yield (
            "If Copilot Studio refuses or ignores the column Testing method, remove it and choose "
            "the methods there. Keyword match has to ask for all of its keywords."
        )


def _file(rows: list[_Row]) -> bytes:
    width = 3 if any(row.needs_method for row in rows) else 2
    lines = [["Question", "Expected response", "Testing method"], *(row.cells for row in rows)]
    text = io.StringIO()
    csv.writer(text).writerows(line[:width] for line in lines)
    return text.getvalue().encode("utf-8-sig")
