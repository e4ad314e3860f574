"""The files that differ between what is about to ship and what did last."""

from collections.abc import Callable, Mapping

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.models import Automation, Revision
from workbench.apps.projects.named_as import NamedAsIn
from workbench.apps.projects.snapshots import newest_snapshot, snapshot_of
from workbench.apps.releases.models import Release, Version
from workbench.apps.releases.releasing import held_files
from workbench.core.formats.layout import owner_of


class FileChange(msgspec.Struct, frozen=True):
    path: str
    before: bytes | None
    after: bytes | None
    moved_from: str | None = None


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
    named, name = NamedAsIn(automation.project_id, after.number), automation.name_at(after.number)
    sides = [after.definitions, *([named.definitions(base.revision)] if base else [])]

    def matters(path: str) -> bool:
        # A key that is limited to one automation may not read the others' files.
        if actor.scope and owner_of(path) != name:
            return False
        return any(side.touches(name, path) for side in sides if name in side.automations)

    old = before.active_files if before else StoredFiles({})
    was_at = named.paths(base.revision, old) if base else {}
    return Changes(base, _differing(old, was_at, after.active_files, matters))


def changes_in_release(
    actor: Actor, release: Release, base: Release | None
) -> tuple[FileChange, ...]:
    require(actor, release.project, Right.READ)
    old, new = (
        StoredFiles(held_files(snapshot_of(each.revision), each.left_out) if each else {})
        for each in (base, release)
    )
    named = NamedAsIn(release.project_id, release.revision.number)
    return _differing(old, named.paths(base.revision, old) if base else {}, new, lambda path: True)


def _differing(
    old: StoredFiles, was_at: Mapping[str, str], new: StoredFiles, matters: Callable[[str], bool]
) -> tuple[FileChange, ...]:
    """A file that a rename has moved is compared with itself, and listed even if it is the same."""
    return tuple(
        FileChange(path, old.get(was), new.get(path), was if was not in ("", path) else None)
        for path in sorted(was_at.keys() | new.tree.keys())
        for was in [was_at.get(path, "")]
        if (was, old.tree.get(was)) != (path, new.tree.get(path)) and matters(path)
    )
