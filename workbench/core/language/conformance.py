"""Types as expressions write them, such as `list<context<n: number>>`, and what conforms to one."""

import json
import re
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.language.functions.objects import INSTANCE_TESTS, check_type
from workbench.core.language.ranges import Range
from workbench.core.language.scanning import NAME, QUOTED, TEXT, Scanner, unescape
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import Stamp, amount_of, read_temporal
from workbench.core.language.values import Value
from workbench.core.limits import MAX_DEPTH


class Type(NamedTuple):
    """`item` is that of a list's items or of a range's ends."""

    name: str
    item: "Type | None" = None
    fields: "tuple[tuple[str, Type], ...]" = ()

    def __str__(self) -> str:
        fields = (f"{_label(name)}: {each}" for name, each in self.fields)
        inner = str(self.item) if self.item else ", ".join(fields)
        return f"{self.name}<{inner}>" if inner else self.name


def _label(name: str) -> str:
    return name if NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)


_OPENING = re.compile(r"<(?!=)")


def read_type(scanner: Scanner, depth: int = 0) -> Type:
    if not (word := scanner.read(NAME)):
        raise scanner.complaint()
    if depth > MAX_DEPTH:
        raise BadValue(f"the type is nested too deeply; the limit is {MAX_DEPTH}")
    name = check_type(word)
    if name not in ("list", "range", "context", "object") or not scanner.read(_OPENING):
        return Type(name)
    if name in ("list", "range"):
        item = read_type(scanner, depth + 1)
        scanner.need(">")
        return Type(name, item)
    fields: list[tuple[str, Type]] = []
    while not fields or scanner.take(","):
        text = scanner.read(TEXT)
        label = unescape(text) if text else scanner.read(NAME) or scanner.read(QUOTED).strip("`")
        scanner.need(":")
        fields.append((label, read_type(scanner, depth + 1)))
    scanner.need(">")
    return Type(name, None, tuple(fields))


@lru_cache(maxsize=1024)
def type_named(text: str) -> Type:
    found = read_type(scanner := Scanner(text))
    if not scanner.ended:
        raise BadValue(f'there is no type "{text[:80]}"')
    return found


def conforms(scope: Scope, value: Value, wanted: Type) -> bool:
    """Null conforms to every type. An object may have more fields than its type names."""
    if value is None:
        return True
    if not INSTANCE_TESTS[wanted.name](value):
        return False
    if wanted.item:
        items = [value.start, value.end] if type(value) is Range else value
        scope.spend(len(items))
        return all(conforms(scope, each, wanted.item) for each in items)
    scope.spend(len(wanted.fields))
    return all(name in value and conforms(scope, value[name], each) for name, each in wanted.fields)


def converted(scope: Scope, value: Value, wanted: Type) -> Value:
    """The value, a list of it, or its only item: the first of these that conforms. Else null."""
    is_one = type(value) is list and len(value) == 1
    for each in (value, *[[value]] * (wanted.name == "list"), *(value if is_one else ())):
        if conforms(scope, each := _read(scope, each, wanted), wanted):
            return each
    return None


_TIMED = ("date", "dateTime", "time", "duration", "daysAndTimeDuration", "yearsAndMonthsDuration")


def _read(scope: Scope, value: Value, wanted: Type) -> Value:
    """Dates, times and durations come in as text, which is read where the type has one."""
    if wanted.name == "dateTime" and type(value) is date:
        return Stamp(amount_of(value), 0)
    if wanted.name in _TIMED:
        return read_temporal(value) or value
    if wanted.item and type(value) is list:
        scope.spend(len(value))
        return [_read(scope, each, wanted.item) for each in value]
    if wanted.fields and type(value) is dict:
        scope.spend(len(value))
        fields = ((name, each) for name, each in wanted.fields if name in value)
        return value | {name: _read(scope, value[name], each) for name, each in fields}
    return value
