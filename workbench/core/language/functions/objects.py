"""Functions of objects, which FEEL calls contexts, and `instance of`."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.language.functions import builtin
from workbench.core.language.functions.arguments import as_list, as_string
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import Clock, Days, FarDate, Months, Stamp, read_temporal
from workbench.core.language.values import Value, composed, show
from workbench.core.language.wording import suggest


def _is(*kinds: type) -> Callable[[Value], bool]:
    return lambda value: type(value) in kinds


def _reads_as(*kinds: type) -> Callable[[Value], bool]:
    return lambda value: type(read_temporal(value)) in kinds


INSTANCE_TESTS: dict[str, Callable[[Value], bool]] = {
    "number": _is(Decimal),
    "string": _is(str, Clock, Days, Months),
    "boolean": _is(bool),
    "date": _is(date, FarDate),
    "dateTime": _is(datetime, Stamp),
    "list": _is(list),
    "context": _is(dict),
    "object": _is(dict),
    "time": _reads_as(Clock),
    "duration": _reads_as(Days, Months),
    "daysAndTimeDuration": _reads_as(Days),
    "yearsAndMonthsDuration": _reads_as(Months),
    "any": lambda value: True,
}
_SPELLINGS = {name.lower(): name for name in INSTANCE_TESTS}


def check_type(name: str) -> str:
    if name.lower() not in _SPELLINGS:
        raise BadValue(f'there is no type "{name[:80]}".{suggest(name[:80], INSTANCE_TESTS)}')
    return _SPELLINGS[name.lower()]


def _object(scope: Scope, value: Value) -> dict[str, Value]:
    if type(value) is not dict:
        raise BadValue(f"{show(value)} is not an object")
    scope.spend(len(value))
    return value


@builtin(
    "getEntries(object) -> list",
    'getEntries({a: 1}) = [{key: "a", value: 1}]',
    feel="get entries(m)",
)
def _entries(scope: Scope, holder: Value) -> Value:
    """Each key with its value."""
    return scope.own([{"key": k, "value": v} for k, v in _object(scope, holder).items()])


@builtin("context(entries: list) -> object", 'context([{key: "a", value: 1}]) = {a: 1}')
def _from_entries(scope: Scope, entries: Value) -> dict[str, Value]:
    """The object with those entries. A key may come only once."""
    made, names = {}, set()
    for entry in as_list(scope, entries):
        if not _object(scope, entry).keys() >= {"key", "value"}:
            raise BadValue(f"{show(entry)} needs a key and a value")
        if (name := as_string(scope, entry["key"])) in names:
            raise BadValue(f"the key {show(entry['key'])} comes twice")
        names.add(name)
        made[str(entry["key"])] = entry["value"]
    return made


def _spelt(scope: Scope, holder: Value, key: Value) -> str:
    """The key, with its accents in the form that the object has them."""
    names, wanted = _object(scope, holder), as_string(scope, key)
    found = (name for name in names if composed(name) == wanted)
    return wanted if wanted in names else next(found, wanted)


@builtin(
    "getValue(object, key: text) -> any", 'getValue({a: 1}, "a") = 1', feel="get value(m, key)"
)
def _get(scope: Scope, holder: Value, key: Value) -> Value:
    """The value under a key, or null."""
    name = _spelt(scope, holder, key)
    return holder.get(name)


@builtin(
    "contextPut(context: object, key: text, value: any) -> object",
    'contextPut({a: 1}, "b", 2) = {a: 1, b: 2}',
)
def _put(scope: Scope, holder: Value, key: Value, value: Value) -> dict[str, Value]:
    """The object with one key added or changed."""
    name = _spelt(scope, holder, key)
    return {**holder, name: scope.own(value)}


@builtin("contextMerge(contexts: list) -> object", "contextMerge([{a: 1}, {a: 2}]) = {a: 2}")
def _merge(scope: Scope, holders: Value) -> dict[str, Value]:
    """The objects as one. The last value of a key wins."""
    return {k: v for each in as_list(scope, holders) for k, v in _object(scope, each).items()}


@builtin("instanceOf(value: any, type: text) -> boolean", 'instanceOf(1, "number")', feel="")
def _is_instance(scope: Scope, value: Value, name: Value) -> bool:
    """The same as `value instance of type`."""
    return INSTANCE_TESTS[check_type(as_string(scope, name))](value)
