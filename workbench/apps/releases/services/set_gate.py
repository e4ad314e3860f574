from django.db import models

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.locking import atomic_on_draft, lock
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.releases.environments import strictest_rules
from workbench.apps.releases.gate import gates
from workbench.apps.releases.verifying import start_verifying
from workbench.apps.runs.runnable import choose_environment


@atomic_on_draft
def set_gate(
    actor: Actor,
    project: Project,
    *,
    require_tests: bool | None = None,
    require_approval: bool | None = None,
    require_safety: bool | None = None,
) -> None:
    """What is left out stays as it is."""
    require(actor, project, Right.ADMINISTER)
    wanted = {
        "require_tests": require_tests,
        "require_approval": require_approval,
        "require_safety": require_safety,
    }
    _switch(actor, project, lock(project), wanted, "")
    project.refresh_from_db(fields=list(wanted))
    if require_tests:
        # The others are verified alongside the run that they still owe.
        start_verifying(actor, (g.automation for g in gates(actor, project) if g.certifying))


@atomic_on_draft
def set_environment_rule(
    actor: Actor,
    project: Project,
    environment: str,
    *,
    require_approval: bool | None = None,
    require_green_before: bool | None = None,
) -> None:
    require(actor, project, Right.ADMINISTER)
    definitions = newest_snapshot(project).definitions
    environment = choose_environment(definitions, environment)
    if require_green_before and environment == definitions.default_environment:
        raise Invalid(f"{environment} is the first environment, so none comes before it.")
    rule, _ = project.environment_rules.get_or_create(
        environment=environment, defaults=strictest_rules(project)
    )
    wanted = {"require_approval": require_approval, "require_green_before": require_green_before}
    _switch(actor, project, rule, wanted, f" in {environment}")


def _switch(
    actor: Actor, project: Project, row: models.Model, wanted: dict[str, bool | None], where: str
) -> None:
    changed = {name: on for name, on in wanted.items() if on not in (None, getattr(row, name))}
    for name, on in changed.items():
        setattr(row, name, on)
        subject = f"{name.replace('_', ' ')}{where}: {'on' if on else 'off'}"
        audit.record(actor, "gate.set", subject, project.pk)
    if changed:
        row.save(update_fields=list(changed))
        announce(project.pk, Topic.RELEASES)
