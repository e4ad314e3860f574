"""Puts a backup's rows in place of the server's, in one transaction, and settles them.

Time went on after a backup. What was open in it may have happened since, so it is closed.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID

import msgspec
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import IntegrityError, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import F, Q
from django.utils import timezone

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.models import ApiKey, SigninAttempt, SigninLink, User
from workbench.apps.backtests.recounting import Recount
from workbench.apps.executions import claims
from workbench.apps.executions.erasing import empty
from workbench.apps.executions.models import OPEN, Effect, Execution, Status
from workbench.apps.notifications.sending import give_up_owed
from workbench.apps.notifications.webhooks import reseal_webhooks
from workbench.apps.operations.backups import tables
from workbench.apps.operations.backups.archive import Manifest, damaged, read_archive, too_new
from workbench.apps.operations.backups.backing_up import back_up
from workbench.apps.projects.models import Invitation, Project
from workbench.apps.projects.vault import reseal, resealed
from workbench.apps.runs.inputs import SEALED_AS
from workbench.apps.runs.models import ACTIVE, ActionRun, Chat, JobStatus, Pulse, TestRun
from workbench.apps.runs.work.jobs import active_jobs
from workbench.apps.runs.work.progress import interrupt
from workbench.infra.data_folder import data_folder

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
    # When, and by which user.
    erased: dict[UUID, tuple[datetime, str | None]]


def known_now() -> Known:
    executions = Execution.objects
    erased = executions.exclude(erased_at=None).values_list(
        "pk", "erased_at", "erased_by__username"
    )
    return Known(
        dict(ApiKey.objects.exclude(revoked_at=None).values_list("prefix", "revoked_at")),
        set(executions.filter(status=Status.WAITING).values_list("pk", "waiting_step")),
        set(Effect.objects.exclude(answered_by=None).values_list("execution", "step")),
        set(executions.filter(status=Status.CANCELLED).values_list("pk", flat=True)),
        {pk: (when, by) for pk, when, by in erased if when},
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
    runs = list(TestRun.objects.filter(status__in=ACTIVE))
    for run in runs:
        interrupt(run, _WHY)
    closed = {"status": JobStatus.INTERRUPTED, "message": _WHY, "finished_at": timezone.now()}
    jobs = sum(active.update(**closed) for active in active_jobs())
    _erase_again(known)
    give_up_owed("It was unsent in a backup that has been restored, and may have been sent since.")
    return len(runs) + jobs + _close_executions(known, keep_waiting)


def _erase_again(known: Known) -> None:
    users = dict(User.objects.values_list("username", "pk"))
    back = defaultdict[tuple[int, datetime, str | None], list[UUID]](list)
    for pk, project in Execution.objects.filter(erased_at=None).values_list("pk", "project"):
        if pk in known.erased:
            back[project, *known.erased[pk]].append(pk)
    for (project, when, by), ids in back.items():
        empty(ids, when, users.get(by or ""))
        Recount(project, ids).begin()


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


class Restored(msgspec.Struct, frozen=True):
    made_at: datetime
    interrupted: int
    # What was there before, as a backup or, if it was damaged, as the file that it was.
    replaced: Path | None
    was_damaged: bool


def restore(file: Path, confirm: Callable[[Manifest], None], keep_waiting: bool) -> Restored:
    live = connections["default"]
    with TemporaryDirectory(prefix=".restore-", dir=data_folder()) as folder:
        unpacked = Path(folder, "database")
        manifest, key = read_archive(file, unpacked)
        _check_and_migrate(file, manifest, unpacked)
        confirm(manifest)
        wreck = _set_aside_if_damaged(live)
        if tables.is_from_newer_release(live):
            raise Invalid(
                "A newer release of Casewright made this server's database. "
                "Restore into an empty data folder or an empty database instead."
            )
        call_command("migrate", verbosity=0, interactive=False)
        # The pulse is of the workers that are running now.
        models = [each for each in apps.get_models(include_auto_created=True) if each is not Pulse]
        with transaction.atomic():
            if live.vendor == "postgresql":
                tables.lock_tables(live, models, "ACCESS EXCLUSIVE")
            # Under the lock, so that no write falls between the copy and its replacement.
            replaced = _keep_copy() if User.objects.exists() else wreck
            known = known_now()
            with tables.staging(unpacked) as source:
                tables.replace_rows(models, source, live)
            reseal(key)
            reseal_webhooks(key)
            reseal_inputs(key)
            interrupted = settle(known, keep_waiting)
    return Restored(manifest.made_at, interrupted, replaced, was_damaged=wreck is not None)


def _check_and_migrate(file: Path, manifest: Manifest, unpacked: Path) -> None:
    if not tables.is_sound(unpacked):
        raise damaged(file)
    with tables.staging(unpacked) as source:
        if not MigrationLoader(source).applied_migrations:
            raise damaged(file)
        if tables.is_from_newer_release(source):
            raise too_new(manifest)
        try:
            source.check_constraints()
        except IntegrityError:
            raise damaged(file) from None
        tables.migrate(source)


def _set_aside_if_damaged(live: tables.Database) -> Path | None:
    path = Path(live.settings_dict["NAME"])
    if live.vendor != "sqlite" or not path.exists() or tables.is_sound(path):
        return None
    live.close()
    wreck = _unused_name("damaged", "sqlite3")
    for suffix in ("", "-wal", "-shm"):
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{wreck}{suffix}")
    return wreck


def _keep_copy() -> Path:
    copy = _unused_name("before-restore", "zip")
    try:
        back_up(copy)
    except (OSError, sqlite3.Error) as error:
        raise Invalid(f"Cannot keep a copy of the present data in {copy}: {error}.") from None
    return copy


def _unused_name(stem: str, extension: str) -> Path:
    return data_folder() / f"{stem}-{timezone.now():%Y%m%d-%H%M%S-%f}.{extension}"
