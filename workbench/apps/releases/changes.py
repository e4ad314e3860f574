"""The files that differ between what is about to ship and what did last."""

from collections.abc import Callable

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.models import Automation, Revision
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot, snapshot_of
from workbench.apps.releases.models import Release, Version
from workbench.apps.releases.queries import released_in


class FileChange(msgspec.Struct, frozen=True):
    path: str
    before: bytes | None
    after: bytes | None


class Changes(msgspec.Struct, frozen=True):
    base: Version | None
    files: tuple[FileChange, ...]


def changes_since_version(
    actor: Actor, automation: Automation, revision: Revision | None = None
) -> Changes:
    """Of the draft since the latest version or, given a revision, of it since the one before."""
    require(actor, automation.project, Right.READ, automation)
    versions = automation.versions.select_related("revision").order_by("-number")
    base = (versions.filter(revision__number__lt=revision.number) if revision else versions).first()
    after = snapshot_of(revision) if revision else newest_snapshot(automation.project)
    before = snapshot_of(base.revision) if base else None
    sides = [side.definitions for side in (before, after) if side]

    def matters(path: str) -> bool:
        # A key that is limited to one automation may not read the others' files.
        if actor.scope and not path.startswith(f"{automation.folder}/"):
            return False
        present = (side for side in sides if automation.name in side.automations)
        return any(side.touches(automation.name, path) for side in present)

    return Changes(base, _differing(before, after, matters))


def changes_in_release(actor: Actor, release: Release, environment: str) -> tuple[FileChange, ...]:
    require(actor, release.project, Right.READ)
    serving = released_in(release.project, environment)
    before = snapshot_of(serving.revision) if serving else None
    return _differing(before, snapshot_of(release.revision), lambda path: True)


def _differing(
    before: Snapshot | None, after: Snapshot, matters: Callable[[str], bool]
) -> tuple[FileChange, ...]:
    old, new = before.active_files if before else StoredFiles({}), after.active_files
    return tuple(
        FileChange(path, old.get(path), new.get(path))
        for path in sorted(old.tree.keys() | new.tree.keys())
        if old.tree.get(path) != new.tree.get(path) and matters(path)
    )
