from typing import Any

from django.apps import AppConfig

from workbench.apps.executions.signals import step_waits
from workbench.apps.releases.signals import promoted, review_asked, review_decided
from workbench.apps.runs.signals import run_closed, sweeping


def _sweep(everything: bool, **_: Any) -> None:
    from workbench.apps.notifications.sending import sweep_deliveries

    sweep_deliveries(everything=everything)


def _tell(signal: Any, sender: Any, **happened: Any) -> None:
    from workbench.apps.notifications import notices, outbox

    words: dict[Any, Any] = {
        review_asked: notices.of_request,
        review_decided: notices.of_decision,
        step_waits: notices.of_step,
        promoted: notices.of_promotion,
        run_closed: notices.of_run,
    }
    if notice := words[signal](**happened):
        outbox.post(notice)


class NotificationsConfig(AppConfig):
    name = "workbench.apps.notifications"

    def ready(self) -> None:
        sweeping.connect(_sweep)
        for signal in (review_asked, review_decided, step_waits, promoted, run_closed):
            signal.connect(_tell)
