"""Takes card numbers, IBANs, e-mail addresses and phone numbers out of what users wrote.

A reader gets a mask. A case gets stand-ins, which are meant for examples, yet well formed: an
assistant that asks for an address accepts one, so a replayed conversation takes the same path.
"""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from workbench.core.assistants.transcripts.payments import Span, cards_in, ibans_in
from workbench.core.assistants.transcripts.records import Transcript, Turn
from workbench.core.model.outside import MASK

EMAIL, PHONE = "user@example.com", "+1 202 555 0100"
CARD, IBAN = "4000 0566 5566 5556", "GB05 TEST 0000 0000 0000 00"
_EMAIL = re.compile(r"(?<![\w.%+-])\w[\w.%+'-]{0,80}(?:@|%40)[\w-]{1,63}(?:\.[\w-]{1,63})+")
_GAP = r"[ \u00a0\u202f./\u2010-\u2015-]"
_TIME = r"(?:\d{4}[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./](?:19|20)\d\d|\d\d?:\d\d)(?![-./]?\d)"
_NUMBER = re.compile(
    rf"(?P<time>(?<!\d){_TIME})"
    rf"|(?<![\dA-Za-z])(?<![\dA-Z]-)\(?\+?\d(?:(?:\)?{_GAP}{{0,3}}\(?(?!{_TIME})|)\d){{6,}}"
)
_KINDS = "order|invoice|ticket|case|account|tracking|serial|reference|ref|id|sku"
_ASKS_REFERENCE = re.compile(rf"\b(?:{_KINDS}) (?:number|id)\b", re.IGNORECASE)
_REFERENCE = re.compile(
    rf"(?:\b(?:{_KINDS})"
    r"(?: (?:number|no\.?|id))?(?: is)?[ :#]*|[$€£] ?)$",
    re.IGNORECASE,
)
_CALLING = re.compile(r"\b(?:(?:tele)?phone|call|tel|mobile|cell|fax|text|whatsapp)\b", re.I)
_LOCAL = re.compile(r"\d{3}[-. ]\d{4}|\d{4} \d{4}|\d\d(?: \d\d){3}")


def mask(text: str, prompt: str = "") -> str:
    """`prompt` is what the text answers. Asked for an order's number, a user gives no phone's."""
    return _without(text, prompt, IBAN, CARD, EMAIL, PHONE)


def conceal(text: str, prompt: str = "") -> str:
    """For a reader, who must not take a stand-in for what was said."""
    return _without(text, prompt, MASK, MASK, MASK, MASK)


def concealed(transcript: Transcript) -> Transcript:
    """For a reader: what either side said, its cards, its tools' calls and its activities."""
    prompts = ("", *(turn.reply for turn in transcript.turns))
    return replace(
        transcript,
        outcome_reason=conceal(transcript.outcome_reason),
        turns=tuple(map(_concealed_turn, transcript.turns, prompts)),
        citations=_within(transcript.citations),
        activities=_within(transcript.activities),
    )


def _concealed_turn(turn: Turn, prompt: str) -> Turn:
    calls = (
        replace(c, inputs=_within(c.inputs), outputs=_within(c.outputs), error=_within(c.error))
        for c in turn.calls
    )
    rest = {
        name: _within(getattr(turn, name)) for name in ("replies", "value", "citations", "errors")
    }
    return replace(turn, message=conceal(turn.message, prompt), calls=tuple(calls), **rest)


def _within(value: Any) -> Any:
    if isinstance(value, dict):
        return {_within(key): _within(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_within, value))
    if isinstance(value, int | Decimal) and any(cards_in(str(value).partition(".")[0])):
        return MASK
    return conceal(value) if isinstance(value, str) else value


def _without(text: str, prompt: str, iban: str, card: str, email: str, phone: str) -> str:
    """An IBAN's digits can pass for a card's, and a card's for a phone's, hence the order."""

    def without_cards(rest: str) -> str:
        return _swapped(rest, cards_in(rest), card, without_contacts)

    def without_contacts(rest: str) -> str:
        return _without_contacts(rest, prompt, email, phone)

    return _swapped(text, ibans_in(text), iban, without_cards)


def _swapped(text: str, spans: Iterable[Span], stand_in: str, rest: Callable[[str], str]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return stand_in.join(rest(text[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True))


def _without_contacts(text: str, prompt: str, email: str, phone: str) -> str:
    if text.isdecimal() and _ASKS_REFERENCE.search(prompt) and not _CALLING.search(prompt):
        return text
    if "@" in text or "%40" in text:
        text = _EMAIL.sub(email, text)
    return _NUMBER.sub(lambda found: phone if _is_phone(found) else found[0], text)


def _is_phone(found: re.Match[str]) -> bool:
    """A long number is masked unless it is said to be something else, such as an order's."""
    number, before = found[0], found.string[max(found.start() - 30, 0) : found.start()]
    if found["time"]:
        return False
    if "+" in number:
        return True
    if _REFERENCE.search(before):
        return False
    is_long = sum(map(str.isdigit, number)) >= 9
    return is_long or bool(_LOCAL.fullmatch(number) or _CALLING.search(before))
