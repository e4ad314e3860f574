"""A project's retention periods: what is past them, and erasing that in short transactions."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

import msgspec
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.backtests.models import Dataset, DatasetState
from workbench.apps.backtests.removing import remove_dataset, withdraw
from workbench.apps.executions.models import OPEN, Execution, Status
from workbench.apps.operations.erasing import AT_ONCE, erase_some
from workbench.apps.operations.models import Retention
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.models import Project
from workbench.apps.runs.models import ACTIVE
from workbench.apps.transcripts.models import Entry, Pull
from workbench.core.language import wording
from workbench.infra.leases import deadline

MOST_DAYS = 36_500
_TRANSCRIPTS_AT_ONCE = 20
# SQLite has no queue for its writers, so they need a gap to get in.
_PAUSE_SECONDS = 0.02


class Periods(msgspec.Struct, frozen=True):
    """In days. None is for ever."""

    execution_days: int | None = None
    transcript_days: int | None = None
    dataset_days: int | None = None

    def checked(self) -> "Periods":
        for days in msgspec.structs.astuple(self):
            if days is not None and not 1 <= days <= MOST_DAYS:
                raise Invalid(f"A retention period is a number of days from 1 to {MOST_DAYS:,}.")
        return self


class Overdue(msgspec.Struct, frozen=True):
    """How many are past their period now."""

    executions: int
    transcripts: int
    datasets: int


def periods_of(actor: Actor, project: Project) -> Periods:
    require(actor, project, Right.ADMINISTER)
    row = Retention.objects.filter(project=project).values(*Periods.__struct_fields__).first()
    return Periods(**row or {})


def count_overdue(actor: Actor, project: Project, periods: Periods) -> Overdue:
    require(actor, project, Right.ADMINISTER)
    periods.checked()
    return Overdue(
        _executions(project, periods.execution_days).count(),
        _transcripts(project, periods.transcript_days).count(),
        _datasets(project, periods.dataset_days).count(),
    )


def erase_overdue(project_id: int) -> Iterator[None]:
    """Yields after each step, and is safe to stop there. Each reads the periods anew, so one that
    was set by mistake can be taken back."""
    policy = Retention.objects.filter(project=project_id).select_related("project", "set_by")
    # Erased executions keep their rows, which would be passed over again at every step.
    reached: datetime | None = None
    while kept := policy.first():
        old = _executions(kept.project, kept.execution_days).order_by("created_at")
        old = old.filter(created_at__gte=reached) if reached else old
        if rows := dict(old.values_list("pk", "created_at")[:AT_ONCE]):
            erase_some(kept.project, list(rows), None, partial(_record, kept, "execution"))
            reached = max(rows.values())
        if not (_erase_transcripts(kept) + _erase_a_dataset(kept) + len(rows)):
            return
        yield
        time.sleep(_PAUSE_SECONDS)


def _erase_transcripts(kept: Retention) -> int:
    if kept.transcript_days is None:
        return 0
    # The problems of a pull may quote what it fetched.
    pulls = Pull.objects.filter(project=kept.project, created_at__lt=_ago(kept.transcript_days))
    old = _transcripts(kept.project, kept.transcript_days)
    ids = list(old.values_list("pk", flat=True)[:_TRANSCRIPTS_AT_ONCE])
    with transaction.atomic():
        pulled, _ = pulls.exclude(status__in=ACTIVE).delete()
        if count := old.filter(pk__in=ids).delete()[1].get(Entry._meta.label, 0):
            _record(kept, "transcript", count)
    return len(ids) + pulled


def _erase_a_dataset(kept: Retention) -> int:
    old = _datasets(kept.project, kept.dataset_days)
    if (dataset := old.first()) is None:
        return 0
    with transaction.atomic():
        if old.filter(pk=dataset.pk).update(state=DatasetState.GOING, due_at=deadline()):
            withdraw(dataset.backtests.all())
            _record(kept, "dataset", 1)
            announce(kept.project_id, Topic.RUNS)
    remove_dataset(dataset)
    return 1


def _record(kept: Retention, noun: str, count: int) -> None:
    audit.record(Actor(kept.set_by), "retention.erase", wording.count(count, noun), kept.project_id)


def _executions(project: Project, days: int | None) -> QuerySet[Execution]:
    if days is None:
        return Execution.objects.none()
    old = project.executions.filter(created_at__lt=_ago(days), finished_at__lt=_ago(days))
    return old.exclude(status__in=(*OPEN, Status.ERASED))


def _transcripts(project: Project, days: int | None) -> QuerySet[Entry]:
    if days is None:
        return Entry.objects.none()
    is_old = Q(started_at__lt=_ago(days)) | Q(imported_at__lt=_ago(days))
    return Entry.objects.filter(is_old, project=project)


def _datasets(project: Project, days: int | None) -> QuerySet[Dataset]:
    if days is None:
        return Dataset.objects.none()
    return project.datasets.filter(state=DatasetState.READY, created_at__lt=_ago(days))


def _ago(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)
