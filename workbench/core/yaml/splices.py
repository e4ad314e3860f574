"""The cuts and insertions of text that edits are made of. `edits` checks what they return."""

import re
from collections.abc import Sequence

from workbench.core.yaml import rendering
from workbench.core.yaml.outline import NodeShape, Spot, comments
from workbench.core.yaml.tree import Bare, Tree

_TO_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*+-")
_TO_COLON = re.compile(r"(?:\s|#.*)*+:")
_TO_COMMA = re.compile(r"(?:\s|#.*)*+,")


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def line_end(text: str, at: int) -> int:
    end = text.find("\n", at)
    return len(text) if end < 0 else end


def column(text: str, at: int) -> int:
    return at - line_start(text, at)


def starts_line(text: str, at: int) -> bool:
    return not text[line_start(text, at) : at].strip()


def head(text: str, parent: Spot, position: int) -> int:
    """Where a member starts: at its key, at its dash, or, in brackets, at itself."""
    if parent.keys:
        return parent.keys[position].start
    if parent.flow:
        return parent.values[position].start
    match = _TO_DASH.match(text, parent.values[position - 1].end if position else parent.start)
    return match.end() - 1 if match else parent.values[position].start


def after_mark(text: str, parent: Spot, position: int) -> int:
    """Just past the colon or the dash of a member of a block collection."""
    if not parent.keys:
        return head(text, parent, position) + 1
    match = _TO_COLON.match(text, parent.keys[position].end)
    return match.end() if match else parent.keys[position].end


def comma_after(text: str, at: int) -> int | None:
    match = _TO_COMMA.match(text, at)
    return match.end() - 1 if match else None


def lines_of(text: str, parent: Spot, position: int) -> tuple[int, int]:
    """A block member's whole lines, with the comments right above it and those indented below."""
    first = head(text, parent, position)
    floor = _bottom(text, parent, position - 1) + 1 if position else 0
    start = line_start(text, first)
    while start > floor:
        above = line_start(text, start - 1)
        if not text[above:start].lstrip().startswith("#"):
            break
        start = above
    return start, _bottom(text, parent, position)


def _bottom(text: str, parent: Spot, position: int) -> int:
    indent = column(text, head(text, parent, position))
    end = line_end(text, parent.values[position].end)
    while end < len(text):
        line = text[end + 1 : line_end(text, end + 1)]
        if not line.lstrip().startswith("#") or line.index("#") <= indent:
            break
        end += len(line) + 1
    return end


def replace_root(text: str, root: Spot, value: Tree) -> str:
    before, after = text[: root.start], text[root.end :]
    kept = "".join(f"{line}\n" for line in comments(text, root, root.start, root.end))
    if before and not before.endswith("\n"):
        before += "\n"
    return before + kept + rendering.block(value, 0) + (after or "\n")


def replace(text: str, parent: Spot, position: int, value: Tree) -> str:
    """Put `value` in a member's place. Comments inside the old value stay beside the new."""
    old = parent.values[position]
    indent = column(text, head(text, parent, position))
    line = _on_one_line(old, value, indent)
    if line is not None and not old.is_block and old.style not in ("|", ">"):
        kept = "".join(
            f"{comment}\n{' ' * (indent + 2)}"
            for comment in comments(text, old, old.start, old.end)
        )
        space = " " if old.start == old.end or (kept and text[old.start - 1] != " ") else ""
        return text[: old.start] + space + kept + line + text[old.end :]
    start, end = after_mark(text, parent, position), line_end(text, old.end)
    new = (
        rendering.after_colon(value, indent)
        if parent.keys
        else " " + rendering.after_dash(value, indent)
    )
    first, newline, rest = new.partition("\n")
    beside, *below = comments(text, old, start, end) or [""]
    first += f"  {beside}" if beside else ""
    first += "".join(f"\n{' ' * (indent + 2)}{comment}" for comment in below)
    return text[:start] + first + newline + rest + text[end:]


def as_block(text: str, parent: Spot, position: int, prose: str) -> str:
    """Write a member that is `prose` on one line as a `|` block. Its comment stays beside it."""
    old, indent = parent.values[position], " " * (column(text, head(text, parent, position)) + 2)
    end = line_end(text, old.end)
    mark = "|" if prose.endswith("\n") else "|-"
    lines = "".join(f"\n{line and indent + line}" for line in prose.removesuffix("\n").split("\n"))
    return text[: old.start] + mark + text[old.end : end] + lines + (text[end:] or "\n")


def _on_one_line(old: Spot, value: Tree, indent: int) -> str | None:
    if isinstance(value, str | Bare):
        return rendering.scalar(value, old.in_flow, old.style if old.text else "")
    if old.in_flow:
        return rendering.flow(value)
    was_empty = old.data in ({}, Bare(""))
    return None if was_empty else rendering.inline(value, indent)


