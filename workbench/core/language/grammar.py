"""The syntax of expressions, which is most of FEEL's."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from workbench.core.faults import BadValue
from workbench.core.language.functions import check_call
from workbench.core.language.keys import segments
from workbench.core.language.numbers import to_number
from workbench.core.language.terms import (
    NULL,
    TOO_DEEP,
    Term,
    binary,
    branch,
    has_difference,
    item_fields,
    keys_read,
)

# A place in an expression's text, and what to say when nothing fits there.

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


# `in` and `between`, spelt out as the comparisons that they stand for.

# No name can hold a backtick, so this one hides no key.
SUBJECT = Term("path", ("`",))


def equal_to(value: Term) -> Term:
    """Or a member of it, if it is a list."""
    return branch("member", None, (SUBJECT, value))


def value_of(test: Term) -> Term | None:
    return test.parts[1] if test.kind == "member" else None


def within(low: Term, from_low: bool, high: Term, to_high: bool) -> Term:
    above = binary(">=" if from_low else ">", SUBJECT, low)
    return branch("both", None, (above, binary("<=" if to_high else "<", SUBJECT, high)))


def passes(subject: Term, test: Term) -> Term:
    """A subject that takes work is worked out once, however many tests there are."""
    if subject.kind == "path":
        return _about(subject, subject, test)
    entries = (subject, _about(SUBJECT, subject, test))
    return branch("field", ("passes",), (branch("record", ("`", "passes"), entries),))


def _about(name: Term, subject: Term, test: Term) -> Term:
    if test.kind in ("both", "either"):
        return branch(test.kind, None, (_about(name, subject, part) for part in test.parts))
    value = test.parts[1]
    if test.kind == "member":
        if value.kind == "items" and any(_is_special(subject, item) for item in value.parts):
            return branch("either", None, (_relating("=", name, subject, v) for v in value.parts))
        if value.kind == "constant" or _is_special(subject, value):
            return _relating("=", name, subject, value)
        return branch("member", None, (name, value))
    return _relating(test.detail, name, subject, value)


def _is_special(subject: Term, value: Term) -> bool:
    """Null, a duration and a time of day have an `=` of their own."""
    if value.kind == "items":
        return False
    return value == NULL or binary("=", subject, value).kind == "timed"


def _relating(symbol: str, name: Term, subject: Term, value: Term) -> Term:
    """The comparison is of the kind that it would be with the subject written out."""
    whole = binary(symbol, subject, value)
    may_be_text = value.kind != "constant" or type(value.detail) is str
    kind = "timed" if may_be_text and has_difference(whole) else whole.kind
    return branch(kind, symbol, (name, value))


__all__ = ["Term", "item_fields", "keys_read", "parse", "unescape"]

T = TypeVar("T")

_CONSTANTS = {"true": True, "false": False, "null": None}
_LOOPS = {"some": "some", "every": "every", "for": "each"}
_EITHER, _BOTH, _RELATION, _TOTAL, _PRODUCT, _POWER = range(6)
_LEVELS = {"or": _EITHER, "and": _BOTH, "+": _TOTAL, "-": _TOTAL, "*": _PRODUCT, "/": _PRODUCT}
_LEVELS["**"] = _POWER
_OPERATOR = re.compile(r"or|and|[<>!]=|\*\*|[-+*/=<>]|(?:instance|in|between)\b")
_COMPARISON = re.compile(r"[<>!]=|[=<>]")
_OPENING = re.compile(r"[(\[\]]")
_EMPTY = re.compile(r"\](?![\w\"])")  # not the start of `[]1..5], …]`
_INDEX = re.compile(r"[0-9]+")
_POSTFIX = re.compile(r"\.(?!\.)|\[")
# In `[1..5[` the second bracket closes the range: what comes after it cannot start a filter.
_OPEN_END = re.compile(r"\[\s*(?:$|[,)\]}]|(?:and|or|then|else|return|satisfies)\s+[^-+*/=<>!\s])")


@lru_cache(maxsize=16384)
def parse(source: str) -> Term:
    parser = _Parser(source)
    try:
        term = parser.expression()
    except RecursionError:
        raise BadValue(TOO_DEEP) from None
    if parser.at < len(source):
        raise parser.complaint()
    return term


class _Parser(Scanner):
    in_range = False

    def expression(self) -> Term:
        word = self.peek(NAME)
        if word != "if" and word not in _LOOPS:
            return self._operation(_EITHER)
        self.need(word)
        if word in _LOOPS:
            return self._loop(_LOOPS[word])
        test = self.expression()
        self.need("then")
        yes = self.expression()
        self.need("else")
        return branch("choice", None, (test, yes, self.expression()))

    def _loop(self, kind: str) -> Term:
        name = self._name()
        if name.kind != "path" or len(name.detail) != 1:
            raise BadValue(
                "a plain name must come before `in`, as in: some d in drivers satisfies …"
            )
        self.need("in")
        source = self._operation(_EITHER)
        if self.take(".."):
            source = branch("span", None, (source, self._operation(_EITHER)))
        if self.take(","):
            nested = branch(kind, name.detail[0], (source, self._loop(kind)))
            return branch("joined", None, (nested,)) if kind == "each" else nested
        self.need("return" if kind == "each" else "satisfies")
        return branch(kind, name.detail[0], (source, self.expression()))

    def _operation(self, lowest: int, start: Term | None = None) -> Term:
        left, highest = start or self._operand(), _POWER
        while symbol := self.peek(_OPERATOR):
            level = _LEVELS.get(symbol, _RELATION)
            if not lowest <= level <= highest:
                break
            self.need(symbol)
            if level < _RELATION:
                kind = "either" if symbol == "or" else "both"
                left = branch(kind, None, (left, self._operation(level + 1)))
            elif symbol.isalpha():
                left = self._question(symbol, left)
            else:
                left = binary(symbol, left, self._operation(level + 1))
            highest = level - (level == _RELATION)  # `a < b < c` means nothing
        return left

    def _question(self, word: str, subject: Term) -> Term:
        if word == "in":
            return passes(subject, self._test())
        if word == "between":
            low = self._operation(_TOTAL)
            self.need("and")
            return passes(subject, within(low, True, self._operation(_TOTAL), True))
        from workbench.core.language.functions.objects import check_type

        self.need("of")
        if not (name := self.read(NAME)):
            raise self.complaint()
        return branch("call", "instanceOf", (subject, Term("constant", check_type(name))))

    def _test(self, is_enclosed: bool = False) -> Term:
        """What follows `in`, as a term that reads the subject."""
        if symbol := self.read(_COMPARISON):
            return binary(symbol, SUBJECT, self._operation(_TOTAL))
        if not (opening := self.read(_OPENING)):
            is_keyword = is_enclosed and self.peek(NAME) in ("if", *_LOOPS)
            return equal_to(self.expression() if is_keyword else self._operation(_TOTAL))
        if opening == "[" and self.read(_EMPTY):
            return equal_to(branch("items", None, ()))
        tests = [self._test(True)]
        if (low := value_of(tests[0])) and self.take(".."):
            return self._range(low, opening == "[")
        if opening == "]":
            raise self.complaint()
        while self.take(","):
            tests.append(self._test(True))
        self.need(")" if opening == "(" else "]")
        values = [value for test in tests if (value := value_of(test))]
        if len(values) < len(tests) or (opening == "(" and len(values) > 1):
            return branch("either", None, tests)
        # The brackets held plain values, and may go on: `(a + b) * 2`, `[1, 2][1]`.
        start = values[0] if opening == "(" else branch("items", None, values)
        return equal_to(self._operation(_TOTAL, self._postfixed(start)))

    def _range(self, low: Term, from_low: bool) -> Term:
        outer, self.in_range = self.in_range, True
        try:
            high = self._operation(_TOTAL)
        finally:
            self.in_range = outer
        to_high = self.take("]")
        if not to_high and not self.take("["):
            self.need(")")
        return within(low, from_low, high, to_high)

    def _operand(self) -> Term:
        if self.take("-"):
            return binary("-", Term("constant", to_number(0)), self._operand())
        return self._postfixed(self._atom())

    def _postfixed(self, term: Term) -> Term:
        while not (self.in_range and self.peek(_OPEN_END)) and (mark := self.read(_POSTFIX)):
            if mark == "[":
                term = branch("filter", None, (term, self.expression()))
                self.need("]")
                continue
            path = self._path(self.read(NAME) or self.read(QUOTED) or self.read(_INDEX))
            is_path = term.kind == "path"
            term = Term("path", term.detail + path) if is_path else branch("field", path, (term,))
        return term

    def _atom(self) -> Term:
        if number := self.read(NUMBER):
            return Term("constant", to_number(number))
        if text := self.read(TEXT):
            return Term("constant", unescape(text))
        if self.take("("):
            term = self.expression()
            self.need(")")
            return term
        if self.take("["):
            return branch("items", None, self._series(self.expression, "]"))
        if self.take("{"):
            return self._record()
        word, name = self.peek(NAME), self._name()
        if word and self.take("("):
            arguments = self._series(self.expression, ")")
            check_call(word, len(arguments))
            return branch("call", word, arguments)
        return name

    def _name(self) -> Term:
        word = self.read(NAME) or self.read(QUOTED)
        if word in _CONSTANTS:
            return Term("constant", _CONSTANTS[word])
        return Term("path", self._path(word))

    def _path(self, word: str) -> tuple[str, ...]:
        if not word:
            raise self.complaint()
        return segments(word.strip("`"))

    def _record(self) -> Term:
        entries: dict[str, Term] = {}

        def entry() -> None:
            text = self.read(TEXT)
            name = unescape(text) if text else self.read(NAME) or self.read(QUOTED).strip("`")
            if not text and not name:
                raise self.complaint()
            if name in entries:
                raise BadValue(f'"{name}" comes twice in one object; remove or rename one')
            self.need(":")
            entries[name] = self.expression()

        self._series(entry, "}")
        return branch("record", tuple(entries), entries.values())

    def _series(self, read: Callable[[], T], closing: str) -> list[T]:
        if self.take(closing):
            return []
        found = [read()]
        while self.take(","):
            found.append(read())
        self.need(closing)
        return found
