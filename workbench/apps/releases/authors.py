"""Who wrote a change, and so may not be the one to approve it."""

from functools import lru_cache

from workbench.apps.projects.models import Automation, Revision
from workbench.apps.projects.snapshots import Snapshot, numbered_snapshot, snapshot_of
from workbench.apps.releases.models import Review
from workbench.apps.releases.seals import hashes_of
from workbench.core.formats.hashing import connections_hash, content_hash
from workbench.core.formats.loading import load_project
from workbench.core.model.project import ACTION_SETS_FILE, CONDITIONS_FILE, PROJECT_FILE

_SHARED = (PROJECT_FILE, CONDITIONS_FILE, ACTION_SETS_FILE)


def wrote(user_id: int, review: Review) -> bool:
    """Whether they, or an AI with their key, have a hand in what is under review."""
    if review.release:
        return user_id == review.release.created_by_id
    automation = review.automation
    assert automation is not None
    earlier = automation.versions.exclude(**hashes_of(review)).order_by("-number")
    before = earlier.filter(revision__number__lt=review.revision.number)
    since = before.values_list("revision__number", flat=True).first() or 0
    theirs = Revision.objects.filter(
        project=review.project_id,
        author=user_id,
        number__gt=since,
        number__lte=review.revision.number,
    )
    reviewed = snapshot_of(review.revision)
    return any(_changed(automation, reviewed, revision) for revision in theirs.iterator())


def _changed(automation: Automation, reviewed: Snapshot, revision: Revision) -> bool:
    touched = [p for p in revision.changed if reviewed.definitions.touches(automation.name, p)]
    if any(path not in _SHARED for path in touched):
        return True
    if not touched:
        return False
    # Everything depends on a part of these files, so the question is whether it was that part.
    before = numbered_snapshot(automation.project, revision.number - 1)
    parts = (
        _shared_part(each, reviewed, automation.name) for each in (before, snapshot_of(revision))
    )
    return len(set(parts)) > 1


@lru_cache(maxsize=256)
def _shared_part(
    snapshot: Snapshot | None, reviewed: Snapshot, name: str
) -> tuple[str, str] | None:
    """The hashes of the reviewed automation, had it the shared files of another revision."""
    if snapshot is None:
        return None
    files = reviewed.files.changed_by({path: snapshot.files.get(path) for path in _SHARED})
    definitions = load_project(files)
    return content_hash(definitions, files, name), connections_hash(definitions, name)
