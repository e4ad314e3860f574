"""Time went on after a backup. What was open in it may have happened since, so it is closed."""

from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import F, Q
from django.utils import timezone

from workbench.apps.accounts.models import ApiKey, SigninAttempt, SigninLink
from workbench.apps.executions import claims
from workbench.apps.executions.models import OPEN, Effect, Execution, Status
from workbench.apps.projects.models import Invitation, Project
from workbench.apps.projects.vault import resealed
from workbench.apps.runs.inputs import SEALED_AS
from workbench.apps.runs.models import ACTIVE, ACTIVE_JOB, ActionRun, Chat, Job, JobStatus, TestRun
from workbench.apps.runs.work.progress import interrupt

_WHY = (
    "It was under way in a backup that has been restored, so it may have gone on since and had "
    "its effect. It was not repeated. Check before you start it again."
)


class Known(msgspec.Struct, frozen=True):
    """What the database that is being replaced knows, and an older one cannot."""

    revoked_keys: dict[str, datetime | None]
    # An execution, and one of its human steps.
    still_waiting: set[tuple[UUID, int | None]]
    answered: set[tuple[UUID, int]]
    cancelled: set[UUID]


def known_now() -> Known:
    executions = Execution.objects
    return Known(
        dict(ApiKey.objects.exclude(revoked_at=None).values_list("prefix", "revoked_at")),
        set(executions.filter(status=Status.WAITING).values_list("pk", "waiting_step")),
        set(Effect.objects.exclude(answered_by=None).values_list("execution", "step")),
        set(executions.filter(status=Status.CANCELLED).values_list("pk", flat=True)),
    )


def settle(known: Known, keep_waiting: bool) -> int:
    """Gives the number of runs, jobs and executions that it interrupted."""
    for spent in (Session, SigninLink, SigninAttempt, Invitation):
        spent._default_manager.all().delete()
    for prefix, revoked_at in known.revoked_keys.items():
        ApiKey.objects.filter(prefix=prefix).update(revoked_at=revoked_at)
    # The one real run that a dry run stands for may have been made.
    ActionRun.objects.filter(~Q(rehearsal="")).update(rehearsal="")
    ActionRun.objects.exclude(sealed_digest=None).update(sealed_inputs=None, sealed_digest=None)
    Chat.objects.exclude(busy_until=None).update(busy_until=None)
    return _close_runs() + _close_jobs() + _close_executions(known, keep_waiting)


def reseal_inputs(old_key: str) -> None:
    """Brings the secret inputs that are still needed under this server's key."""
    if old_key == settings.SECRET_KEY:
        return
    sealed: list[tuple[Any, str, str]] = [
        (Execution, "project", "sealed_inputs"),
        (Execution, "project", "sealed_digest"),
        (Effect, "execution__project", "sealed_answer"),
    ]
    projects = Project.objects.in_bulk()
    for model, owner, column in sealed:
        rows = model.objects.exclude(**{column: None}).values_list("pk", owner, column)
        for pk, project, stored in rows:
            anew = resealed(projects[project], SEALED_AS, stored, old_key)
            model.objects.filter(pk=pk).update(**{column: anew})


def _close_runs() -> int:
    runs = list(TestRun.objects.filter(status__in=ACTIVE))
    for run in runs:
        interrupt(run, _WHY)
    return len(runs)


def _close_jobs() -> int:
    return sum(
        kind._default_manager.filter(status__in=ACTIVE_JOB).update(
            status=JobStatus.INTERRUPTED, message=_WHY, finished_at=timezone.now()
        )
        for kind in apps.get_models()
        if issubclass(kind, Job)
    )


def _close_executions(known: Known, keep_waiting: bool) -> int:
    def goes_on_waiting(execution: Execution) -> bool:
        step = execution.pk, execution.waiting_step
        is_over = step in known.answered or execution.pk in known.cancelled
        is_vouched_for = keep_waiting or step in known.still_waiting
        return execution.status == Status.WAITING and is_vouched_for and not is_over

    unsure = [e for e in Execution.objects.filter(status__in=OPEN) if not goes_on_waiting(e)]
    closed = {"message": _WHY, "claims": F("claims") + 1, **claims.NOT_WAITING}
    for execution in unsure:
        claims.settle(execution, claims.row_of(execution), Status.INTERRUPTED, **closed)
    return len(unsure)
