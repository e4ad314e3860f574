"""The files that differ between what is about to ship and what did last."""

from collections.abc import Callable

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.models import Automation, Revision
from workbench.apps.projects.snapshots import newest_snapshot, snapshot_of
from workbench.apps.releases.models import Release, Version
from workbench.apps.releases.releasing import held_files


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

    old = before.active_files if before else StoredFiles({})
    return Changes(base, _differing(old, after.active_files, matters))


def changes_in_release(
    actor: Actor, release: Release, base: Release | None
) -> tuple[FileChange, ...]:
    require(actor, release.project, Right.READ)
    old, new = (
        StoredFiles(held_files(snapshot_of(each.revision), each.left_out) if each else {})
        for each in (base, release)
    )
    return _differing(old, new, lambda path: True)


def _differing(
    old: StoredFiles, new: StoredFiles, matters: Callable[[str], bool]
) -> tuple[FileChange, ...]:
    return tuple(
        FileChange(path, old.get(path), new.get(path))
        for path in sorted(old.tree.keys() | new.tree.keys())
        if old.tree.get(path) != new.tree.get(path) and matters(path)
    )
