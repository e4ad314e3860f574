"""What an open editor holds, saving it, and what to do when someone else saved its file first.

A draft travels in the form: the server keeps nothing in between.
"""

import difflib
import hashlib
from enum import StrEnum

import msgspec
from msgspec import Struct

from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.projects.errors import EditConflict
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.edit_files import Saved, edit_files
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.snapshots import Snapshot
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.formats.layout import is_defaults
from workbench.core.model.definitions import Kind
from workbench.core.model.project import ACTION_SETS_FILE, CONDITIONS_FILE, PROJECT_FILE, Files
from workbench.core.renaming.rules import follow_renamed_rules
from workbench.core.yaml import documents, eliding
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.merging import merge
from workbench.web.editors.case_files import defaults_file, tests_folder
from workbench.web.place import Place


class Subject(StrEnum):
    RULES = "rules"
    ACTION = "action"
    ASSISTANT = "assistant"
    CASE = "case"
    DEFAULTS = "defaults"
    GRID = "grid"
    EVIDENCE = "evidence"
    CONDITIONS = "conditions"
    ACTION_SETS = "action-sets"
    PROJECT = "project"
    FILE = "file"


_DEFINITIONS = {
    Kind.RULESET: Subject.RULES,
    Kind.ACTION: Subject.ACTION,
    Kind.ASSISTANT: Subject.ASSISTANT,
}
_SHARED = {
    PROJECT_FILE: Subject.PROJECT,
    CONDITIONS_FILE: Subject.CONDITIONS,
    ACTION_SETS_FILE: Subject.ACTION_SETS,
}


class View(StrEnum):
    FORM = "form"
    YAML = "yaml"


class EditorDraft(msgspec.Struct, frozen=True):
    """What an open editor holds.

    `text` is the file's, or for a case that of its document `part`. A new case has no part yet.
    A case's very large values stay on the server, and `whole_text` puts them back.
    `revision` is the one that the text was read from, and `digest` is of the text as it was then.
    `opened` names the part of the form that is unfolded or highlighted.
    `renamed` gives, for each rule whose name the form has changed, the name that it was saved with.
    """

    subject: Subject
    file: str
    revision: int
    text: str
    digest: str = ""
    part: int | None = None
    view: View = View.FORM
    opened: str = ""
    page: int = 1
    renamed: dict[str, str] = {}

    @property
    def is_new(self) -> bool:
        return self.subject is Subject.CASE and self.part is None

    @property
    def is_dirty(self) -> bool:
        return digest_of(self.text) != self.digest

    def but(self, **changes: object) -> "EditorDraft":
        return msgspec.structs.replace(self, **changes)

    def packed(self) -> str:
        # As JSON, its line breaks are safe from what browsers do to those of a form.
        return msgspec.json.encode(self).decode()


def unpack(packed: str) -> EditorDraft:
    try:
        return msgspec.json.decode(packed, type=EditorDraft)
    except msgspec.DecodeError:
        raise Invalid("This editor is out of date. Copy your text, then reload the page.") from None


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def open_file(place: Place, path: str) -> EditorDraft:
    may_be_begun = (*_SHARED, place.definition.file, defaults_file(place))
    if path not in place.files and path not in may_be_begun:
        raise NotFound(f"There is no file {path} in this project. It may have been deleted.")
    text = open_text(place.files.get(path, b""))
    return EditorDraft(_subject_of(place, path), path, place.revision, text, digest_of(text))


def _subject_of(place: Place, path: str) -> Subject:
    if path == place.definition.file:
        return _DEFINITIONS[place.definition.kind]
    if is_defaults(path) and path.startswith(tests_folder(place)):
        return Subject.DEFAULTS
    if is_evidence(path):
        return Subject.EVIDENCE
    return _SHARED.get(path, Subject.GRID if path.lower().endswith(".csv") else Subject.FILE)


def open_part(whole: EditorDraft, position: int) -> EditorDraft:
    text = eliding.elide(part_of(whole.text, position))
    return whole.but(subject=Subject.CASE, text=text, digest=digest_of(text), part=position)


def part_of(text: str, position: int) -> str:
    document = documents.locate(text, position)
    return text[document.start : document.end]


