"""The one way that a draft changes. Every other save is an edit handed to this."""

from collections.abc import Callable, Collection

import msgspec
from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects import blobs, indexing, plans
from workbench.apps.projects.access import require_somewhere
from workbench.apps.projects.changes import Changes, admit
from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.locking import lock
from workbench.apps.projects.marking import mark_save
from workbench.apps.projects.models import EvidenceState, Project
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.core.model.problems import Problem

Edit = Callable[[Snapshot], Changes]


class Saved(msgspec.Struct, frozen=True):
    revision: int
    changed: tuple[str, ...]
    problems: tuple[Problem, ...]


class _Prepared(msgspec.Struct, frozen=True):
    base: Snapshot
    changes: Changes
    files: blobs.StoredFiles
    survey: indexing.Survey
    hashes: dict[str, str]
    promoted: Collection[str]


def edit_files(
    actor: Actor,
    project: Project,
    edit: Edit,
    copied_from: Collection[str] = (),
    promoted: Collection[str] = (),
) -> Saved:
    """Apply `edit` to the newest draft. If someone saves meanwhile, it is applied to theirs.

    If a path in `copied_from` is unaccepted, so is everything that the edit writes.
    Evidence that it writes is a candidate, unless it is in `promoted`, as an example's is.
    """
    require_somewhere(actor, project, Right.EDIT)
    # Reading a large suite takes seconds, so it is first tried without holding anyone up.
    prepared = _prepare(actor, project, edit, promoted)
    with transaction.atomic():
        locked = lock(project)
        if locked.revision != prepared.base.number:
            prepared = _prepare(actor, project, edit, promoted)
        if prepared.changes:
            held = plans.admit_cases(locked, prepared.survey)
            _write(actor, locked, prepared)
            plans.hold_places(locked, held)
            mark_save(actor, locked, prepared.base.files.tree, prepared.files.tree, copied_from)
    project.revision, project.updated_at = locked.revision, locked.updated_at
    return Saved(locked.revision, tuple(sorted(prepared.changes)), prepared.survey.problems)


def _prepare(actor: Actor, project: Project, edit: Edit, promoted: Collection[str]) -> _Prepared:
    draft = newest_snapshot(project)
    wanted = edit(draft)
    changes = admit(actor, project, draft.files, wanted)
    files = draft.files.changed_by(changes)
    # Saving a broken file again, unchanged, must not report that all is well.
    survey = indexing.survey(project, draft.definitions, files, changes or wanted)
    active = draft.evidence.difference(changes).union(promoted)
    hashes = indexing.hashes(survey, files, active) if changes else {}
    return _Prepared(draft, changes, files, survey, hashes, promoted)


def _write(actor: Actor, project: Project, prepared: _Prepared) -> None:
    tree = msgspec.json.encode(prepared.files.tree)
    blobs.store([tree, *(data for data in prepared.changes.values() if data is not None)])
    earlier = project.revisions.filter(number=project.revision).values_list("reviews", flat=True)
    reviews = {p: r for p, r in (earlier.first() or {}).items() if p not in prepared.changes}
    reviews |= {path: {"state": EvidenceState.ACTIVE.value, "by": ""} for path in prepared.promoted}
    project.revision += 1
    project.save(update_fields=["revision", "updated_at"])
    project.revisions.create(
        number=project.revision,
        author=actor.user,
        by_ai=actor.is_ai,
        tree_id=blobs.digest_of(tree),
        changed=sorted(prepared.changes),
        reviews=reviews,
    )
    indexing.write_index(project, prepared.survey, prepared.hashes)
    audit.record(actor, "draft.save", f"revision {project.revision}", project.pk)
    announce(project.pk, Topic.FILES)
