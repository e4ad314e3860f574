"""Renames something in the draft: first as a preview, and then exactly as that showed."""

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.changes import Changes
from workbench.apps.projects.models import Project
from workbench.apps.projects.services.edit_files import Saved, edit_files
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.core.renaming.plan import RenamePlan
from workbench.core.renaming.planning import RenameRequest, plan_rename


def preview_rename(
    actor: Actor, project: Project, request: RenameRequest
) -> tuple[Snapshot, RenamePlan]:
    require(actor, project, Right.EDIT)
    draft = newest_snapshot(project)
    return draft, plan_rename(draft.files.read_all(), request)


def rename(actor: Actor, project: Project, request: RenameRequest, previewed: int) -> Saved:
    """`previewed` is the revision that the preview was of."""
    require(actor, project, Right.EDIT)

    def edit(draft: Snapshot) -> Changes:
        if draft.number != previewed:
            raise Conflict("Somebody has saved since this preview. Preview it again.")
        files = draft.files.read_all()
        return plan_rename(files, request).changes(files)

    return edit_files(actor, project, edit)
