from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects import indexing
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.evidence import EvidenceState, describe
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.apps.projects.services.edit_files import add_revision
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.formats.layout import owner_of

_VERBS = {
    EvidenceState.ACTIVE: "promote",
    EvidenceState.DISABLED: "disable",
    EvidenceState.ARCHIVED: "archive",
}


def review_evidence(
    actor: Actor, project: Project, path: str, state: EvidenceState, digest: str
) -> None:
    """Promote, disable or archive the content with this digest. It makes a revision."""
    assistant = project.automations.present().filter(name=owner_of(path)).first()
    require(actor, project, Right.REVIEW, assistant)
    if state not in _VERBS:
        raise Invalid(f"A review makes evidence one of: {', '.join(_VERBS)}.")
    while True:
        draft = newest_snapshot(project)
        if (subject := _subject(actor, project, draft, path, state, digest)) is None:
            return
        active = draft.evidence - {path} | ({path} if state == EvidenceState.ACTIVE else set())
        survey = indexing.survey(project, draft.definitions, draft.files, [path])
        hashes = indexing.hashes(survey, draft.files, active)
        with transaction.atomic():
            if (locked := lock(project)).revision == draft.number:
                before = locked.revisions.get(number=draft.number)
                reviews = before.reviews | {path: {"state": str(state), "by": actor.name}}
                add_revision(actor, locked, tree_id=before.tree_id, changed=[], reviews=reviews)
                indexing.write_index(project, survey, hashes)
                record_change(actor, project.pk, Topic.FILES, f"evidence.{_VERBS[state]}", subject)
                project.revision = locked.revision
                return


def _subject(
    actor: Actor, project: Project, draft: Snapshot, path: str, state: EvidenceState, digest: str
) -> str | None:
    """What the audit log says of the review, or None if it would change nothing."""
    if not is_evidence(path) or path not in draft.files:
        raise NotFound(f"{project.name} has no evidence at {path}.")
    (found,) = describe(actor, project, draft, [path])
    if found.digest != digest:
        raise Conflict(f"{path} changed after you opened it. Read it again.", code="changed-since")
    if found.state == state:
        return None
    if state == EvidenceState.ACTIVE:
        if found.why_not:
            raise (Forbidden if found.evidence else Invalid)(found.why_not)
        if actor.name in found.authors:
            return f"{path}, by its own author: the project has nobody else to review it"
    return path
