"""Joins two people's changes to one text, line by line."""

from difflib import SequenceMatcher

import msgspec


class Merged(msgspec.Struct, frozen=True):
    """Both sets of changes. Where they met, `text` has mine, and `clashes` counts the places."""

    text: str
    clashes: int


class _Change(msgspec.Struct, frozen=True):
    start: int
    end: int
    lines: list[str]
    mine: bool


def merge(base: str, mine: str, theirs: str) -> Merged:
    lines = _lines(base)
    changes = _changes(lines, mine, mine=True) + _changes(lines, theirs, mine=False)
    result: list[str] = []
    done = clashes = 0
    for group in _overlapping(sorted(changes, key=lambda change: (change.start, change.end))):
        start, end = group[0].start, max(change.end for change in group)
        sides = [[change for change in group if change.mine is side] for side in (True, False)]
        versions = [_applied(lines, start, end, side) for side in sides if side]
        result += lines[done:start]
        if versions[0] == versions[-1]:
            result += versions[0]
        elif start == end and all(version[0].startswith("---") for version in versions):
            # Each added a document of their own at the same place.
            result += versions[1] + versions[0]
        else:
            result += versions[0]
            clashes += 1
        done = end
    return Merged("".join(result + lines[done:]), clashes)


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []


def _changes(base: list[str], text: str, *, mine: bool) -> list[_Change]:
    lines = _lines(text)
    return [
        _Change(start, end, lines[low:high], mine)
        for tag, start, end, low, high in opcodes(base, lines)
        if tag != "equal"
    ]


def opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    """difflib's opcodes, quick on a long file whose changes are close together."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    room = shortest - head
    tail = next((at for at in range(room) if old[-1 - at] != new[-1 - at]), room)
    old_end, new_end = len(old) - tail, len(new) - tail
    middle = SequenceMatcher(None, old[head:old_end], new[head:new_end]).get_opcodes()
    return [
        ("equal", 0, head, 0, head),
        *((tag, a + head, b + head, c + head, d + head) for tag, a, b, c, d in middle),
        ("equal", old_end, len(old), new_end, len(new)),
    ]


def _overlapping(changes: list[_Change]) -> list[list[_Change]]:
    groups: list[list[_Change]] = []
    for change in changes:
        if groups and any(_meet(other, change) for other in groups[-1]):
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _meet(first: _Change, second: _Change) -> bool:
    # Lines added at the edge of the other's change may belong to what that change removed.
    adds = first.start == first.end or second.start == second.end
    return second.start < first.end or (adds and second.start == first.end)


def _applied(base: list[str], start: int, end: int, changes: list[_Change]) -> list[str]:
    lines: list[str] = []
    for change in changes:
        lines += base[start : change.start] + change.lines
        start = change.end
    return lines + base[start:end]
