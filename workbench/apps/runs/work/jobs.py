"""A job goes queued → running → over. One that was running when its worker died is not repeated."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django.apps import apps
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from workbench.apps.projects.events import Topic, announce
from workbench.apps.runs.models import ACTIVE, Job, JobStatus
from workbench.apps.runs.work.progress import QUEUE_PATIENCE
from workbench.core.model.effects import CannotRun
from workbench.infra import full_disk
from workbench.infra.bus import enqueue
from workbench.infra.leases import LeaseFields, lapsed
from workbench.infra.logs import masked

log = logging.getLogger(__name__)

J = TypeVar("J", bound=Job)

# Whoever pressed the button has gone by then, and would not expect it to happen after all.
LONGEST_WAIT = timedelta(minutes=10)
_NEVER_STARTED = "No worker took this up in time, so nothing was done. Run it again."
# A job is never queued again once it has run, so its one lease needs no token.
_LEASES = LeaseFields({"status": JobStatus.RUNNING})


def offer(job: Job) -> None:
    _row(job).update(due_at=timezone.now() + QUEUE_PATIENCE)
    enqueue(job.TASK, str(job.pk))
    announce(job.project_id, Topic.RUNS, job.pk)


def work_on(kind: type[J], job_id: str, do: Callable[[J], dict[str, Any]]) -> None:
    """`do` gives the fields to store. A task that is delivered twice finds nothing to do."""
    row = kind._default_manager.filter(pk=job_id)
    queued = Q(status=JobStatus.QUEUED, created_at__gt=timezone.now() - LONGEST_WAIT)
    if (lease := _LEASES.take(row, queued)) is None:
        return
    job = row.select_related("project", "automation", "revision").get()
    announce(job.project_id, Topic.RUNS, job.pk)
    with lease.kept_alive():
        try:
            outcome = {"status": JobStatus.FINISHED, "message": "", **do(job)}
        except CannotRun as refusal:
            outcome = {"status": JobStatus.ERROR, "message": str(refusal)}
        except Exception as error:
            log.exception("%s %s broke", kind.__name__, job_id)
            outcome = {"status": JobStatus.INTERRUPTED, "message": fault_message(error)}
        # Even if the sweeper has given it up meanwhile: what happened is better than a guess.
        _close(job, row, **outcome)


def fault_message(error: Exception) -> str:
    if full_disk.is_the_cause(error):
        return full_disk.MESSAGE
    return masked(f"The worker met a fault: {error!r}. The server's log has more.")


def active_jobs() -> list[QuerySet[Any]]:
    """One query for each kind of job."""
    kinds = (kind for kind in apps.get_models() if issubclass(kind, Job))
    return [kind._default_manager.filter(status__in=ACTIVE) for kind in kinds]


def sweep_jobs(*, everything: bool) -> None:
    for active in active_jobs():
        for job in active if everything else active.filter(lapsed()):
            _sweep(job)


@transaction.atomic
def _sweep(job: Job) -> None:
    unchanged = _row(job).filter(status=job.status, due_at=job.due_at)
    if job.status == JobStatus.RUNNING:
        _close(job, unchanged, status=JobStatus.INTERRUPTED, message=job.WHEN_STOPPED)
    elif timezone.now() - job.created_at >= LONGEST_WAIT:
        _close(job, unchanged, status=JobStatus.ERROR, message=_NEVER_STARTED)
    else:
        offer(job)


def _close(job: Job, row: QuerySet[Any], **fields: Any) -> None:
    row.update(finished_at=timezone.now(), **fields)
    announce(job.project_id, Topic.RUNS, job.pk)


def _row(job: Job) -> QuerySet[Any]:
    return type(job)._default_manager.filter(pk=job.pk)
