"""Retention: finds what is old enough to go and has nothing resting on it, and removes it.

It is removed in transactions so short that nobody waits for them.
"""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from workbench.apps.analyses import kinds
from workbench.apps.analyses.models import Analysis
from workbench.apps.backtests.models import Backtest, BacktestStatus
from workbench.apps.backtests.removing import remove_backtests
from workbench.apps.releases.models import Comment, Promotion, Release, Review, Version
from workbench.apps.releases.proof import conclusive, full_runs
from workbench.apps.releases.seals import OF_THE_DRAFT
from workbench.apps.runs.models import ACTIVE, ActionRun, Chat, Chunk, Result, Target, TestRun
from workbench.core.model.results import RunStatus

_CONTENT = ("automation", "content_hash", "connections_hash")
_RESULTS = 500
_LARGE_ROWS = 20
# SQLite has no queue for its writers, so they need a gap to get in.
_PAUSE_SECONDS = 0.02
_GOING = "This run is past the server's retention, and is being removed."


def unclaimed_runs() -> QuerySet[TestRun]:
    """Over, with no comment, and certifying nothing."""
    run = OuterRef("pk")
    return TestRun.objects.exclude(status__in=ACTIVE).filter(
        ~Exists(Comment.objects.filter(run=run)),
        ~Exists(Version.objects.filter(certifying_run=run)),
        ~Exists(Promotion.objects.filter(certifying_runs=run)),
    )


def expired_runs(before: datetime) -> list[UUID]:
    """Oldest first, so that a run never goes while one that it overrules is waiting its turn."""
    old = unclaimed_runs().filter(finished_at__lt=before).order_by("created_at")
    # In this order: a run that finishes between the two is too young to be in the first.
    found, deciding = list(old.values_list("pk", flat=True)), _deciding_runs()
    return [run for run in found if run not in deciding]


def _deciding_runs() -> set[UUID]:
    """Those that a gate or a review goes by, or would after a revert or a new release."""
    of_drafts = full_runs().filter(run__release=None)
    reviewed = Exists(Review.objects.filter(**_same(*_CONTENT)))
    in_environment = (*_CONTENT, "run__environment")
    # A failure shuts the gate for that content until a later run in its environment takes it back.
    once_failed = Exists(of_drafts.filter(failed__gt=0, **_same(*in_environment)))
    # A promotion goes by the newest run of its release's revision, whatever its verdict.
    releasable = Q(run__revision__in=Release.objects.values("revision"))
    releasable |= Q(run__revision__number=F("run__project__revision"))
    return (
        _newest(of_drafts, "automation")
        | _since_the_newest(of_drafts)
        | _newest(of_drafts.filter(reviewed), *_CONTENT)
        | _newest(conclusive(of_drafts), *in_environment, only=Q(once_failed))
        | _newest(full_runs().filter(releasable), "automation", "run__revision", "run__environment")
    )


def _since_the_newest(full: QuerySet[Target]) -> set[UUID]:
    """Later runs of some cases. Without one, a case that failed in it would show an older pass."""
    newest = full.filter(**_same("automation")).order_by("-pk").values("pk")[:1]
    later = Target.objects.filter(run__release=None, pk__gt=Subquery(newest), planned__gt=0)
    return set(later.filter(run__is_comparison=False).values_list("run", flat=True))


def _same(*fields: str) -> dict[str, OuterRef]:
    return {field: OuterRef(field) for field in fields}


def _newest(targets: QuerySet[Target], *groups: str, only: Q | None = None) -> set[UUID]:
    newest = targets.values(*groups).annotate(newest=Max("pk")).values("newest")
    return set(Target.objects.filter(only or Q(), pk__in=newest).values_list("run", flat=True))


def expired_tries(before: datetime) -> QuerySet[ActionRun]:
    """Oldest first, so that a dry run never outlasts the real run that used it up."""
    over = ActionRun.objects.exclude(status__in=ACTIVE)
    return over.filter(created_at__lt=before).order_by("created_at")


