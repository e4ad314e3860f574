"""What must hold on every input: a condition, and the same expectations as a case's."""

from workbench.core.formats.editing.tree import Tree, find
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.conditions import Conditions
from workbench.web.editors.forms.expectations import Expectations
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Group, Line, Widget, Words

PATH = ("invariants",)
ORDER = ("name", "description", "when", "expected")
_UNDECIDED = (
    "Safety cannot decide what is about the reply, topics or citations. Put that in a case."
)


def invariant_form(data: Tree, position: int, words: Vocabulary) -> list[Widget]:
    listed = fields.members(At(PATH), find(data, PATH))
    if not 0 <= position < len(listed):
        return []
    place, invariant = listed[position]
    at = At(place.path, "invariant")
    if not isinstance(invariant, dict):
        return [fields.as_written(at, invariant, "Invariant")]
    name = fields.entry(at / "name", invariant.get("name"), "Name", fields.TEXT, style="half")
    about = fields.entry(
        at / "description",
        invariant.get("description"),
        "Description",
        fields.TEXT,
        order=ORDER,
        placeholder="Why it must hold (optional)",
        style="half",
    )
    expected = Expectations(words, at / "expected", invariant.get("expected"), of_invariant=True)
    return [
        Group("fields", [name, about]),
        Conditions(words, allows_ai=False).section(at / "when", invariant.get("when"), ORDER),
        expected.section("Must hold"),
        *([Line([Words(_UNDECIDED, "hint")])] if words.converses else []),
        *fields.kept(invariant, ORDER),
    ]
