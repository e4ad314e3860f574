"""Finds card numbers and IBANs in what people typed, by their check digits or their layout.

One with a slip in it still gives away nearly all of a real one, so the layout alone can be enough.
"""

import re
import string
from collections.abc import Iterator

Span = tuple[int, int]

_GAP = r"(?:[\s_.,\u2010-\u2015-]|%20){1,3}"
_DIGITS = re.compile(rf"\d(?:(?:{_GAP})?\d){{11,}}")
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
