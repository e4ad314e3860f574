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
    """An AI's change takes no environment out of service until a person has accepted it."""
    from workbench.apps.releases.environments import follow_environments

    if created and not raw and PROJECT_FILE in instance.changed:
        unaccepted = instance.project.marks.filter(path=PROJECT_FILE, accepted_in=None)
        is_accepted = not (instance.by_ai or unaccepted.exists())
        follow_environments(instance.project, may_remove=is_accepted)


def _follow_an_acceptance(instance: Any, raw: bool, **_: Any) -> None:
    from workbench.apps.releases.environments import follow_environments

    if not raw and instance.path == PROJECT_FILE and instance.accepted_in is not None:
        follow_environments(instance.project, may_remove=True)


class ReleasesConfig(AppConfig):
    name = "workbench.apps.releases"

    def ready(self) -> None:
        full_run_queued.connect(_verify_alongside)
        post_save.connect(_follow_a_save, "projects.Revision")
        post_save.connect(_follow_an_acceptance, "projects.Mark")
