"""Functions of text. Patterns are RE2's."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.functions import builtin
from workbench.core.language.functions.arguments import (
    allow_text,
    as_list,
    as_string,
    check_length,
    section,
)
from workbench.core.language.operators import pattern
from workbench.core.language.scope import Scope
from workbench.core.language.values import Value

_WORK_OF_A_MATCH = 10


@builtin("stringLength(string: text) -> number", 'stringLength("café") = 4')
def _length(scope: Scope, text: Value) -> Decimal:
    """The number of characters."""
    return Decimal(len(as_string(scope, text)))


@builtin("byteLength(string: text) -> number", 'byteLength("café") = 5', feel="")
def _bytes(scope: Scope, text: Value) -> Decimal:
    """The number of bytes in UTF-8."""
    return Decimal(len(as_string(scope, text).encode(errors="replace")))


@builtin("trim(string: text) -> text", 'trim(" gold ") = "gold"', feel="", partner="")
def _trim(scope: Scope, text: Value) -> str:
    """The text without white space at its ends."""
    return as_string(scope, text).strip()


def _recasing(name: str, change: Callable[[str], str], example: str, partner: str) -> None:
    summary = f"The text in {change.__name__} case."

    @builtin(f"{name}(string: text) -> text", example, summary=summary, partner=partner)
    def apply(scope: Scope, text: Value) -> str:
        changed = change(as_string(scope, text))
        allow_text(scope, len(changed))
        return changed


_recasing("upperCase", str.upper, 'upperCase("Gold") = "GOLD"', "lowerCase")
_recasing("lowerCase", str.lower, 'lowerCase("Gold") = "gold"', "upperCase")


@builtin("contains(string: text, match: text) -> boolean", 'contains("refund", "fun")')
def _contains(scope: Scope, text: Value, part: Value) -> bool:
    """Whether the text has that part."""
    return as_string(scope, text).find(as_string(scope, part)) >= 0


@builtin(
    "startsWith(string: text, match: text) -> boolean",
    'startsWith("FI21", "FI")',
    partner="endsWith",
)
def _starts_with(scope: Scope, text: Value, part: Value) -> bool:
    """Whether the text starts with that part."""
    return as_string(scope, text).startswith(as_string(scope, part))


@builtin(
    "endsWith(string: text, match: text) -> boolean",
    'endsWith("a.pdf", ".pdf")',
    partner="startsWith",
)
def _ends_with(scope: Scope, text: Value, part: Value) -> bool:
    """Whether the text ends with that part."""
    return as_string(scope, text).endswith(as_string(scope, part))


@builtin(
    "substringBefore(string: text, match: text) -> text",
    'substringBefore("a-b-c", "-") = "a"',
    partner="substringAfter",
)
def _substring_before(scope: Scope, text: Value, part: Value) -> str:
    """What comes before the first match. Empty if there is none."""
    whole = as_string(scope, text)
    return whole[: max(0, whole.find(as_string(scope, part)))]


@builtin(
    "substringAfter(string: text, match: text) -> text",
    'substringAfter("a-b-c", "-") = "b-c"',
    partner="substringBefore",
)
def _substring_after(scope: Scope, text: Value, part: Value) -> str:
    """What comes after the first match. Empty if there is none."""
    whole, match = as_string(scope, text), as_string(scope, part)
    return whole.partition(match)[2] if match else whole


@builtin(
    "substring(string: text, start position: number, length: number?) -> text",
    'substring("refund", 3, 3) = "fun"',
)
def _substring(scope: Scope, text: Value, start: Value, length: Value = None) -> str:
    """The characters from a position on."""
    whole = as_string(scope, text)
    return whole[section(len(whole), start, length)]


def _pattern(scope: Scope, source: Value, flags: Value) -> Any:
    source, letters = as_string(scope, source), set(as_string(scope, flags))
    if not letters <= set("ismxq"):
        raise BadValue(f'"{flags[:20]}" are not flags of a pattern; those are i, s, m, x and q')
    if "q" in letters:
        source = r"\Q" + source.replace(r"\E", r"\E\\E\Q") + r"\E"
    elif "x" in letters:
        source = re.sub(r"(\\.|\[(?:\\.|[^\]\\])*\]?)|\s", lambda found: found[1] or "", source)
    modes = "".join(sorted(letters & set("ism")))
    return pattern(f"(?{modes}){source}" if modes else source)


@builtin(
    "matches(input: text, pattern: text, flags: text?) -> boolean",
    'matches("FI21", "^fi[0-9]+$", "i")',
)
def _matches(scope: Scope, text: Value, source: Value, flags: Value = "") -> bool:
    """Whether the pattern is found anywhere in the text."""
    return _pattern(scope, source, flags).search(as_string(scope, text)) is not None


@builtin(
    "extract(input: text, pattern: text) -> list",
    'extract("FI21", "([A-Z]+)([0-9]+)") = ["FI21", "FI", "21"]',
    feel="",
)
def _extract(scope: Scope, text: Value, source: Value) -> list[str]:
    """The first match, and then each group that took part in it. Empty if there is none."""
    found = _pattern(scope, source, "").search(as_string(scope, text))
    parts = (found.group(), *found.groups()) if found else ()
    allow_text(scope, sum(len(part or "") for part in parts))
    return [part for part in parts if part is not None]


def _occurrences(scope: Scope, text: str, source: Value, flags: Value) -> Iterator[Any]:
    compiled = _pattern(scope, source, flags)
    if compiled.search("") is not None:
        raise BadValue(f'the pattern "{source[:80]}" matches empty text, so it is found everywhere')
    for found in compiled.finditer(text):
        scope.spend(_WORK_OF_A_MATCH + len(text) // 512)  # each search may read to the end
        yield found


@builtin(
    "replace(input: text, pattern: text, replacement: text, flags: text?) -> text",
    'replace("a-b", "(.)-(.)", "$2$1") = "ba"',
)
def _replace(scope: Scope, text: Value, source: Value, new: Value, flags: Value = "") -> str:
    """The text with every match replaced. `$1` stands for the first group."""
    text = as_string(scope, text)
    template = re.split(r"(\$[0-9]|\\[$\\])", as_string(scope, new))
    groups = _pattern(scope, source, flags).groups
    pieces, end, length = [], 0, 0
    for found in _occurrences(scope, text, source, flags):
        scope.spend(len(template))
        pieces.append(text[end : found.start()])
        for at, piece in enumerate(template):
            if at % 2 and piece[0] == "$":
                number = int(piece[1])
                pieces.append((found.group(number) or "") if number <= groups else "")
            else:
                pieces.append(piece[at % 2 :])
            length += len(pieces[-1])
            check_length(length)
        end = found.end()
    return _joined(scope, [*pieces, text[end:]], "")


@builtin(
    "split(string: text, pattern: text) -> list",
    'split("a, b", ", *") = ["a", "b"]',
    feel="split(string, delimiter)",
)
def _split(scope: Scope, text: Value, source: Value) -> list[str]:
    """The pieces between the matches of a pattern."""
    text, pieces, end = as_string(scope, text), [], 0
    for found in _occurrences(scope, text, source, ""):
        pieces.append(text[end : found.start()])
        end = found.end()
    return [*pieces, text[end:]]


def _joined(scope: Scope, texts: list[str], between: str) -> str:
    allow_text(scope, sum(map(len, texts)) + len(between) * max(0, len(texts) - 1))
    return between.join(texts)


@builtin("stringJoin(list, delimiter: text?) -> text", 'stringJoin(["a", null, "b"], "-") = "a-b"')
def _join(scope: Scope, items: Value, between: Value = "") -> str:
    """The texts as one. Null items are left out."""
    texts = [as_string(scope, item) for item in as_list(scope, items) if item is not None]
    return _joined(scope, texts, as_string(scope, between))
