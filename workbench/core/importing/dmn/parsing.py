"""FEEL's grammar: expressions and unary tests, to a tree."""

import re
from collections.abc import Callable, Collection
from itertools import chain

from workbench.core.importing.dmn.scanning import Node, Scanner, unescaped

_NUMBER = re.compile(r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TEXT = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)
_LABEL = re.compile(r"""[^\s\d"'()\[\]{},:<>=-][^"()\[\]{},:<>=]*(?=:)""")
_ITERATOR = re.compile(r"[^\s(\[].*?(?=\s+in\b)")
_PARAMETER = re.compile(r"[^,:)]+")
_GENERIC = re.compile(r"<(?:[^<>]|->|<(?:[^<>]|<[^<>]*>)*>)*>(?:\s*->\s*\w+)?")
_RELATIONS = ("<=", ">=", "!=", "<", ">", "=")
_CONSTANTS = {"true": True, "false": False, "null": None}
_LEVELS = (("or",), ("and",), (), ("+", "-"), ("*", "/"), ("**",))
_SUM = 3
_SPACED = ("date and time", "years and months duration", "days and time duration")


class Parser(Scanner):
    """`names` are in scope. `fields` may follow a dot, or stand in a filter."""

    def __init__(self, source: str, names: Collection[str], fields: Collection[str]) -> None:
        super().__init__(source)
        self.names, self.fields = names, fields
        self.own: list[str] = list(_SPACED)
        self.filters = 0

    def whole(self, read: Callable[[], Node]) -> Node:
        node = read()
        if not self.ended:
            raise self.fault("an operator or the end")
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
                left = Node("binary", symbol, (left, self.expression(_SUM)))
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

    def _type(self) -> str:
        return self.name(self.own) + self.match(_GENERIC)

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
        return bool(re.match(r"\s*(?:$|[,)\]}=]|(?:and|or|then|else)\b)", rest))

    def _argument(self) -> Node:
        if label := self.match(_LABEL):
            self.need(":")
            return Node("named", " ".join(label.split()), (self.expression(),))
        return self.expression()

    def _entry(self) -> Node:
        text = self.match(_TEXT)
        name = unescaped(text) if text else " ".join(self.match(_LABEL).split())
        self.need(":")
        self.own.append(name)
        return Node("named", name, (self.expression(),))

    def _parameter(self) -> Node:
        name = " ".join(self.match(_PARAMETER).split())
        if not name:
            raise self.fault("a parameter")
        self.own.append(name)
        return Node("parameter", (name, self._type() if self.take(":") else ""))

    def _atom(self) -> Node:
        if number := self.match(_NUMBER):
            return Node("number", number)
        if text := self.match(_TEXT):
            return Node("constant", unescaped(text))
        if self.take("@"):
            return Node("moment", unescaped(self.match(_TEXT)))
        if symbol := self.take(*_RELATIONS):
            return Node("compared", symbol, (self.expression(_SUM),))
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
            names.append(" ".join(self.match(_ITERATOR).split()))
            self.need("in")
            source = self.expression()
            if self.take(".."):
                source = Node("counting", None, (source, self.expression()))
            sources.append(source)
            self.own.append(names[-1])
        self.need("return" if word == "for" else "satisfies")
        return Node("loop", (word, tuple(names)), (*sources, self.expression()))