def original_of(place: Place, draft: EditorDraft) -> str:
    """A case as it was opened, with the large values that its draft leaves out."""
    if draft.part is None:
        return ""
    return part_of(_text_at(place, draft.file, draft.revision), draft.part)


def files_at(place: Place, revision: int) -> Files:
    if revision == place.revision:
        return place.files
    return open_draft(place.actor, place.project, revision).files


def whole_text(place: Place, draft: EditorDraft) -> tuple[str, int]:
    """The file with the draft in it, and how many of its lines stand above the draft."""
    if draft.subject is not Subject.CASE:
        return draft.text, 0
    before = _text_at(place, draft.file, place.revision if draft.is_new else draft.revision)
    if draft.part is None:
        whole = documents.add(before, draft.text)
        return whole, whole.count("\n") - draft.text.removesuffix("\n").count("\n") - 1
    above = documents.locate(before, draft.part).line - 1
    own = eliding.restore(draft.text, part_of(before, draft.part))
    return documents.replace(before, draft.part, own), above


class Clash(Struct, frozen=True):
    """Someone else's save, which met this one. `revision` is the one shown as theirs,
    `overlaps` counts the places that both changed, and `diffs` are by their titles."""

    author: str
    revision: int
    deleted: bool
    overlaps: int
    diffs: dict[str, str]


class LineChange(Struct, frozen=True):
    """The last save of a file. `is_own` if it was by the person who is looking."""

    author: str
    verb: str
    name: str
    is_own: bool


def change_since(place: Place, path: str, revision: int) -> LineChange | None:
    saves = place.project.revisions.filter(number__gt=revision, number__lte=place.revision)
    newest_first = saves.order_by("-number").values_list("changed", "author__username", "by_ai")
    for paths, author, by_ai in newest_first if revision < place.revision else ():
        if path in paths:
            return LineChange(
                author=f"{author}’s AI" if by_ai else author,
                verb="changed" if path in place.files else "deleted",
                name=path.rpartition("/")[2],
                is_own=author == place.actor.name and not by_ai,
            )
    return None


def save(place: Place, draft: EditorDraft) -> Saved:
    """Raises EditConflict if the file has changed since the draft was opened."""
    if draft.is_new:

        def append(newest: Snapshot) -> dict[str, bytes | None]:
            data = newest.files.get(draft.file, b"")
            return {draft.file: close_text(data, documents.add(open_text(data), draft.text))}

        return edit_files(place.actor, place.project, append)
    return _write(place, draft, draft.revision, whole_text(place, draft)[0])


def save_over(place: Place, draft: EditorDraft, seen: int, *, keep_theirs: bool) -> Saved:
    """Save on top of revision `seen`, with or without what others changed up to it."""
    text = whole_text(place, draft)[0]
    if keep_theirs:
        base, theirs = (_text_at(place, draft.file, at) for at in (draft.revision, seen))
        text = merge(base, text, theirs).text
    return _write(place, draft, seen, text)


def describe(place: Place, draft: EditorDraft, conflict: EditConflict) -> Clash:
    clash = conflict.clashes[0]
    base, mine = _text_at(place, draft.file, draft.revision), whole_text(place, draft)[0]
    theirs = open_text(clash.theirs or b"")
    diffs = {f"{clash.author}’s change": _diff(base, theirs), "Your change": _diff(base, mine)}
    overlaps = merge(base, mine, theirs).clashes
    return Clash(clash.author, conflict.revision, clash.theirs is None, overlaps, diffs)


def _write(place: Place, draft: EditorDraft, base: int, text: str) -> Saved:
    path, was = draft.file, files_at(place, base).get(draft.file, b"")
    changes = {path: close_text(was, text)}
    if draft.renamed and place.files.get(path) == was:
        # From the newest draft, so that a case that was saved meanwhile is carried along too.
        files, base = {**place.files, **changes}, place.revision
        changes |= follow_renamed_rules(files, path, draft.renamed)
    return save_files(place.actor, place.project, base, changes)


def _text_at(place: Place, path: str, revision: int) -> str:
    return open_text(files_at(place, revision).get(path, b""))


def _diff(before: str, after: str) -> str:
    old, new = (text.removesuffix("\n").split("\n") for text in (before, after))
    return "\n".join(difflib.unified_diff(old, new, lineterm="", n=2))
