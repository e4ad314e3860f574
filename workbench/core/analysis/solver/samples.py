"""Texts to try as witnesses. The engine has the last word on each."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib import import_module
from itertools import islice, permutations
from typing import Any

# Python's own reader of patterns understands nearly all that RE2 does.
_parse = import_module("re._parser").parse
_OF_CATEGORY = {"DIGIT": "1", "SPACE": " ", "WORD": "a", "NOT_WORD": " "}
_LONGEST = 2000
_MOST_ORDERS = 24


@lru_cache(maxsize=1024)
def text_matching(pattern: str) -> str | None:
    try:
        return _written(_parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return None


def _written(parts: Any) -> str:
    return "".join(_part(str(kind), detail) for kind, detail in parts)[:_LONGEST]


def _part(kind: str, detail: Any) -> str:
    match kind:
        case "LITERAL":
            return chr(detail)
        case "RANGE":
            return chr(detail[0])
        case "ANY":
            return " "
        case "NOT_LITERAL":
            return "b" if detail == ord("a") else "a"
        case "CATEGORY":
            return _OF_CATEGORY.get(str(detail).removeprefix("CATEGORY_"), "a")
        case "IN" if str(detail[0][0]) == "NEGATE":
            return "x" if any(str(kind) == "LITERAL" for kind, _ in detail) else "~"
        case "IN":
            return _written(detail[:1])
        case "BRANCH":
            return _written(detail[1][0])
        case "SUBPATTERN":
            return _written(detail[3])
        case "MAX_REPEAT" | "MIN_REPEAT":
            # One of something optional, since `.*` often has to keep two words apart.
            return _written(detail[2]) * min(max(detail[0], 1), detail[1], _LONGEST)
    return ""


def texts_with(parts: Sequence[str], plain: str) -> Iterator[str]:
    """Texts that have all the parts, the likeliest first."""
    if not parts:
        yield from (plain, plain.upper(), f"#{len(plain)}", f"~{plain[5:]}")
        return
    for ordered in (*islice(permutations(parts), _MOST_ORDERS), sorted(parts, key=len)[-1:]):
        joined = " ".join(ordered)
        yield from (joined, "".join(ordered), f"{joined} {plain}", f"{plain} {joined}")
        yield from (f"{plain} {joined} {plain}", joined.swapcase(), f"{joined} {joined}")
