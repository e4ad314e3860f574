"""FEEL's patterns, which are XPath's, as RE2's."""

import re

from workbench.core.faults import BadValue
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


def as_re2(source: str, flags: str) -> str:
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
    try:
        pattern(made)
    except BadValue as fault:
        raise Unsupported(str(fault)) from None
    return made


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
