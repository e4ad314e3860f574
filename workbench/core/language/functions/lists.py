"""Functions of lists. None changes the list that it is given."""

from collections.abc import Hashable
from datetime import date
from decimal import Decimal
from functools import cmp_to_key

from workbench.core.faults import BadValue, LimitReached
from workbench.core.language import durations
from workbench.core.language.closures import Closure, as_function
from workbench.core.language.functions import builtin
from workbench.core.language.functions.arguments import as_list, as_time, section
from workbench.core.language.operators import equal
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import Temporal, has_temporal, identity
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import Opaque, Value, composed, show
from workbench.core.limits import MAX_DEPTH


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise LimitReached(f"A value is nested too deeply; the limit is {MAX_DEPTH}.")


def _identity(scope: Scope, value: Value, depth: int = 0) -> Hashable:
    """The same for values of one type that are equal. A date is its midnight."""
    _check_depth(depth)
    scope.spend(1 + len(value) // 64 if type(value) is str else 1)
    if type(value) is list:
        return list, tuple(_identity(scope, item, depth + 1) for item in value)
    if type(value) is dict:
        return dict, frozenset((k, _identity(scope, v, depth + 1)) for k, v in value.items())
    if isinstance(value, date):
        return instant(value, scope.zone)
    if isinstance(value, Opaque):
        return id(value) if type(value) is Closure else (Opaque, _identity(scope, value.parts))
    if isinstance(value, Temporal):
        return identity(value)
    return type(value).__name__, composed(value) if type(value) is str else value


@builtin("indexOf(list, match: any) -> list", "indexOf([7, 8, 7], 7) = [1, 3]")
def _positions(scope: Scope, items: Value, wanted: Value) -> list[Decimal]:
    """Every position of the value. As with `=`, text that meets a date is read as one."""
    sought = _identity(scope, wanted)
    moment = parse_time(wanted, scope.zone) if type(wanted) is str else None

    def is_wanted(item: Value) -> bool:
        if isinstance(wanted, Temporal) or isinstance(item, Temporal):
            return bool(equal(item, wanted, scope.zone))
        if isinstance(wanted, date) and type(item) is str:
            item = parse_time(item, scope.zone)
        if moment and isinstance(item, date):
            return instant(item, scope.zone) == instant(moment, scope.zone)
        return _identity(scope, item) == sought

    return [Decimal(at) for at, item in enumerate(as_list(scope, items), 1) if is_wanted(item)]


@builtin("listContains(list, element: any) -> boolean", "listContains([1, 2], 2)")
def _contains(scope: Scope, items: Value, wanted: Value) -> bool:
    """Whether the value is one of the items."""
    return bool(_positions(scope, items, wanted))


def _settled(scope: Scope, values: tuple[Value, ...], decisive: bool) -> bool | None:
    items = values[0] if len(values) == 1 and type(values[0]) is list else list(values)
    for item in as_list(scope, items):
        if item is not None and type(item) is not bool:
            raise BadValue(f"{show(item)} is not true or false")
    return decisive if decisive in items else None if None in items else not decisive


@builtin("all(list: any...) -> boolean", "all([true, null, false]) = false", partner="any")
def _all(scope: Scope, *values: Value) -> bool | None:
    """Whether every item is true. Null if only a null item leaves that open."""
    return _settled(scope, values, False)


@builtin("any(list: any...) -> boolean", "any(false, true)", partner="all")
def _any(scope: Scope, *values: Value) -> bool | None:
    """Whether some item is true. Null if only a null item leaves that open."""
    return _settled(scope, values, True)


@builtin(
    "sublist(list, start position: number, length: number?) -> list",
    "sublist([1, 2, 3], -2) = [2, 3]",
)
def _sublist(scope: Scope, items: Value, start: Value, length: Value = None) -> list[Value]:
    """The items from a position on."""
    return as_list(scope, items)[section(len(items), start, length)]


@builtin("concatenate(list...) -> list", "concatenate([1], [1, 2]) = [1, 1, 2]")
def _concatenate(scope: Scope, *lists: Value) -> list[Value]:
    """The lists, end to end."""
    return [item for items in lists for item in as_list(scope, items)]


@builtin("append(list, item: any...) -> list", "append([1], 2, 3) = [1, 2, 3]")
def _append(scope: Scope, items: Value, *new: Value) -> list[Value]:
    """The list with more items at its end."""
    return [*as_list(scope, items), *scope.own(list(new))]


@builtin(
    "insertBefore(list, position: number, newItem: any) -> list",
    "insertBefore([1, 3], 2, 2) = [1, 2, 3]",
)
def _insert(scope: Scope, items: Value, position: Value, new: Value) -> list[Value]:
    """The list with one more item, at that position."""
    at = section(len(as_list(scope, items)), position).start
    return [*items[:at], *scope.own([new]), *items[at:]]


@builtin(
    "remove(list, position: number) -> list",
    "remove([7, 8, 9], 2) = [7, 9]",
    summary="The list without the item at that position.",
)
def _spliced(scope: Scope, items: Value, position: Value, *new: Value) -> list[Value]:
    at = section(len(as_list(scope, items)), position).start
    return [*items[:at], *scope.own(list(new)), *items[at + 1 :]]


@builtin(
    "listReplace(list, position: any, newItem: any) -> list",
    "listReplace([7, 8], 1, 0) = [0, 8]",
    feel="list replace(list, position, newItem|list, match, newItem)",
)
def _replace(scope: Scope, items: Value, position: Value, new: Value) -> list[Value]:
    """The list with another item at that position, or wherever `function(item, newItem)` holds."""
    if type(position) is not Closure:
        return _spliced(scope, items, position, new)
    return [
        scope.own(new, 1) if _holds(scope, position, item, new) else item
        for item in as_list(scope, items)
    ]


def _holds(scope: Scope, test: Closure, *given: Value) -> bool:
    if type(found := test.call(scope, given)) is not bool:
        raise BadValue(f"the function gave {show(found)}, not true or false")
    return found


@builtin(
    "accumulate(list, step: any) -> list",
    "accumulate([1, 2, 3], function(n, partial) n + sum(partial)) = [1, 3, 7]",
    feel="",
)
def _accumulate(scope: Scope, items: Value, step: Value) -> list[Value]:
    """What a function gives for each item and the list of its earlier results."""
    function, results = as_function(step), list[Value]()
    for item in as_list(scope, items):
        scope.spend(len(results) // 64)
        results = [*results, function.call(scope, (item, results))]
    return results


@builtin("reverse(list) -> list", "reverse([1, 2]) = [2, 1]")
def _reverse(scope: Scope, items: Value) -> list[Value]:
    """The items, last first."""
    return as_list(scope, items)[::-1]


@builtin("distinctValues(list) -> list", "distinctValues([2, 1, 2]) = [2, 1]")
@builtin("union(list...) -> list", "union([1, 2], [2, 3]) = [1, 2, 3]")
def _distinct(scope: Scope, *lists: Value) -> list[Value]:
    """Each item once, in the order in which they first come."""
    seen: dict[Hashable, Value] = {}
    for item in _concatenate(scope, *lists):
        seen.setdefault(_identity(scope, item), item)
    return list(seen.values())


@builtin("flatten(list) -> list", "flatten([1, [2, [3]]]) = [1, 2, 3]")
def _flatten(scope: Scope, items: Value, depth: int = 0) -> list[Value]:
    """The items of nested lists, as one list."""
    _check_depth(depth)
    flat = []
    for item in as_list(scope, items):
        flat += _flatten(scope, item, depth + 1) if type(item) is list else [item]
    return flat


@builtin("sort(list, precedes: any?) -> list", "sort([1, 3, 2], function(a, b) a > b) = [3, 2, 1]")
def _sort(scope: Scope, items: Value, precedes: Value = None) -> list[Value] | None:
    """Numbers, texts, dates, times or durations, ascending; or any items, as a function says."""
    if precedes is not None:
        test = as_function(precedes)
        key = cmp_to_key(lambda a, b: -_holds(scope, test, a, b))  # Python asks only for `<`
        return sorted(as_list(scope, items), key=key)
    kinds = set(map(type, as_list(scope, items)))
    if type(None) in kinds:
        return None
    scope.spend(sum(len(item) // 64 for item in items if type(item) is str))
    if has_temporal(items):
        return durations.ascending(items, scope.zone)
    if kinds in ({Decimal}, {str}):
        return sorted(items, key=composed if str in kinds else None)
    if kinds & {Decimal, bool, list, dict}:
        raise BadValue("only a list of numbers, of texts or of dates can be sorted")
    return sorted(items, key=lambda item: instant(as_time(scope, item), scope.zone))
