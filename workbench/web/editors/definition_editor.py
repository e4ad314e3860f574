"""What the editors of rule sets, actions and assistants share: their invariants.

An invariant must hold on every input. It is a condition, and the same expectations as a case's.
"""

from collections.abc import Mapping

from msgspec import Struct

from workbench.core.formats.sentences import Fragments, promise
from workbench.core.model.problems import Problem
from workbench.core.yaml import edits
from workbench.core.yaml.tree import EditRefused, Tree
from workbench.web.editors.drafts import EditorDraft
from workbench.web.editors.editor import FormEditor, Parts, unused
from workbench.web.editors.forms import declarations, fields
from workbench.web.editors.forms.conditions import Conditions
from workbench.web.editors.forms.expectations import Expectations
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Group, Widget
from workbench.web.forms import number

_PATH = ("invariants",)
_ORDER = ("name", "description", "when", "expected")
_OPENED = "invariant-"
_UNDECIDED = (
    "Safety cannot decide what is about the reply, topics or citations. Put that in a case."
)


class InvariantRow(Struct, frozen=True):
    position: int
    name: str
    description: str
    sentence: Fragments

    @property
    def key(self) -> str:
        """What the draft's `opened` holds while this one is open."""
        return f"{_OPENED}{self.position}"


def invariants_in(data: Tree) -> list[InvariantRow]:
    return [
        InvariantRow(position, (at / "name").text, (at / "description").text, promise(at.value))
        for position, at in enumerate(At(data).down(_PATH).members())
    ]


class DefinitionEditor(FormEditor):
    @property
    def takes_invariants(self) -> bool:
        return True

    def parts(self, text: str) -> Parts:
        listed = enumerate(At.top(text).down(_PATH).members())
        at = next((at for n, at in listed if f"{_OPENED}{n}" == self.draft.opened), None)
        return {"invariant_form": _form(at.named("invariant"), self.words) if at else []}

    def press(self, name: str) -> None:
        verb, _, which = name.partition(" ")
        if verb == "open":
            self.draft = self.draft.but(opened=which)
        elif verb == "add-invariant":
            self._add_invariant()
        elif verb == "delete-invariant":
            self._delete_invariant(number(which, -1))
        else:
            super().press(name)

    def show_asked(self, query: Mapping[str, str]) -> None:
        for row in invariants_in(self.data):
            if row.name and row.name == query.get("invariant"):
                self.draft = self.draft.but(opened=row.key)
        if query.get("add") == "invariant" and self.place.can_edit and self.takes_invariants:
            self._add_invariant()

    def reopened(self, saved: EditorDraft) -> EditorDraft:
        again = type(self)(self.place, super().reopened(saved))
        # Someone else's change, kept in the same save, may have moved what is open.
        if saved.text != self.draft.text and not again.obstacle():
            address = self.address()
            if address.get("rule") or address.get("invariant"):
                again.draft = again.draft.but(opened="")
            again.show_asked(address)
        return again.draft

    def address(self) -> Mapping[str, str]:
        listed = [] if self.obstacle() else invariants_in(self.data)
        invariant = next((row.name for row in listed if row.key == self.draft.opened), "")
        return {**super().address(), "add": "", "invariant": invariant}

    def context(self, problems: list[Problem]) -> dict[str, object]:
        return {
            **super().context(problems),
            "invariants": [
                (row, self.problems_at((*_PATH, row.position), problems))
                for row in invariants_in(self.data)
            ],
            "offers_invariant": self.place.can_edit and self.takes_invariants,
            "lists": self.words.lists(),
        }

    def _add_invariant(self) -> None:
        name = unused("new-invariant", {row.name for row in invariants_in(self.data)})
        self.write(fields.appending(_PATH, {"name": name}, declarations.ORDER)(self.draft.text))
        self.draft = self.draft.but(opened=invariants_in(self.data)[-1].key)

    def _delete_invariant(self, position: int) -> None:
        listed = self.top.down(_PATH).members()
        if not 0 <= position < len(listed):
            raise EditRefused("That invariant is no longer there.")
        self.write(edits.remove(self.draft.text, listed[position].path if listed[1:] else _PATH))
        if self.draft.opened.startswith(_OPENED):
            self.draft = self.draft.but(opened="")


def _form(at: At, words: Vocabulary) -> list[Widget]:
    if not isinstance(at.value, dict):
        return [fields.as_written(at, "Invariant")]
    why = "Why it must hold (optional)"
    about = fields.optional(at / "description", "Description", _ORDER, why, "half")
    return [
        Group("fields", [fields.entry(at / "name", "Name", fields.TEXT, "half"), about]),
        Conditions(words, allows_ai=False).section(at / "when", _ORDER),
        Expectations(words, at / "expected", of_invariant=True).section("Must hold"),
        *([fields.note(_UNDECIDED)] if words.converses else []),
        *fields.kept(at, _ORDER),
    ]
