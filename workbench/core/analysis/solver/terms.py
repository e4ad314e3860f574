"""Formulas, built in Python because Z3's own objects take a hundred times as long to make.

Constants are Python's own and fold at once. Equal terms are the same object, so whatever a mutant
shares with its original costs nothing.
"""

import operator
from collections.abc import Callable, Iterable
from enum import Enum
from fractions import Fraction
from typing import Any, TypeAlias


class Sort(Enum):
    BOOL = "Bool"
    INT = "Int"
    REAL = "Real"


class Term:
    __slots__ = ("args", "op", "sort", "table")

    def __init__(self, op: str, args: tuple[Any, ...], sort: Sort, table: "Table") -> None:
        self.op = op
        self.args = args
        self.sort = sort
        self.table = table


Table: TypeAlias = dict[tuple[Any, ...], Term]
Guard: TypeAlias = Term | bool
Num: TypeAlias = Term | int | Fraction


def _make(op: str, sort: Sort, *args: Any) -> Term:
    table = next(arg for arg in args if type(arg) is Term).table
    key = (op, *args)
    if (term := table.get(key)) is None:
        term = table[key] = Term(op, args, sort, table)
    return term


def sort_of(*numbers: Num) -> Sort:
    whole = (n.sort is Sort.INT if isinstance(n, Term) else n.denominator == 1 for n in numbers)
    return Sort.INT if all(whole) else Sort.REAL


def no(a: Guard) -> Guard:
    if not isinstance(a, Term):
        return not a
    return a.args[0] if a.op == "not" else _make("not", Sort.BOOL, a)


def _join(op: str, decisive: bool, parts: Iterable[Guard]) -> Guard:
    kept: dict[Term, None] = {}
    for part in parts:
        if isinstance(part, Term):
            kept[part] = None
        elif part is decisive:
            return decisive
    if len(kept) < 2:
        return next(iter(kept), not decisive)
    for term in kept:
        if term.op == "not" and term.args[0] in kept:
            return decisive
    return _make(op, Sort.BOOL, *kept)


def both(*parts: Guard) -> Guard:
    return _join("and", False, parts)


def either(*parts: Guard) -> Guard:
    return _join("or", True, parts)


def implies(a: Guard, b: Guard) -> Guard:
    return either(no(a), b)


def when(test: Guard, yes: Guard, otherwise: Guard) -> Guard:
    if test is True or yes is otherwise:
        return yes
    if test is False:
        return otherwise
    if not isinstance(yes, Term):
        return either(test, otherwise) if yes else both(no(test), otherwise)
    if not isinstance(otherwise, Term):
        return implies(test, yes) if otherwise else both(test, yes)
    return _make("ite", Sort.BOOL, test, yes, otherwise)


def iff(a: Guard, b: Guard) -> Guard:
    return True if a is b else when(a, b, no(b))


def pick(test: Guard, yes: Num, otherwise: Num) -> Num:
    if test is True or yes == otherwise:
        return yes
    if test is False:
        return otherwise
    return _make("ite", sort_of(yes, otherwise), test, yes, otherwise)


def _relation(op: str, holds: Callable[[Any, Any], bool]) -> Callable[[Num, Num], Guard]:
    def relate(a: Num, b: Num) -> Guard:
        if a is b:
            return holds(0, 0)
        if isinstance(a, Term) or isinstance(b, Term):
            return _make(op, Sort.BOOL, a, b)
        return holds(a, b)

    return relate


eq = _relation("=", operator.eq)
le = _relation("<=", operator.le)


def lt(a: Num, b: Num) -> Guard:
    return no(le(b, a))


def within(low: Num, a: Num, high: Num) -> Guard:
    return both(le(low, a), le(a, high))


def add(a: Num, b: Num) -> Num:
    if not isinstance(a, Term) and not isinstance(b, Term):
        return a + b
    return b if a == 0 else a if b == 0 else _make("+", sort_of(a, b), a, b)


def mul(a: Num, b: Num) -> Num:
    if not isinstance(a, Term) and not isinstance(b, Term):
        return a * b
    if a == 0 or b == 0:
        return 0
    return b if a == 1 else a if b == 1 else _make("*", sort_of(a, b), a, b)


def sub(a: Num, b: Num) -> Num:
    return 0 if a is b else add(a, mul(-1, b))


def over(a: Num, b: Num) -> Num:
    """The exact quotient. The caller has ruled out zero."""
    return _make("/", Sort.REAL, a, b) if isinstance(b, Term) else mul(a, 1 / Fraction(b))


def floor(a: Num) -> Num:
    if not isinstance(a, Term):
        return a // 1
    return a if a.sort is Sort.INT else _make("floor", Sort.INT, a)


def div(a: Num, b: int) -> Num:
    """Of a whole number by a positive one, rounding down."""
    return _make("div", Sort.INT, a, b) if isinstance(a, Term) else a // b


def mod(a: Num, b: int) -> Num:
    return sub(a, mul(b, div(a, b)))


def is_whole(a: Num) -> Guard:
    return eq(floor(a), a)


def one_if(test: Guard) -> Num:
    return pick(test, 1, 0)


def total(numbers: Iterable[Num]) -> Num:
    result: Num = 0
    for number in numbers:
        result = add(result, number)
    return result
