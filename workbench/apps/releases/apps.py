from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_save

from workbench.apps.runs.signals import full_run_queued
from workbench.core.model.project import PROJECT_FILE


def _verify_alongside(actor: Any, project: Any, automations: Any, **_: Any) -> None:
    """So that the run which the gate asks for is all that it takes to open it."""
    from workbench.apps.releases.verifying import start_verifying

    if project.require_tests:
        start_verifying(actor, automations)


def _follow_a_save(instance: Any, created: bool, raw: bool, **_: Any) -> None:
    from workbench.apps.releases.environments import follow_environments

    if created and not raw and PROJECT_FILE in instance.changed:
        follow_environments(instance.project)


class ReleasesConfig(AppConfig):
    name = "workbench.apps.releases"

    def ready(self) -> None:
        full_run_queued.connect(_verify_alongside)
        post_save.connect(_follow_a_save, "projects.Revision")
