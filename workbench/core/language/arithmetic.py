"""What the operators of expressions do with two values that are there."""

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.functions.arguments import allow_text, as_list, as_number, as_whole
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.operators import Comparison, Operator, Truth, comparison, ordered
from workbench.core.language.scope import Scope
from workbench.core.language.terms import NULL, Term, has_difference
from workbench.core.language.values import Value, composed, noun_of, show

Apply = Callable[[Scope, Value, Value], Value]


def _add(scope: Scope, a: Value, b: Value) -> Value:
    if type(a) is not str and type(b) is not str:
        return ARITHMETIC.add(as_number(a), as_number(b))
    if type(a) is type(b):
        allow_text(scope, len(a) + len(b))
        return a + b
    from workbench.core.language import durations

    if (moved := durations.add(scope, a, b)) is None:
        raise BadValue(f"{show(a)} and {show(b)} cannot be added; string(…) makes text of a value")
    return moved


def _subtract(scope: Scope, a: Value, b: Value) -> Value:
    if type(a) is not Decimal:
        from workbench.core.language import durations

        if (found := durations.subtract(scope, a, b)) is not None:
            return found
    return ARITHMETIC.subtract(as_number(a), as_number(b))


def _divide(scope: Scope, a: Value, b: Value) -> Decimal:
    if not as_number(b):
        raise BadValue("it divides by zero")
    return ARITHMETIC.divide(as_number(a), b)


def _power(scope: Scope, a: Value, b: Value) -> Decimal:
    base, exponent = as_number(a), as_number(b)
    if not base and exponent < 0:
        raise BadValue("it divides by zero")
    return ARITHMETIC.power(base, exponent) if exponent else Decimal(1)


_ARITHMETIC_OPERATORS: dict[str, Apply] = {
    "+": _add,
    "-": _subtract,
    "*": lambda scope, a, b: ARITHMETIC.multiply(as_number(a), as_number(b)),
    "/": _divide,
    "**": _power,
}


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


def operation(term: Term) -> Callable[..., Value] | None:
    """What makes a term's value of the scope and of its parts' values, none of which is null.

    None for a term that needs more: it binds names, may skip a part, or has a use for null.
    """
    match term.kind:
        case "call":
            return FUNCTIONS[term.detail].apply
        case "binary" | "timed" if not (term.detail in ("=", "!=") and NULL in term.parts):
            return of(term)
        case "member":  # a list that is written out costs no more than its text
            return _relating(_MEMBER) if term.parts[1].kind == "items" else is_member
        case "span":
            return numbers_between
        case "joined":
            return end_to_end
    return None


def of(term: Term) -> Apply:
    symbol, is_timed = term.detail, term.kind == "timed"
    plain = _ARITHMETIC_OPERATORS.get(symbol) or _relating(_RELATIONS[symbol])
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
