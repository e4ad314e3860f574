"""A rule set's invariants: their list, adding and removing one, and the form of each.

An invariant must hold on every input. It is a condition, and the same expectations as a case's.
"""

from msgspec import Struct

from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, Tree
from workbench.web.editors.editor import unused
from workbench.web.editors.forms import declarations, fields
from workbench.web.editors.forms.conditions import Conditions
from workbench.web.editors.forms.expectations import Expectations
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Group, Widget
from workbench.web.editors.sentences import Pieces, promise
from workbench.web.forms import number

PATH = ("invariants",)
ORDER = ("name", "description", "when", "expected")
_OPENED = "invariant-"
_UNDECIDED = (
    "Safety cannot decide what is about the reply, topics or citations. Put that in a case."
)


def invariant_form(top: At, position: int, words: Vocabulary) -> list[Widget]:
    listed = top.down(PATH).members()
    if not 0 <= position < len(listed):
        return []
    at = listed[position].named("invariant")
    if not isinstance(at.value, dict):
        return [fields.as_written(at, "Invariant")]
    why = "Why it must hold (optional)"
    about = fields.optional(at / "description", "Description", ORDER, why, "half")
    return [
        Group("fields", [fields.entry(at / "name", "Name", fields.TEXT, "half"), about]),
        Conditions(words, allows_ai=False).section(at / "when", ORDER),
        Expectations(words, at / "expected", of_invariant=True).section("Must hold"),
        *([fields.note(_UNDECIDED)] if words.converses else []),
        *fields.kept(at, ORDER),
    ]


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
        InvariantRow(position, (at / "name").text, (at / "description").text, promise(at.value))
        for position, at in enumerate(At(data).down(PATH).members())
    ]


def position_in(opened: str) -> int:
    """-1 if what is open is no invariant."""
    return number(opened.removeprefix(_OPENED), -1) if opened.startswith(_OPENED) else -1


def add(text: str) -> str:
    name = unused("new-invariant", {row.name for row in rows(read(text))})
    return fields.appending(PATH, {"name": name}, declarations.ORDER)(text)


def remove(text: str, position: int) -> str:
    listed = At.top(text).down(PATH).members()
    if not 0 <= position < len(listed):
        raise EditRefused("That invariant is no longer there.")
    return edits.remove(text, listed[position].path if listed[1:] else PATH)
