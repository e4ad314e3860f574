"""Functions of text. Patterns are RE2's."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.arguments import (
    Function,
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


def _of_texts(apply: Callable[..., Value], count: int) -> Function:
    return Function(count, count, lambda scope, *all_: apply(*(as_string(scope, v) for v in all_)))


def _recased(change: Callable[[str], str]) -> Function:
    def apply(scope: Scope, text: Value) -> str:
        changed = change(as_string(scope, text))
        allow_text(scope, len(changed))
        return changed

    return Function(1, 1, apply)


def _substring(scope: Scope, text: Value, start: Value, length: Value = None) -> str:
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


def _matches(scope: Scope, text: Value, source: Value, flags: Value = "") -> bool:
    return _pattern(scope, source, flags).search(as_string(scope, text)) is not None


def _occurrences(scope: Scope, text: str, source: Value, flags: Value) -> Iterator[Any]:
    compiled = _pattern(scope, source, flags)
    if compiled.search("") is not None:
        raise BadValue(f'the pattern "{source[:80]}" matches empty text, so it is found everywhere')
    for found in compiled.finditer(text):
        scope.spend(_WORK_OF_A_MATCH + len(text) // 512)  # each search may read to the end
        yield found


def _replace(scope: Scope, text: Value, source: Value, new: Value, flags: Value = "") -> str:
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


def _split(scope: Scope, text: Value, source: Value) -> list[str]:
    text, pieces, end = as_string(scope, text), [], 0
    for found in _occurrences(scope, text, source, ""):
        pieces.append(text[end : found.start()])
        end = found.end()
    return [*pieces, text[end:]]


def _joined(scope: Scope, texts: list[str], between: str) -> str:
    allow_text(scope, sum(map(len, texts)) + len(between) * max(0, len(texts) - 1))
    return between.join(texts)


def _join(scope: Scope, items: Value, between: Value = "") -> str:
    texts = [as_string(scope, item) for item in as_list(scope, items) if item is not None]
    return _joined(scope, texts, as_string(scope, between))


FUNCTIONS = {
    "substring": Function(2, 3, _substring),
    "stringLength": _of_texts(lambda text: Decimal(len(text)), 1),
    "upperCase": _recased(str.upper),
    "lowerCase": _recased(str.lower),
    "substringBefore": _of_texts(lambda text, mark: text[: max(0, text.find(mark))], 2),
    "substringAfter": _of_texts(lambda text, mark: text.partition(mark)[2] if mark else text, 2),
    "contains": _of_texts(str.__contains__, 2),
    "startsWith": _of_texts(str.startswith, 2),
    "endsWith": _of_texts(str.endswith, 2),
    "matches": Function(2, 3, _matches),
    "replace": Function(3, 4, _replace),
    "split": Function(2, 2, _split),
    "stringJoin": Function(1, 2, _join),
}
