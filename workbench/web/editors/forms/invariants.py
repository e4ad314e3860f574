"""A rule set's invariants: their list, adding and removing one, and the form of each.

An invariant must hold on every input. It is a condition, and the same expectations as a case's.
"""

from msgspec import Struct

from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, Tree, find
from workbench.web.editors.editor import unused
from workbench.web.editors.forms import declarations, fields, typed
from workbench.web.editors.forms.conditions import Conditions
from workbench.web.editors.forms.expectations import Expectations
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Group, Line, Widget, Words
from workbench.web.editors.sentences import Pieces, promise
from workbench.web.forms import number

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


_OPENED = "invariant-"


class InvariantRow(Struct, frozen=True):
    position: int
    name: str
    description: str
    sentence: Pieces

    @property
    def key(self) -> str:
        """What the draft's `opened` holds while this one is open."""
        return f"{_OPENED}{self.position}"


def rows(data: Tree) -> list[InvariantRow]:
    return [
        InvariantRow(
            position,
            typed.shown_text(find(each, ("name",))),
            typed.shown_text(find(each, ("description",))),
            promise(each),
        )
        for position, each in enumerate(typed.as_list(find(data, PATH)))
    ]


def position_in(opened: str) -> int:
    """-1 if what is open is no invariant."""
    return number(opened.removeprefix(_OPENED), -1) if opened.startswith(_OPENED) else -1


def add(text: str) -> str:
    name = unused("new-invariant", {row.name for row in rows(read(text))})
    return fields.appending(PATH, {"name": name}, declarations.ORDER)(text)


def remove(text: str, position: int) -> str:
    listed = fields.members(At(PATH), find(read(text), PATH))
    if not 0 <= position < len(listed):
        raise EditRefused("That invariant is no longer there.")
    return edits.remove(text, listed[position][0].path if listed[1:] else PATH)
