"""The parts of a cell as people write it: `>= 18`, `18-25`, `gold, silver` or `not("a")`."""

import re
from typing import NamedTuple

from workbench.core.formats.table_cells import QUOTED
from workbench.core.sheets.cells import narrowed


class Part(NamedTuple):
    """One alternative of a test. `form` is how a table writes it, with `{}` for each value. One
    that `is_worded` might also be a label, as `18-25` might."""

    text: str
    form: str
    values: tuple[str, ...]
    is_worded: bool = False

    @property
    def is_bounded(self) -> bool:
        return self.form not in ("{}", "!= {}")

    def as_label(self) -> "Part":
        return Part(self.text, "{}", (self.text,))


_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "…": "..", "“": '"', "”": '"', "„": '"'})
_SAME_SIGNS = {"=<": "<=", "=>": ">=", "<>": "!=", "=": "", "==": ""}
_RANGE = re.compile(r"(?:in\s*)?([\[(\]])\s*(.+?)\s*\.{2,3}\s*(.+?)\s*([\])\[])")
_BOTH = re.compile(r"(>=?)\s*([^<]+?)\s*(?:and|&&?)?\s*(<=?)\s*(.+)", re.IGNORECASE)
_AROUND = re.compile(r"([^<]+?)\s*(<=?)\s*[?x]\s*(<=?)\s*(.+)")
_RELATION = re.compile(r"(<=|>=|=<|=>|==|!=|<>|[<>=])\s*(.+)")
_DAY = r"\d{4}-\d\d-\d\d"
_END = rf"({_DAY}|\d\d?:\d\d|\d\d?/\d\d?/\d{{4}}|-?[$€£¥]?\s?\d(?:[\d.,' ]*\d)?\s?[%€]?)"
_WORDED = [
    (re.compile(pattern.replace("#", _END), re.IGNORECASE), form)
    for pattern, form in (
        (r"(?:from )?#\s*(?:[-–—]|\.{2,3}|to )\s*#", "[{}..{}]"),
        (r"between # and #", "[{}..{}]"),
        (r"#\s*(?:\+|(?:or|and) (?:more|over|above|older|up|later))", ">= {}"),
        (r"# (?:or|and) (?:less|under|below|younger|fewer|earlier)", "<= {}"),
        (r"(?:at least|from) #", ">= {}"),
        (r"(?:at most|up to) #", "<= {}"),
        (r"(?:under|below|before|(?:less|fewer) than) #", "< {}"),
        (r"(?:over|above|after|(?:more|greater) than) #", "> {}"),
    )
]
_LISTED = re.compile(r"(not\s*(?:in\s*)?|in\s*)?(?:\((.+)\)|\[(.+)\])", re.IGNORECASE | re.DOTALL)
_SINGLY_QUOTED = re.compile(r"""(?<![\w'])'([^'"]*)'(?![\w'])""")
_MOST_WORDED = 80


def tidied(text: str) -> str:
    """Signs and quotes as a keyboard has them. Text in straight quotes is left alone."""
    pieces = re.split(f"({QUOTED})", text)
    pieces[::2] = (narrowed(each).translate(_SIGNS).replace("\xa0", " ") for each in pieces[::2])
    pieces[::2] = (_SINGLY_QUOTED.sub(r'"\1"', each) for each in pieces[::2])
    return "".join(pieces)


def unwrapped(text: str) -> tuple[bool, str]:
    """Whether the test is negated, and what is inside `not(…)`, `in (…)` or `[a, b]`."""
    found = _LISTED.fullmatch(text)
    if not found or not (found[1] or (found[3] and "," in text)):
        return False, text
    is_negated = (found[1] or "").lower().startswith("not")
    rest = text[len(found[1] or "") :]
    # In `not(1..5)` the brackets may be a range's or not's. FEEL gives them to not.
    if _RANGE.fullmatch(rest) and (found[3] or (found[1] or "").rstrip().lower().endswith("in")):
        return is_negated, rest
    inner = found[2] or found[3]
    # In `not(a), not(b)` the first bracket is not closed by the last.
    return (False, text) if re.search(r"\)\s*,\s*not\s*\(", inner) else (is_negated, inner.strip())


def split(text: str, between_digits: bool) -> list[str]:
    """At commas, semicolons and `or`, outside quotes and calls."""
    comma = "," if between_digits else r"(?<!\d),|,(?!\d)"
    skipped = rf"{QUOTED}|\w ?\([^()]*\)"
    parts, start = [], 0
    for found in re.finditer(rf"{skipped}|({comma}|;| or (?!{_MORE}))", text):
        if found[1]:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]


_MORE = "(?:more|over|above|older|up|later|less|under|below|younger|fewer|earlier)$"


def part_of(text: str) -> Part:
    if re.fullmatch(QUOTED, text) or len(text) > 4 * _MOST_WORDED:
        return Part(text, "{}", (text,))
    if found := _RANGE.fullmatch(text):
        return _range(text, found[1] == "[", found[2], found[3], found[4] == "]")
    if found := _BOTH.fullmatch(text):
        return _range(text, found[1] == ">=", found[2], found[4], found[3] == "<=")
    if found := _AROUND.fullmatch(text):
        return _range(text, found[2] == "<=", found[1], found[4], found[3] == "<=")
    if found := _RELATION.fullmatch(text):
        return Part(text, f"{_SAME_SIGNS.get(found[1], found[1])} {{}}".strip(), (found[2],))
    for pattern, form in _WORDED if len(text) < _MOST_WORDED else ():
        if found := pattern.fullmatch(text):
            ends = [end.strip() for end in found.groups()]
            if ends[-1].endswith("%") and ends[0][-1].isdigit():
                ends[0] += "%"  # 5-10% starts at 5%
            return Part(text, form, tuple(ends), is_worded=True)
    return Part(text, "{}", (text,))


def _range(text: str, has_start: bool, start: str, end: str, has_end: bool) -> Part:
    return Part(text, "(["[has_start] + "{}..{}" + ")]"[has_end], (start, end))
