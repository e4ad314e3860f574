"""The Case and Mock rows of an automation: written whole, or one file at a time."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate, groupby, islice
from typing import TypeVar

import msgspec
from django.db import models
from django.db.models import Count, F, When

from workbench.apps.projects.bulk import insert_rows
from workbench.apps.projects.models import Automation, Case, Mock
from workbench.core.model import cases

_BATCH = 900
_COLUMNS = (
    "position",
    "case_id",
    "suite",
    "file",
    "line",
    "description",
    "packed_tags",
    "scripted",
)

T = TypeVar("T")


class CaseEntry(msgspec.Struct, frozen=True, gc=False):
    case_id: str
    suite: str
    file: str
    line: int
    description: str
    tags: tuple[str, ...]
    mocks: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, case: cases.Case) -> "CaseEntry":
        mocks = tuple(map(_mock_entry, case.mocks))
        return cls(
            case.case_id, case.suite, case.file, case.line, case.description, case.tags, mocks
        )


def has_any(automation: Automation, entries: list[CaseEntry], outside: Collection[str]) -> bool:
    """Whether a file that is not in `outside` has a case with one of these ids."""
    others = automation.cases.exclude(file__in=outside)
    ids = (entry.case_id for entry in entries)
    return any(others.filter(case_id__in=batch).exists() for batch in _batches(ids))


def forget(automations: list[Automation]) -> None:
    Case.objects.filter(automation__in=automations).delete()
    Mock.objects.filter(automation__in=automations).delete()


def replace_all(automation: Automation, entries: list[CaseEntry]) -> None:
    forget([automation])
    _insert(automation, enumerate(entries))


def replace_files(automation: Automation, files: Collection[str], entries: list[CaseEntry]) -> None:
    """`entries` are all that `files` now hold. The other files' cases move up or down."""
    if not files:
        return
    had = dict(automation.cases.values_list("file").annotate(Count("pk")).order_by())
    has = {f: n for f, n in had.items() if f not in files} | Counter(e.file for e in entries)
    stale = automation.cases.filter(file__in=files)
    automation.mocks.filter(case_id__in=stale.values("case_id")).delete()
    stale.delete()
    was, now = _starts(had), _starts(has)
    moves = [(was[file], now[file] - was[file]) for file in was if file not in files]
    # Each stretch of files that moves by the same amount, by where it starts.
    stretches = [next(alike) for _, alike in groupby(moves, lambda move: move[1])]
    if moved := [start for start, by in stretches if by]:
        steps = [When(position__gte=start, then=by) for start, by in reversed(stretches)]
        later = automation.cases.filter(position__gte=moved[0])
        later.update(position=F("position") + models.Case(*steps))
    for file, own in groupby(entries, lambda entry: entry.file):
        _insert(automation, enumerate(own, now[file]))


def _starts(counts: dict[str, int]) -> dict[str, int]:
    """The position of each file's first case. Sorted here, as a database has its own order."""
    files = sorted(counts)
    return dict(zip(files, accumulate((counts[file] for file in files), initial=0), strict=False))


def _insert(automation: Automation, placed: Iterable[tuple[int, CaseEntry]]) -> None:
    shared = {"automation": automation.pk}
    for batch in _batches(iter(placed)):
        insert_rows(Case, shared, _COLUMNS, ((at, *_columns(entry)) for at, entry in batch))
        mocks = ((entry.case_id, *mock) for _, entry in batch for mock in entry.mocks)
        insert_rows(Mock, shared, ("case_id", "kind", "target"), mocks)


def _columns(entry: CaseEntry) -> tuple[str | int, ...]:
    tags, scripted = msgspec.json.encode(entry.tags).decode(), ("model", "") in entry.mocks
    return entry.case_id, entry.suite, entry.file, entry.line, entry.description, tags, scripted


def _mock_entry(mock: cases.Mock) -> tuple[str, str]:
    match mock:
        case cases.ActionMock():
            return "action", mock.action
        case cases.AiMock():
            return "ai", mock.key
        case cases.HumanMock():
            return "human", mock.name
        case cases.ModelMock():
            return "model", ""


def _batches(items: Iterator[T]) -> Iterator[list[T]]:
    while batch := list(islice(items, _BATCH)):
        yield batch
