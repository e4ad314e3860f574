"""The one way that a draft changes. Every other save is an edit handed to this."""

from collections.abc import Callable, Collection, Mapping

import msgspec
from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects import blobs, identity, indexing, plans
from workbench.apps.projects.access import require, require_somewhere
from workbench.apps.projects.agent_code import follow_code
from workbench.apps.projects.changes import Changes, admit, require_storable
from workbench.apps.projects.errors import StaleDraft
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import EvidenceState, Project
from workbench.apps.projects.snapshots import EMPTY, Snapshot, newest_snapshot
from workbench.apps.projects.unaccepted import carry_marks, mark_save
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.model.problems import Problem

Edit = Callable[[Snapshot], Changes]


class Saved(msgspec.Struct, frozen=True):
    revision: int
    changed: tuple[str, ...]
    problems: tuple[Problem, ...]


class Prepared(msgspec.Struct, frozen=True):
    """A save with all its reading done. It holds only on top of `base`."""

    base: Snapshot
    changes: Changes
    files: blobs.StoredFiles
    survey: indexing.Survey
    hashes: dict[str, str]
    promoted: Collection[str]
    # The automations that it renames, and the evidence that goes along unchanged, old to new.
    renamed: Mapping[str, str] = {}
    carried: Mapping[str, str] = {}


def edit_files(
    actor: Actor,
    project: Project,
    edit: Edit,
    copied_from: Collection[str] = (),
    also: Callable[[], None] = lambda: None,
) -> Saved:
    """Apply `edit` to the newest draft. If someone saves meanwhile, it is applied to theirs.

    If a path in `copied_from` is unaccepted, so is everything that the edit writes.
    Reading takes seconds, so call this outside any transaction, and do in `also` whatever has to
    be written together with the files.
    """
    require_somewhere(actor, project, Right.EDIT)
    prepared = None
    while True:
        prepared = _prepare(actor, project, edit, prepared)
        with transaction.atomic():
            locked = lock(project)
            if locked.revision == prepared.base.number:
                commit(actor, locked, prepared, copied_from)
                also()
                break
    keep_loaded(locked)
    project.has_code_on_disk = locked.has_code_on_disk
    project.revision, project.updated_at = locked.revision, locked.updated_at
    return Saved(locked.revision, tuple(sorted(prepared.changes)), prepared.survey.problems)


def prepare_first(start: Changes, promoted: Collection[str]) -> Prepared:
    """For a project that is yet to be made. Its evidence is a candidate unless `promoted`."""
    require_storable(EMPTY.files, start)
    files = EMPTY.files.changed_by(start)
    survey = indexing.survey(None, EMPTY.definitions, files, start)
    return Prepared(EMPTY, start, files, survey, indexing.hashes(survey, files, promoted), promoted)


def commit(
    actor: Actor, locked: Project, prepared: Prepared, copied_from: Collection[str] = ()
) -> None:
    if prepared.changes:
        held = plans.admit_cases(locked, prepared.survey)
        _write(actor, locked, prepared)
        plans.hold_places(locked, held)
        mark_save(actor, locked, prepared.base.files.tree, prepared.files.tree, copied_from)
        if prepared.renamed:
            carry_marks(locked, prepared.renamed)


def add_revision(actor: Actor, locked: Project, **fields: object) -> None:
    locked.revision += 1
    locked.save(update_fields=["revision", "updated_at"])
    locked.revisions.create(number=locked.revision, author=actor.user, by_ai=actor.is_ai, **fields)


def keep_loaded(project: Project) -> None:
    """Call while a save is still in hand, so that the draft takes over what it parsed.

    A save reads no disk while it holds the lock, so agents' code joins the seals here.
    """
    _loaded = newest_snapshot(project).definitions
    follow_code(project)


