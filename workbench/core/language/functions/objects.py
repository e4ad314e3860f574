"""Functions of objects, which FEEL calls contexts, and `instance of`."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.language.closures import Closure
from workbench.core.language.functions import builtin
from workbench.core.language.functions.arguments import as_list, as_string
from workbench.core.language.ranges import Range
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import Days, FarDate, Months, Stamp, TimeOfDay, read_temporal
from workbench.core.language.values import Value, composed, show
from workbench.core.language.wording import suggest


def _is(*kinds: type) -> Callable[[Value], bool]:
    return lambda value: type(value) in kinds


def _reads_as(*kinds: type) -> Callable[[Value], bool]:
    return lambda value: type(read_temporal(value)) in kinds


INSTANCE_TESTS: dict[str, Callable[[Value], bool]] = {
    "number": _is(Decimal),
    "string": _is(str, TimeOfDay, Days, Months),
    "boolean": _is(bool),
    "date": _is(date, FarDate),
    "dateTime": _is(datetime, Stamp),
    "list": _is(list),
    "context": _is(dict),
    "object": _is(dict),
    "time": _reads_as(TimeOfDay),
    "duration": _reads_as(Days, Months),
    "daysAndTimeDuration": _reads_as(Days),
    "yearsAndMonthsDuration": _reads_as(Months),
    "range": _is(Range),
    "function": _is(Closure),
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
    "contextPut(context: object, key: any, value: any) -> object",
    'contextPut({a: 1}, "b", 2) = {a: 1, b: 2}',
    feel="context put(context, key, value|context, keys, value)",
)
def _put(scope: Scope, holder: Value, key: Value, value: Value) -> dict[str, Value]:
    """The object with one key added or changed. A list of keys leads into inner objects."""
    keys = as_list(scope, key) if type(key) is list else [key]
    if not keys:
        raise BadValue("a list of keys cannot be empty")
    way = []
    for each in keys:
        way.append((holder, name := _spelt(scope, holder, each)))
        holder = holder.get(name)
    made = scope.own(value)
    for outer, name in reversed(way):
        made = {**outer, name: made}
    return dict(made)


@builtin("contextMerge(contexts: list) -> object", "contextMerge([{a: 1}, {a: 2}]) = {a: 2}")
def _merge(scope: Scope, holders: Value) -> dict[str, Value]:
    """The objects as one. The last value of a key wins."""
    return {k: v for each in as_list(scope, holders) for k, v in _object(scope, each).items()}


@builtin(
    "mergePatch(value: any, patch: any) -> any",
    "mergePatch({a: {b: 1}, c: 2}, {a: {d: 3}, c: null}) = {a: {b: 1, d: 3}}",
    feel="",
)
def _patch(scope: Scope, value: Value, patch: Value) -> Value:
    """Two objects merged at every depth, where null removes a key. Any other patch wins whole."""
    if not type(value) is type(patch) is dict:
        return patch
    made = dict(_object(scope, value))
    for name, item in _object(scope, patch).items():
        made[name] = _patch(scope, made.get(name), item)
        if item is None:
            del made[name]
    return made


@builtin(
    "mergeDeep(contexts: list) -> object",
    "mergeDeep([{a: {b: [1]}}, {a: {b: [2], c: 3}}]) = {a: {b: [1, 2], c: 3}}",
    feel="",
)
def _merge_deep(scope: Scope, holders: Value) -> dict[str, Value]:
    """The objects as one, at every depth. Lists are joined, and else the last value wins."""
    made: dict[str, Value] = {}
    for each in as_list(scope, holders):
        for name, item in _object(scope, each).items():
            held = made.get(name)
            if type(held) is type(item) is dict:
                item = _merge_deep(scope, [held, item])
            elif type(held) is type(item) is list:
                item = as_list(scope, held + item)
            made[name] = item
    return made


@builtin("instanceOf(value: any, type: text) -> boolean", 'instanceOf(1, "number")', feel="")
def _is_instance(scope: Scope, value: Value, name: Value) -> bool:
    """The same as `value instance of type`."""
    from workbench.core.language.conformance import conforms, type_named

    return conforms(scope, value, type_named(as_string(scope, name)))


@builtin(
    "coerce(value: any, type: text) -> any", 'coerce([5], "number") = 5', feel="", solve="coerce"
)
def _coerce(scope: Scope, value: Value, name: Value) -> Value:
    """The value, a list of it or its only item: whichever is of that type."""
    from workbench.core.language.conformance import converted, type_named

    found = converted(scope, value, type_named(as_string(scope, name)))
    if found is None and value != [None]:
        raise BadValue(f"{show(value)} is not of the type {name[:200]}")
    return found


@builtin("invalid(reason: text) -> any", '(if 1 < 2 then 1 else invalid("too large")) = 1', feel="")
def _invalid(scope: Scope, reason: Value) -> None:
    """Null, with a warning that gives the reason."""
    raise BadValue(as_string(scope, reason)[:200])
