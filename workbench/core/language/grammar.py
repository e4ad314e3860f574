"""The syntax of expressions, which is most of FEEL's: the parser to a tree."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar

from workbench.core.faults import BadValue
from workbench.core.language.functions import FUNCTIONS, check_call, no_function
from workbench.core.language.keys import segments
from workbench.core.language.numbers import to_number
from workbench.core.language.scanning import NAME, NUMBER, QUOTED, TEXT, Scanner, unescape
from workbench.core.language.temporal import read_temporal
from workbench.core.language.terms import (
    NULL,
    TOO_DEEP,
    Signature,
    Term,
    binary,
    branch,
    item_fields,
    keys_read,
    names_read,
)
from workbench.core.language.values import Value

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
        return _about(subject, test)
    entries = (subject, _about(SUBJECT, test))
    return branch("field", ("passes",), (branch("record", ("`", "passes"), entries),))


def _about(name: Term, test: Term) -> Term:
    if test.kind in ("both", "either"):
        return branch(test.kind, None, (_about(name, part) for part in test.parts))
    value = test.parts[1]
    if test.kind != "member":
        return binary(test.detail, name, value)
    if value.kind == "items" and NULL in value.parts:  # null has an `=` of its own
        return branch("either", None, (binary("=", name, each) for each in value.parts))
    if value.kind == "constant":
        return binary("=", name, value)
    return branch("member", None, (name, value))


__all__ = ["Term", "item_fields", "keys_read", "marks_in", "parse", "unescape"]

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
_POSTFIX = re.compile(r"\.(?!\.)|\[|(?<=[`)\]])\(")
_LABEL = re.compile(r"(?:[^\W\d]\w*|`[^`]+`)(?=\s*:)")
_REVERSED = re.compile(r"\](?=-?[\w.]+\.\.|[\"@`]|\w+\(\")")  # the start of `]1..5]`
# In `[1..5[` the second bracket closes the range: what comes after it cannot start a filter.
_OPEN_END = re.compile(r"\[\s*(?:$|[,)\]}]|(?:and|or|then|else|return|satisfies)\s+[^-+*/=<>!\s])")


@lru_cache(maxsize=16384)
def parse(source: str) -> Term:
    parser = _Parser(source)
    try:
        term = parser.expression()
    except RecursionError:
        raise BadValue(TOO_DEEP) from None
    if not parser.ended:
        raise parser.complaint()
    for name in sorted(parser.called.keys() & names_read(term)) if parser.called else ():
        raise parser.called[name]
    return term


class Mark(NamedTuple):
    """A stretch of an expression's text, and the part that the parser found it to play.

    The roles are operator, function, constant, temporal (what follows `@`), opening and closing (of
    a range), between (whose `detail` is the text of its ends) and clause (a side of `and` or `or`,
    with that word).
    """

    start: int
    end: int
    role: str
    detail: Value = None


def marks_in(source: str) -> list[Mark]:
    """In the order of the text, which must parse."""
    parser = _Parser(source)
    parser.expression()
    return sorted(parser.marks, key=lambda mark: mark.start)


class _Parser(Scanner):
    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.in_range = False
        self.marks: list[Mark] = []
        # What is wrong with calling each name, unless the expression binds it.
        self.called: dict[str, Exception] = {}

    def _mark(self, token: str, role: str, detail: Value = None) -> None:
        """The token that was just read."""
        self.marks.append(Mark(self.behind - len(token), self.behind, role, detail))

    def _constant(self, token: str, value: Value) -> Term:
        self._mark(token, "constant", value)
        return Term("constant", value)

    def expression(self) -> Term:
        word = self.peek(NAME)
        if word != "if" and word not in _LOOPS:
            return self._operation(_EITHER)
        self.need(word)
        if word in _LOOPS:
            self._mark(word, "operator")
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
        begins, before = self.at, ""
        left, highest = start or self._operand(), _POWER
        while symbol := self.peek(_OPERATOR):
            level = _LEVELS.get(symbol, _RELATION)
            if not lowest <= level <= highest:
                break
            joint = self.behind
            self.need(symbol)
            self._mark(symbol, "operator")
            if level < _RELATION:
                if symbol != before:  # further on in `a and b and c`, the left is marked already
                    self.marks.append(Mark(begins, self.at, "clause"))
                kind = "either" if symbol == "or" else "both"
                left = branch(kind, None, (left, self._operation(level + 1)))
                self.marks.append(Mark(joint, self.behind, "clause"))
            elif symbol.isalpha():
                left = self._question(symbol, left)
            else:
                left = binary(symbol, left, self._operation(level + 1))
            before = symbol
            highest = level - (level == _RELATION)  # `a < b < c` means nothing
        return left

    def _question(self, word: str, subject: Term) -> Term:
        if word == "in":
            return passes(subject, self._test())
        if word == "between":
            begins = self.behind - len(word)
            low_at, low, low_end = self.at, self._operation(_TOTAL), self.behind
            self.need("and")
            high_at, high = self.at, self._operation(_TOTAL)
            ends = self.source[low_at:low_end], self.source[high_at : self.behind]
            self.marks.append(Mark(begins, self.behind, "between", ends))
            return passes(subject, within(low, True, high, True))
        self.need("of")
        return branch("call", "instanceOf", (subject, Term("constant", self._type())))

    def _type(self) -> str:
        from workbench.core.language.conformance import read_type

        return str(read_type(self))

    def _test(self, is_enclosed: bool = False) -> Term:
        """What follows `in`, as a term that reads the subject."""
        if symbol := self.read(_COMPARISON):
            self._mark(symbol, "operator")
            return binary(symbol, SUBJECT, self._operation(_TOTAL))
        begins = self.at
        if not (opening := self.read(_OPENING)):
            is_keyword = is_enclosed and self.peek(NAME) in ("if", *_LOOPS)
            return equal_to(self.expression() if is_keyword else self._operation(_TOTAL))
        if opening == "[" and self.read(_EMPTY):
            return equal_to(branch("items", None, ()))
        tests = [self._test(True)]
        if (low := value_of(tests[0])) and self.take(".."):
            self.marks.append(Mark(begins, begins + 1, "opening"))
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
        return within(low, from_low, *self._high_end())

    def _high_end(self) -> tuple[Term, bool]:
        outer, self.in_range = self.in_range, True
        try:
            high = self._operation(_TOTAL)
        finally:
            self.in_range = outer
        closing = self.need("]", "[", ")")
        self._mark(closing, "closing")
        return high, closing == "]"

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
            if mark == "(":
                if term.kind in ("constant", "items", "record", "binary", "range"):
                    self.at = self.behind - 1
                    raise self.complaint()
                term = self._invocation(term)
                continue
            word = self.read(NAME)
            path = self._path(word or self.read(QUOTED) or self.read(_INDEX))
            is_path = term.kind == "path"
            term = Term("path", term.detail + path) if is_path else branch("field", path, (term,))
            if word and self.at == self.behind and self.sees("("):
                if is_path:  # more often a habit from another language than a function in a key
                    self.called.setdefault(term.detail[0], self.complaint())
                self.need("(")
                term = self._invocation(term)
        return term

    def _invocation(self, function: Term) -> Term:
        """A call of a function that is a value, after its opening bracket."""
        names: list[str] = []

        def argument() -> Term:
            if label := self.read(_LABEL):
                names.append(label.strip("`"))
                self.need(":")
            return self.expression()

        given = self._series(argument, ")")
        if names and len(set(names)) != len(given):
            raise BadValue("a call names each of its values once, or none of them")
        return branch("invocation", tuple(names), (function, *given))

    def _function(self, begins: int) -> Term:
        def parameter() -> tuple[str, str]:
            name = self._name()
            if name.kind != "path" or len(name.detail) != 1:
                raise BadValue("a parameter is a plain name, as in: function(a, b) a < b")
            return name.detail[0], self._type() if self.take(":") else ""

        parameters = self._series(parameter, ")")
        if len(types := dict(parameters)) < len(parameters):
            raise BadValue("two parameters of a function have the same name; rename one")
        body = self.expression()
        signature = Signature(
            tuple(types), tuple(types.values()), self.source[begins : self.behind]
        )
        return branch("function", signature, (body,))

    def _bracketed(self, opening: str) -> Term:
        """A range, a list or a part in round brackets."""
        begins = self.behind - 1
        if opening == "[" and not self.peek(_REVERSED) and self.take("]"):
            return branch("items", None, ())
        if opening == "(" and (sign := self.read(_COMPARISON)):
            self._mark(sign, "operator")
            term = branch("range", sign, (self._operation(_TOTAL),))
            self.need(")")
            return term
        parts = [self.expression()]
        if self.take(".."):
            self.marks.append(Mark(begins, begins + 1, "opening"))
            high, to_high = self._high_end()
            return branch("range", "(["[opening == "["] + ")]"[to_high], (parts[0], high))
        if opening == "]":
            raise self.complaint()
        while opening == "[" and self.take(","):
            parts.append(self.expression())
        self.need(")" if opening == "(" else "]")
        return parts[0] if opening == "(" else branch("items", None, parts)

    def _atom(self) -> Term:
        if number := self.read(NUMBER):
            return self._constant(number, to_number(number))
        if text := self.read(TEXT):
            return self._constant(text, unescape(text))
        if self.take("@"):
            return self._temporal()
        if opening := self.take("(", "[") or self.read(_REVERSED):
            return self._bracketed(opening)
        if self.take("{"):
            return self._record()
        begins, word, name = self.at, self.peek(NAME), self._name()
        if word and self.take("("):
            if word == "function":
                return self._function(begins)
            if word not in FUNCTIONS and name.kind == "path":
                self.called[word] = self.called.get(word) or no_function(word)
                return self._invocation(name)
            self.marks.append(Mark(begins, begins + len(word), "function"))
            arguments = self._series(self.expression, ")")
            check_call(word, len(arguments))
            return branch("call", word, arguments)
        return name

    def _temporal(self) -> Term:
        if not (text := self.read(TEXT)):
            raise self.complaint()
        if (value := read_temporal(unescape(text))) is None:
            raise BadValue(
                f"@{text[:120]} is not a date, a time or a duration. Write it like "
                '@"2026-01-31", @"09:30:00", @"2026-01-31T09:30:00@Europe/Paris" or @"P1DT12H"'
            )
        self._mark(text, "temporal", str(value))
        return Term("constant", value)

    def _name(self) -> Term:
        word = self.read(NAME) or self.read(QUOTED)
        if word in _CONSTANTS:
            return self._constant(word, _CONSTANTS[word])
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