def _prepare(actor: Actor, project: Project, edit: Edit, overtaken: Prepared | None) -> Prepared:
    draft = newest_snapshot(project)
    wanted = edit(draft)
    changes = admit(actor, project, draft.files, wanted)
    files = draft.files.changed_by(changes)
    renamed = identity.renamed_by(project, draft.files, files, changes)
    known = _unaffected(overtaken, draft, files) if overtaken and not renamed else []
    # Saving a broken file again, unchanged, must not report that all is well.
    touched = [*draft.files, *files] if renamed else changes or wanted
    survey = indexing.survey(None if renamed else project, draft.definitions, files, touched, known)
    carried = _carried(draft.files, files, renamed) if renamed else {}
    active = draft.evidence.difference(changes, carried.values()).union(
        new for old, new in carried.items() if old in draft.evidence
    )
    hashes = indexing.hashes(survey, files, active) if changes else {}
    return Prepared(draft, changes, files, survey, hashes, (), renamed, carried)


def _carried(
    before: blobs.StoredFiles, after: blobs.StoredFiles, renamed: Mapping[str, str]
) -> dict[str, str]:
    """A review is of a file's bytes, so it holds where the same assistant has the same bytes."""
    parts = {path: path.split("/", 2) for path in filter(is_evidence, before)}
    moved = {
        p: f"{kind}/{renamed[n]}/{rest}" for p, (kind, n, rest) in parts.items() if n in renamed
    }
    return {old: new for old, new in moved.items() if before.tree[old] == after.tree.get(new)}


def _unaffected(
    overtaken: Prepared, draft: Snapshot, files: blobs.StoredFiles
) -> list[indexing.IndexEntry]:
    """What need not be read again, so that quick saves elsewhere cannot starve a slow one."""
    if overtaken.base.definitions.automations.keys() != draft.definitions.automations.keys():
        return []
    pairs = (overtaken.base.files, draft.files), (overtaken.files, files)
    moved = {path for was, now in pairs for path, _ in was.tree.items() ^ now.tree.items()}
    touches = overtaken.survey.definitions.touches
    return [e for e in overtaken.survey.entries if not any(touches(e.name, p) for p in moved)]


def _write(actor: Actor, project: Project, prepared: Prepared) -> None:
    tree = msgspec.json.encode(prepared.files.tree)
    blobs.store([tree, *(data for data in prepared.changes.values() if data is not None)])
    earlier = project.revisions.filter(number=project.revision).values_list("reviews", flat=True)
    had, carried = earlier.first() or {}, prepared.carried
    lapsed = {*prepared.changes, *carried.values()}
    reviews = {path: review for path, review in had.items() if path not in lapsed}
    reviews |= {new: had[old] for old, new in carried.items() if old in had}
    reviews |= {path: {"state": EvidenceState.ACTIVE.value, "by": ""} for path in prepared.promoted}
    changed = sorted(prepared.changes)
    add_revision(actor, project, tree_id=blobs.digest_of(tree), changed=changed, reviews=reviews)
    identity.move_rows(project, prepared.renamed, project.revision)
    indexing.write_index(project, prepared.survey, prepared.hashes)
    for old, new in prepared.renamed.items():
        audit.record(actor, "automation.rename", f"{old} to {new}", project.pk)
    record_change(actor, project.pk, Topic.FILES, "draft.save", f"revision {project.revision}")


def check_files(actor: Actor, project: Project, changes: Changes) -> tuple[Problem, ...]:
    """The problems that saving these changes would report. Nothing is written."""
    require(actor, project, Right.READ)
    draft = newest_snapshot(project)
    files = draft.files.changed_by(changes)
    return indexing.survey(project, draft.definitions, files, changes).problems


def replace_draft(actor: Actor, project: Project, base: int, files: Mapping[str, bytes]) -> Saved:
    """Make `files` the whole draft. It removes what it leaves out, so `base` must be the newest."""
    require(actor, project, Right.EDIT)

    def edit(draft: Snapshot) -> Changes:
        if draft.number != base:
            raise StaleDraft(
                f"The draft is at revision {draft.number}, not {base}. "
                "Fetch it again and reapply your changes.",
                draft.number,
            )
        return {**dict.fromkeys(draft.files), **files}

    return edit_files(actor, project, edit)
