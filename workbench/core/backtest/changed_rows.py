"""The rows that are not the same, as they are listed and as they are written to a file."""

from workbench.core.backtest.comparing import Replayed
from workbench.core.backtest.folding import Backtest, Detail
from workbench.core.backtest.labels import value_of
from workbench.core.backtest.notes import Note, Notes
from workbench.core.backtest.question import Question
from workbench.core.backtest.tally import decided
from workbench.core.datasets.records import Layout
from workbench.core.datasets.writing import distinct
from workbench.core.language.conditions import Record
from workbench.core.language.keys import read
from workbench.core.language.values import Value, show
from workbench.core.model.observation import Change

_SHOWN = 80


class Changed(Record, frozen=True):
    line: int
    id: str
    changes: tuple[Change, ...]
    reason: str = ""


class Untold(Record, frozen=True):
    line: int
    cause: str


def summary_of(test: Backtest, detail: Detail) -> Changed:
    _, row, found = detail
    return Changed(row.line, test.id_of(row), _without_rules(found), found.reason)


def sentence_of(change: Change) -> str:
    key = change.path.removeprefix("context.")
    return f"{key}: {show(change.before, _SHOWN)} → {show(change.after, _SHOWN)}"


def headings_of(question: Question, layout: Layout) -> tuple[str, ...]:
    """The dataset's own come first and keep their names, so the file is a dataset too."""
    sides = (f"{side}.{key}" for key in _shown(question) for side in ("before", "after"))
    more = "changes", "rulesGained", "rulesLost", "cause"
    return distinct([*layout.headings, "line", "ending", *sides, *more])


def values_of(test: Backtest, notes: Notes, detail: Detail) -> list[Value]:
    """One under each of `headings_of`."""
    at, row, found = detail
    return [*test.cells_of(row), *outcome_of(test.question, notes.note(at), found)]


def outcome_of(question: Question, note: Note, found: Replayed) -> list[Value]:
    """The values that follow a row's own cells."""
    course = note.course

    def sides(key: str) -> list[Value]:
        if not (course.is_counted and found.before and found.after):
            return [None, None]
        values = [read(decided(each), key) for each in (found.before, found.after)]
        if values != [None, None]:
            return values
        if key == question.by and course.before and course.after:  # a carried column
            return [value_of(course.before), value_of(course.after)]
        return list(note.amounts.get(key, values))

    words = map(sentence_of, _without_rules(found)), course.gained, course.lost
    return [
        note.line,
        found.ending.value,
        *(value for key in _shown(question) for value in sides(key)),
        *("; ".join(each) or None for each in words),
        found.reason or None,
    ]


def _shown(question: Question) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*question.counted, *question.compared)))


def _without_rules(found: Replayed) -> tuple[Change, ...]:
    return tuple(each for each in found.changes if each.path != "rules")
