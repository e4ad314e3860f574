"""Applies a submitted form to its document."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from workbench.core.yaml.encoding import with_line_feeds
from workbench.core.yaml.tree import EditRefused
from workbench.web.editors.forms.widgets import Button, Field, Widget, controls

Build = Callable[[str], list[Widget]]


@dataclass
class Filled:
    """The document afterwards, and what was typed in the fields that were refused, with why."""

    text: str
    refused: dict[str, tuple[str, str]] = field(default_factory=dict)


def fill(build: Build, text: str, posted: Mapping[str, object]) -> Filled:
    """Apply each field that differs from what the form showed. The others are not touched."""
    entered = {name: with_line_feeds(str(posted[name])) for name in posted}
    changed = [
        shown
        for shown in _fields(build(text)).values()
        if entered.get(shown.name, shown.value) not in _untouched(shown)
    ]
    filled = Filled(text)
    changed.sort(key=lambda shown: shown.effect)
    _apply(build, changed, entered, filled)
    # A choice beside a refused field may have answered its question: "formula", for one.
    again = [shown for shown in changed if filled.refused.pop(shown.name, None)]
    _apply(build, again, entered, filled)
    return filled


def _apply(build: Build, changed: list[Field], entered: Mapping[str, str], filled: Filled) -> None:
    for shown in changed:
        # Built again each time, since a renamed key moves the places below it.
        if current := _fields(build(filled.text)).get(shown.name):
            try:
                filled.text = current.change(filled.text, entered[shown.name])
            except EditRefused as refusal:
                filled.refused[shown.name] = entered[shown.name], str(refusal)


def press(build: Build, text: str, name: str) -> str:
    for control in controls(build(text)):
        if isinstance(control, Button) and control.name == name:
            return control.edit(text)
    raise EditRefused("The form has changed under that button. Press it again.")


def mark(form: list[Widget], refused: Mapping[str, tuple[str, str]]) -> list[Widget]:
    """Put what was refused back in its fields, so that it can be corrected."""
    for name, shown in _fields(form).items():
        if name in refused:
            shown.value, shown.fault = refused[name]
    return form


def _untouched(shown: Field) -> tuple[str, ...]:
    """A browser replaces NUL, and takes the line breaks out of a one-line field."""
    lines = with_line_feeds(shown.value)
    sent = lines.replace("\0", "\ufffd")
    return shown.value, lines, sent.replace("\n", "") if shown.kind == "text" else sent


def _fields(form: list[Widget]) -> dict[str, Field]:
    return {control.name: control for control in controls(form) if isinstance(control, Field)}
