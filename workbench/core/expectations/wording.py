"""Compares wording as a person reads it, whatever characters a model chose to write it with."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import unescape
from unicodedata import category, normalize

from workbench.core.language.operators import pattern

_ALIKE = str.maketrans(
    dict.fromkeys("‘’‚‛′ʼʹ´‹›", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒–—―−⁃", "-")
)
# Unicode's default-ignorable characters that are not of the category Cf.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_SPACES = re.compile(r"\s+")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_TAG = re.compile(r"</?(?:b|i|u|s|em|strong|code|mark|span|a)(?:\s[^<>]*)?>", re.I)
_BREAK = re.compile(r"</?(?:br|p|div|li)\s*/?>", re.I)
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_EMPHASIS = re.compile(
    r"(\*{1,3}|~~|(?<!`)`+)(?=[^\s*~`])([^*~`]*[^\s*~`])\1|(?<!\w)(_{1,3})(?=[^\s_])([^_]*[^\s_])\3(?!\w)"
)
_DEEPEST_EMPHASIS = 3
_SEPARATORS = re.compile(r"[\s_-]+")
_OWNER = re.compile(r"^[^.]*\.(?:topic|action)\.")
_UNSEEN = "\n\0\n"


def _characters(text: str) -> str:
    if text.isascii():
        return text
    visible = _NOT_ASCII.sub(lambda found: "" if category(found[0]) == "Cf" else found[0], text)
    return normalize("NFKC", _BLANK.sub("", visible).translate(_ALIKE)).translate(_ALIKE)


def _rendered(text: str) -> str:
    """Without the marks that a chat window turns into style."""
    text = _BREAK.sub("\n", _TAG.sub("", _LINK.sub(r"\1", text)))
    for _ in range(_DEEPEST_EMPHASIS):
        text = _EMPHASIS.sub(lambda found: found[2] or found[4], text)
    return unescape(_ESCAPED.sub(r"\1", text))


def _fold(text: str) -> str:
    return _SPACES.sub(" ", normalize("NFC", _characters(text).casefold()))


@lru_cache(maxsize=64)
def _readings(text: str) -> tuple[str, str]:
    """With its marks, since a case may look for `**`, and as it is shown."""
    return _fold(text), _fold(_rendered(text))


def has_part(part: str, text: str) -> bool:
    pairs = zip(_readings(part), _readings(text), strict=True)
    return part in text or any(sought.strip() and sought in whole for sought, whole in pairs)


def is_blank(text: str) -> bool:
    return not _readings(text)[0].strip()


def is_same(a: str, b: str) -> bool:
    return any(x.strip() == y.strip() for x, y in zip(_readings(a), _readings(b), strict=True))


def is_in_name(part: str, name: str) -> bool:
    """A bot shows the topic `Reset password` and reports it as `bot.topic.ResetPassword`."""
    sought, whole = (_SEPARATORS.sub("", _fold(_OWNER.sub("", each))) for each in (part, name))
    return sought in whole if sought else part in name


def matches(source: str, text: str) -> bool:
    """A pattern that spans the whole text may deny a character, so it gets the text as it is."""
    return pattern(source, True).search(text) is not None or any(
        matches_within(source, each, before=before, after=not before)
        for each in _spellings(text)
        for before in (True, False)
    )


def matches_part(source: str, part: str) -> bool:
    """Whether it matches whatever stands before and after this."""
    return any(matches_within(source, each) for each in (part, *_spellings(part)))


def matches_within(
    source: str, text: str, ignore_case: bool = True, *, before: bool = True, after: bool = True
) -> bool:
    start = len(_UNSEEN) * before
    padded = _UNSEEN * before + text + _UNSEEN * after
    found = pattern(source, ignore_case).search(padded, start)
    return found is not None and found.end() <= start + len(text)


def _spellings(text: str) -> Iterator[str]:
    shown = _characters(_rendered(text))
    yield from (_characters(text), shown, _SPACES.sub(" ", shown))
