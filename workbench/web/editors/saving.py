"""Saving a draft, and what to do when someone else saved its file first."""

import difflib

from msgspec import Struct

from workbench.apps.projects.errors import EditConflict
from workbench.apps.projects.services.edit_files import Saved, edit_files
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.snapshots import Snapshot
from workbench.core.formats.editing import documents
from workbench.core.formats.editing.encoding import close_text, open_text
from workbench.core.formats.editing.merging import merge
from workbench.web.editors.drafts import Draft, files_at, whole_text
from workbench.web.place import Place


class Diff(Struct, frozen=True):
    title: str
    unified: str


class Clash(Struct, frozen=True):
    """`revision` is the one shown as theirs, and `overlaps` counts the places that both changed."""

    author: str
    revision: int
    deleted: bool
    overlaps: int
    diffs: list[Diff]


class Change(Struct, frozen=True):
    """The last save of a file. `is_own` if it was by the person who is looking."""

    author: str
    verb: str
    name: str
    is_own: bool


def change_since(place: Place, path: str, revision: int) -> Change | None:
    saves = place.project.revisions.filter(number__gt=revision, number__lte=place.revision)
    newest_first = saves.order_by("-number").values_list("changed", "author__username", "by_ai")
    for paths, author, by_ai in newest_first if revision < place.revision else ():
        if path in paths:
            return Change(
                author=f"{author}’s AI" if by_ai else author,
                verb="changed" if path in place.files else "deleted",
                name=path.rpartition("/")[2],
                is_own=author == place.actor.name and not by_ai,
            )
    return None


def save(place: Place, draft: Draft) -> Saved:
    """Raises EditConflict if the file has changed since the draft was opened."""
    if draft.is_new:

        def append(newest: Snapshot) -> dict[str, bytes | None]:
            data = newest.files.get(draft.file, b"")
            return {draft.file: close_text(data, documents.add(open_text(data), draft.text))}

        return edit_files(place.actor, place.project, append)
    return _write(place, draft.file, draft.revision, whole_text(place, draft)[0])


def save_over(place: Place, draft: Draft, seen: int, *, keep_theirs: bool) -> Saved:
    """Save on top of revision `seen`, with or without what others changed up to it."""
    text = whole_text(place, draft)[0]
    if keep_theirs:
        base, theirs = (_text_at(place, draft.file, at) for at in (draft.revision, seen))
        text = merge(base, text, theirs).text
    return _write(place, draft.file, seen, text)


def describe(place: Place, draft: Draft, conflict: EditConflict) -> Clash:
    clash = conflict.clashes[0]
    base, mine = _text_at(place, draft.file, draft.revision), whole_text(place, draft)[0]
    theirs = open_text(clash.theirs or b"")
    diffs = [_diff(f"{clash.author}’s change", base, theirs), _diff("Your change", base, mine)]
    overlaps = merge(base, mine, theirs).clashes
    return Clash(clash.author, conflict.revision, clash.theirs is None, overlaps, diffs)


def _write(place: Place, path: str, base: int, text: str) -> Saved:
    data = close_text(files_at(place, base).get(path, b""), text)
    return save_files(place.actor, place.project, base, {path: data})


def _text_at(place: Place, path: str, revision: int) -> str:
    return open_text(files_at(place, revision).get(path, b""))


def _diff(title: str, before: str, after: str) -> Diff:
    old, new = (text.removesuffix("\n").split("\n") for text in (before, after))
    return Diff(title, "\n".join(difflib.unified_diff(old, new, lineterm="", n=2)))
