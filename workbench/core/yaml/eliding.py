"""Takes the very large values out of a case while it is edited, and puts them back.

A short note stands in for each. It names the value by its hash, so it can be moved or copied.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from workbench.core.yaml import edits
from workbench.core.yaml.outline import NodeShape, Spot, outline, read
from workbench.core.yaml.tree import EditRefused, Path, Tree

# In characters: of a case that is shown whole, and of a value that stays in one that is not.
LARGE_CASE, _LARGE_VALUE = 50_000, 2_000
_MOST_MEMBERS = 100
_ANCHOR = re.compile(r":(?:[ \t]+&\S+)?")
_REMAINS = re.compile(r"KB kept as it is|too large to show here - [0-9a-f]{4}")


class _Elided(NamedTuple):
    note: str
    start: int
    end: int
    data: Tree


def note_for(text: str) -> str:
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
    return f"({len(text) // 1000:,} KB kept as it is, too large to show here - {digest})"


def elide(text: str) -> str:
    return _split(text)[0]


def restore(text: str, original: str) -> str:
    """`text` is `elide(original)` after any edits. A deleted note takes its value along."""
    shown, elided = _split(original)
    if text == shown:
        return original
    for each in elided:
        text = _in_place(text, shown, each, original[each.start : each.end])
    if not (moved := {each.note: each for each in elided if each.note in text}):
        return text
    try:
        paths = list(_paths(read(text), (), moved))
    except EditRefused:
        # It is saved even though it is not YAML, and must still hold the value.
        for note, each in moved.items():
            source = original[each.start : each.end]
            text = source.join(re.split(f' ?"?{re.escape(note)}"?', text))
        return text
    for path, each in paths:
        text = edits.replace(text, path, each.data)
    return text


def require_intact(text: str, original: str) -> None:
    """Refuse a note that was typed into, which would take the place of its value."""
    if _REMAINS.search(restore(text, original)) and not _REMAINS.search(original):
        raise EditRefused(
            "A note that stands for a large value was changed, so the value would be lost. "
            "Undo that, or delete the whole note to replace the value."
        )


@lru_cache(maxsize=2)
def _split(text: str) -> tuple[str, list[_Elided]]:
    try:
        elided = list(_large(text, outline(text), ())) if len(text) > LARGE_CASE else []
    except EditRefused:
        elided = []
    parts, at = list[str](), 0
    for each in elided:
        parts += text[at : each.start], f' "{each.note}"'
        at = each.end
    return "".join([*parts, text[at:]]), elided


def _large(text: str, spot: Spot, path: Path) -> Iterator[_Elided]:
    """As deep as will do, so that the small values beside a large one stay in the form."""
    for at, value in enumerate(spot.values):
        if value.end - value.start <= _LARGE_VALUE:
            continue
        here = (*path, spot.keys[at].text if spot.keys else at)
        may_go = bool(spot.keys) and (value.shape is NodeShape.SCALAR or _is_data(here))
        is_open = not may_go or 0 < len(value.values) <= _MOST_MEMBERS
        inner = list(_large(text, value, here)) if is_open else []
        left = value.end - value.start - sum(each.end - each.start for each in inner)
        if not may_go or (is_open and left <= LARGE_CASE // 2):
            yield from inner
        elif colon := _ANCHOR.search(text, spot.keys[at].end):
            start = colon.end()
            yield _Elided(note_for(text[start : value.end]), start, value.end, value.data)


def _is_data(path: Path) -> bool:
    """Elsewhere a form takes a list or a mapping apart, and would write over a note."""
    return "context" in path or "outputs" in path[:-1] or "equals" in path


def _in_place(text: str, shown: str, elided: _Elided, source: str) -> str:
    """Byte for byte, where the note's line and what bounds it below are as they were."""
    quoted = f' "{elided.note}"'
    was = re.search(rf"^(([ -]*).*{re.escape(quoted)}.*\n?(?:[ \t]*\n)*)", shown, re.MULTILINE)
    assert was
    line = re.compile(rf"^{re.escape(was[1])}(?![ \t]*\n| {{{len(was[2]) + 1}}})", re.MULTILINE)
    if not was[1].endswith("\n"):
        line = re.compile(rf"^{re.escape(was[1])}\Z", re.MULTILINE)
    return line.sub(lambda found: found[0].replace(quoted, source), text)


def _paths(tree: Tree, path: Path, notes: dict[str, _Elided]) -> Iterator[tuple[Path, _Elided]]:
    if isinstance(tree, str) and tree in notes:
        yield path, notes[tree]
    elif isinstance(tree, dict | list):
        for step, inner in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _paths(inner, (*path, step), notes)