def expired_chats(before: datetime) -> QuerySet[Chat]:
    idle = Q(busy_until=None) | Q(busy_until__lt=before)
    return Chat.objects.filter(idle, created_at__lt=before).order_by("created_at")


def expired_analyses(before: datetime) -> QuerySet[Analysis]:
    finished = Q(status=kinds.AnalysisStatus.FINISHED)
    later = Analysis.objects.filter(
        finished, created_at__gt=OuterRef("created_at"), **_same("automation", "kind")
    )
    # What was found wanting stays, since that content may come back.
    counts = OF_THE_DRAFT | ~Q(breaks=[]) | ~Q(shortfall="")
    # A release's audit report shows what was found of its versions.
    is_published = Q(Exists(Version.objects.filter(**_same(*_CONTENT))))
    return (
        Analysis.objects.filter(~finished | Exists(later), created_at__lt=before)
        .exclude(status__in=ACTIVE)
        .exclude(finished & Q(kind=kinds.AnalysisKind.SAFETY) & (counts | is_published))
        .exclude(finished & Q(kind=kinds.AnalysisKind.VERIFY) & (OF_THE_DRAFT | is_published))
        .order_by("created_at")
    )


def expired_backtests(before: datetime) -> QuerySet[Backtest]:
    content = _same("automation", "content_hash")
    shown = Exists(Review.objects.filter(**content)) | Exists(Version.objects.filter(**content))
    usable = Backtest.objects.filter(status=BacktestStatus.FINISHED, **_same("automation"))
    # The next review's back-test takes its rows and settings from the one that was chosen last.
    is_last = Q(chosen_at__isnull=False) & ~Exists(
        usable.filter(chosen_at__gt=OuterRef("chosen_at"))
    )
    return (
        Backtest.objects.filter(created_at__lt=before)
        .exclude(status__in=ACTIVE)
        .exclude(Q(status=BacktestStatus.FINISHED) & (shown | is_last))
        .order_by("created_at")
    )


class Pruned(StrEnum):
    RUNS = "runs"
    TRIES = "tries"
    CHATS = "chats"
    ANALYSES = "analyses"
    BACKTESTS = "backtests"


class Removal(Enum):
    PARTLY = auto()
    DONE = auto()
    # The run has been claimed, or removed by someone else.
    NOT_OURS = auto()


def count_expired(days: int) -> Counter[Pruned]:
    before = timezone.now() - timedelta(days=days)
    counts = Counter({Pruned.RUNS: len(expired_runs(before))})
    counts.update({kind: rows.count() for kind, rows in _others(before).items()})
    counts[Pruned.BACKTESTS] = expired_backtests(before).count()
    return counts


def prune(days: int) -> Iterator[Counter[Pruned]]:
    """Yields what each step has removed. It is safe to stop after any."""
    before = timezone.now() - timedelta(days=days)
    for run_id in expired_runs(before):
        while (removal := _remove_part(run_id)) is Removal.PARTLY:
            time.sleep(_PAUSE_SECONDS)
        yield Counter({Pruned.RUNS: int(removal is Removal.DONE)})
        time.sleep(_PAUSE_SECONDS)
    for kind, rows in _others(before).items():
        while removed := _remove_some(rows, _LARGE_ROWS):
            yield Counter({kind: removed})
            time.sleep(_PAUSE_SECONDS)
    for backtest_id in list(expired_backtests(before).values_list("pk", flat=True)):
        remove_backtests(Backtest.objects.filter(pk=backtest_id))
        yield Counter({Pruned.BACKTESTS: 1})


def _others(before: datetime) -> dict[Pruned, QuerySet[Any]]:
    return {
        Pruned.TRIES: expired_tries(before),
        Pruned.CHATS: expired_chats(before),
        Pruned.ANALYSES: expired_analyses(before),
    }


@transaction.atomic
def _remove_part(run_id: UUID) -> Removal:
    row = TestRun.objects.filter(pk=run_id)
    # Locked first, so that the second query sees a comment that was being written.
    if not row.select_for_update().first() or not unclaimed_runs().filter(pk=run_id).exists():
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
