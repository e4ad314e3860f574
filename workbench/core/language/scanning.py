"""A place in an expression's text, and what to say when nothing fits there."""

import re

from workbench.core.language.faults import BadValue

NAME = re.compile(r"[^\W\d]\w*")
QUOTED = re.compile(r"`[^`]+`")
NUMBER = re.compile(r"([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')
_SPACE = re.compile(r"\s*")
_TOKEN = re.compile(r"\w+|\*\*|[<>]=|.", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "'": "'", "\\": "\\"}


def unescape(quoted: str) -> str:
    def replace(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code[1:], 16)) if len(code) == 5 else _ESCAPES.get(code, found[0])

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", replace, quoted[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Scanner:
    """A word is a keyword only where the parser asks for it, so that a key may be `between`."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.move(0)

    def move(self, to: int) -> None:
        space = _SPACE.match(self.source, to)
        self.at = space.end() if space else to

    def sees(self, *literals: str) -> bool:
        return self.source.startswith(literals, self.at)

    def take(self, literal: str) -> bool:
        # The start of a longer word is no keyword: `a order` is not `a or der`.
        if found := self.peek(NAME) == literal if literal.isalpha() else self.sees(literal):
            self.move(self.at + len(literal))
        return found

    def need(self, literal: str) -> None:
        if not self.take(literal):
            raise self.complaint()

    def peek(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.source, self.at)
        return found[0] if found else ""

    def read(self, pattern: re.Pattern[str]) -> str:
        if found := self.peek(pattern):
            self.move(self.at + len(found))
        return found

    def complaint(self) -> BadValue:
        source, at = self.source, self.at
        shown = source if len(source) < 120 else source[:120] + "…"
        if at >= len(source):
            return BadValue(
                f"the expression `{shown}` ends too early; a value or a closing bracket is missing"
            )
        remedy = "check for a missing value, operator or bracket"
        if source[at - 1 : at + 1] == "==":
            remedy = "compare with a single ="
        elif self.sees("'", '"'):
            remedy = 'text goes in a pair of double quotes, like "gold"'
        elif self.sees("&", "|", "!"):
            remedy = "write and, or and not(…)"
        elif self.sees(".."):
            remedy = "a range goes after `in`, as in: n in [1..5]"
        return BadValue(
            f"unexpected {self.peek(_TOKEN)} at character {at + 1} "
            f"of the expression `{shown}`; {remedy}"
        )
