"""A rule set's invariants as its editor lists them, and adding and removing one."""

from msgspec import Struct

from workbench.core.formats.editing import edits
from workbench.core.formats.editing.outline import read
from workbench.core.formats.editing.tree import EditRefused, Tree, find
from workbench.web.editors.editor import unused
from workbench.web.editors.forms import fields, settings, typed
from workbench.web.editors.forms.invariants import PATH
from workbench.web.editors.forms.widgets import At
from workbench.web.editors.sentences import Pieces, promise
from workbench.web.named import number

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
    return fields.appending(PATH, {"name": name}, settings.ORDER)(text)


def remove(text: str, position: int) -> str:
    listed = fields.members(At(PATH), find(read(text), PATH))
    if not 0 <= position < len(listed):
        raise EditRefused("That invariant is no longer there.")
    return edits.remove(text, listed[position][0].path if listed[1:] else PATH)
