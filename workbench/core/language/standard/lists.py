"""Functions of lists. None changes the list that it is given."""

from collections.abc import Hashable
from datetime import date
from decimal import Decimal

from workbench.core.faults import BadValue, LimitReached
from workbench.core.language.arguments import Function, as_list, as_time, section
from workbench.core.language.scope import Scope
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import Value, composed, show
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
    return type(value).__name__, composed(value) if type(value) is str else value


def _positions(scope: Scope, items: Value, wanted: Value) -> list[Decimal]:
    """As with `=`, text that is compared with a date is read as one."""
    identity = _identity(scope, wanted)
    moment = parse_time(wanted, scope.zone) if type(wanted) is str else None

    def is_wanted(item: Value) -> bool:
        if isinstance(wanted, date) and type(item) is str:
            item = parse_time(item, scope.zone)
        if moment and isinstance(item, date):
            return instant(item, scope.zone) == instant(moment, scope.zone)
        return _identity(scope, item) == identity

    return [Decimal(at) for at, item in enumerate(as_list(scope, items), 1) if is_wanted(item)]


def _quantifier(decisive: bool) -> Function:
    def apply(scope: Scope, *values: Value) -> bool | None:
        items = values[0] if len(values) == 1 and type(values[0]) is list else list(values)
        for item in as_list(scope, items):
            if item is not None and type(item) is not bool:
                raise BadValue(f"{show(item)} is not true or false")
        return decisive if decisive in items else None if None in items else not decisive

    return Function(1, None, apply)


def _sublist(scope: Scope, items: Value, start: Value, length: Value = None) -> list[Value]:
    return as_list(scope, items)[section(len(items), start, length)]


def _concatenate(scope: Scope, *lists: Value) -> list[Value]:
    return [item for items in lists for item in as_list(scope, items)]


def _splicing(removed: int, added: int) -> Function:
    def apply(scope: Scope, items: Value, position: Value, *new: Value) -> list[Value]:
        at = section(len(as_list(scope, items)), position).start
        return [*items[:at], *scope.own(list(new)), *items[at + removed :]]

    return Function(2 + added, 2 + added, apply)


def _distinct(scope: Scope, *lists: Value) -> list[Value]:
    seen: dict[Hashable, Value] = {}
    for item in _concatenate(scope, *lists):
        seen.setdefault(_identity(scope, item), item)
    return list(seen.values())


def _flatten(scope: Scope, items: Value, depth: int = 0) -> list[Value]:
    _check_depth(depth)
    flat = []
    for item in as_list(scope, items):
        flat += _flatten(scope, item, depth + 1) if type(item) is list else [item]
    return flat


def _sort(scope: Scope, items: Value) -> list[Value] | None:
    kinds = set(map(type, as_list(scope, items)))
    if type(None) in kinds:
        return None
    scope.spend(sum(len(item) // 64 for item in items if type(item) is str))
    if kinds in ({Decimal}, {str}):
        return sorted(items, key=composed if str in kinds else None)
    if kinds & {Decimal, bool, list, dict}:
        raise BadValue("only a list of numbers, of texts or of dates can be sorted")
    return sorted(items, key=lambda item: instant(as_time(scope, item), scope.zone))


FUNCTIONS = {
    "listContains": Function(2, 2, lambda scope, items, x: bool(_positions(scope, items, x))),
    "indexOf": Function(2, 2, _positions),
    "all": _quantifier(False),
    "any": _quantifier(True),
    "sublist": Function(2, 3, _sublist),
    "append": Function(
        2, None, lambda scope, items, *new: as_list(scope, items) + scope.own(list(new))
    ),
    "concatenate": Function(1, None, _concatenate),
    "insertBefore": _splicing(0, 1),
    "remove": _splicing(1, 0),
    "listReplace": _splicing(1, 1),
    "reverse": Function(1, 1, lambda scope, items: as_list(scope, items)[::-1]),
    "union": Function(1, None, _distinct),
    "distinctValues": Function(1, 1, _distinct),
    "flatten": Function(1, 1, _flatten),
    "sort": Function(1, 1, _sort),
}
