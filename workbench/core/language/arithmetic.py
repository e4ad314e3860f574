"""What the operators of expressions do with two values that are there."""

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.arguments import as_list, as_whole
from workbench.core.language.functions import ARITHMETIC_OPERATORS
from workbench.core.language.operators import Comparison, Operator, Truth, comparison, ordered
from workbench.core.language.scope import Scope
from workbench.core.language.terms import Term, has_difference
from workbench.core.language.values import Value, composed, noun_of, show

Apply = Callable[[Scope, Value, Value], Value]


def _ordering(holds: Callable[[Any, Any], bool]) -> Comparison:
    compare = ordered(holds)

    def with_text(a: Value, b: Value, zone: Any) -> Truth:
        found = compare(a, b, zone)
        are_texts = found is None and type(a) is type(b) is str
        return holds(composed(a), composed(b)) if are_texts else found

    return with_text


_RELATIONS = {
    "=": comparison(Operator.EQUALS),
    "!=": comparison(Operator.NOT_EQUALS),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
}
_MEMBER = comparison(Operator.IN)


def _relating(compare: Comparison) -> Apply:
    def apply(scope: Scope, a: Value, b: Value) -> bool:
        found = compare(a, b, scope.zone)
        if found is None:
            raise BadValue(f"{show(a)} ({noun_of(a)}) cannot be compared with {show(b)}")
        return found

    return apply


def of(term: Term) -> Apply:
    symbol, is_timed = term.detail, term.kind == "timed"
    plain = ARITHMETIC_OPERATORS.get(symbol) or _relating(_RELATIONS[symbol])
    if not is_timed and not has_difference(term):
        return plain

    def apply(scope: Scope, a: Value, b: Value) -> Value:
        if is_timed or type(a) is type(b) is str:
            from workbench.core.language.durations import timed

            if (found := timed(scope, symbol, a, b)) is not None:
                return found
        return plain(scope, a, b)

    return apply


def is_member(scope: Scope, value: Value, members: Value) -> Value:
    if type(members) is not list:
        return _relating(_RELATIONS["="])(scope, value, members)
    return _relating(_MEMBER)(scope, value, as_list(scope, members))


def numbers_between(scope: Scope, start: Value, end: Value) -> list[Decimal]:
    first, last = as_whole(start), as_whole(end)
    scope.spend(abs(last - first))
    way = 1 if first <= last else -1
    return list(map(Decimal, range(first, last + way, way)))


def end_to_end(scope: Scope, lists: list[Value]) -> list[Value] | None:
    """The rounds of an inner `for`. One that had no list to go through makes the whole null."""
    if any(items is None for items in lists):
        return None
    return [item for items in lists for item in as_list(scope, items)]
