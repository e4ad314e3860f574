from typing import Any

from django.apps import AppConfig

from workbench.apps.runs.signals import sweeping


def _sweep(**_: Any) -> None:
    from workbench.apps.executions.claims import sweep_executions

    sweep_executions()


class ExecutionsConfig(AppConfig):
    name = "workbench.apps.executions"

    def ready(self) -> None:
        sweeping.connect(_sweep)
