"""A piece of evidence, as a form. Its file stays JSON."""

import re
from functools import partial
from itertools import pairwise

import msgspec

from workbench.web.editors.editor import FormEditor
from workbench.web.editors.forms.widgets import Field, Group, Line, Widget, Words

_FIELDS = {
    "key": ("Key", "text", "half"),
    "title": ("Title", "text", "half"),
    "when": ("When", "area", "full"),
    "expectedBehavior": ("The assistant should", "area", "full"),
}
_NOTE = "A saved change reaches the model once a reviewer promotes it."
_TOKEN = re.compile(r"""("(?:[^"\\]|\\.)*")(\s*:\s*)?|[{}\[\]]""")


class EvidenceEditor(FormEditor):
    def obstacle(self) -> str:
        try:
            _texts(self.draft.text)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return f"It is not one JSON object with text for {', '.join(_FIELDS)}."
        return ""

    def form(self, text: str) -> list[Widget]:
        shown: list[Line | Group | Field] = []
        for key, value in _texts(text).items():
            label, kind, style = _FIELDS[key]
            kind = "area" if "\n" in value else kind
            change = partial(_changed, key)
            shown.append(Field(kind, f"f.{key}:value", label, value, change, style=style))
        notes = [_NOTE]
        if others := [key for key in _members(text) if key not in _FIELDS]:
            notes.append(f"Kept as written, and edited in the JSON: {', '.join(others)}")
        return [Group("fields", shown), *(Line([Words(note, "hint")]) for note in notes)]


def _members(text: str) -> dict[str, msgspec.Raw]:
    """Left as they are written, so that no number is spelled anew."""
    return msgspec.json.decode(text, type=dict[str, msgspec.Raw])


def _texts(text: str) -> dict[str, str]:
    members = _members(text)
    return {key: msgspec.json.decode(members.get(key, b'""'), type=str) for key in _FIELDS}


def _changed(key: str, text: str, entered: str) -> str:
    if (span := _span(text, key)) is not None:
        return text[: span[0]] + msgspec.json.encode(entered.strip()).decode() + text[span[1] :]
    changed = msgspec.json.encode({**_members(text), key: entered.strip()})
    return msgspec.json.format(changed, indent=2).decode() + "\n"


def _span(text: str, key: str) -> tuple[int, int] | None:
    """Where the text of that top-level key is written. The last counts, as it does when read."""
    depth, found = 0, None
    for token, following in pairwise(_TOKEN.finditer(text)):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if depth == 1 and token[2] and msgspec.json.decode(token[1]) == key:
            found = following.span()
    return found
