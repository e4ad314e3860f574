"""Takes erased executions out of back-tests, whose figures are labelled with their values.

The parts that held one lose their figures at once, and are folded again by a worker.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from uuid import UUID

from django.db.models import F, QuerySet

from workbench.apps.backtests.models import Backtest, BacktestPart, BacktestStatus, PartState
from workbench.apps.backtests.progress import advance
from workbench.apps.backtests.sources import ids_in
from workbench.apps.backtests.starting import USABLE
from workbench.apps.projects.events import Topic, announce

_RECOUNTED = (
    "Some of its executions have been erased since it was started. Its figures were worked out "
    "again, and cannot tell of those."
)


class Recount:
    """The parts that hold some executions. Make it before the transaction: it reads every part."""

    def __init__(self, project_id: int, executions: Collection[UUID]) -> None:
        self._live = Backtest.objects.filter(project=project_id, dataset=None)
        self._wanted = {each.bytes for each in executions}
        self._seen = list(self._live.values_list("pk", flat=True))
        self._parts = defaultdict[UUID, list[int]](list)
        self._look_in(self._seen)

    def begin(self) -> None:
        """Queue them again, in the transaction that erases. Lock the project, so none starts."""
        self._look_in(self._live.exclude(pk__in=self._seen).values_list("pk", flat=True))
        held = self._live.filter(pk__in=self._parts).select_for_update(no_key=True)
        for backtest in held.defer("figures").order_by("pk"):
            _fold_again(backtest, backtest.parts.filter(pk__in=self._parts[backtest.pk]))

    def _look_in(self, backtests: Iterable[UUID]) -> None:
        parts = BacktestPart.objects.filter(backtest__in=backtests)
        for pk, backtest, joined in parts.values_list("pk", "backtest", "executions").iterator():
            held = bytes(joined or b"")
            if not self._wanted.isdisjoint(held[at : at + 16] for at in range(0, len(held), 16)):
                self._parts[backtest].append(pk)


def _fold_again(backtest: Backtest, parts: QuerySet[BacktestPart]) -> None:
    undone = sum(len(ids_in(part)) for part in parts.filter(state=PartState.DONE))
    # This voids the lease of a worker that has read the execution already.
    parts.update(state=PartState.WAITING, due_at=None, figures=None, notes=None)
    if backtest.status in USABLE:
        Backtest.objects.filter(pk=backtest.pk).update(
            status=BacktestStatus.RUNNING,
            figures=None,
            finished_at=None,
            done=F("done") - undone,
            warnings=list(dict.fromkeys([*backtest.warnings, _RECOUNTED])),
        )
        announce(backtest.project_id, Topic.RUNS, backtest.pk)
        advance(backtest)
