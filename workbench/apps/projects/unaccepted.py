"""What an AI changed and no person has accepted: how a save marks it, and how it is listed.

A save marks an AI's writes, and whatever is made from them.
"""

import difflib
from collections.abc import Collection, Mapping
from datetime import datetime
from enum import StrEnum

import msgspec
from django.db.models import Q

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects import blobs
from workbench.apps.projects.access import require
from workbench.apps.projects.blobs import digest_of
from workbench.apps.projects.models import Automation, Mark, MarkedContent, Project
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.apps.projects.sql import has_any
from workbench.core.formats.layout import owner_of

Tree = Mapping[str, str]

NO_FILE = ""
_EMPTY = digest_of(b"")


def mark_save(
    actor: Actor, project: Project, before: Tree, after: Tree, copied_from: Collection[str]
) -> None:
    """Call with the project locked, inside the transaction that writes its newest revision."""
    changed = {p for p in before.keys() | after.keys() if before.get(p) != after.get(p)}
    marks = {mark.path: mark for mark in project.marks.filter(accepted_in=None)}
    if actor.is_ai:
        authors = dict.fromkeys(changed, actor.user.pk)
    else:
        authors = _inherited(project, marks, changed, before, after, copied_from)
    fresh = [
        Mark(
            project=project,
            path=path,
            author_id=authors[path],
            since=project.revision,
            base_digest=before.get(path, NO_FILE),
        )
        for path in sorted(authors.keys() - marks.keys())
    ]
    Mark.objects.bulk_create(fresh)
    touched = [*fresh, *(marks[path] for path in changed & marks.keys())]
    MarkedContent.objects.bulk_create(
        (
            MarkedContent(project=project, digest=after[mark.path], author_id=mark.author_id)
            for mark in touched
            if after.get(mark.path, _EMPTY) not in (_EMPTY, mark.base_digest)
        ),
        ignore_conflicts=True,
    )
    # A file that came and went leaves nothing to look at.
    for mark in touched:
        if mark.base_digest == NO_FILE and mark.path not in after:
            mark.accepted_in = project.revision
            mark.save(update_fields=["accepted_in"])


def carry_marks(project: Project, renamed: Mapping[str, str]) -> None:
    """What an AI changed or removed goes with its automation, also onto a path that was in use."""
    marks = {mark.path: mark for mark in project.marks.filter(accepted_in=None)}
    for path, mark in marks.items():
        if mark.since < project.revision and (name := owner_of(path) or "") in renamed:
            kind, _, inside = path.split("/", 2)
            if (moved := f"{kind}/{renamed[name]}/{inside}") not in marks:
                project.marks.create(
                    path=moved,
                    author_id=mark.author_id,
                    since=project.revision,
                    base_digest=mark.base_digest,
                )


def _inherited(
    project: Project,
    marks: Mapping[str, Mark],
    changed: set[str],
    before: Tree,
    after: Tree,
    copied_from: Collection[str],
) -> dict[str, int]:
    """The paths to which a person's save brings unaccepted content, each with the AI's user."""
    written, removed = changed & after.keys(), changed - after.keys()
    authors: dict[str, int] = {}
    if copied := sorted(marks.keys() & set(copied_from)):
        authors |= dict.fromkeys(written, marks[copied[0]].author_id)
    if moved := sorted(marks.keys() & removed):
        # A rename may edit as it goes, so any new file could be the marked one.
        innocent = {before[path] for path in removed - marks.keys()}
        renamed = (path for path in written - before.keys() if after[path] not in innocent)
        authors |= dict.fromkeys(renamed, marks[moved[0]].author_id)
    known = dict(project.marked_contents.values_list("digest", "author_id"))
    return authors | {path: known[after[path]] for path in written if after[path] in known}


class UnacceptedChange(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"


class Unaccepted(msgspec.Struct, frozen=True):
    """A path that an AI changed. `digest` names the content that is to be accepted, and
    `base_digest` the last that was."""

    path: str
    digest: str
    base_digest: str
    author: str
    since: datetime

    @property
    def change(self) -> UnacceptedChange:
        if self.digest == NO_FILE:
            return UnacceptedChange.REMOVED
        return UnacceptedChange.ADDED if self.base_digest == NO_FILE else UnacceptedChange.CHANGED

    def before(self) -> bytes | None:
        return blobs.fetch(self.base_digest) if self.base_digest else None

    def after(self) -> bytes | None:
        return blobs.fetch(self.digest) if self.digest else None

    def diff(self) -> str:
        labels = f"{self.path} (accepted)", f"{self.path} (now)"
        lines = difflib.unified_diff(
            readable_lines(self.before()), readable_lines(self.after()), *labels, lineterm=""
        )
        return "\n".join(lines)


def list_unaccepted(
    actor: Actor, project: Project, automation: Automation | None = None
) -> list[Unaccepted]:
    """In the newest draft. With an automation, all that can reach it."""
    require(actor, project, Right.READ, automation)
    return unaccepted_in(project, newest_snapshot(project), automation.name if automation else None)


def unaccepted_paths(actor: Actor, project: Project) -> frozenset[str]:
    require(actor, project, Right.READ)
    if not has_any(project, Mark):
        return frozenset()
    return frozenset(project.marks.filter(accepted_in=None).values_list("path", flat=True))


def unaccepted_in(
    project: Project, snapshot: Snapshot, reaching: str | None = None
) -> list[Unaccepted]:
    """In any revision. Accepting vouches for the content that was seen, and for none before it.

    A mark is written with its revision, so the answer can only ever get shorter.
    """
    if not has_any(project, Mark):
        return []
    covers = Q(accepted_in=None) | Q(accepted_in__gte=snapshot.number)
    marks = project.marks.filter(covers, since__lte=snapshot.number).select_related("author")
    found = []
    for mark in marks.order_by("path"):
        digest = snapshot.files.tree.get(mark.path, NO_FILE)
        is_accepted = mark.accepted_in is not None and digest == mark.accepted_digest
        # A case's reference calls use the assistant's own tools, even under a variant.
        either = snapshot.definitions, snapshot.written
        if not is_accepted and (
            not reaching or any(each.touches(reaching, mark.path) for each in either)
        ):
            author = mark.author.username
            found.append(Unaccepted(mark.path, digest, mark.base_digest, author, mark.created_at))
    return found


def named(changes: list[Unaccepted]) -> str:
    """For a message: the first path, and how many more there are."""
    more = len(changes) - 1
    return changes[0].path + (f" and {more} more" if more else "")


def readable_lines(data: bytes | None) -> list[str]:
    """Nothing that runs may hide from the reader: what does not print is spelt out."""
    text = (data or b"").decode(errors="backslashreplace").replace("\r\n", "\n")
    lines = text.removesuffix("\n").split("\n") if text else []
    return [line if line.isprintable() else "".join(map(_visible, line)) for line in lines]


def _visible(character: str) -> str:
    return character if character.isprintable() or character == "\t" else ascii(character)[1:-1]
