"""`{expr: …}` in a table's cell."""

import re

from workbench.core.language.conditions import Expr, Literal
from workbench.core.language.faults import BadValue
from workbench.core.language.grammar import parse, unescape

QUOTED = r'"(?:[^"\\]|\\.)*"'
_OPENING = re.compile(rf"{QUOTED}|(\{{\s*expr\s*:)", re.DOTALL)
_INSIDE = re.compile(rf"{QUOTED}|`[^`]*`|[{{}}?]", re.DOTALL)
_WORDS = (
    "if then else some every for in satisfies return and or not true false null between instance of"
)
# Half of a surrogate pair, which no decoded file holds.
MARK = "\ud800"


class Formulas:
    """A cell with a mark in place of each formula, whose commas and dots mean nothing to it."""

    def __init__(self, cell: str) -> None:
        self.sources: list[str] = []
        self.text, at = "", 0
        while "{" in cell and (found := _OPENING.search(cell, at)):
            if not found[1]:
                self.text, at = self.text + cell[at : found.end()], found.end()
                continue
            end = _closing(cell, found.end())
            self.text += f"{cell[at : found.start()]}{MARK}{len(self.sources)}"
            self.sources.append(_unquoted(cell[found.end() : end].strip()))
            at = end + 1
        self.text += cell[at:]

    def source(self, text: str) -> str | None:
        """The formula that this part of the cell is, if it is one."""
        if MARK not in text:
            return None
        if not re.fullmatch(rf"{MARK}\d+", text) or int(text[1:]) >= len(self.sources):
            raise BadValue(
                "a formula has other text beside it. Put all of it inside {expr: …}, "
                "or put the cell in quotes if it is text"
            )
        return self.sources[int(text[1:])]


def _closing(cell: str, start: int) -> int:
    depth = 1
    for found in _INSIDE.finditer(cell, start):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if not depth:
            return found.start()
    raise BadValue(
        f"the formula in {cell[:60]} never closes. End it with }}, "
        "and put the cell in quotes if it holds the file's delimiter"
    )


def _unquoted(source: str) -> str:
    """People write {expr: "a * b"} as they do in YAML, and never mean the text by it."""
    if re.fullmatch(QUOTED, source):
        return unescape(source)
    if re.fullmatch(r"'(?:[^']|'')*'", source):
        return source[1:-1].replace("''", "'")
    return source


def name_of(key: str) -> str:
    """The key as an expression spells it."""
    names = key.split(".")
    if all(re.fullmatch(r"[A-Za-z_]\w*", name) and name not in _WORDS.split() for name in names):
        return key
    return f"`{key}`"


def about(source: str, key: str) -> str:
    """With the key in place of each `?`."""
    return _INSIDE.sub(lambda found: name_of(key) if found[0] == "?" else found[0], source)


def operand_of(source: str, line: int) -> Literal | Expr:
    """A constant is a literal, which indexes and proofs can use."""
    term = parse(source)
    return Literal(term.detail) if term.kind == "constant" else Expr(source, line)
