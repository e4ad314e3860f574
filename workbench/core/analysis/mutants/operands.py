"""Changes to a value or an expression."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, date, timedelta
from decimal import Decimal

from workbench.core.analysis.mutants.edits import Edit, Slip, with_item
from workbench.core.language.conditions import Expr, Literal, Members, Operand
from workbench.core.language.faults import BadValue
from workbench.core.language.grammar import parse, unescape
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.times import parse_time
from workbench.core.language.values import Value

_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"\\]|\\.)*")
    | `[^`]+` | \.\. | (?<=[\w)\]`])\.\w+ | [^\W\d]\w*
    | (?P<number>(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | \*\* | [<>!]= | \S""",
    re.VERBOSE,
)
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPERATORS = {
    "<": ">",
    "<=": ">=",
    ">": "<",
    ">=": "<=",
    "=": "!=",
    "!=": "=",
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "**": "*",
    "and": "or",
    "or": "and",
    "some": "every",
    "every": "some",
}
_FUNCTIONS = {"min": "max", "max": "min", "floor": "ceiling", "ceiling": "floor", "not": ""}
_PAIRS = {
    "all": "any",
    "odd": "even",
    "mean": "median",
    "startsWith": "endsWith",
    "upperCase": "lowerCase",
    "substringBefore": "substringAfter",
    "roundUp": "roundDown",
    "roundHalfUp": "roundHalfDown",
}
_FUNCTIONS |= _PAIRS | {second: first for first, second in _PAIRS.items()}
_RANGE_ENDS = {"[": "(", "(": "[", "]": ")", ")": "]"}
_FLAGS = {"true": "false", "false": "true"}


def near(value: Value, way: int = 1) -> Iterator[Value]:
    """What somebody might have typed instead. A number moves by one in its last place."""
    match value:
        case bool() if way > 0:
            yield not value
        case Decimal():
            step = Decimal(way).scaleb(min(0, int(value.as_tuple().exponent)))
            if (moved := ARITHMETIC.add(value, step)) != value:
                yield moved
        case date() if date.min.year < value.year < date.max.year:
            yield value + timedelta(days=way)
        case str() if parse_time(value, UTC) and re.match(r"\d{4}-\d\d-\d\d", value):
            days = near(date.fromisoformat(value[:10]), way)
            yield from (day.isoformat() + value[10:] for day in days)
        case str() if way > 0:
            yield "something else" if value != "something else" else "other"
        case list() if way > 0:
            yield from (value[:at] + value[at + 1 :] for at in range(len(value)))
        case dict() if way > 0:
            yield from (value | {key: new} for key, old in value.items() for new in near(old))


def operand_edits(operand: Operand, ways: tuple[int, ...] = (1,)) -> Iterator[Edit[Operand]]:
    match operand:
        case Literal(value):
            yield from (Edit(Slip.CONSTANT, Literal(v)) for way in ways for v in near(value, way))
        case Expr(source, line):
            yield from (Edit(slip, Expr(new, line)) for slip, new in source_edits(source))
        case Members(items):
            for at, item in enumerate(items):
                for edit in operand_edits(item, ways):
                    yield Edit(edit.slip, Members(with_item(items, at, edit.result)))


def source_edits(source: str) -> Iterator[tuple[Slip, str]]:
    """The text is edited, not the tree, so that a survivor reads as its author wrote it."""
    tokens, seen = list(_TOKEN.finditer(source)), {parse(source)}
    for slip, start, end, new in (
        *_replacements(tokens),
        *_range_ends(tokens),
        *_omissions(tokens),
    ):
        edited = (source[:start] + new + source[end:]).strip()
        try:
            term = parse(edited)
        except BadValue:
            continue
        if term not in seen:
            seen.add(term)
            yield slip, edited


def _replacements(tokens: list[re.Match[str]]) -> Iterator[tuple[Slip, int, int, str]]:
    for at, token in enumerate(tokens):
        word, span = token[0], token.span()
        is_call = at + 1 < len(tokens) and tokens[at + 1][0] == "("
        if word in _BOUNDARIES:
            yield Slip.BOUNDARY, *span, _BOUNDARIES[word]
        if word in _OPERATORS:
            yield Slip.OPERATOR, *span, _OPERATORS[word]
        elif word in _FUNCTIONS and is_call:
            yield Slip.OPERATOR, *span, _FUNCTIONS[word]
        elif word in _FLAGS:
            yield Slip.CONSTANT, *span, _FLAGS[word]
        elif token["number"]:
            yield from ((Slip.CONSTANT, *span, str(new)) for new in near(Decimal(word)))
        elif token["text"]:
            texts = (json.dumps(new, ensure_ascii=False) for new in near(unescape(word)))
            yield from ((Slip.CONSTANT, *span, text) for text in texts)


def _range_ends(tokens: list[re.Match[str]]) -> Iterator[tuple[Slip, int, int, str]]:
    """Each end of `[1..5]` included or left out, and `between` without one of its ends."""
    for at, token in enumerate(tokens):
        if token[0] == "..":
            for way, brackets in (-1, ("[", "(")), (1, ("]", ")")):
                beyond = _extent(tokens, at, way) + way
                if 0 <= beyond < len(tokens) and (end := tokens[beyond])[0] in brackets:
                    yield Slip.BOUNDARY, *end.span(), _RANGE_ENDS[end[0]]
        elif token[0] == "between" and (middle := _and_of_between(tokens, at)):
            source, end_at = token.string, tokens[_extent(tokens, middle, 1)].end()
            low = source[token.end() : tokens[middle].start()].strip()
            high = source[tokens[middle].end() : end_at].strip()
            for opening, closing in ("(", "]"), ("[", ")"):
                new = f"in {opening}{low}..{high}{closing}"
                yield Slip.BOUNDARY, token.start(), end_at, new


def _and_of_between(tokens: list[re.Match[str]], at: int) -> int | None:
    depth = 0
    for later in range(at + 1, len(tokens)):
        word = tokens[later][0]
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if not depth and word == "and":
            return later
    return None


def _omissions(tokens: list[re.Match[str]]) -> Iterator[tuple[Slip, int, int, str]]:
    """Each `and` and `or`, with the part on either side of it."""
    for at, token in enumerate(tokens):
        if token[0] in ("and", "or"):
            first, last = _extent(tokens, at, -1), _extent(tokens, at, 1)
            yield Slip.DROPPED_CLAUSE, tokens[first].start(), tokens[at + 1].start(), ""
            yield Slip.DROPPED_CLAUSE, tokens[at - 1].end(), tokens[last].end(), ""


def _extent(tokens: list[re.Match[str]], at: int, way: int) -> int:
    ends = {tokens[at][0], "or", ",", "if", "then", "else", ":", "satisfies", "return"}
    depth = 0
    while 0 <= at + way < len(tokens):
        word = tokens[at + way][0]
        depth += way * ((word in ("(", "[", "{")) - (word in (")", "]", "}")))
        # The `in` of a loop ends a part. That of a test is inside one.
        is_loop = word == "in" and tokens[at + way - 2][0] in ("for", "some", "every", ",")
        if depth < 0 or (not depth and (word in ends or is_loop)):
            break
        at += way
    return at
