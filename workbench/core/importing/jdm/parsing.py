"""Reads ZEN's expressions, and the unary tests of a table's cells, into trees."""

import re
from decimal import Decimal
from typing import Any, NamedTuple

from workbench.core.importing.dmn.elements import Invalid, Unsupported

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>\d[\d_]*(?:\.(?!\.)[\d_]*)?(?:[eE][-+]?\d{1,2})?)
    |(?P<text>"[^"]*"|'[^']*')|(?P<sign>not\s+in\b|[<>=!]=|\?\?|\.\.|[-+*/%^<>!?:,.;=()\[\]{}`])
    |(?P<name>[A-Za-z_$\#][\w$\#]*)|(?P<end>\Z))""",
    re.VERBOSE | re.ASCII,
)
COMPARISONS = ("==", "!=", "<", ">", "<=", ">=", "in", "not in")
_BINDING = {"or": 10, "and": 15, "+": 30, "-": 30, "*": 60, "/": 60, "%": 60, "^": 70, "??": 80}
_BINDING |= dict.fromkeys(COMPARISONS, 20)
_PREFIXES = {"not": 50, "!": 50, "-": 200, "+": 200}
_CONSTANTS = {"true": True, "false": False, "null": None}
CLOSURES = ("all", "some", "none", "one", "filter", "map", "flatMap", "count")
_QUESTIONS = ("contains", "startsWith", "endsWith", "matches", "isNumeric", *CLOSURES[:4])
_LISTS = ("flatten", "merge", "mergeDeep", "extract", "split", "keys", "values", *CLOSURES[4:7])
_MAX_NESTING, _MAX_TOKENS = 60, 5000


class Tree(NamedTuple):
    kind: str
    detail: Any = None
    parts: "tuple[Tree, ...]" = ()


SUBJECT = Tree("name", "$")


def path_of(tree: Tree) -> tuple[str, ...] | None:
    if tree.kind == "name":
        return (tree.detail,)
    if tree.kind != "member" or tree.parts[1].kind != "constant":
        return None
    holder, name = path_of(tree.parts[0]), tree.parts[1].detail
    return (*holder, name) if holder and type(name) is str else None


def expression(source: str) -> Tree:
    """Raises Invalid for what ZEN cannot read either."""
    parser = _Parser(source, is_unary=False)
    return parser.ended(parser.binary(0))


def unary(source: str) -> Tree:
    """A cell, as an expression about `$`. Commas, `or` and `and` join from left to right."""
    parser = _Parser(source, is_unary=True)
    tree = parser.test()
    while joint := parser.take(",", "or", "and"):
        tree = Tree("binary", "and" if joint == "and" else "or", (tree, parser.test()))
    return parser.ended(tree)


def _meaning(tree: Tree) -> str:
    """How a value that stands alone in a cell meets `$`: `==`, `in`, or as a `test` of its own."""
    if tree.kind in ("list", "slice", "range") or (tree.kind == "call" and tree.detail in _LISTS):
        return "in"
    if tree.kind == "binary" and (tree.detail in COMPARISONS or tree.detail in ("and", "or", "??")):
        return "test"
    if tree.kind in ("binary", "choice", "prefix"):
        first, *others = map(_meaning, tree.parts[-2:])
        return first if others in ([], [first]) else "=="
    if tree.kind == "method":
        return "test" if tree.detail.startswith("is") else "=="
    return "test" if tree.kind == "call" and tree.detail in _QUESTIONS else "=="


class _Parser:
    def __init__(self, source: str, is_unary: bool) -> None:
        self.source, self.is_unary = source, is_unary
        self.at = self.depth = self.taken = 0

    def peek(self) -> tuple[str, str, int]:
        found = _TOKEN.match(self.source, self.at)
        if not found or not (kind := found.lastgroup):
            raise Invalid(f"ZEN cannot read it from {self.source[self.at :].strip()[:20]!r} on")
        return kind, " ".join(found[kind].split()) if kind == "sign" else found[kind], found.end()

    def advance(self) -> tuple[str, str]:
        kind, token, self.at = self.peek()
        self.taken += 1
        if self.taken > _MAX_TOKENS:
            raise Unsupported(f"it has over {_MAX_TOKENS:,} words and signs")
        return kind, token

    def take(self, *tokens: str) -> str:
        return self.advance()[1] if self.peek()[1] in tokens else ""

    def need(self, *tokens: str) -> str:
        if found := self.take(*tokens):
            return found
        raise self.unexpected(self.peek()[1])

    def unexpected(self, token: str) -> Invalid:
        return Invalid(f"ZEN cannot read it from {repr(token) if token else 'its end'} on")

    def ended(self, tree: Tree) -> Tree:
        if token := self.peek()[1]:
            raise self.unexpected(token)
        return tree

    def test(self) -> Tree:
        left = SUBJECT if self.peek()[1] in COMPARISONS else self.binary(0)
        if sign := self.take(*COMPARISONS):
            return Tree("binary", sign, (left, self.binary(0)))
        meaning = _meaning(left)
        if meaning != "test":
            return Tree("binary", meaning, (SUBJECT, left))
        is_truth = left.kind != "choice" and left.detail != "??"
        return left if is_truth else Tree("call", "bool", (left,))

    def binary(self, least: int, is_nested: bool = False) -> Tree:
        """In a cell, `and` and `or` end a test unless they are nested in a closure or a branch."""
        self.depth += 1
        if self.depth > _MAX_NESTING:
            raise Unsupported(f"it is nested more than {_MAX_NESTING} deep")
        left = self.operand()
        while _BINDING.get(sign := self.peek()[1], -1) >= least:
            if self.is_unary and not is_nested and sign in ("and", "or"):
                break
            self.advance()
            left = Tree("binary", sign, (left, self.binary(_BINDING[sign] + (sign != "^"))))
        if not least and self.take("?"):
            yes = self.binary(0, True)
            self.need(":")
            left = Tree("choice", None, (left, yes, self.binary(0, True)))
        self.depth -= 1
        return left

    def operand(self) -> Tree:
        kind, token = self.advance()
        if kind == "number":
            return Tree("constant", Decimal(token.replace("_", "")))
        if kind == "text":
            return self.postfix(Tree("constant", token[1:-1]))
        if token in _PREFIXES:
            inner = self.binary(_PREFIXES[token])
            if token == "-" and inner.kind == "constant" and type(inner.detail) is Decimal:
                return Tree("constant", inner.detail.copy_negate())
            return Tree("prefix", "not" if token == "!" else token, (inner,))
        if token in _CONSTANTS:
            return Tree("constant", _CONSTANTS[token])
        if kind == "name" and token not in _BINDING:
            tree = self.postfix(self.call(token) if self.take("(") else Tree("name", token))
            return self.assignments(tree) if self.peek()[1] == "=" else tree
        if token in ("(", "[", "]", ")"):
            return self.postfix(self.bracketed(token))
        if token == "{":
            return self.postfix(self.record())
        if token == "`":
            return self.template()
        raise self.unexpected(token)

    def assignments(self, target: Tree) -> Tree:
        """`a = 1; b.c = a + 1`, perhaps with `; result` at its end."""
        if not (path := path_of(target)):
            raise Unsupported("it assigns to a key that is not written out")
        self.need("=")
        paths, values = (path,), (self.binary(0),)
        if not self.take(";") or self.peek()[1] in ("", ")"):
            return Tree("assignments", paths, values)
        if (rest := self.binary(0)).kind == "assignments":
            return Tree("assignments", paths + rest.detail, values + rest.parts)
        return Tree("assignments", paths, (*values, rest))

    def bracketed(self, opening: str) -> Tree:
        if opening == "[" and self.take("]"):
            return Tree("list")
        first = self.binary(0)
        if self.take(".."):
            last = self.binary(0)
            closing = self.need("]", ")", "[", "(")
            if opening in "])" or closing in "[(":
                raise Unsupported(
                    "to ZEN, a bracket that faces outward means what is outside the range. Write "
                    "(1..5) for what is between, or comparisons"
                )
            return Tree("range", opening + closing, (first, last))
        if opening == "[":
            return Tree("list", None, self.rest(first, "]"))
        self.need(")" if opening == "(" else "..")
        return first

    def rest(self, first: Tree, closing: str) -> tuple[Tree, ...]:
        items = [first]
        while self.need(",", closing) == ",":
            items.append(self.binary(0))
        return tuple(items)

    def arguments(self) -> tuple[Tree, ...]:
        return () if self.take(")") else self.rest(self.binary(0), ")")

    def call(self, name: str) -> Tree:
        if name not in CLOSURES:
            return Tree("call", name, self.arguments())
        items = self.binary(0)
        alias = self.advance()[1] if self.take("as") else ""
        self.need(",")
        body = Tree("closure", alias, (self.binary(0, True),))
        self.need(")")
        return Tree("call", name, (items, body))

    def postfix(self, tree: Tree) -> Tree:
        while True:
            if self.take("."):
                kind, name = self.advance()
                if kind != "name":
                    raise self.unexpected(name)
                if self.take("("):
                    tree = Tree("method", name, (tree, *self.arguments()))
                else:
                    tree = Tree("member", None, (tree, Tree("constant", name)))
            elif not re.match(r"\s*\[\s*(?:,|$)", self.source[self.at :]) and self.take("["):
                tree = self.indexed(tree)
            else:
                return tree

    def indexed(self, tree: Tree) -> Tree:
        start = Tree("constant", Decimal(0)) if self.peek()[1] == ":" else self.binary(0)
        if self.need(":", "]") == "]":
            return Tree("member", None, (tree, start))
        end = () if self.peek()[1] == "]" else (self.binary(0),)
        self.need("]")
        return Tree("slice", None, (tree, start, *end))

    def record(self) -> Tree:
        parts: list[Tree] = []
        while not self.take("}"):
            kind, token = self.advance()
            if token == "[":
                parts.append(self.binary(0))
                self.need("]")
            elif kind in ("name", "text", "number"):
                parts.append(Tree("constant", token[1:-1] if kind == "text" else token))
            else:
                raise self.unexpected(token)
            self.need(":")
            parts.append(self.binary(0))
            if self.peek()[1] != "}":
                self.need(",")
        return Tree("record", None, tuple(parts))

    def template(self) -> Tree:
        parts = []
        while found := re.compile(r"`|\$\{").search(self.source, self.at):
            if found.start() > self.at:
                parts.append(Tree("constant", self.source[self.at : found.start()]))
            self.at = found.end()
            if found[0] == "`":
                return Tree("template", None, tuple(parts))
            parts.append(self.binary(0))
            self.need("}")
        raise self.unexpected("")
