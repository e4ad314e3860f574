from collections.abc import Callable

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.changes import Changes, admit
from workbench.apps.projects.errors import Clash, EditConflict
from workbench.apps.projects.models import Project
from workbench.apps.projects.services.edit_files import Saved, edit_files
from workbench.apps.projects.snapshots import Snapshot, numbered_snapshot


def save_files(
    actor: Actor,
    project: Project,
    base: int,
    changes: Changes,
    also: Callable[[], None] = lambda: None,
) -> Saved:
    """Save edits made to revision `base`. Only a newer change to the same path conflicts."""

    def edit(draft: Snapshot) -> Changes:
        start = numbered_snapshot(project, base)
        if start is None:
            raise Invalid(f"{project.name} has no revision {base}. The newest is {draft.number}.")
        clashing = [
            path
            for path in admit(actor, project, draft.files, changes)
            if start.files.tree.get(path) != draft.files.tree.get(path)
        ]
        if clashing:
            authors = _last_authors(project, base)
            clashes = (
                Clash(p, start.files.get(p), draft.files.get(p), changes[p], authors[p])
                for p in sorted(clashing)
            )
            raise EditConflict(draft.number, tuple(clashes))
        return changes

    return edit_files(actor, project, edit, also=also)


def _last_authors(project: Project, since: int) -> dict[str, str]:
    saves = project.revisions.filter(number__gt=since).order_by("number")
    return {
        path: author
        for paths, author in saves.values_list("changed", "author__username")
        for path in paths
    }