def insert(text: str, parent: Spot, position: int, key: str | None, value: Tree) -> str:
    """Add a member to a collection that has one already."""
    if parent.flow:
        written = rendering.flow(value) if key is None else rendering.flow_entry(key, value)
        return _insert_in_flow(text, parent, position, written)
    indent = column(text, head(text, parent, 0))
    written = rendering.item(value, indent) if key is None else rendering.entry(key, value, indent)
    if position:
        at = lines_of(text, parent, position - 1)[1]
        gap = "\n\n" if key is None and _is_spaced(text, parent) else "\n"
        return text[:at] + gap + " " * indent + written + text[at:]
    at = head(text, parent, 0)
    if key is None and starts_line(text, at):
        at = lines_of(text, parent, 0)[0]
        return text[:at] + " " * indent + written + "\n" + text[at:]
    return text[:at] + written + "\n" + " " * indent + text[at:]


def _is_spaced(text: str, parent: Spot) -> bool:
    return len(parent.values) > 1 and text.startswith("\n\n", lines_of(text, parent, 0)[1])


def _insert_in_flow(text: str, parent: Spot, position: int, written: str) -> str:
    neighbour = head(text, parent, min(position, len(parent.values) - 1))
    gap = "\n" + " " * column(text, neighbour) if starts_line(text, neighbour) else " "
    if position < len(parent.values):
        return f"{text[:neighbour]}{written},{gap}{text[neighbour:]}"
    at = parent.values[-1].end
    return f"{text[:at]},{gap}{written}{text[at:]}"


def remove(text: str, parent: Spot, position: int) -> str:
    """Take out one of several members. A list's member takes its comments with it."""
    first, last = head(text, parent, position), parent.values[position].end
    if parent.flow:
        return _remove_from_flow(text, parent, position)
    if not starts_line(text, first):
        # `- name: x` shares its line with a dash, which the next member has to take over.
        rest = text[line_end(text, last) :]
        return text[:first] + rest.lstrip()
    start, end = lines_of(text, parent, position)
    if parent.keys:
        start, end = line_start(text, first), line_end(text, last)
    elif text.endswith("\n\n", 0, start) and text[end : end + 2] in ("\n\n", "\n"):
        start -= 1
    return text[:start] + text[end + 1 :]


def _remove_from_flow(text: str, parent: Spot, position: int) -> str:
    start, end = head(text, parent, position), parent.values[position].end
    comma = comma_after(text, end)
    if comma is not None:
        rest = text[end:comma] + text[comma + 1 :]
        if starts_line(text, start) and rest.startswith("\n"):
            return text[: line_start(text, start)] + rest[1:]
        return text[:start] + rest.lstrip(" ")
    comma = comma_after(text, parent.values[position - 1].end) or start
    between = text[comma + 1 : start]
    return text[:comma] + (between if "#" in between else "") + text[end:]


def move(text: str, parent: Spot, source: int, target: int) -> str:
    """Reorder a list. The gaps between its members stay, and comments go with their member."""
    spans = [_span(text, parent, position) for position in range(len(parent.values))]
    pieces = [text[start:end] for start, end in spans]
    pieces.insert(target, pieces.pop(source))
    for (start, end), piece in reversed(list(zip(spans, pieces, strict=True))):
        text = text[:start] + piece + text[end:]
    return text


def duplicate(text: str, parent: Spot, position: int) -> str:
    """Repeat a list's member after itself, as it is written."""
    start, end = _span(text, parent, position)
    copy = text[start:end]
    for spot in reversed(list(parent.values[position].walk())):
        # A second anchor of the same name would capture the aliases below it.
        if spot.anchor and spot.shape is not NodeShape.ALIAS:
            at = spot.start - start
            copy = copy[:at] + re.sub(rf"&{re.escape(spot.anchor)} ?", "", copy[at:], count=1)
    gap = ", " if parent.flow else "\n\n" if _is_spaced(text, parent) else "\n"
    return text[:end] + gap + copy + text[end:]


def _span(text: str, parent: Spot, position: int) -> tuple[int, int]:
    member = parent.values[position]
    return (member.start, member.end) if parent.flow else lines_of(text, parent, position)


def nest(text: str, root: Spot, keys: Sequence[str], name: str) -> str:
    """Put some members of a block mapping under `name:` and a dash, where the first of them was."""
    spans = [lines_of(text, root, at) for at, key in enumerate(root.keys) if key.text in keys]
    lines = [line for start, end in spans for line in text[start:end].split("\n")]
    first = next(at for at, line in enumerate(lines) if not line.lstrip().startswith("#"))
    leads = ["  "] * first + ["  - "] + ["    "] * len(lines)
    inside = "".join(f"{line and lead + line}\n" for lead, line in zip(leads, lines, strict=False))
    for start, end in reversed(spans):
        text = text[:start] + text[end + 1 :]
    return f"{text[: spans[0][0]]}{name}:\n{inside}{text[spans[0][0] :]}"


def rename(text: str, key: Spot, name: str) -> str:
    return text[: key.start] + rendering.scalar(name, key.in_flow) + text[key.end :]
