"""What the operators of expressions do with two values that are there."""

import operator
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.functions.arguments import allow_text, as_list, as_number, as_whole
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.operators import (
    Comparison,
    Operator,
    Truth,
    comparison,
    equal,
    ordered,
    sign_of,
)
from workbench.core.language.ranges import Range
from workbench.core.language.scope import Scope
from workbench.core.language.temporal import (
    CLASSES,
    DURATIONS,
    TimeOfDay,
    order,
    spells_time,
    why_unlike,
)
from workbench.core.language.terms import NULL, Term
from workbench.core.language.times import parse_time
from workbench.core.language.values import Value, composed, noun_of, show

Apply = Callable[[Scope, Value, Value], Value]
_JOINED = [{str, kind} for kind in (*DURATIONS, TimeOfDay)]


def _on_times(scope: Scope, symbol: str, a: Value, b: Value) -> Value:
    """None if they are not the dates, times or durations that the operator takes."""
    if type(a) is type(b) is Decimal:
        return None
    from workbench.core.language.durations import OPERATORS  # most rule sets need none

    return OPERATORS[symbol](a, b, scope.zone)


def _add(scope: Scope, a: Value, b: Value) -> Value:
    if not isinstance(a, str) and not isinstance(b, str):
        return ARITHMETIC.add(as_number(a), as_number(b))
    if not type(a) is type(b) is str:
        if moved := _on_times(scope, "+", a, b):
            return moved
        if {type(a), type(b)} not in _JOINED:
            remedy = "string(…) makes text of a value"
            raise BadValue(f"{show(a)} and {show(b)} cannot be added; {remedy}")
    allow_text(scope, len(a) + len(b))
    return a + b


def _subtract(scope: Scope, a: Value, b: Value) -> Value:
    return _on_times(scope, "-", a, b) or ARITHMETIC.subtract(as_number(a), as_number(b))


def _multiply(scope: Scope, a: Value, b: Value) -> Value:
    return _on_times(scope, "*", a, b) or ARITHMETIC.multiply(as_number(a), as_number(b))


def _divide(scope: Scope, a: Value, b: Value) -> Value:
    if (found := _on_times(scope, "/", a, b)) is not None:
        return found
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
    "*": _multiply,
    "/": _divide,
    "**": _power,
}


def _ordering(holds: Callable[[Any, Any], bool]) -> Comparison:
    compare = ordered(holds)

    def with_text(a: Value, b: Value, zone: Any) -> Truth:
        if type(a) is type(b) is str and not (parse_time(a, zone) and parse_time(b, zone)):
            return holds(composed(a), composed(b))
        return compare(a, b, zone)

    return with_text


def _equating(is_wanted: bool) -> Comparison:
    """Text that spells a duration or a time of day is one, so "P1M" is not known to differ from
    30 days."""

    def compare(a: Value, b: Value, zone: Any) -> Truth:
        found = equal(a, b, zone)
        if found is False and (type(a) in CLASSES or type(b) in CLASSES):
            is_spelt = spells_time(a) or spells_time(b)
            found = None if is_spelt and order(a, b, zone) is None else False
        return None if found is None else found is is_wanted

    return compare


_RELATIONS = {
    "=": _equating(True),
    "!=": _equating(False),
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
            why = why_unlike(a, b)
            raise BadValue(f"{show(a)} ({noun_of(a)}) cannot be compared with {show(b)}{why}")
        return found

    return apply


def operation(term: Term) -> Callable[..., Value] | None:
    """What makes a term's value of the scope and of its parts' values, none of which is null.

    None for a term that needs more: it binds names, may skip a part, or has a use for null.
    """
    match term.kind:
        case "call":
            return FUNCTIONS[term.detail].apply
        case "binary" if not (term.detail in ("=", "!=") and NULL in term.parts):
            return _ARITHMETIC_OPERATORS.get(term.detail) or _relating(_RELATIONS[term.detail])
        case "member":  # a list that is written out costs no more than its text
            return _relating(_MEMBER) if term.parts[1].kind == "items" else is_member
        case "span":
            return steps_between
        case "range" if len(term.parts) == 2:
            return partial(range_between, term.detail)
        case "range":
            return partial(_compared, term.detail)
        case "joined":
            return end_to_end
    return None


def is_member(scope: Scope, value: Value, members: Value) -> Value:
    if type(members) is Range and type(value) is not Range:
        return _relating(_MEMBER)(scope, value, members)
    if type(members) is not list:
        return _relating(_RELATIONS["="])(scope, value, members)
    return _relating(_MEMBER)(scope, value, as_list(scope, members))


def order_of(scope: Scope, a: Value, b: Value) -> int:
    if (found := sign_of(a, b, scope.zone)) is None:
        raise BadValue(f"{show(a)} ({noun_of(a)}) cannot be compared with {show(b)}")
    return found


def range_between(brackets: str, scope: Scope, start: Value, end: Value) -> Range:
    if order_of(scope, start, end) > 0:
        raise BadValue(f"a range cannot start at {show(start)} and end at {show(end)}")
    return Range(start, brackets[0] == "[", end, brackets[1] == "]")


def _compared(sign: str, scope: Scope, value: Value) -> Range:
    if type(value) is not bool or sign not in ("=", "!="):
        order_of(scope, value, value)
    return Range.compared(sign, value)


def steps_between(scope: Scope, start: Value, end: Value) -> list[Value]:
    """Whole numbers or days, up or down, with both ends."""
    are_days = type(start) is type(end) is date
    first, last = map(date.toordinal if are_days else as_whole, (start, end))
    scope.spend(abs(last - first))
    way = 1 if first <= last else -1
    steps = range(first, last + way, way)
    return [*map(date.fromordinal, steps)] if are_days else [*map(Decimal, steps)]


def steps_in(scope: Scope, span: Value) -> Value:
    """What a loop goes through for a range. Any other value is left as it is."""
    if type(span) is not Range:
        return span
    if span.sign:
        raise BadValue(f"a loop cannot go through {span}")
    steps = steps_between(scope, span.start, span.end)
    return steps[not span.has_start : len(steps) - (not span.has_end)]


def end_to_end(scope: Scope, lists: list[Value]) -> list[Value] | None:
    """The rounds of an inner `for`. One that had no list to go through makes the whole null."""
    if any(items is None for items in lists):
        return None
    return [item for items in lists for item in as_list(scope, items)]
