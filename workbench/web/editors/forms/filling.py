"""Applies a submitted form to its document."""

from collections.abc import Callable, Mapping

from workbench.core.yaml.encoding import with_line_feeds
from workbench.core.yaml.tree import EditRefused
from workbench.web.editors.forms.widgets import Field, Widget, controls

Build = Callable[[str], list[Widget]]
# By a field's name: what was typed in it, and why it was refused.
Refused = dict[str, tuple[str, str]]


def fill(build: Build, text: str, posted: Mapping[str, object]) -> tuple[str, Refused]:
    """Apply each field that differs from what the form showed. The others are not touched."""
    entered = {name: with_line_feeds(str(posted[name])) for name in posted}
    changed = [
        shown
        for shown in _fields(build(text)).values()
        if entered.get(shown.name, shown.value) not in _untouched(shown)
    ]
    changed.sort(key=lambda shown: shown.effect)
    text, refused = _apply(build, text, {shown.name: entered[shown.name] for shown in changed})
    # A choice beside a refused field may have answered its question: "formula", for one.
    return _apply(build, text, {name: entered[name] for name in refused})


def _apply(build: Build, text: str, changes: Mapping[str, str]) -> tuple[str, Refused]:
    refused = {}
    for name, entered in changes.items():
        # Built again each time, since a renamed key moves the places below it.
        if current := _fields(build(text)).get(name):
            try:
                text = current.change(text, entered)
            except EditRefused as refusal:
                refused[name] = entered, str(refusal)
    return text, refused


def _untouched(shown: Field) -> tuple[str, ...]:
    """A browser replaces NUL, and takes the line breaks out of a one-line field."""
    lines = with_line_feeds(shown.value)
    sent = lines.replace("\0", "\ufffd")
    return shown.value, lines, sent.replace("\n", "") if shown.kind == "text" else sent


def _fields(form: list[Widget]) -> dict[str, Field]:
    return {control.name: control for control in controls(form) if isinstance(control, Field)}
