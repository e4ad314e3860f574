from typing import Any

from django.apps import AppConfig

from workbench.apps.runs.signals import full_run_queued


def _verify_alongside(actor: Any, project: Any, automations: Any, **_: Any) -> None:
    """So that the run which the gate asks for is all that it takes to open it."""
    from workbench.apps.releases.verifying import start_verifying

    if project.require_tests:
        start_verifying(actor, automations)


class ReleasesConfig(AppConfig):
    name = "workbench.apps.releases"

    def ready(self) -> None:
        full_run_queued.connect(_verify_alongside)
