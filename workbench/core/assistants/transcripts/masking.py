"""Takes card numbers, IBANs, e-mail addresses and phone numbers out of what users wrote.

A reader gets a mask. A case gets stand-ins, which are meant for examples, yet well formed: an
assistant that asks for an address accepts one, so a replayed conversation takes the same path.

Cards and IBANs are found by their check digits or their layout. One with a slip in it still gives
away nearly all of a real one, so the layout alone can be enough.
"""

import re
import string
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from workbench.core.assistants.transcripts.records import Transcript, Turn
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.model.outside import MASK

Span = tuple[int, int]
Swap = Callable[[str, str], str]  # from the usual stand-in and what was found, to what is written

_DIGIT_GAP = r"(?:[\s_.,\u2010-\u2015-]|%20){1,3}"
_DIGITS = re.compile(rf"\d(?:(?:{_DIGIT_GAP})?\d){{11,}}")
_GROUP = re.compile(r"%20|(\d+)")
_SAYS_CARD = re.compile(r"(?i)\b(?:card|visa|mastercard|amex|cc)\b[^\d\n]{0,20}$")
# By length. At the other lengths, times in milliseconds and many order numbers start with 0 or 1.
_FIRST_DIGITS = {12: range(5, 7), 15: range(1, 7), 16: range(10)}
_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)
_LETTERS = {ord(each): str(int(each, 36)) for each in string.ascii_letters}
_HASH = re.compile(r"(?:\d*[a-f]){7}[\da-f]*")
_PRINTED = ((4, 4, 4, 4), (4, 6, 5), (4, 6, 4))
_IBAN = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=IBAN))(?=([A-Z]{2} ?[0-9]{2}(?:[\s.-]{0,2}[A-Z0-9]){11,30}))",
    re.IGNORECASE | re.ASCII,
)
_SPACES = str.maketrans("\u00a0\u202f\u2009", "   ")
_BLOCK = re.compile(r"[A-Za-z0-9]+")
_SAYS_IBAN = re.compile(r"(?i)\biban\b[^\d\n]{0,20}$")
_PRINTED_IBAN = re.compile(r"[A-Z]{2}\d\d(?: [A-Z\d]{4}){3,}(?: [A-Z\d]{1,3})?")


def cards_in(text: str) -> Iterator[Span]:
    """A card may stand between other numbers, such as an order's and its own expiry date."""
    for run in _DIGITS.finditer(text):
        groups = [each for each in _GROUP.finditer(text, *run.span()) if each[1]]
        is_named = bool(_SAYS_CARD.search(_before(text, run.start())))
        found: Span | None = None
        for first, group in enumerate(groups):
            # Readings that overlap are joined, so that the wrong one leaves nothing of the right.
            if taken := _card_length([g[1] for g in groups[first : first + 19]], is_named):
                start, end = group.start(), groups[first + taken - 1].end()
                if found and start >= found[1]:
                    yield found
                    found = None
                found = (found[0], max(found[1], end)) if found else (start, end)
            is_named = False
        if found:
            yield found


def _card_length(groups: list[str], is_named: bool) -> int:
    """How many of these groups, from the first, make a card's number."""
    digits, checked, likely = "", 0, 0
    for taken, group in enumerate(groups, 1):
        if len(digits := digits + group) > 19:
            break
        if len(digits) < 12:
            continue
        sizes = tuple(map(len, groups[:taken]))
        is_issued = int(digits[0]) in _FIRST_DIGITS.get(len(digits), range(2, 7))
        is_grouped = len(set(sizes[:-1])) < 2 or min(sizes[:-1]) >= 4
        if is_issued and (is_grouped or is_named) and _passes_luhn(digits):
            checked = taken
        elif sizes in _PRINTED or (is_named and 12 < len(digits) <= (16 if likely else 19)):
            likely = taken
    return max(checked, likely)


def _passes_luhn(digits: str) -> bool:
    doubled = sum(_DOUBLED[int(digit)] for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def ibans_in(text: str) -> Iterator[Span]:
    text, end = text.translate(_SPACES), 0
    for found in _IBAN.finditer(text):
        start = found.start()
        if start >= end and (length := _iban_length(found[1], _before(text, start))):
            yield start, (end := start + length)


def _iban_length(text: str, before: str) -> int:
    """How much of the text, from its start, is an IBAN. Words may follow it."""
    plain, checked, likely = "", 0, 0
    for block in _BLOCK.finditer(text):
        plain += block[0]
        if len(plain) < 15 or sum(map(str.isdigit, plain)) < 8 or _HASH.fullmatch(plain):
            continue
        # "to 12 2026-01-31 10" is no IBAN, whatever its remainder.
        is_laid_out = text[2] != " " or text[:2].isupper()
        number = int((plain[4:] + plain[:4]).translate(_LETTERS))
        if is_laid_out and number % 97 == 1 and not (checked and block[0].isalpha()):
            checked = block.end()
        elif not block[0].isalpha() and (
            _SAYS_IBAN.search(before) or _PRINTED_IBAN.fullmatch(text, 0, block.end())
        ):
            likely = block.end()
    return checked or likely


def _before(text: str, at: int) -> str:
    return text[max(at - 32, 0) : at]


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
_PHONE_DIGITS = 9  # the end of a number is the same with and without its country's code
_KEY_GAP = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])")
_STRING = r'"(?:[^"\\]|\\.)*"'
_JSON_TOKEN = re.compile(rf"(?P<key>{_STRING}\s*:\s*)?(?P<value>{_STRING}|-?\d[\d.eE+-]*)")


