"""The documents of a file that holds several, divided by `---`."""

import re
from bisect import bisect_right
from functools import lru_cache

import msgspec

from workbench.core.yaml.tree import EditRefused

# YAML allows this at the start of a line nowhere else, not even inside quotes.
_DIVIDER = re.compile(r"^---(?:[ \t]*$\n?|[ \t]+)", re.MULTILINE)
_CONTENT = re.compile(r"^(?!%|\.\.\.\s*$)[ \t]*[^\s#]", re.MULTILINE)


class Document(msgspec.Struct, frozen=True, gc=False):
    """One document of a YAML file. `divider` is where its `---` starts; `start` and `end` span its
    own text."""

    divider: int
    start: int
    end: int
    line: int


def split(text: str) -> list[Document]:
    """The documents that have something in them. Comments alone are not one."""
    return list(_split(text))


# One page asks several times, and a file may hold a hundred thousand.
@lru_cache(maxsize=2)
def _split(text: str) -> list[Document]:
    found: list[Document] = []
    divider = start = 0
    line = 1
    edges = [match.span() for match in _DIVIDER.finditer(text)]
    for end, following in [*edges, (len(text), len(text))]:
        if _CONTENT.search(text[start:end]):
            found.append(Document(divider, start, end, line))
        line += text.count("\n", start, following)
        divider, start = end, following
    return found


def position_at(text: str, line: int) -> int:
    """Which document a line belongs to."""
    return max(bisect_right(_split(text), line, key=lambda document: document.line) - 1, 0)


def locate(text: str, position: int) -> Document:
    found = split(text)
    if not 0 <= position < len(found):
        raise EditRefused("That part of the file is no longer there.")
    return found[position]


def replace(text: str, position: int, new: str) -> str:
    old = locate(text, position)
    if old.end < len(text) and not new.endswith("\n"):
        new += "\n"
    return text[: old.start] + new + text[old.end :]


def add(text: str, new: str, after: int | None = None) -> str:
    """Put a document after another one, or at the end."""
    at = len(text) if after is None else locate(text, after).end
    before, rest = text[:at], text[at:]
    before += "\n" if before and not before.endswith("\n") else ""
    divider = "---\n" if split(before) else ""
    return before + divider + new + ("" if new.endswith("\n") else "\n") + rest


def remove(text: str, position: int) -> str:
    """Take a document out. What stands above the file's first one is taken as the file's own."""
    old = locate(text, position)
    if old.start:
        return text[: old.divider] + text[old.end :]
    first = _CONTENT.search(text)
    header = text[: text.rfind("\n\n", 0, first.start() + 1) + 1] if first else ""
    rest = text[old.end :]
    return header + rest if header else rest.removeprefix("---\n")
