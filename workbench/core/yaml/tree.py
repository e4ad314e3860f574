"""A document's data with every scalar still spelled as it was written."""

from datetime import date
from decimal import Decimal
from typing import TypeAlias

import msgspec

from workbench.core.faults import BadValue
from workbench.core.language.times import time_text
from workbench.core.language.values import Value, same
from workbench.core.yaml.nodes import resolve


class Bare(msgspec.Struct, frozen=True):
    """An unquoted scalar that is not text: a number, a boolean or null."""

    text: str


Tree: TypeAlias = "str | Bare | list[Tree] | dict[str, Tree]"
Path: TypeAlias = tuple[str | int, ...]

TRUE, FALSE = Bare("true"), Bare("false")


class EditRefused(Exception):
    """The edit cannot be made safely. The message is for the person who asked for it."""


def unquoted(text: str) -> str | Bare:
    """What `text` is when it stands in a file without quotes."""
    try:
        return text if isinstance(resolve(text), str) else Bare(text)
    except BadValue:
        return Bare(text)


def is_null(tree: "Tree | None") -> bool:
    return tree is None or (isinstance(tree, Bare) and tree.text.lower() in ("", "~", "null"))


def find(tree: "Tree | None", path: Path) -> "Tree | None":
    """The value at `path`, or None where there is none."""
    for step in path:
        if isinstance(tree, dict) and isinstance(step, str):
            tree = tree.get(step)
        elif isinstance(tree, list) and isinstance(step, int) and 0 <= step < len(tree):
            tree = tree[step]
        else:
            return None
    return tree


def replaced(tree: Tree, path: Path, value: Tree) -> Tree:
    """A copy of `tree` with `value` at `path`, whose parent must exist."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(tree, dict) and isinstance(step, str):
        return {**tree, step: replaced(tree[step], rest, value) if rest else value}
    if isinstance(tree, list) and isinstance(step, int):
        return [*tree[:step], replaced(tree[step], rest, value), *tree[step + 1 :]]
    raise EditRefused(f"There is nothing at {show_path(path)} to change.")


def show_path(path: Path) -> str:
    return ".".join(map(str, path)) or "the top of the file"


def to_tree(value: Value) -> Tree:
    match value:
        case None:
            return Bare("null")
        case bool():
            return TRUE if value else FALSE
        case Decimal() | int():
            return Bare(format(Decimal(value), "f"))
        case date():
            return time_text(value)
        case list() | tuple():
            return [to_tree(member) for member in value]
        case dict():
            return {str(key): to_tree(member) for key, member in value.items()}
    return str(value)


def respelled(value: Value, old: Value, written: "Tree | None") -> Tree:
    """`value` to write, spelled as `written` spells `old` wherever the two are the same."""
    if written is not None and same(value, old):
        return written
    if isinstance(value, dict) and isinstance(old, dict) and isinstance(written, dict):
        return {key: respelled(new, old.get(key), written.get(key)) for key, new in value.items()}
    if isinstance(value, list) and isinstance(old, list) and isinstance(written, list):
        pairs = list(zip(old, written, strict=False))
        members = []
        for position, new in enumerate(value):
            twins = [pair for pair in pairs[position:] + pairs[:position] if same(new, pair[0])]
            known = twins or pairs[position:]
            members.append(respelled(new, *known[0]) if known else to_tree(new))
        return members
    return to_tree(value)
