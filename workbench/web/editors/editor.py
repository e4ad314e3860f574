"""What all editors have in common, and what those of a YAML document add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.http import QueryDict

from workbench.core.model.problems import Problem
from workbench.core.yaml.outline import outline, read
from workbench.core.yaml.tree import EditRefused, Path, Tree, is_null
from workbench.web.editors.drafts import EditorDraft
from workbench.web.editors.forms import filling
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Field, Widget, controls
from workbench.web.place import Place

Parts = dict[str, Sequence[Widget]]


@dataclass
class Editor:
    """A draft and the form over it. By itself it edits a file that has no form, as text."""

    place: Place
    draft: EditorDraft
    refused: filling.Refused = field(default_factory=dict)

    template = ""
    form_name = "Form"

    def obstacle(self) -> str:
        """Why the form cannot show this text, if it cannot."""
        return ""

    def fill(self, posted: QueryDict) -> None:
        """Apply the form's fields to the draft."""

    def press(self, name: str) -> None:
        """Do what one of the form's buttons stands for."""
        raise EditRefused("The form has changed under that button. Press it again.")

    def context(self, problems: list[Problem]) -> dict[str, object]:
        return {}

    def show_asked(self, query: Mapping[str, str]) -> None:
        """Open the part of the form that an address names."""

    def before_saving(self) -> None:
        """Raise EditRefused if saving could only do harm."""

    def reopened(self, saved: EditorDraft) -> EditorDraft:
        """The same place in the file as it was saved."""
        return saved.but(view=self.draft.view, opened=self.draft.opened, page=self.draft.page)

    def address(self) -> Mapping[str, str]:
        """The query parameters that lead back here. A blank one is taken out of the address."""
        return {"page": str(self.draft.page) if self.draft.page > 1 else ""}

    def write(self, text: str) -> None:
        self.draft = self.draft.but(text=text)


class FormEditor(Editor):
    """An editor with a form. Its fields and buttons are widgets, built from the draft's text."""

    template = "editors/form.html"

    def parts(self, text: str) -> Parts:
        """The form's widgets in order, under the names by which its template draws them."""
        raise NotImplementedError

    def form(self, text: str) -> list[Widget]:
        return [widget for part in self.parts(text).values() for widget in part]

    def shape_fault(self) -> str:
        """Why the form would lose something of this mapping, if it would."""
        return ""

    def obstacle(self) -> str:
        try:
            data = self.data
        except EditRefused as refusal:
            return str(refusal)
        is_mapping = is_null(data) or isinstance(data, dict)
        return self.shape_fault() if is_mapping else "It is not a mapping of keys."

    def fill(self, posted: QueryDict) -> None:
        text, self.refused = filling.fill(self.form, self.draft.text, posted)
        self.write(text)

    def press(self, name: str) -> None:
        for control in controls(self.form(self.draft.text)):
            if isinstance(control, Button) and control.name == name:
                return self.write(control.edit(self.draft.text))
        return super().press(name)

    def context(self, problems: list[Problem]) -> dict[str, Any]:
        """What was refused is back in its fields, so that it can be corrected."""
        parts = self.parts(self.draft.text)
        for shown in controls(widget for part in parts.values() for widget in part):
            if isinstance(shown, Field) and shown.name in self.refused:
                shown.value, shown.fault = self.refused[shown.name]
        return parts

    def problems_at(self, path: Path, problems: list[Problem]) -> list[Problem]:
        text = self.draft.text
        spot = outline(text).at(path) if problems else None
        if spot is None:
            return []
        first, last = (text.count("\n", 0, at) + 1 for at in (spot.start, spot.end))
        return [problem for problem in problems if first <= problem.line <= last]

    @property
    def data(self) -> Tree:
        return read(self.draft.text)

    @property
    def top(self) -> At:
        return At(self.data)

    @cached_property
    def words(self) -> Vocabulary:
        return Vocabulary.of(self.place.loaded, self.place.files, self.place.definition.name)


def unused(name: str, taken: set[str], joint: str = "-") -> str:
    numbered = (f"{name}{joint}{number}" for number in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each not in taken)
