from typing import Any

from django.apps import AppConfig
from django.db import transaction
from django.db.models.signals import post_save

from workbench.apps.runs.signals import sweeping


def _sweep(everything: bool, **_: Any) -> None:
    from workbench.apps.backtests.progress import sweep_backtests
    from workbench.apps.backtests.removing import sweep_datasets

    sweep_backtests(everything=everything)
    sweep_datasets()


def _follow_a_review(instance: Any, raw: bool, **_: Any) -> None:
    """After the commit, and a fault is only logged: the review stands without its back-test."""
    from workbench.apps.accounts.actor import Actor
    from workbench.apps.backtests.services.backtest_review import backtest_review

    if not raw:
        transaction.on_commit(
            lambda: backtest_review(Actor(instance.asked_by), instance), robust=True
        )


class BacktestsConfig(AppConfig):
    name = "workbench.apps.backtests"

    def ready(self) -> None:
        sweeping.connect(_sweep)
        post_save.connect(_follow_a_review, "releases.Review")
