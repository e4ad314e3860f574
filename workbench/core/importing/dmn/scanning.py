"""FEEL's words. A name may hold spaces and operators, so only the names in scope can end it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from workbench.core.importing.dmn.elements import Unsupported

_GAP = re.compile(r"(?:[\s\u200b\ufeff]+|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_LETTER = r"[\w?\u0300-\u036f\u0900-\u1fff\u2070-\u218f\u3001-\ud7ff\U00010000-\U000effff]"
_WORD = re.compile(rf"(?:{_LETTER}|['’](?=\w))+")
_QUOTED = re.compile(r"`([^`]+)`")
_KEYWORDS = frozenset(
    ("and", "or", "in", "between", "then", "else", "return", "satisfies", "instance")
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "'": "'", "\\": "\\"}


class Node(NamedTuple):
    kind: str
    detail: Any = None
    parts: tuple["Node", ...] = ()


@lru_cache(maxsize=4096)
def _spelling(name: str) -> re.Pattern[str]:
    pattern, before = "", ""
    for piece in re.findall(r"\w+|\S", name):
        words = re.match(r"\w", piece) and re.match(r"\w", before)
        pattern += (r"\s+" if words else r"\s*" if before else "") + re.escape(piece)
        before = piece
    return re.compile(pattern + (r"(?!\w)" if re.match(r"\w", before) else ""))


def unescaped(quoted: str) -> str:
    def replace(found: re.Match[str]) -> str:
        code = found[1]
        if len(code) == 1:
            return _ESCAPES.get(code, found[0])
        return chr(min(int(code[1:], 16), 0x10FFFF))

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}|.)", replace, quoted[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Scanner:
    def __init__(self, source: str) -> None:
        self.source = source
        self.at = 0
        self.move(0)

    def move(self, to: int) -> None:
        gap = _GAP.match(self.source, to)
        self.at = gap.end() if gap else to

    @property
    def ended(self) -> bool:
        return self.at >= len(self.source)

    def sees(self, token: str) -> bool:
        if not self.source.startswith(token, self.at):
            return False
        return not (token[-1].isalpha() and _WORD.match(self.source, self.at + len(token)))

    def take(self, *tokens: str) -> str:
        for token in tokens:
            if self.sees(token):
                self.move(self.at + len(token))
                return token
        return ""

    def match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.source, self.at)
        if found:
            self.move(found.end())
        return found[0] if found else ""

    def need(self, *tokens: str) -> str:
        if token := self.take(*tokens):
            return token
        raise self.fault(" or ".join(tokens))

    def fault(self, wanted: str) -> Unsupported:
        shown = " ".join(self.source.split())
        shown = shown if len(shown) < 100 else shown[:100] + "…"
        return Unsupported(f"`{shown}` is not FEEL: expected {wanted} at character {self.at + 1}")

    def known(self, names: Iterable[str]) -> tuple[int, str]:
        """The longest of the names that starts here, and where it ends."""
        first = self.source[self.at : self.at + 1]
        found = ((_spelling(n).match(self.source, self.at), n) for n in names if n[:1] == first)
        return max(((each.end(), name) for each, name in found if each), default=(0, ""))

    def name(self, names: Iterable[str]) -> str:
        """A known name, or the words up to the next keyword if they reach further."""
        if quoted := self.match(_QUOTED):
            return quoted[1:-1]
        end, name = self.known(names)
        words: list[str] = []
        reach = self.at
        while (word := _WORD.match(self.source, self.at)) and word[0] not in _KEYWORDS:
            words.append(word[0])
            reach = word.end()
            self.move(reach)
        if not words and not name:
            raise self.fault("a value")
        self.move(max(end, reach))
        return name if end >= reach else " ".join(words)
