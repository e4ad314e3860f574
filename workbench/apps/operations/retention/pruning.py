"""Removes what has expired, in transactions so short that nobody waits for them."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.operations.retention import kept
from workbench.apps.runs.models import Chunk, Result, TestRun
from workbench.core.model.results import RunStatus

_RESULTS = 500
_LARGE_ROWS = 20
# SQLite has no queue for its writers, so they need a gap to get in.
_PAUSE_SECONDS = 0.02
_GOING = "This run is past the server's retention, and is being removed."


class Pruned(StrEnum):
    RUNS = "runs"
    TRIES = "tries"
    CHATS = "chats"
    ANALYSES = "analyses"


class Removal(Enum):
    PARTLY = auto()
    DONE = auto()
    # The run has been claimed, or removed by someone else.
    NOT_OURS = auto()


def count_expired(days: int) -> Counter[Pruned]:
    before = timezone.now() - timedelta(days=days)
    counts = Counter({Pruned.RUNS: len(kept.expired_runs(before))})
    counts.update({kind: rows.count() for kind, rows in _others(before).items()})
    return counts


def prune(days: int) -> Iterator[Counter[Pruned]]:
    """Yields what each step has removed. It is safe to stop after any."""
    before = timezone.now() - timedelta(days=days)
    for run_id in kept.expired_runs(before):
        while (removal := _remove_part(run_id)) is Removal.PARTLY:
            time.sleep(_PAUSE_SECONDS)
        yield Counter({Pruned.RUNS: int(removal is Removal.DONE)})
        time.sleep(_PAUSE_SECONDS)
    for kind, rows in _others(before).items():
        while removed := _remove_some(rows, _LARGE_ROWS):
            yield Counter({kind: removed})
            time.sleep(_PAUSE_SECONDS)


def _others(before: datetime) -> dict[Pruned, QuerySet[Any]]:
    return {
        Pruned.TRIES: kept.expired_tries(before),
        Pruned.CHATS: kept.expired_chats(before),
        Pruned.ANALYSES: kept.expired_analyses(before),
    }


@transaction.atomic
def _remove_part(run_id: UUID) -> Removal:
    row = TestRun.objects.filter(pk=run_id)
    # Locked first, so that the second query sees a comment that was being written.
    if not row.select_for_update().first() or not kept.unclaimed_runs().filter(pk=run_id).exists():
        return Removal.NOT_OURS
    # With only some of its results it must not look green, or count as a full run.
    row.update(status=RunStatus.INTERRUPTED, is_full=False, message=_GOING)
    if _remove_some(Result.objects.filter(run=run_id), _RESULTS) == _RESULTS:
        return Removal.PARTLY
    if _remove_some(Chunk.objects.filter(run=run_id), _LARGE_ROWS) == _LARGE_ROWS:
        return Removal.PARTLY
    row.delete()
    return Removal.DONE


def _remove_some(rows: QuerySet[Any], most: int) -> int:
    ids = list(rows.values_list("pk", flat=True)[:most])
    rows.model._default_manager.filter(pk__in=ids).only("pk").delete()
    return len(ids)
