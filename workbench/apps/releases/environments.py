"""Keeps each environment's rules, and what it serves, in step with project.yaml."""

from django.utils import timezone

from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.releases.models import EnvironmentRule, Promotion
from workbench.core.formats.loading import load_project
from workbench.core.model.project import PROJECT_FILE


def environments_in(settings: bytes | None) -> list[str] | None:
    """Those that a project.yaml lists. None if it has a problem: a typo must remove nothing."""
    definitions = load_project({} if settings is None else {PROJECT_FILE: settings})
    return None if definitions.problems else list(definitions.environments)


def strictest_rules(project: Project) -> dict[str, bool]:
    """What a new environment starts with. Removed ones count: it may be one, renamed."""
    rules = list(project.environment_rules.all())
    return {
        "require_approval": any(rule.require_approval for rule in rules),
        "require_green_before": any(rule.require_green_before for rule in rules),
    }


def follow_environments(project: Project) -> None:
    """Call it with the project locked, in the transaction that changed project.yaml."""
    listed = environments_in(newest_snapshot(project).files.get(PROJECT_FILE))
    if listed is None:
        return
    present = project.environment_rules.filter(is_removed=False)
    known = set(present.values_list("environment", flat=True))
    if added := [name for name in listed if name not in known]:
        start = strictest_rules(project) | {"is_removed": False}
        for name in added:
            EnvironmentRule.objects.update_or_create(start, project=project, environment=name)
    if gone := known.difference(listed):
        present.filter(environment__in=gone).update(is_removed=True)
        serving = Promotion.objects.filter(release__project=project, ended_at=None)
        serving.filter(environment__in=gone).update(ended_at=timezone.now())
        announce(project.pk, Topic.RELEASES)
