"""One Bot Framework activity: who sent it, and what a person sees of it.

Activities are other people's JSON: any part may be absent or of the wrong type.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json
from workbench.core.language.values import Value

_CARD = "application/vnd.microsoft.card."
_SIGN_IN_CARDS = {"oauth", "signin"}
_PLAIN_CARDS = {"hero", "thumbnail", "receipt", *_SIGN_IN_CARDS}
_MEDIA_CARDS = {"animation", "audio", "video"}
_PLAIN_WORDS = ("title", "subtitle", "text", "quantity", "price", "tax", "vat", "total")
_INPUT_WORDS = ("label", "title", "placeholder")
# The elements of an adaptive card that can be read, each with the keys that hold its own words.
_ELEMENTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("AdaptiveCard", "Container", "ColumnSet", "Column", "ActionSet"), ()),
    **dict.fromkeys(("Table", "TableRow", "TableCell", "Carousel", "CarouselPage"), ()),
    **dict.fromkeys(("Image", "ImageSet", "Icon", "FactSet", "RichTextBlock"), ()),
    **dict.fromkeys(("Input.Toggle", "Input.ChoiceSet", "Input.Rating"), _INPUT_WORDS),
    **dict.fromkeys(
        ("Input.Text", "Input.Number", "Input.Date", "Input.Time"), (*_INPUT_WORDS, "value")
    ),
    "TextBlock": ("text",),
    "Badge": ("text",),
    "CodeBlock": ("codeSnippet",),
    "CompoundButton": ("title", "description", "badge"),
}
# Where an element keeps others, with the type that they have if they name none.
_CHILDREN = {
    "body": "",
    "items": "",
    "columns": "Column",
    "rows": "TableRow",
    "cells": "TableCell",
    "pages": "CarouselPage",
    "actions": "Action.Submit",
}


def at(value: Value, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_in(value: Value, *path: str) -> str:
    found = at(value, *path)
    return found.strip() if isinstance(found, str) else ""


def list_in(value: Value, *path: str) -> list[Value]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def decoded(value: Value) -> Value:
    """What a text of JSON holds. Anything else stays as it is."""
    try:
        return from_json(value) if isinstance(value, str) else value
    except BadValue:
        return value


def names_of(activity: Value) -> set[str]:
    """An event is named by either key, and live ones differ in this from stored ones."""
    return {text_in(activity, "name"), text_in(activity, "valueType")} - {""}


def is_from_bot(activity: Value, user_id: str | None = None) -> bool:
    """Stored transcripts number the roles, and an echo of the user's message may have none."""
    if not isinstance(activity, dict) or (user_id and at(activity, "from", "id") == user_id):
        return False
    return str(at(activity, "from", "role")).lower() not in ("user", "1")


def is_message(activity: Value) -> bool:
    """The test pane writes notes to the maker as messages, in the role `debug`."""
    is_note = text_in(activity, "from", "role").lower() == "debug"
    return text_in(activity, "type").lower() == "message" and not is_note


def is_handoff(activity: Value) -> bool:
    """A contact centre's own event is named after it, as in `GenesysHandoff`."""
    names = {name.lower() for name in (text_in(activity, "type"), *names_of(activity))}
    return any(
        name.endswith("handoff") or name in ("handoff.initiate", "escalationrequested")
        for name in names
    )


def is_sign_in_card(attachment: Value) -> bool:
    return _card_kind(attachment) in _SIGN_IN_CARDS


class Shown:
    """What a person sees of one message: its text, its cards, then its buttons."""

    def __init__(self, message: Value) -> None:
        self.words: list[str] = [message["text"]] if text_in(message, "text") else []
        self.buttons: list[str] = []
        self.unread: list[str] = []  # the types of what may hold more words
        for attachment in list_in(message, "attachments"):
            self._attachment(attachment)
        self._buttons(list_in(message, "suggestedActions", "actions"))

    def _attachment(self, attachment: Value) -> None:
        kind, content = _card_kind(attachment), at(attachment, "content")
        card = decoded(content)
        if kind in ("text/plain", "text/markdown") and isinstance(content, str):
            self.words += _words(attachment, "content")
        elif kind == "adaptive" and isinstance(card, dict):
            self._element(card, "AdaptiveCard", "Action.ToggleVisibility" in str(card))
        elif kind in _PLAIN_CARDS | _MEDIA_CARDS and isinstance(card, dict):
            self.words += _words(card, *_PLAIN_WORDS[:3])
            self.words += _pairs(list_in(card, "facts"), "key")
            for item in list_in(card, "items"):
                self.words += _words(item, *_PLAIN_WORDS)
            self.words += _words(card, *_PLAIN_WORDS[3:])
            self._buttons(list_in(card, "buttons"))
            self.unread += [f"{kind} card"] * (kind in _MEDIA_CARDS)
        else:
            self.unread.append(text_in(attachment, "contentType") or "no type")

    def _element(self, element: Value, usual: str, can_unfold: bool) -> None:
        """What one click unfolds counts as shown."""
        if at(element, "isVisible") is False and not can_unfold:
            return
        kind = text_in(element, "type") or usual
        if kind.startswith("Action."):
            self._buttons([element])
            if card := at(element, "card"):
                self._element(card, "AdaptiveCard", can_unfold)
            return
        if kind not in _ELEMENTS:
            self.unread.append(f"{kind or 'an element of no type'} in an adaptive card")
            return
        self.words += _words(element, *_ELEMENTS[kind])
        self.words += _pairs(list_in(element, "facts"), "title")
        runs = (at(each, "text") or each for each in list_in(element, "inlines"))
        self.words += filter(None, ["".join(run for run in runs if isinstance(run, str))])
        self._buttons(list_in(element, "choices"))
        for key, inner in _CHILDREN.items():
            for child in list_in(element, key):
                self._element(child, inner, can_unfold)

    def _buttons(self, actions: list[Value]) -> None:
        for action in actions:
            is_echo = text_in(action, "type") == "imBack"  # with no title, it shows its value
            self.buttons += _words(action, "title", *["value"] * is_echo)[:1]


def reply_text(activities: Iterable[Value]) -> str | None:
    """All the words in the bot's messages, joined by line breaks, or None if there are none."""
    shown = (Shown(each) for each in activities if is_message(each) and is_from_bot(each))
    return "\n".join(line for each in shown for line in (*each.words, *each.buttons)) or None


def _card_kind(attachment: Value) -> str:
    return text_in(attachment, "contentType").lower().removeprefix(_CARD)


def _words(holder: Value, *keys: str) -> list[str]:
    """A card that is filled from data may hold a number where text belongs."""
    found = (at(holder, key) for key in keys)
    plain = (each for each in found if not isinstance(each, dict | list | bool | None))
    return [text for each in plain if (text := str(each).strip())]


def _pairs(facts: list[Value], key: str) -> Iterator[str]:
    return filter(None, (" ".join(_words(fact, key, "value")) for fact in facts))
