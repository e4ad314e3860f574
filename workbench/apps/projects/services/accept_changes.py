from collections.abc import Mapping

from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.projects.access import require_paths
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.projects.unaccepted import NO_FILE


@transaction.atomic
def accept_changes(actor: Actor, project: Project, seen: Mapping[str, str]) -> None:
    """Accept what an AI changed. `seen` gives each path the digest of the content that was read."""
    require_paths(actor, project, list(seen))
    actor.require_in_person("accept an AI's changes")
    lock(project)
    draft = newest_snapshot(project)
    for mark in project.marks.filter(accepted_in=None).order_by("path"):
        if mark.path not in seen:
            continue
        digest = draft.files.tree.get(mark.path, NO_FILE)
        if seen[mark.path] != digest:
            raise Conflict(
                f"Nothing was accepted: {mark.path} changed again after you opened its diff. "
                "Read the new one.",
                code="changed-since",
            )
        mark.accepted_in, mark.accepted_digest = draft.number, digest
        mark.save(update_fields=["accepted_in", "accepted_digest"])
        project.marked_contents.filter(digest=digest).delete()
        subject = f"{mark.path} in revision {draft.number}"
        record_change(actor, project.pk, Topic.FILES, "draft.accept", subject)
