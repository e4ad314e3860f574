import time
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core.checks import register
from django.utils import timezone

from workbench.apps.operations import checks
from workbench.apps.runs.signals import sweeping
from workbench.infra.bus import enqueue
from workbench.infra.scrubbing import scrub

PRUNE_TASK = "operations.prune"
ERASE_TASK = "operations.erase_overdue"
PURGE_TASK = "operations.purge"
_PRUNE_EVERY_SECONDS = 3600
_PRUNE_RECEIPTS_EVERY_SECONDS = 600
_ERASE_EVERY_SECONDS = 600


class OperationsConfig(AppConfig):
    name = "workbench.apps.operations"
    _next_pruning = _next_pruning_of_receipts = _next_erasing = 0.0

    def ready(self) -> None:
        from workbench.apps.projects.erasure import erased

        register(checks.check_variables, checks.TAG)
        register(checks.check_deployment, checks.TAG, deploy=True)
        sweeping.connect(self._prune_when_due)
        sweeping.connect(self._prune_receipts_when_due)
        sweeping.connect(self._erase_when_due)
        sweeping.connect(_purge_deleted_projects)
        erased.connect(_forget_replies)

    def _prune_when_due(self, **_: Any) -> None:
        if settings.RETENTION_DAYS and time.monotonic() >= self._next_pruning:
            self._next_pruning = time.monotonic() + _PRUNE_EVERY_SECONDS
            enqueue(PRUNE_TASK, settings.RETENTION_DAYS)

    def _prune_receipts_when_due(self, **_: Any) -> None:
        from workbench.apps.operations.receipts import prune_receipts

        if time.monotonic() >= self._next_pruning_of_receipts:
            self._next_pruning_of_receipts = time.monotonic() + _PRUNE_RECEIPTS_EVERY_SECONDS
            prune_receipts()

    def _erase_when_due(self, **_: Any) -> None:
        from workbench.apps.operations.models import Retention

        if time.monotonic() >= self._next_erasing:
            self._next_erasing = time.monotonic() + _ERASE_EVERY_SECONDS
            for project_id in Retention.objects.values_list("project", flat=True):
                enqueue(ERASE_TASK, project_id)
            scrub(most_rebuilt_bytes=0)  # the log, for an erasure that found it busy


def _purge_deleted_projects(**_: Any) -> None:
    from workbench.apps.operations.models import Deletion

    unattended = Deletion.objects.exclude(due_at__gt=timezone.now())
    for project_id in unattended.values_list("project", flat=True):
        enqueue(PURGE_TASK, project_id)


def _forget_replies(**_: Any) -> None:
    from workbench.apps.operations.receipts import forget_replies

    forget_replies()
