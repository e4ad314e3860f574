"""What forms are made of: controls in lines, and lines in groups."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from workbench.core.yaml.tree import Path

Edit = Callable[[str], str]
Change = Callable[[str, str], str]


class ButtonAction(IntEnum):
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
    effect: ButtonAction = ButtonAction.VALUE
    options: list[tuple[str, str]] = field(default_factory=list)
    suggests: str = ""
    placeholder: str = ""
    style: str = ""
    hint: str = ""
    fault: str = ""
    beside: str = ""

    @property
    def redraws(self) -> bool:
        return self.effect is ButtonAction.SHAPE


@dataclass
class Button:
    name: str
    label: str
    icon: str
    edit: Edit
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
    children: "list[Line | Group | Field]"
    title: str = ""
    head: Line | None = None
    adders: list[Button | Menu] = field(default_factory=list)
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
    """A place in the document, and its name in the form, which a renamed key does not change."""

    path: Path = ()
    name: str = "f"

    def __truediv__(self, step: str | int) -> "At":
        return At((*self.path, step), f"{self.name}.{step}")

    def entry(self, key: str, position: int) -> "At":
        return At((*self.path, key), f"{self.name}.{position}")

    def inside(self, step: str | int) -> "At":
        """A step down under the same name, for a field that a choice beside it moves there."""
        return At((*self.path, step), self.name)

    def named(self, name: str) -> "At":
        return At(self.path, f"{self.name}.{name}")

    def id(self, role: str) -> str:
        return f"{self.name}:{role}"
