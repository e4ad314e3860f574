"""conditions.yaml and action-sets.yaml: their entries as sentences, one open in the builder.

Where a condition, an action set or a file is used is found in the text, so that broken uses count.
"""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from msgspec import Struct

from workbench.apps.projects.queries import draft_problems
from workbench.core.formats import sentences
from workbench.core.formats.layout import is_yaml, owner_of
from workbench.core.language.wording import count
from workbench.core.model.definitions import Kind
from workbench.core.model.problems import Problem
from workbench.core.model.project import ACTION_SETS_FILE, PROJECT_FILE
from workbench.core.yaml import edits
from workbench.core.yaml.encoding import open_text
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, Tree, find
from workbench.web.editors.drafts import EditorDraft
from workbench.web.editors.editor import FormEditor, Parts, unused
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.conditions import CLAUSE, Conditions
from workbench.web.editors.forms.rule import NEW_STEPS, Steps
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Field, Group, controls
from workbench.web.forms import number
from workbench.web.groups import tab_of
from workbench.web.place import Place, bench_url

_NAME = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s,{}\[\]#"'][^\n,{}\[\]#]*))"""
# Where an automation's own files may be named besides its definition: a lookup, and a command.
_ALSO_NAMED_IN = {Kind.RULESET: ACTION_SETS_FILE, Kind.ASSISTANT: PROJECT_FILE}
_OPENED = "entry-"
_FILES_NAMED = 3
_COMMENT = re.compile(r"(?m)^[ \t]*#.*")


class Usage(Struct, frozen=True):
    file: str
    url: str


def uses_by_name(place: Place, draft: EditorDraft, key: str) -> Mapping[str, list[Usage]]:
    """The files in which `key` is given each name. The draft stands in for its own file."""
    pattern = re.compile(rf"""(?<![\w.-]){key}["']?[ \t]*:[ \t]+{_NAME}""")
    found: dict[str, list[Usage]] = {}
    for path in sorted(filter(is_yaml, {*place.files, draft.file})):
        try:
            text = draft.text if path == draft.file else open_text(place.files[path])
        except EditRefused:
            continue
        if key not in text:
            continue
        for name in {"".join(each).strip() for each in pattern.findall(_COMMENT.sub("", text))}:
            found.setdefault(name, []).append(Usage(path, _url(place, path)))
    return found


def deletion_question(place: Place, path: str) -> str:
    """What to ask before a file is deleted. It warns of what names it as a table or script."""
    name = path.rpartition("/")[2]
    owner = place.loaded.automations.get(owner_of(path) or "")
    if owner is None or path == owner.file:
        return f"Delete {name}?"
    inside = path.removeprefix(f"{owner.folder}/")
    mention = re.compile(rf"(?<![\w./-])(?:\./)?{re.escape(inside)}(?![\w./-])")
    users = [
        owner.name if file == owner.file else file
        for file in (owner.file, _ALSO_NAMED_IN.get(owner.kind, ""))
        if mention.search(_COMMENT.sub("", place.files.get(file, b"").decode(errors="replace")))
    ]
    if not users:
        return f"Delete {name}?"
    return f"{name} is used by {' and '.join(users)}. Delete it anyway?"


def _url(place: Place, path: str) -> str:
    owner = owner_of(path) or ""
    owner = owner if owner in place.loaded.automations else place.automation.name
    return bench_url(place.project, owner, tab=tab_of(path), file=path)


class NamedRow(Struct, frozen=True):
    position: int
    name: str
    sentence: sentences.Fragments

    @property
    def key(self) -> str:
        return f"{_OPENED}{self.position}"


