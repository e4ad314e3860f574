"""A unified diff as lines that a page can colour."""

import re

from django import template
from msgspec import Struct

register = template.Library()

MOST_LINES = 3000
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_LOOKS = {"+": "added", "-": "removed", " ": "same"}


class Lines(Struct, frozen=True):
    """The lines of a diff. `shown` holds each line's look and text, and `hidden` counts the lines
    left out."""

    shown: list[tuple[str, str]]
    hidden: int


@register.filter
def diff_lines(diff: str) -> Lines:
    lines = diff.removesuffix("\n").split("\n") if diff else []
    start = next((at for at, line in enumerate(lines) if _HUNK.match(line)), 0)
    body = lines[start:]
    shown = [_line(line) for line in body[:MOST_LINES]]
    return Lines(shown, len(body) - len(shown))


def _line(line: str) -> tuple[str, str]:
    if hunk := _HUNK.match(line):
        return "gap", f"Line {max(int(hunk[1]), 1)}"
    return _LOOKS.get(line[:1], "gap"), line
