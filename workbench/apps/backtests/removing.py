"""Removing datasets and back-tests, in transactions so short that nobody waits for them."""

import time
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.backtests.models import (
    Backtest,
    BacktestPart,
    BacktestStatus,
    Dataset,
    DatasetState,
    StoredPiece,
)
from workbench.infra.leases import lapsed

_AT_ONCE = 50
# SQLite has no queue for its writers, so they need a gap to get in.
PAUSE_SECONDS = 0.005


def withdraw(backtests: QuerySet[Backtest]) -> None:
    """Take their figures away: with only some of its parts, none may look like a result."""
    backtests.update(
        status=BacktestStatus.INTERRUPTED,
        message="It is being removed.",
        figures=None,
        finished_at=timezone.now(),
    )


def remove_backtests(backtests: QuerySet[Backtest]) -> None:
    withdraw(backtests)
    _remove(BacktestPart.objects.filter(backtest__in=backtests))
    _remove(backtests)


def remove_dataset(dataset: Dataset) -> None:
    """Remove one that is not ready. If this process dies meanwhile, the sweeper does the rest."""
    remove_backtests(Backtest.objects.filter(dataset=dataset.pk))
    _remove(StoredPiece.objects.filter(dataset=dataset.pk))
    Dataset.objects.filter(pk=dataset.pk).delete()


def sweep_datasets() -> None:
    """Remove the datasets whose upload or removal was cut off."""
    dropped = Dataset.objects.filter(lapsed()).exclude(state=DatasetState.READY)
    for dataset in list(dropped):
        # This voids the lease of an upload that was only slow.
        if dropped.filter(pk=dataset.pk).update(state=DatasetState.GOING):
            remove_dataset(dataset)


def _remove(rows: QuerySet[Any]) -> None:
    while ids := list(rows.values_list("pk", flat=True)[:_AT_ONCE]):
        rows.model._default_manager.filter(pk__in=ids).only("pk").delete()
        time.sleep(PAUSE_SECONDS)
