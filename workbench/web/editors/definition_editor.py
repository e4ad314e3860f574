"""What the editors of rule sets, actions and assistants share: their invariants."""

from collections.abc import Mapping

from workbench.core.model.problems import Problem
from workbench.web.editors.drafts import EditorDraft
from workbench.web.editors.editor import FormEditor
from workbench.web.editors.forms import invariants
from workbench.web.editors.forms.widgets import At, Widget
from workbench.web.forms import number


class DefinitionEditor(FormEditor):
    def own_form(self, text: str) -> list[Widget]:
        """All of the form but the open invariant."""
        raise NotImplementedError

    @property
    def takes_invariants(self) -> bool:
        return True

    def form(self, text: str) -> list[Widget]:
        return [*self.own_form(text), *self._invariant_form(text)]

    def press(self, name: str) -> None:
        verb, _, which = name.partition(" ")
        if verb == "open":
            self.draft = self.draft.but(opened=which)
        elif verb == "add-invariant":
            self._add_invariant()
        elif verb == "delete-invariant":
            self.write(invariants.remove(self.draft.text, number(which, -1)))
            if invariants.position_in(self.draft.opened) >= 0:
                self.draft = self.draft.but(opened="")
        else:
            super().press(name)

    def show_asked(self, query: Mapping[str, str]) -> None:
        for row in invariants.rows(self.data):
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
        listed = [] if self.obstacle() else invariants.rows(self.data)
        invariant = next((row.name for row in listed if row.key == self.draft.opened), "")
        return {**super().address(), "add": "", "invariant": invariant}

    def context(self, problems: list[Problem]) -> dict[str, object]:
        return {
            "invariants": [
                (row, self.problems_at((*invariants.PATH, row.position), problems))
                for row in invariants.rows(self.data)
            ],
            "invariant_form": self.marked(self._invariant_form(self.draft.text)),
            "offers_invariant": self.place.can_edit and self.takes_invariants,
            "lists": self.words.lists(),
        }

    def _invariant_form(self, text: str) -> list[Widget]:
        position = invariants.position_in(self.draft.opened)
        return invariants.invariant_form(At.top(text), position, self.words)

    def _add_invariant(self) -> None:
        self.write(invariants.add(self.draft.text))
        self.draft = self.draft.but(opened=invariants.rows(self.data)[-1].key)
