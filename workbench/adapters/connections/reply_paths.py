"""Paths into a reply's JSON, such as `choices.0.text` or `[type=text-delta].delta`."""

import re
from fnmatch import fnmatchcase

from workbench.core.language.values import Value, as_text

_STEP = re.compile(r"\[[^\[\]=]+=[^\[\]]*\]|[^.\[\]]+")
_INDEX = re.compile(r"-?[0-9]{1,9}")


def found_at(answer: Value, path: str) -> list[Value] | None:
    """None if the path leads nowhere, which is not the same as an empty list at its end."""
    return _walk(answer, _STEP.findall(path.strip().removeprefix("$").replace("[]", ".*")))


def _walk(value: Value, steps: list[str]) -> list[Value] | None:
    if value is None:
        return None
    if not steps:
        return value if isinstance(value, list) else [value]
    step, *rest = steps
    if step.startswith("["):
        kept = [each for each in _walk(value, []) or () if _meets(each, step)]
        return _walk(kept, rest) if kept or value == [] else None
    if isinstance(value, dict):
        return _walk(value.get(step), rest)
    if not isinstance(value, list):
        return None
    if _INDEX.fullmatch(step):
        return _walk(value[int(step)], rest) if -len(value) <= int(step) < len(value) else None
    each = (_walk(item, rest if step == "*" else steps) for item in value)
    hits = [found for found in each if found is not None]
    return [item for found in hits for item in found] if hits or not value else None


def _meets(item: Value, condition: str) -> bool:
    path, _, wanted = condition[1:-1].partition("=")
    texts = [as_text(each) for each in found_at(item, path) or ()]
    return any(fnmatchcase(text, each.strip()) for text in texts for each in wanted.split("|"))
