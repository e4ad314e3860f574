"""Moves a back-test along: queues its parts, leases them to workers, and takes back dropped ones.

Whatever changes a back-test locks its row first. A part's figures are written together with its
state, under its lease, so each piece counts once however often it was worked on.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from workbench.apps.backtests.models import Backtest, BacktestPart, BacktestStatus, PartState
from workbench.apps.projects.events import Topic, announce
from workbench.apps.runs.models import ACTIVE
from workbench.apps.runs.work.progress import QUEUE_PATIENCE, WINDOW
from workbench.apps.runs.work.sweeper import MAX_LEASES
from workbench.infra.bus import enqueue
from workbench.infra.leases import Lease, LeaseFields, LeaseLost, lapsed

PART_TASK, CONCLUDE_TASK = "backtests.work_on_part", "backtests.conclude"
_LEASES = LeaseFields({"state": PartState.LEASED}, token="leases")
_UNDER_WAY = (PartState.QUEUED, PartState.LEASED)


def active(backtest_id: UUID | str) -> QuerySet[Backtest]:
    return Backtest.objects.filter(pk=backtest_id, status__in=ACTIVE)


@contextmanager
def locked(backtest_id: UUID) -> Iterator[Backtest]:
    """A transaction on a back-test. Raises LeaseLost if that has ended, or has been deleted."""
    with transaction.atomic():
        if (backtest := active(backtest_id).select_for_update(no_key=True).first()) is None:
            raise LeaseLost
        yield backtest


def take(part: BacktestPart) -> Lease | None:
    """A lease on the part, or None if it is not on offer, as when its task is delivered twice."""
    with locked(part.backtest_id) as backtest:
        lease = _LEASES.take(BacktestPart.objects.filter(pk=part.pk), Q(state=PartState.QUEUED))
        if lease and backtest.status == BacktestStatus.QUEUED:
            active(backtest.pk).update(status=BacktestStatus.RUNNING)
            announce(backtest.project_id, Topic.RUNS, backtest.pk)
        return lease


def complete(part: BacktestPart, lease: Lease, rows: int, **outcome: Any) -> None:
    with locked(part.backtest_id) as backtest:
        lease.check()
        lease.release(state=PartState.DONE, **outcome)
        active(backtest.pk).update(done=F("done") + rows)
        announce(backtest.project_id, Topic.RUNS, backtest.pk)
        advance(backtest)


def advance(backtest: Backtest) -> None:
    """Queue its next parts or, if all are done, the adding up."""
    busy = list(backtest.parts.filter(state__in=_UNDER_WAY).values_list("state", flat=True))
    # On Redis it grows as a run does, until no process is idle. Else one process does it all, and
    # more at once would only keep test runs waiting.
    window = WINDOW + 2 * busy.count(PartState.LEASED) if settings.REDIS_URL else WINDOW // 2
    waiting = backtest.parts.filter(state=PartState.WAITING).order_by("number")
    if chosen := list(waiting.values_list("pk", flat=True)[: max(window - len(busy), 0)]):
        due_at = timezone.now() + QUEUE_PATIENCE
        BacktestPart.objects.filter(pk__in=chosen).update(state=PartState.QUEUED, due_at=due_at)
        for part_id in chosen:
            enqueue(PART_TASK, part_id)
    elif not busy:
        enqueue(CONCLUDE_TASK, str(backtest.pk))


def close(backtest: Backtest, status: BacktestStatus, message: str = "", **fields: Any) -> bool:
    """End a back-test. False if it had ended already: it then stays as it is."""
    ending = {"status": status, "message": message, "finished_at": timezone.now(), **fields}
    if is_closed := bool(active(backtest.pk).update(**ending)):
        announce(backtest.project_id, Topic.RUNS, backtest.pk)
    return is_closed


def interrupt(backtest: Backtest, why: str) -> None:
    close(backtest, BacktestStatus.INTERRUPTED, why)


def sweep_backtests(*, everything: bool) -> None:
    """Offer overdue parts again, or `everything` under way if no other worker can be alive."""
    for pk in list(Backtest.objects.filter(status__in=ACTIVE).values_list("pk", flat=True)):
        with suppress(LeaseLost), locked(pk) as backtest:
            dropped = backtest.parts.filter(Q() if everything else lapsed(), state__in=_UNDER_WAY)
            if dropped.filter(leases__gte=MAX_LEASES, state=PartState.LEASED).exists():
                why = f"The worker stopped {MAX_LEASES} times on the same rows. Start it again."
                interrupt(backtest, why)
            else:
                dropped.update(state=PartState.WAITING, due_at=None)
                advance(backtest)
