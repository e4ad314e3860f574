"""An assistant's cases as Copilot Studio's evaluation CSV."""

import csv
import io
from collections.abc import Iterable
from typing import NamedTuple

from workbench.core.expectations.replies import Contains, Rubric
from workbench.core.formats.cells import guarded
from workbench.core.model.cases import Case
from workbench.core.model.expectations import Plain

MAX_CASES_IN_A_FILE = 100
MAX_QUESTION = 1000


class Export(NamedTuple):
    files: list[bytes]
    notes: list[str]  # what was left out, and why


def export_cases(cases: Iterable[Case]) -> Export:
    rows, notes = [], []
    for case in cases:
        if reason := _left_out(case):
            notes.append(f"{case.case_id} is left out: {reason}.")
            continue
        step = case.steps[0]
        plain = [each for each in step.expected.expectations if isinstance(each, Plain)]
        rubrics, phrases = (
            [e.value for e in plain if e.check == c.key] for c in (Rubric, Contains)
        )
        rows.append(
            [guarded(step.input.message or ""), guarded(" ".join(rubrics) or ", ".join(phrases))]
        )
        if len(case.steps) > 1:
            notes.append(f"{case.case_id} has several turns; only the first is exported.")
    starts = range(0, len(rows), MAX_CASES_IN_A_FILE)
    return Export([_file(rows[at : at + MAX_CASES_IN_A_FILE]) for at in starts], notes)


def _left_out(case: Case) -> str | None:
    question = case.steps[0].input.message
    if not question:
        return "it has no message"
    if len(question) > MAX_QUESTION:
        return f"its question has {len(question):,} characters, and the limit is {MAX_QUESTION:,}"
    if case.continues:
        return f"it goes on from {case.continues}, and an evaluation has single questions"
    return None if case.skip is None else "it is skipped"


def _file(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([["Question", "Expected response"], *rows])
    return text.getvalue().encode("utf-8-sig")
