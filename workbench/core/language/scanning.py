"""The tokens of expressions, and a place in the text of one."""

import re

from workbench.core.faults import BadValue

NAME = re.compile(r"[^\W\d]\w*")
QUOTED = re.compile(r"`[^`]+`")
NUMBER = re.compile(r"([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')
_TOKEN = re.compile(r"\w+|\*\*|[<>]=|.", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "'": "'", "\\": "\\"}


def unescape(quoted: str, codes: str = "u[0-9a-fA-F]{4}") -> str:
    """The text between the quotes. `codes` matches what may name a character by its number."""

    def replace(found: re.Match[str]) -> str:
        code = found[1]
        return chr(min(int(code[1:], 16), 0x10FFFF)) if code[1:] else _ESCAPES.get(code, found[0])

    text = re.sub(rf"\\({codes}|.)", replace, quoted[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Scanner:
    """A place in an expression's text. The DMN importer gives it FEEL's `gap` and `letter`.

    A word is a keyword only where the parser asks for it, so that a key may be `between`.
    """

    gap = re.compile(r"\s*")
    letter = re.compile(r"\w")

    def __init__(self, source: str) -> None:
        self.source = source
        self.move(0)

    def move(self, to: int) -> None:
        """`behind` is where what was read ends, and `at` where the next token starts."""
        gap = self.gap.match(self.source, to)
        self.behind, self.at = to, gap.end() if gap else to

    @property
    def ended(self) -> bool:
        return self.at >= len(self.source)

    def sees(self, token: str) -> bool:
        if not self.source.startswith(token, self.at):
            return False
        # The start of a longer word is no keyword: `a order` is not `a or der`.
        return not (token[-1].isalpha() and self.letter.match(self.source, self.at + len(token)))

    def take(self, *tokens: str) -> str:
        for token in tokens:
            if self.sees(token):
                self.move(self.at + len(token))
                return token
        return ""

    def need(self, *tokens: str) -> str:
        if token := self.take(*tokens):
            return token
        raise self.complaint(" or ".join(tokens))

    def peek(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.source, self.at)
        return found[0] if found else ""

    def read(self, pattern: re.Pattern[str]) -> str:
        if found := self.peek(pattern):
            self.move(self.at + len(found))
        return found

    def complaint(self, wanted: str = "") -> Exception:
        source, at = self.source, self.at
        shown = source if len(source) < 120 else source[:120] + "…"
        if self.ended:
            return BadValue(
                f"the expression `{shown}` ends too early; a value or a closing bracket is missing"
            )
        remedy = "check for a missing value, operator or bracket"
        if source[at - 1 : at + 1] == "==":
            remedy = "compare with a single ="
        elif source[at] in "'\"":
            remedy = 'text goes in a pair of double quotes, like "gold"'
        elif source[at] in "&|!":
            remedy = "write and, or and not(…)"
        elif self.sees(".."):
            remedy = "a range goes in brackets, as in: n in [1..5]"
        return BadValue(
            f"unexpected {self.peek(_TOKEN)} at character {at + 1} "
            f"of the expression `{shown}`; {remedy}"
        )