def mask(text: str, prompt: str = "") -> str:
    """`prompt` is what the text answers. Asked for an order's number, a user gives no phone's."""
    return _without(text, prompt, lambda stand_in, found: stand_in)


def conceal(text: str, prompt: str = "") -> str:
    """For a reader, who must not take a stand-in for what was said."""
    return _without(text, prompt, lambda stand_in, found: MASK)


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
    names = ("replies", "value", "citations", "errors", "results")
    rest = {name: _within(getattr(turn, name)) for name in names}
    return replace(turn, message=conceal(turn.message, prompt), calls=tuple(calls), **rest)


def _within(value: Any) -> Any:
    if isinstance(value, dict):
        return {_within(key): _within(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_within, value))
    if isinstance(value, int | Decimal) and any(cards_in(str(value).partition(".")[0])):
        return MASK
    return conceal(value) if isinstance(value, str) else value


class StandIns:
    """For one case. The same value has the same stand-in wherever it is, and another has another.

    Where a number first appears settles whether it is a phone's.
    """

    def __init__(self) -> None:
        self._known: dict[str, dict[str, tuple[str, str]]] = {}
        self._phones: dict[str, bool] = {}

    def text(self, text: str, prompt: str = "") -> str:
        return _without(text, prompt, self._swap, self._phones)

    def data(self, value: Any, key: str = "") -> Any:
        """A tool's inputs or result. A key says what its value is, as a question does."""
        if isinstance(value, dict):
            return {self.text(name): self.data(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.data(item, key) for item in value]
        words = _KEY_GAP.sub(" ", key)
        if _CALLING.search(words) and isinstance(value, str | int):
            self._phones.setdefault(_plain(str(value))[-_PHONE_DIGITS:], True)
        if isinstance(value, str):
            is_json = value.lstrip()[:1] in ("{", "[") and _is_json(value)
            prompt = (
                "order id" if _REFERENCE.search(words) and not _CALLING.search(words) else words
            )
            return _JSON_TOKEN.sub(self._token, value) if is_json else self.text(value, prompt)
        digits = str(value) if isinstance(value, int | Decimal) else ""
        is_personal = self._phones.get(digits[-_PHONE_DIGITS:]) or any(cards_in(digits))
        return int(_plain(self.text(digits))) if digits.isdecimal() and is_personal else value

    def _token(self, found: re.Match[str]) -> str:
        """JSON text keeps its layout, and stays JSON."""
        key, value = found["key"] or "", from_json(found["value"])
        masked = self.data(value, key.rstrip(': \t\r\n"'))
        return self.text(key) + (found["value"] if masked == value else to_json(masked).decode())

    def _swap(self, usual: str, found: str) -> str:
        plain = found.casefold().replace("%40", "@") if usual == EMAIL else _plain(found)
        known = self._known.setdefault(usual, {})
        identity = plain[-_PHONE_DIGITS:] if usual == PHONE else plain
        first, stand_in = known.setdefault(identity, (found, _another(usual, len(known))))
        # A model that took the spaces out will do so again.
        return stand_in.replace(" ", "") if found != first and " " not in found else stand_in


def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.replace("%20", ""))).upper()


def _is_json(text: str) -> bool:
    try:
        from_json(text)
    except BadValue:
        return False
    return True


def _another(usual: str, number: int) -> str:
    """Well formed too: a card and an IBAN have their check digits."""
    if not number:
        return usual
    if usual == EMAIL:
        return usual.replace("@", f"{number + 1}@")
    if usual == PHONE:
        return f"+1 {202 + number // 100} 555 01{number % 100:02}"
    if usual == CARD:
        cards = (f"4000 0566 {number % 10**4:04} 000{digit}" for digit in range(10))
        return next(card for card in cards if _passes_luhn(_plain(card)))
    rest = f"TEST 0000 0000 {number % 10**4:04} 00"
    return f"GB{98 - int(_plain(f'{rest}GB00').translate(_LETTERS)) % 97:02} {rest}"


def _without(text: str, prompt: str, swap: Swap, phones: dict[str, bool] | None = None) -> str:
    """An IBAN's digits can pass for a card's, and a card's for a phone's, hence the order."""

    def without_cards(rest: str) -> str:
        return _swapped(rest, cards_in(rest), partial(swap, CARD), without_contacts)

    def without_contacts(rest: str) -> str:
        return _without_contacts(rest, prompt, swap, phones)

    return _swapped(text, ibans_in(text), partial(swap, IBAN), without_cards)


def _swapped(
    text: str, spans: Iterable[Span], swap: Callable[[str], str], rest: Callable[[str], str]
) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "".join((rest, swap)[at % 2](text[a:b]) for at, (a, b) in enumerate(pairwise(edges)))


def _without_contacts(text: str, prompt: str, swap: Swap, phones: dict[str, bool] | None) -> str:
    is_asked = text.isdecimal() and _ASKS_REFERENCE.search(prompt) and not _CALLING.search(prompt)

    def number(found: re.Match[str]) -> str:
        is_phone = not is_asked and _is_phone(found)
        if phones is not None and not found["time"]:
            is_phone = phones.setdefault(_plain(found[0])[-_PHONE_DIGITS:], is_phone)
        return swap(PHONE, found[0]) if is_phone or "+" in found[0] else found[0]

    if "@" in text or "%40" in text:
        text = _EMAIL.sub(lambda found: swap(EMAIL, found[0]), text)
    return _NUMBER.sub(number, text)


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
