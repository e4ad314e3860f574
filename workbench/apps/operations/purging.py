"""Removes all that a deleted project held, in transactions so short that nobody waits for them.

Its rows are found by following every model's foreign keys, so a new model needs no word here.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from graphlib import TopologicalSorter
from typing import Any

from django.apps import apps
from django.db import connection, models, transaction
from django.db.models import Max, Q
from django.utils import timezone

from workbench.apps.accounts.models import AuditEntry
from workbench.apps.analyses.kinds import AnalysisStatus
from workbench.apps.analyses.models import Analysis
from workbench.apps.backtests.models import DatasetState
from workbench.apps.backtests.removing import withdraw
from workbench.apps.executions.models import Status
from workbench.apps.operations.models import Deletion
from workbench.apps.projects import blobs
from workbench.apps.projects.erasure import clear_traces
from workbench.apps.projects.models import Blob, Project, Revision
from workbench.apps.runs.models import ACTIVE, Chat, Chunk, JobStatus
from workbench.apps.runs.work.jobs import active_jobs
from workbench.core.model.results import RunStatus
from workbench.infra.leases import LeaseFields, lapsed

_LEASES = LeaseFields()
_STEP_SECONDS = 0.05
_MOST_ROWS = 500
# SQLite has no queue for its writers, so they need a gap to get in.
_PAUSE_SECONDS = 0.02


def stop_work(project: Project) -> None:
    """Nothing more is started. What a process has in hand ends at its next step."""
    project.runs.filter(status__in=ACTIVE).update(status=RunStatus.INTERRUPTED)
    withdraw(project.backtests.filter(status__in=ACTIVE))
    for jobs in active_jobs():
        jobs.filter(project=project, status=JobStatus.QUEUED).update(status=JobStatus.INTERRUPTED)
    analyses = Analysis.objects.filter(project=project, status__in=ACTIVE)
    analyses.update(status=AnalysisStatus.CANCELLED)


def purge(project_id: int, until: float = math.inf) -> bool:
    """Whether all is gone. If not, the sweeper has it taken up again."""
    row = Deletion.objects.filter(project=project_id)
    project = Project.objects.filter(pk__in=row.values("project")).first()
    if project is None or _is_worked_on(project):
        return False
    if (lease := _LEASES.take(row, Q(due_at=None) | lapsed())) is None:
        return False
    is_cut_short = True
    # A call that was let in just before the deletion may still add a row. The next try takes it.
    with lease.kept_alive(), suppress(models.RestrictedError):
        is_cut_short = any(time.monotonic() > until for _ in _steps(project))
    lease.release()
    return not is_cut_short and clear_traces()


@cache
def owned_models() -> dict[Any, str]:
    """Each model that hangs on a project, with the lookup that leads there. A model comes before
    those that it refers to."""
    keys = {
        model: [each for each in model._meta.concrete_fields if each.is_relation]
        for model in apps.get_models(include_auto_created=True)
    }
    refers_to = {m: {each.related_model for each in keys[m]} - {m} for m in keys}
    paths: dict[Any, str] = {Project: "pk"}
    for model in TopologicalSorter[Any](refers_to).static_order():
        ways = [
            (each.null, len(paths[each.related_model]), f"{each.name}__{paths[each.related_model]}")
            for each in keys[model]
            if each.related_model in paths and each.remote_field.on_delete is models.CASCADE  # type: ignore[union-attr]
        ]
        if ways:
            paths[model] = min(ways)[-1]
    return dict(reversed(paths.items()))


def _is_worked_on(project: Project) -> bool:
    """Its rows are not taken from under a process that is alive."""
    now = timezone.now()
    leased = [
        project.executions.filter(status=Status.RUNNING),
        project.datasets.filter(state=DatasetState.ARRIVING),
        Chunk.objects.filter(run__project=project, state=Chunk.State.LEASED),
        Analysis.objects.filter(project=project, status=AnalysisStatus.CANCELLED),
        *(jobs.filter(project=project) for jobs in active_jobs()),
    ]
    is_chatting = Chat.objects.filter(project=project, busy_until__gt=now).exists()
    return is_chatting or any(rows.filter(due_at__gt=now).exists() for rows in leased)


def _steps(project: Project) -> Iterator[None]:
    for model, path in owned_models().items():
        if model not in (Revision, Deletion, Project):
            rows = model._base_manager.filter(**{path: project.pk})
            yield from _in_steps(_ids(rows), partial(_delete, model))
    # Who did what stays, but not the names of its files and datasets.
    told = AuditEntry.objects.filter(project_id=project.pk).exclude(action__startswith="project.")
    yield from _in_steps(_ids(told), lambda ids: told.filter(pk__in=ids).update(subject=""))
    yield from _Files(project).remove()
    Project.objects.filter(pk=project.pk).delete()


def _ids(rows: models.QuerySet[Any]) -> list[Any]:
    return list(rows.values_list("pk", flat=True))


def _delete(model: Any, ids: Sequence[Any]) -> None:
    model._base_manager.filter(pk__in=ids).only("pk").delete()


def _in_steps(items: Sequence[Any], do: Callable[[Sequence[Any]], object]) -> Iterator[None]:
    """Rows differ a millionfold in size, so each step takes as many as the last one suggests."""
    at, size = 0, 8
    while some := items[at : at + size]:
        start = time.monotonic()
        do(some)
        took = time.monotonic() - start
        at += size
        size = min(size * 2, _MOST_ROWS) if took < _STEP_SECONDS else max(size // 2, 1)
        time.sleep(min(took, _PAUSE_SECONDS))
        yield


class _Files:
    """A project's revisions, and the blobs that no other project has. Files go first, so that
    whoever takes over can still tell which they are."""

    def __init__(self, project: Project) -> None:
        self._own = project.revisions.all()
        self._others = Revision.objects.exclude(project__in=Deletion.objects.values("project"))
        with _no_saves():
            self._newest = self._others.aggregate(pk=Max("pk"))["pk"] or 0
        self._unshared = _digests_in(self._own)
        self._unshared -= _digests_in(self._others.filter(pk__lte=self._newest))

    def remove(self) -> Iterator[None]:
        yield from _in_steps(sorted(self._unshared), self._remove_blobs)
        yield from _in_steps(_ids(self._own), self._remove_revisions)

    def _remove_revisions(self, ids: Sequence[int]) -> None:
        with _no_saves():
            trees = list(self._own.filter(pk__in=ids).values_list("tree", flat=True))
            _delete(Revision, ids)
            self._remove_blobs(trees)

    def _remove_blobs(self, digests: Sequence[str]) -> None:
        with _no_saves():
            # A save stores no blob that is there already, so it may have come to rest on these.
            if newer := _ids(self._others.filter(pk__gt=self._newest)):
                self._unshared -= _digests_in(self._others.filter(pk__in=newer))
                self._newest = max(newer)
            trees = Revision.objects.filter(tree__in=digests).values_list("tree", flat=True)
            _delete(Blob, list(self._unshared.intersection(digests).difference(trees)))


def _digests_in(revisions: models.QuerySet[Revision]) -> set[str]:
    trees = set(revisions.values_list("tree", flat=True))
    found = set(trees)
    for tree in trees:
        found.update(blobs.listing(tree).values())
    return found


@contextmanager
def _no_saves() -> Iterator[None]:
    """A transaction that begins once every save has committed, as any does on SQLite."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(f"LOCK TABLE {Blob._meta.db_table} IN SHARE ROW EXCLUSIVE MODE")
        yield
