import time
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core.checks import register

from workbench.apps.operations import checks
from workbench.apps.runs.signals import sweeping
from workbench.infra.bus import enqueue

PRUNE_TASK = "operations.prune"
_PRUNE_EVERY_SECONDS = 3600
_PRUNE_RECEIPTS_EVERY_SECONDS = 600


class OperationsConfig(AppConfig):
    name = "workbench.apps.operations"
    _next_pruning = _next_pruning_of_receipts = 0.0

    def ready(self) -> None:
        register(checks.check_variables, checks.TAG)
        register(checks.check_deployment, checks.TAG, deploy=True)
        sweeping.connect(self._prune_when_due)
        sweeping.connect(self._prune_receipts_when_due)

    def _prune_when_due(self, **_: Any) -> None:
        if settings.RETENTION_DAYS and time.monotonic() >= self._next_pruning:
            self._next_pruning = time.monotonic() + _PRUNE_EVERY_SECONDS
            enqueue(PRUNE_TASK, settings.RETENTION_DAYS)

    def _prune_receipts_when_due(self, **_: Any) -> None:
        from workbench.apps.operations.receipts import prune_receipts

        if time.monotonic() >= self._next_pruning_of_receipts:
            self._next_pruning_of_receipts = time.monotonic() + _PRUNE_RECEIPTS_EVERY_SECONDS
            prune_receipts()
