"""Each listed environment keeps the rules that it had. One that is not listed stops serving."""

import json
from typing import Any

from django.db import migrations
from django.utils import timezone

from workbench.apps.releases.environments import environments_in


def _listed(project: Any, blobs: Any) -> list[str]:
    """By its newest project.yaml that has no problem."""
    for revision in project.revisions.order_by("-number").iterator():
        if "project.yaml" in revision.changed:
            digest = json.loads(bytes(blobs.get(pk=revision.tree_id).data)).get("project.yaml")
            if names := environments_in(digest and bytes(blobs.get(pk=digest).data)):
                return names
    return []


def _record(apps: Any, schema_editor: Any) -> None:
    def rows(model: str) -> Any:
        return apps.get_model(model).objects.using(schema_editor.connection.alias)

    for project in rows("projects.Project"):
        promotions = rows("releases.Promotion").filter(release__project=project)
        # Where none can be read, nothing is known to be gone.
        listed = _listed(project, rows("projects.Blob")) or {p.environment for p in promotions}
        rules = rows("releases.EnvironmentRule")
        for name in listed:
            rules.get_or_create(project=project, environment=name)
        rules.filter(project=project).exclude(environment__in=listed).update(is_removed=True)
        promotions.exclude(environment__in=listed).update(ended_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("releases", "0002_safe_defaults"), ("projects", "0007_vocabulary_hash")]

    operations = [migrations.RunPython(_record, migrations.RunPython.noop)]
