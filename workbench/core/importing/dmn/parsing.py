"""FEEL's grammar: expressions and unary tests, to a tree."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.language.scanning import NUMBER, QUOTED, Scanner, unescape

_LETTER = r"[\w?\u0300-\u036f\u0900-\u1fff\u2070-\u218f\u3001-\ud7ff\U00010000-\U000effff]"
_WORD = re.compile(rf"(?:{_LETTER}|['’](?=\w))+")
_KEYWORDS = frozenset(
    ("and", "or", "in", "between", "then", "else", "return", "satisfies", "instance")
)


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


def _unescaped(quoted: str) -> str:
    return unescape(quoted, "u[0-9a-fA-F]{4}|U[0-9a-fA-F]{6}")


class _FeelScanner(Scanner):
    """A name may hold spaces and operators, so only the names in scope can end it."""

    gap = re.compile(r"(?:[\s\u200b\ufeff]+|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
    letter = _WORD

    def complaint(self, wanted: str = "") -> Unsupported:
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
        if quoted := self.read(QUOTED):
            return quoted[1:-1]
        end, name = self.known(names)
        words: list[str] = []
        reach = self.at
        while (word := _WORD.match(self.source, self.at)) and word[0] not in _KEYWORDS:
            words.append(word[0])
            reach = word.end()
            self.move(reach)
        if not words and not name:
            raise self.complaint("a value")
        self.move(max(end, reach))
        return name if end >= reach else " ".join(words)


_TEXT = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)
_LABEL = re.compile(r"""[^\s\d"'()\[\]{},:<>=-][^"()\[\]{},:<>=]*(?=:)""")
_ITERATOR = re.compile(r"[^\s(\[].*?(?=\s+in\b)")
_PARAMETER = re.compile(r"[^,:)]+")
_RELATIONS = ("<=", ">=", "!=", "<", ">", "=")
_CONSTANTS = {"true": True, "false": False, "null": None}
_LEVELS = (("or",), ("and",), (), ("+", "-"), ("*", "/"), ("**",))
_SUM = 3
_SPACED = ("date and time", "years and months duration", "days and time duration")


class Parser(_FeelScanner):
    """`names` are in scope. `fields` may follow a dot, or stand in a filter."""

    def __init__(self, source: str, names: Collection[str], fields: Collection[str]) -> None:
        super().__init__(source)
        self.names, self.fields = names, fields
        self.own: list[str] = list(_SPACED)
        self.types: Collection[str] = ()
        self.filters = 0

    def whole(self, read: Callable[[], Node]) -> Node:
        node = read()
        if not self.ended:
            raise self.complaint("an operator or the end")
        return node

    def tests(self) -> Node:
        start = self.at
        if self.ended or (self.take("-") and self.ended):
            return Node("anything")
        self.at = start
        if self.take("not") and self.take("("):
            inner = Node("tests", None, self._list(")", self.expression))
            if self.ended:
                return Node("none", None, (inner,))
        self.at = start
        parts = [self.expression()]
        while self.take(","):
            parts.append(self.expression())
        return Node("tests", None, tuple(parts))

    def expression(self, level: int = 0) -> Node:
        if level == len(_LEVELS):
            return self._signed()
        if not _LEVELS[level]:
            return self._relation()
        left = self.expression(level + 1)
        while symbol := self.take(*_LEVELS[level]):
            left = Node("binary", symbol, (left, self.expression(level + 1)))
        return left

    def _list(self, closing: str, read: Callable[[], Node]) -> tuple[Node, ...]:
        parts: list[Node] = []
        while not self.take(closing):
            if parts:
                self.need(",", closing)
            parts.append(read())
        return tuple(parts)

    def _relation(self) -> Node:
        left = self.expression(_SUM)
        while True:
            if symbol := self.take(*_RELATIONS):
                left = Node("binary", symbol, (left, self._compared()))
            elif self.take("between"):
                low = self.expression(_SUM)
                self.need("and")
                left = Node(
                    "among", None, (left, Node("range", "[]", (low, self.expression(_SUM))))
                )
            elif self.take("in"):
                left = Node("among", None, (left, self.expression(_SUM)))
            elif self.take("instance"):
                self.need("of")
                left = Node("instance", self._type(), (left,))
            else:
                return left

    def _compared(self) -> Node:
        """A script's `== 5` must not pass for equality with the range `= 5`."""
        if any(map(self.sees, _RELATIONS)):
            raise self.complaint("a value")
        return self.expression(_SUM)

    def _type(self) -> str:
        name = self.name(chain(self.own, self.types))
        if name not in ("list", "range", "context", "function") or not self.take("<"):
            return name

        def part() -> Node:
            label = self.read(_LABEL) + self.need(":") if name == "context" else ""
            return Node("type", label + self._type())

        inner = ",".join(each.detail for each in self._list(">", part))
        return f"{name}<{inner}>" + (f"->{self._type()}" if self.take("->") else "")

    def _signed(self) -> Node:
        if self.take("-"):
            return Node("negative", None, (self._signed(),))
        node = self._atom()
        while True:
            if not self.sees("..") and self.take("."):
                node = Node("field", self.name(chain(self.fields, self.own)), (node,))
            elif self.take("("):
                node = Node("call", None, (node, *self._list(")", self._argument)))
            elif self.sees("[") and not self._closes_range():
                self.take("[")
                self.filters += 1
                node = Node("filter", None, (node, self.expression()))
                self.filters -= 1
                self.need("]")
            else:
                return node

    def _closes_range(self) -> bool:
        rest = self.source[self.at + 1 : self.at + 40]
        return bool(re.match(r"\s*(?:$|[,)\]}=]|\.[a-z]|(?:and|or|then|else)\b)", rest))

    def _argument(self) -> Node:
        if label := self.read(_LABEL):
            self.need(":")
            return Node("named", " ".join(label.split()), (self.expression(),))
        return self.expression()

    def _entry(self) -> Node:
        text = self.read(_TEXT)
        name = _unescaped(text) if text else " ".join(self.read(_LABEL).split())
        self.need(":")
        self.own.append(name)
        return Node("named", name, (self.expression(),))

    def _parameter(self) -> Node:
        name = " ".join(self.read(_PARAMETER).split())
        if not name:
            raise self.complaint("a parameter")
        self.own.append(name)
        return Node("parameter", (name, self._type() if self.take(":") else ""))

    def _atom(self) -> Node:
        if number := self.read(NUMBER):
            return Node("number", number)
        if text := self.read(_TEXT):
            return Node("constant", _unescaped(text))
        if self.take("@"):
            return Node("moment", _unescaped(self.read(_TEXT)))
        if symbol := self.take(*_RELATIONS):
            return Node("compared", symbol, (self._compared(),))
        if opening := self.take("(", "[", "]"):
            return self._bracketed(opening)
        if self.take("{"):
            return Node("context", None, self._list("}", self._entry))
        names = [*self.names, *self.own, *(self.fields if self.filters else ())]
        if " " not in self.known(names)[1]:
            if word := self.take(*_CONSTANTS):
                return Node("constant", _CONSTANTS[word])
            if word := self.take("if", "for", "some", "every", "function"):
                return self._compound(word)
        return Node("name", self.name(names))

    def _bracketed(self, opening: str) -> Node:
        if opening == "[" and self.take("]"):
            return Node("list")
        parts = [self.expression()]
        if self.take(".."):
            high = self.expression()
            return Node("range", opening + self.need("]", ")", "["), (parts[0], high))
        while self.take(","):
            parts.append(self.expression())
        self.need("]" if opening == "[" else ")")
        if opening == "[":
            return Node("list", None, tuple(parts))
        return parts[0] if len(parts) == 1 else Node("tests", None, tuple(parts))

    def _compound(self, word: str) -> Node:
        if word == "function":
            self.need("(")
            parameters = tuple(each.detail for each in self._list(")", self._parameter))
            if self.take("external"):
                self.expression()
                return Node("foreign", "it calls an external function")
            return Node("function", parameters, (self.expression(),))
        if word == "if":
            parts = [self.expression()]
            for keyword in ("then", "else"):
                self.need(keyword)
                parts.append(self.expression())
            return Node("choice", None, tuple(parts))
        names: list[str] = []
        sources = []
        while not names or self.take(","):
            names.append(" ".join(self.read(_ITERATOR).split()))
            self.need("in")
            source = self.expression()
            if self.take(".."):
                source = Node("counting", None, (source, self.expression()))
            sources.append(source)
            self.own.append(names[-1])
        self.need("return" if word == "for" else "satisfies")
        return Node("loop", (word, tuple(names), None), (*sources, self.expression()))
