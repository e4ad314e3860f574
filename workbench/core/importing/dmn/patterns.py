"""FEEL's patterns, which are XPath's, as RE2's."""

import re
from collections.abc import Mapping, Sequence

from workbench.core.faults import BadValue
from workbench.core.importing.dmn.code import Code
from workbench.core.importing.dmn.elements import Invalid, Unsupported
from workbench.core.language.operators import pattern

_CLASS = r"\[(?:\\.|[^\]\\])*?(?:-\[(?:\\.|[^\]\\])*\])?\]"
_PIECE = re.compile(rf"\\[pP]\{{[^}}]*\}}|\\.|{_CLASS}|.", re.DOTALL)
_SUBTRACTION = re.compile(r"\[((?:\\.|[^\]\\])+?)-(\[.*\])\]", re.DOTALL)
_BLOCKS = {
    "BasicLatin": (0, 0x7F),
    "Latin-1Supplement": (0x80, 0xFF),
    "LatinExtended-A": (0x100, 0x17F),
    "Greek": (0x370, 0x3FF),
    "Cyrillic": (0x400, 0x4FF),
}
# XPath's digits and letters are those of every script, and `_` is none. Java's are as RE2's.
_UNICODE = {
    r"\d": r"\p{Nd}",
    r"\D": r"\P{Nd}",
    r"\w": r"\p{L}\p{M}\p{N}\p{S}",
    r"\W": r"\p{P}\p{Z}\p{C}",
}
PATTERNED = ("matches", "replace", "split")
AT_RUN_TIME = (
    "{}() is given a pattern or flags that are worked out at run time, so the pattern is read as "
    "RE2's, not XPath's. Check that the patterns mean the same in both."
)


def is_written_out(name: str, given: Sequence[Code], named: Mapping[str, Code]) -> bool:
    """Whether a call's pattern and flags are."""
    parts = [*given[1:2], *given[2 + (name == "replace") :]]
    parts += (named[each] for each in ("pattern", "delimiter", "flags") if each in named)
    return all(each.literal for each in parts)


def as_re2(source: str, flags: str, is_standard: bool) -> str:
    """For the same flags. A pattern that needs no change stays as it was written."""
    if "q" in flags:
        return source
    if "x" in flags:
        source = re.sub(rf"(\\\S|{_CLASS})|\s", lambda found: found[1] or "", source)
    pieces = _PIECE.findall(source)
    made = "".join(
        _piece(each, pieces[:at].count(")") if each[1:].isdigit() else 0, flags)
        for at, each in enumerate(pieces)
    )
    if is_standard:
        made = "".join(map(_in_any_script, _PIECE.findall(made)))
    try:
        pattern(made)
    except BadValue as fault:
        raise Unsupported(str(fault)) from None
    return made


def _in_any_script(piece: str) -> str:
    if piece in _UNICODE:
        return f"[{_UNICODE[piece]}]"
    return re.sub(r"\\.", lambda found: _UNICODE.get(found[0], found[0]), piece)


def _piece(piece: str, groups: int, flags: str) -> str:
    if piece == "." and "s" not in flags:
        return r"[^\n\r]"
    if re.fullmatch(r"\\[0-9]", piece):
        if 0 < int(piece[1]) <= groups:
            raise Unsupported(f"a pattern refers back to a group with {piece}, which RE2 cannot do")
        raise Invalid(f"a pattern has {piece}, but no such group")
    if piece[0] == "[" and any(each.isdigit() for each in re.findall(r"\\(.)", piece)):
        raise Invalid(f"a pattern refers to a group inside {piece[:40]}")
    if block := re.fullmatch(r"\\([pP])\{(.*)\}", piece, re.DOTALL):
        if re.search(r"\s", block[2]):
            raise Invalid(f"a pattern has a space in {piece[:40]}")
        if ends := _BLOCKS.get(block[2].removeprefix("Is")) if block[2][:2] == "Is" else None:
            return rf"[{'^' * (block[1] == 'P')}\x{{{ends[0]:x}}}-\x{{{ends[1]:x}}}]"
    if parts := _SUBTRACTION.fullmatch(piece):
        return _subtracted(parts[1], parts[2])
    if piece[0] == "[" and "&&" in piece:
        raise Unsupported(f"RE2 cannot intersect classes of characters, as in {piece[:40]}")
    return piece


def _subtracted(whole: str, less: str) -> str:
    """`[a-z-[aeiou]]`, with its characters counted out."""
    if not whole.isascii() or whole[0] == "^" or re.search(r"\\[a-zA-Z]", whole):
        raise Unsupported(f"RE2 cannot take characters out of [{whole[:40]}]")
    has, lacks = pattern(f"[{whole}]").search, pattern(less).search
    kept = [each for each in map(chr, range(128)) if has(each) and not lacks(each)]
    spelt = "".join(each if each.isalnum() else rf"\x{ord(each):02x}" for each in kept)
    return f"[{spelt}]" if kept else r"[^\x00-\x{10ffff}]"
