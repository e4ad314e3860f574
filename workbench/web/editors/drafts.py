"""What an open editor holds. It travels in the form: the server keeps nothing in between."""

import hashlib
from enum import StrEnum

import msgspec

from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.projects.queries import open_draft
from workbench.core.formats.editing import documents, eliding
from workbench.core.formats.editing.encoding import open_text
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.formats.layout import is_defaults
from workbench.core.model.definitions import Kind
from workbench.core.model.project import ACTION_SETS_FILE, CONDITIONS_FILE, PROJECT_FILE, Files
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


class Draft(msgspec.Struct, frozen=True):
    """`text` is the file's, or for a case that of its document `part`. A new case has no part yet.

    A case's very large values stay on the server, and `whole_text` puts them back.
    `revision` is the one that the text was read from, and `digest` is of the text as it was then.
    `opened` names the part of the form that is unfolded or highlighted.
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

    @property
    def is_new(self) -> bool:
        return self.subject is Subject.CASE and self.part is None

    @property
    def is_dirty(self) -> bool:
        return digest_of(self.text) != self.digest

    def but(self, **changes: object) -> "Draft":
        return msgspec.structs.replace(self, **changes)

    def packed(self) -> str:
        # As JSON, its line breaks are safe from what browsers do to those of a form.
        return msgspec.json.encode(self).decode()


def unpack(packed: str) -> Draft:
    try:
        return msgspec.json.decode(packed, type=Draft)
    except msgspec.DecodeError:
        raise Invalid("This editor is out of date. Copy your text, then reload the page.") from None


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def open_file(place: Place, path: str) -> Draft:
    may_be_begun = (*_SHARED, place.definition.file, defaults_file(place))
    if path not in place.files and path not in may_be_begun:
        raise NotFound(f"There is no file {path} in this project. It may have been deleted.")
    text = open_text(place.files.get(path, b""))
    return Draft(_subject_of(place, path), path, place.revision, text, digest_of(text))


def _subject_of(place: Place, path: str) -> Subject:
    if path == place.definition.file:
        return _DEFINITIONS[place.definition.kind]
    if is_defaults(path) and path.startswith(tests_folder(place)):
        return Subject.DEFAULTS
    if is_evidence(path):
        return Subject.EVIDENCE
    return _SHARED.get(path, Subject.GRID if path.lower().endswith(".csv") else Subject.FILE)


def open_part(whole: Draft, position: int) -> Draft:
    text = eliding.elide(_part(whole.text, position))
    return whole.but(subject=Subject.CASE, text=text, digest=digest_of(text), part=position)


def _part(text: str, position: int) -> str:
    document = documents.locate(text, position)
    return text[document.start : document.end]


def original_of(place: Place, draft: Draft) -> str:
    """A case as it was opened, with the large values that its draft leaves out."""
    if draft.part is None:
        return ""
    return _part(open_text(files_at(place, draft.revision).get(draft.file, b"")), draft.part)


def files_at(place: Place, revision: int) -> Files:
    if revision == place.revision:
        return place.files
    return open_draft(place.actor, place.project, revision).files


def whole_text(place: Place, draft: Draft) -> tuple[str, int]:
    """The file with the draft in it, and how many of its lines stand above the draft."""
    if draft.subject is not Subject.CASE:
        return draft.text, 0
    files = place.files if draft.part is None else files_at(place, draft.revision)
    before = open_text(files.get(draft.file, b""))
    if draft.part is None:
        whole = documents.add(before, draft.text)
        return whole, whole.count("\n") - draft.text.removesuffix("\n").count("\n") - 1
    above = documents.locate(before, draft.part).line - 1
    own = eliding.restore(draft.text, _part(before, draft.part))
    return documents.replace(before, draft.part, own), above
