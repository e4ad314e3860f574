"""Where a back-test's rows come from: the pieces of a dataset, or live executions.

Nothing of a row is kept with a back-test, so whoever wants to see one has it executed again.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Protocol
from uuid import UUID

import msgspec

from workbench.apps.backtests.compressing import expanded
from workbench.apps.backtests.models import Backtest, BacktestPart, StoredPiece
from workbench.apps.backtests.sides import versions_of
from workbench.apps.executions.models import Execution
from workbench.apps.projects.named_as import NamedAsIn
from workbench.apps.projects.snapshots import snapshot_of
from workbench.core.backtest import folding, tally
from workbench.core.backtest.comparing import Comparer, Replayed
from workbench.core.backtest.executions import (
    PastDecision,
    Undecided,
    fold_executions,
    replay_execution,
)
from workbench.core.backtest.recorded import replay_over
from workbench.core.datasets.records import Piece
from workbench.core.language.keys import flatten
from workbench.core.language.values import Context

EXECUTIONS_IN_A_PART = 250
_ID_BYTES = 16
# For each part, by its number, the places of some of its rows.
Places = Mapping[int, Sequence[int]]


class ComparedRow(msgspec.Struct, frozen=True):
    """One row under both versions, with its secrets masked. `key` finds it in its back-test."""

    key: str
    line: int  # of a live execution, its place among them, the newest being 1
    id: str
    cells: Context  # by heading; of a live execution, its input
    replayed: Replayed
    execution: Execution | None = None


class RowSource(Protocol):
    def fold(self, number: int) -> tally.Folded: ...

    def rows(self, places: Places, trace: bool) -> Iterator[ComparedRow]: ...


def source_of(backtest: Backtest) -> RowSource:
    return _Live(backtest) if backtest.dataset_id is None else _Uploaded(backtest)


def parts_of_executions(ids: Iterable[UUID]) -> tuple[int, list[bytes]]:
    """How many there are, and the ids of each part, joined."""
    joined, size = b"".join(each.bytes for each in ids), EXECUTIONS_IN_A_PART * _ID_BYTES
    return len(joined) // _ID_BYTES, [joined[at : at + size] for at in range(0, len(joined), size)]


def as_decided(line: int, execution: Execution, named: NamedAsIn) -> PastDecision | Undecided:
    if (why := execution.why_undecided) or execution.observed is None:
        return Undecided(line, f"{why}, so there is no decision to compare with.")
    revision = execution.release.revision
    observed = named.observation(revision, execution.observed)
    return PastDecision(line, observed, named.definitions(revision))


class _Uploaded:
    def __init__(self, backtest: Backtest) -> None:
        assert backtest.dataset is not None
        self._layout = backtest.dataset.layout
        self._pieces = StoredPiece.objects.filter(dataset=backtest.dataset)
        before, after = versions_of(backtest.against_revision, backtest.revision)
        self._folder = folding.Backtest(backtest.question, before, after, self._layout)

    def fold(self, number: int) -> tally.Folded:
        return self._folder.fold(expanded(self._pieces.get(number=number).data, Piece))

    def rows(self, places: Places, trace: bool) -> Iterator[ComparedRow]:
        for stored in self._pieces.filter(number__in=places).order_by("number"):
            piece = expanded(stored.data, Piece)
            for at, row, replayed in self._folder.details(piece, places[stored.number], trace):
                cells = dict(zip(self._layout.headings, self._folder.cells_of(row), strict=True))
                yield ComparedRow(
                    f"{stored.number}-{at}", row.line, self._folder.id_of(row), cells, replayed
                )


class _Live:
    def __init__(self, backtest: Backtest) -> None:
        self._backtest, self._question = backtest, backtest.question
        self._named = NamedAsIn(backtest.project_id, backtest.revision.number)
        self._before = self._named.definitions(backtest.against_revision)
        self._after = snapshot_of(backtest.revision).definitions

    def fold(self, number: int) -> tally.Folded:
        ids = ids_in(self._backtest.parts.get(number=number))
        found, lines = _executions(ids), count(_line(number, 0))
        rows = (self._before_side(next(lines), found.get(each)) for each in ids)
        return fold_executions(self._question, self._after, rows)

    def rows(self, places: Places, trace: bool) -> Iterator[ComparedRow]:
        parts = self._backtest.parts.filter(number__in=places).only(
            "backtest", "number", "executions"
        )
        held = {part.number: ids_in(part) for part in parts.order_by("number")}
        wanted = [(number, at, ids[at]) for number, ids in held.items() for at in places[number]]
        found = _executions([pk for _, _, pk in wanted])
        for number, at, pk in wanted:
            execution, line = found.get(pk), _line(number, at)
            decided = self._before_side(line, execution)
            replayed = replay_execution(self._question, self._after, decided, trace)
            given = replayed.before.input if replayed.before else {}
            yield ComparedRow(f"{number}-{at}", line, str(pk), flatten(given), replayed, execution)

    def _before_side(self, line: int, execution: Execution | None) -> PastDecision | Undecided:
        """What the old version makes of it. Another release may have been the one to decide it."""
        backtest = self._backtest
        if execution is None:
            return Undecided(line, "It has been removed.")
        if execution.finished_at and execution.finished_at > backtest.created_at:
            return Undecided(line, "It had not ended when the back-test was started.")
        row = as_decided(line, execution, self._named)
        if isinstance(row, Undecided) or execution.release.revision == backtest.against_revision:
            return row
        name = self._question.ruleset
        again = replay_over(self._before, row.released, name, row.observed, Comparer())
        if again.reason or again.after is None:
            reason = again.reason.replace("The draft", backtest.against.capitalize(), 1)
            return Undecided(line, f"Release {execution.release.number} decided it. {reason}")
        return PastDecision(line, again.after if again.changes else row.observed, self._before)


def _line(number: int, at: int) -> int:
    return number * EXECUTIONS_IN_A_PART + at + 1


def ids_in(part: BacktestPart) -> list[UUID]:
    joined = bytes(part.executions or b"")
    return [UUID(bytes=joined[at : at + _ID_BYTES]) for at in range(0, len(joined), _ID_BYTES)]


def _executions(ids: list[UUID]) -> dict[UUID, Execution]:
    return Execution.objects.prefetch_related("release__revision").in_bulk(ids)
