"""The values in a TCK test file, and the assertions that hold a result to one."""

from collections.abc import Iterator
from decimal import Context, Decimal
from typing import NamedTuple

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import ANY, Base, Kind, base_named
from workbench.core.language.numbers import parse_number
from workbench.core.language.values import Value

TOLERANCE = Decimal("0.00000001")  # what the TCK's runners allow
_WIDE = Context(prec=60)
_EXACT_PLACES = 6
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


class Timed(NamedTuple):
    base: Base
    text: str


def value_in(holder: Element, kind: Kind = ANY) -> Value:
    if holder.flag("nil"):
        return None
    if components := holder.all("component"):
        return {code.key_of(c.name): value_in(c, kind.fields.get(c.name, ANY)) for c in components}
    if items := holder.first("list"):
        return None if items.flag("nil") else [value_in(i, kind.member) for i in items.all("item")]
    if (value := holder.first("value")) is None:
        return {}
    if value.flag("nil"):
        return None
    base, text = base_named(value.get("type")) or kind.base, value.text.strip()
    if base in (Base.DATE, Base.DATE_TIME, Base.TIME, Base.DURATION):
        return Timed(base, text)
    if base not in (Base.NUMBER, Base.BOOLEAN):
        return value.text
    found = parse_number(text) if base is Base.NUMBER else _TRUTHS.get(text)
    if found is None:
        raise Unsupported(f'"{text[:60]}" is not a {base}', value.line)
    return found


def as_given(value: Value, kind: Kind | None) -> Value:
    """A date says its type, unless a declaration does."""
    if isinstance(value, Timed):
        if value.base in (Base.TIME, Base.DURATION) or (kind and kind.base is value.base):
            return value.text
        return {"DataType": "Date" if value.base is Base.DATE else "DateTime", "Value": value.text}
    if isinstance(value, list):
        return [
            as_given(each, kind.item if kind and kind.member.fields else None) for each in value
        ]
    if isinstance(value, dict):
        return {k: as_given(v, kind.fields.get(k) if kind else None) for k, v in value.items()}
    return value


def assertions(key: str, value: Value, is_rounded: bool) -> Iterator[dict[str, Value]]:
    """`is_rounded` says that the model divides, or the like, so that even 3 may be 2.999…"""
    text = code.path(key).text
    if value is None:
        yield {"key": key, "isNull": True}
    elif _is_exact(value, is_rounded):
        yield {"key": key, "equals": {"value": value} if isinstance(value, dict | list) else value}
    elif isinstance(value, Decimal):
        ends = (_WIDE.subtract(value, TOLERANCE), _WIDE.add(value, TOLERANCE))
        yield {"key": key, "between": list(ends)}
    elif isinstance(value, Timed):
        function = "dateAndTime" if value.base is Base.DATE_TIME else value.base
        wanted = code.called(function, [code.constant(value.text)]).text
        yield {"key": key, "equals": value.text if value.base is Base.DATE else {"expr": wanted}}
    else:
        is_list = isinstance(value, list)
        counted = text if is_list else f"getEntries({text})"
        yield {"expr": f"count({counted}) = {len(value)}"}
        for name, each in enumerate(value) if is_list else value.items():
            yield from assertions(f"{key}.{name}", each, is_rounded)


def _is_exact(value: Value, is_rounded: bool) -> bool:
    if isinstance(value, Decimal):
        return not is_rounded and -int(value.as_tuple().exponent) <= _EXACT_PLACES
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return all(_is_exact(each, is_rounded) for each in items)
    return not isinstance(value, Timed)
