"""Where a path leads in an expression, which is further than a key goes."""

from collections.abc import Callable
from datetime import UTC, date, tzinfo
from functools import cache

from workbench.core.language import ranges
from workbench.core.language.keys import is_index, under_dotted_name
from workbench.core.language.values import Value

_UNITS = ("year", "month", "day", "hour", "minute", "second")
OF_ZONES = ("timezone", "time offset")
PROPERTIES = frozenset(("weekday", *OF_ZONES, *_UNITS, *(f"{unit}s" for unit in _UNITS)))


@cache
def _part_of() -> Callable[[Value, str, tzinfo], Value]:
    from workbench.core.language.durations import part_of  # most rule sets need none

    return part_of


def follow(value: Value, path: tuple[str, ...], zone: tzinfo = UTC) -> Value:
    """A name after a list takes that field of every item, as in `sum(lines.price)`."""
    for at, segment in enumerate(path):
        if type(value) is dict:
            if segment not in value:
                return under_dotted_name(value, path[at:], None)
            value = value[segment]
        elif type(value) is ranges.Range:
            value = getattr(value, ranges.PROPERTIES.get(segment, ""), None)
        elif type(value) is not list:
            if segment not in PROPERTIES or not isinstance(value, str | date):
                return None
            value = _part_of()(value, segment, zone)
        elif is_index(segment):
            value = value[int(segment)] if int(segment) < len(value) else None
        else:
            rest, is_last = path[at:], at == len(path) - 1
            return [
                item.get(segment) if is_last and type(item) is dict else follow(item, rest, zone)
                for item in value
            ]
    return value
