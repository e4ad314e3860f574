from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.agent_code import follow_code
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import atomic_on_draft, lock
from workbench.apps.projects.models import Project
from workbench.apps.releases.comments import checked_note
from workbench.apps.releases.models import Release
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.releasing import contents_of_draft, release_reasons


@atomic_on_draft
def make_release(actor: Actor, project: Project, note: str = "") -> Release:
    """Snapshot the draft. Releasing the same revision again gives the same release."""
    require(actor, project, Right.PUBLISH)
    locked = lock(project)
    follow_code(locked)
    contents = contents_of_draft(locked)
    if reasons := release_reasons(actor, locked, contents):
        raise Shut(reasons)
    newest = locked.releases.select_related("revision").order_by("-number").first()
    same = locked.revision, contents.left_out
    if (
        newest
        and (newest.revision.number, newest.left_out) == same
        and contents.has_seals_of(newest)
    ):
        return newest
    release = locked.releases.create(
        number=newest.number + 1 if newest else 1,
        revision=locked.revisions.get(number=locked.revision),
        left_out=contents.left_out,
        created_by=actor.user,
        note=checked_note(note),
    )
    release.versions.set([version for version in contents.versions.values() if version])
    record_change(actor, project.pk, Topic.RELEASES, "release.create", f"release {release.number}")
    return release
