"""What forms are made of: controls in lines, and lines in groups."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from workbench.core.yaml import typed
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import Path, Tree, find

Edit = Callable[[str], str]
Change = Callable[[str, str], str]


class FieldEffect(IntEnum):
    """What a change does to the form, in the order in which changes are applied."""

    VALUE = 0
    SHAPE = 1
    NAME = 2


@dataclass
class Field:
    """`kind` is text, password, area, select, radio or check.

    `change` takes the document and what was typed. `beside` is a template that follows a select
    or an area.
    """

    kind: str
    name: str
    label: str
    value: str
    change: Change
    effect: FieldEffect = FieldEffect.VALUE
    options: list[tuple[str, str]] = field(default_factory=list)
    suggests: str = ""
    placeholder: str = ""
    style: str = ""
    hint: str = ""
    fault: str = ""
    beside: str = ""

    @property
    def redraws(self) -> bool:
        return self.effect is FieldEffect.SHAPE


@dataclass
class Button:
    """With `renames`, it opens the dialog that renames that key, in place of an edit."""

    name: str
    label: str
    icon: str
    edit: Edit
    renames: str = ""
    kind = "button"


@dataclass
class Menu:
    name: str
    label: str
    buttons: list[Button]
    kind = "menu"


@dataclass
class Words:
    text: str
    style: str = "muted"
    kind = "words"


@dataclass
class Line:
    """Controls side by side. Its `actions` stand at its end, in a menu if there are several."""

    parts: list[Field | Words]
    actions: list[Button] = field(default_factory=list)
    style: str = ""
    kind = "line"


@dataclass
class Group:
    """`style` is section (with a title), nest (indented), step (head on the left) or fields."""

    style: str
    children: "Sequence[Widget]"
    title: str = ""
    head: Line | None = None
    adders: Sequence[Button | Menu] = ()
    kind = "group"


Widget = Field | Button | Menu | Words | Line | Group


def controls(widgets: Iterable[Widget]) -> Iterator[Field | Button]:
    for widget in widgets:
        if isinstance(widget, Field | Button):
            yield widget
        elif isinstance(widget, Menu):
            yield from widget.buttons
        elif isinstance(widget, Line):
            yield from controls([*widget.parts, *widget.actions])
        elif isinstance(widget, Group):
            head = [widget.head] if widget.head else []
            yield from controls([*head, *widget.children, *widget.adders])


@dataclass(frozen=True)
class At:
    """A place in the document, and what is written there, if anything is.

    `name` is the place's name in the form, which a renamed key does not change.
    """

    value: "Tree | None"
    path: Path = ()
    name: str = "f"

    @classmethod
    def top(cls, text: str) -> "At":
        return cls(read(text))

    def __truediv__(self, step: str | int) -> "At":
        return self.down((step,))

    def down(self, steps: Path) -> "At":
        name = ".".join(map(str, (self.name, *steps)))
        return At(find(self.value, steps), (*self.path, *steps), name)

    def inside(self, step: str | int) -> "At":
        """A step down under the same name, for a field that a choice beside it moves there."""
        return (self / step).named(self.name)

    def named(self, name: str) -> "At":
        return At(self.value, self.path, name)

    def id(self, role: str) -> str:
        return f"{self.name}:{role}"

    def members(self) -> list["At"]:
        """Of a list. A lone member stands in the list's own place."""
        if isinstance(self.value, list):
            return [self / position for position in range(len(self.value))]
        return [self] if typed.as_list(self.value) else []

    def entries(self) -> list["At"]:
        """Of a mapping, named by their positions."""
        return [(self / key).named(f"{self.name}.{n}") for n, key in enumerate(self.keys)]

    @property
    def keys(self) -> list[str]:
        return list(self.value) if isinstance(self.value, dict) else []

    @property
    def text(self) -> str:
        return typed.shown_text(self.value)

    @property
    def is_written(self) -> bool:
        return self.value is not None