class _NamedEditor(FormEditor):
    template = "editors/named.html"
    noun = note = glyph = first_name = used_as = ""
    start: Tree = ""
    sentence: Callable[["Tree | None"], sentences.Fragments]

    def builder(self, at: At) -> Group:
        raise NotImplementedError

    @cached_property
    def words(self) -> Vocabulary:
        return Vocabulary.shared(self.place.loaded, self.place.files)

    def parts(self, text: str) -> Parts:
        if (opened := self._opened(text)) is None:
            return {"form": []}
        at = At(find(read(text), (opened,)) or [], (opened,), "entry")
        name = fields.key_name(at, "Name")
        name.style = "full"
        return {"form": [Group("fields", [name]), self.builder(at)]}

    def press(self, name: str) -> None:
        verb, _, which = name.partition(" ")
        names = self.top.keys
        if verb == "open":
            self.draft = self.draft.but(opened=which)
        elif verb == "add-entry":
            new = unused(self.first_name, set(names))
            text = edits.set_value(self.draft.text, (new,), self.start)
            self.draft = self.draft.but(text=text, opened=f"{_OPENED}{len(names)}")
        elif verb == "delete-entry":
            if not 0 <= number(which, -1) < len(names):
                raise EditRefused(f"That {self.noun} is no longer there.")
            text = edits.remove(self.draft.text, (names[number(which)],))
            self.draft = self.draft.but(text=text, opened="")
        else:
            super().press(name)
            if self.top.keys != names:
                raise EditRefused(f"That is all that it has. Change it, or delete the {self.noun}.")

    def reopened(self, saved: EditorDraft) -> EditorDraft:
        # Someone else's change, kept in the same save, may have moved what is open.
        again = super().reopened(saved)
        return again if saved.text == self.draft.text else again.but(opened="")

    def context(self, problems: list[Problem]) -> dict[str, object]:
        top = self.top
        entries = [
            (
                NamedRow(n, name, self.sentence((top / name).value)),
                self.problems_at((name,), problems),
            )
            for n, name in enumerate(top.keys)
        ]
        uses = uses_by_name(self.place, self.draft, self.used_as)
        form = super().context(problems)["form"]
        if used := uses.get(self._opened(self.draft.text) or ""):
            name = next(each for each in controls(form) if isinstance(each, Field))
            name.hint = _caution(used)
        return {
            "form": form,
            "entries": entries,
            "stranded": self._stranded(uses),
            "lists": self.words.lists(),
        }

    def _stranded(self, uses: Mapping[str, list[Usage]]) -> list[tuple[str, list[Usage]]]:
        """The names that are still used, but that this draft or an earlier save took away."""
        saved = At(self.place.tree_of(self.draft.file)).keys
        problems = draft_problems(self.place.actor, self.place.project)

        # An input may be called `condition` too, so a name that was never saved needs a problem.
        def is_real(name: str, use: Usage) -> bool:
            said = (p.message for p in problems if p.file == use.file)
            return name in saved or any(f'"{name}".' in message for message in said)

        gone = sorted(uses.keys() - self.top.keys)
        found = ((name, [use for use in uses[name] if is_real(name, use)]) for name in gone)
        return [(name, used) for name, used in found if used]

    def _opened(self, text: str) -> str | None:
        position = number(self.draft.opened.removeprefix(_OPENED), -1)
        return dict(enumerate(At.top(text).keys)).get(position)


class ConditionsEditor(_NamedEditor):
    noun, glyph, first_name = "named condition", "tag", "new-condition"
    note = "Any rule, invariant or case can use one"
    used_as = "condition"
    start = CLAUSE
    sentence = staticmethod(sentences.truth)

    def builder(self, at: At) -> Group:
        return Conditions(self.words).section(at, ())


class ActionSetsEditor(_NamedEditor):
    noun, glyph, first_name = "action set", "layers", "new-action-set"
    note = "Steps that any rule can do"
    used_as = "do"
    start = NEW_STEPS
    sentence = staticmethod(sentences.deeds)

    def builder(self, at: At) -> Group:
        return Steps(self.words).section(at, "Steps", ())


def _caution(used: list[Usage]) -> str:
    files = ", ".join(use.file for use in used[:_FILES_NAMED])
    if more := len(used[_FILES_NAMED:]):
        files += f" and {count(more, 'other file')}"
    return f"Used in {files}. Renaming it here does not rename it there."
