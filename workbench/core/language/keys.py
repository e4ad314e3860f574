"""Keys are dotted paths into a context: `order.total`, `items.0.sku`."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.limits import MAX_DEPTH

ABSENT: Any = object()


@lru_cache(maxsize=4096)
def segments(key: str) -> tuple[str, ...]:
    parts = tuple(key.split("."))
    if "" in parts:
        raise BadValue(f'"{key}" is not a key; write names joined by single dots, like order.total')
    if len(parts) > MAX_DEPTH:
        raise BadValue(f"the key {key[:40]}… is nested too deeply; the limit is {MAX_DEPTH}")
    return parts


def is_index(segment: str) -> bool:
    return segment.isascii() and segment.isdigit() and len(segment) < 10


def descend(value: Any, path: tuple[str, ...], missing: Any = None) -> Any:
    for at, segment in enumerate(path):
        if type(value) is dict:
            if segment not in value:
                return under_dotted_name(value, path[at:], missing)
            value = value[segment]
        elif type(value) is list and is_index(segment) and int(segment) < len(value):
            value = value[int(segment)]
        else:
            return missing
    return value


def under_dotted_name(holder: dict[str, Any], path: tuple[str, ...], missing: Any) -> Any:
    """Data may have dots in its own names, as `files` has in `inbox/1.eml`."""
    for end in range(2, len(path) + 1):
        if (name := ".".join(path[:end])) in holder:
            return descend(holder[name], path[end:], missing)
    return missing


def read(context: Mapping[str, Any], key: str, missing: Any = None) -> Any:
    return descend(context, segments(key), missing)


def reader(key: str) -> Callable[[dict[str, Any]], Any]:
    path = segments(key)
    if len(path) == 1:
        return lambda context: context.get(key)
    return lambda context: descend(context, path)


def write(context: dict[str, Any], key: str, value: Any) -> None:
    """Changes the top level in place and copies the rest of the way, which may be shared."""
    if "." not in key:
        context[key] = value
        return
    path = segments(key)
    context[path[0]] = _replaced(context.get(path[0]), path, 1, value)


def _replaced(holder: Any, path: tuple[str, ...], at: int, value: Any) -> Any:
    if at == len(path):
        return value
    segment = path[at]
    if holder is None:
        holder = [] if segment == "0" else {}
    if type(holder) is dict:
        return {**holder, segment: _replaced(holder.get(segment), path, at + 1, value)}
    where = f"{'.'.join(path)} cannot be set, because {'.'.join(path[:at])}"
    if type(holder) is not list:
        raise BadValue(f"{where} is not an object")
    if not is_index(segment) or int(segment) > len(holder):
        raise BadValue(f"{where} is a list of {len(holder)}")
    index = int(segment)
    item = _replaced(holder[index] if index < len(holder) else None, path, at + 1, value)
    return [*holder[:index], item, *holder[index + 1 :]]


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Objects merge key by key; anything else in `over` wins."""
    result = dict(base)
    for key, value in over.items():
        under = result.get(key)
        result[key] = merged(under, value) if type(under) is type(value) is dict else value
    return result


def flatten(context: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Every leaf by its dotted key. A list is a leaf, and so is an object no key can enter."""
    leaves: dict[str, Any] = {}
    for key, value in context.items():
        if type(value) is dict and value and all(name and "." not in name for name in value):
            leaves |= flatten(value, f"{prefix}{key}.")
        else:
            leaves[prefix + key] = value
    return leaves


def overlap(a: str, b: str) -> bool:
    """The same key, or one inside the other."""
    return a == b or a.startswith(b + ".") or b.startswith(a + ".")


def lies_in(key: str, holder: str) -> bool:
    """The same key, or one inside the holder."""
    return key == holder or key.startswith(holder + ".")
