"""New YAML, in the style that people write these files in: short things on one line."""

import json
import re

from workbench.core.yaml.tree import Bare, Tree, unquoted

WIDTH = 88
_PLAIN = re.compile(r"(?!\.\.\.)[\w/(.$^+=;][^\n]*(?<![\s:])")
_BREAKS_PLAIN = re.compile(r": | #")
_BREAKS_FLOW = re.compile(r"[,\[\]{}?]")


def scalar(value: str | Bare, in_flow: bool, style: str = "") -> str:
    """One scalar on one line, keeping the quotes of the one that it replaces where it can."""
    if isinstance(value, Bare):
        return value.text or "null"
    if style == "'" and value.isprintable():
        return _single_quoted(value)
    if style != '"' and _may_be_plain(value, in_flow):
        return value
    if value.isprintable() and ('"' in value or "\\" in value):
        return _single_quoted(value)
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else _escaped(char) for char in quoted)


def flow(value: Tree) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(flow_entry(key, item) for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    return scalar(value, in_flow=True)


def flow_entry(key: str, value: Tree) -> str:
    return f"{scalar(key, in_flow=True)}: {flow(value)}"


def inline(value: Tree, indent: int) -> str | None:
    """The value on one line, or None if it reads better on several."""
    if isinstance(value, str | Bare):
        return scalar(value, in_flow=False)
    line = flow(value)
    return line if not value or (indent + len(line) <= WIDTH and _is_flat(value)) else None


def block(value: Tree, indent: int) -> str:
    """The value on lines indented by `indent`. The first line comes without its indentation."""
    gap = "\n" + " " * indent
    if isinstance(value, dict) and value:
        return gap.join(entry(key, member, indent) for key, member in value.items())
    if isinstance(value, list) and value:
        return gap.join(item(member, indent) for member in value)
    return inline(value, indent) or ""


def entry(key: str, value: Tree, indent: int) -> str:
    return f"{scalar(key, in_flow=False)}:{after_colon(value, indent)}"


def after_colon(value: Tree, indent: int) -> str:
    # A file's own sections grow, so they start out with a line for each of their keys.
    is_section = indent == 0 and isinstance(value, dict) and value
    line = None if is_section else inline(value, indent + 12)
    return f" {line}" if line else "\n" + " " * (indent + 2) + block(value, indent + 2)


def item(value: Tree, indent: int) -> str:
    return "- " + after_dash(value, indent)


def after_dash(value: Tree, indent: int) -> str:
    is_step = isinstance(value, dict) and len(value) == 1
    return (None if is_step else inline(value, indent + 2)) or block(value, indent + 2)


def _is_flat(value: Tree) -> bool:
    if isinstance(value, list):
        return all(isinstance(member, str | Bare) for member in value)
    if isinstance(value, dict):
        return all(_is_flat(member) and member != [] for member in value.values())
    return True


def _may_be_plain(text: str, in_flow: bool) -> bool:
    return bool(
        text.isprintable()
        and _PLAIN.fullmatch(text)
        and not _BREAKS_PLAIN.search(text)
        and not (in_flow and _BREAKS_FLOW.search(text))
        and isinstance(unquoted(text), str)
    )


def _single_quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _escaped(char: str) -> str:
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"
