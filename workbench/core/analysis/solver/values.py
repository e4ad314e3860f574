"""A symbolic value: for each type that it may have, when it has it and what it then is."""

from collections.abc import Iterable
from enum import IntEnum
from itertools import zip_longest
from typing import Any, NamedTuple, Protocol, TypeAlias

from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    both,
    either,
    no,
    one_if,
    pick,
    total,
    when,
)


class PayloadType(IntEnum):
    """The types that a symbolic value may have. In the order in which a witness is best
    understood."""

    NULL = 0
    BOOL = 1  # a guard
    NUMBER = 2  # a real
    TEXT = 3  # a code: Z3's own strings take thirty times as long
    TEMPORAL = 4  # the code of its text. Only rules make one
    DATE = 5  # its ordinal
    MOMENT = 6  # microseconds in UTC, counted as the ordinals are
    LIST = 7
    OBJECT = 8


# What a caller, a person or an action can give.
GIVEN = tuple(sorted(set(PayloadType) - {PayloadType.TEMPORAL}))
# Text may be a date, a time of day or a duration.
TIMED = (PayloadType.TEXT, PayloadType.TEMPORAL, PayloadType.DATE, PayloadType.MOMENT)


class Alternative(NamedTuple):
    kind: PayloadType
    guard: Guard
    payload: Any = None

    @property
    def alone(self) -> "Sym":
        """The value where it is of this type."""
        return only(self.kind, self.payload)


# One case for each kind, in order. Exactly one of the guards holds.
Sym: TypeAlias = tuple[Alternative, ...]


class ValueSource(Protocol):
    """An object from outside, whose fields come into being when they are first read."""

    def field(self, name: str) -> Sym: ...


class Items(NamedTuple):
    """A symbolic list. The entries whose guards hold, and `extra` more of which nothing is
    known."""

    entries: tuple[tuple[Guard, Sym], ...] = ()
    extra: Num = 0

    @property
    def length(self) -> Num:
        return total([*(one_if(guard) for guard, _ in self.entries), self.extra])


class Fields(NamedTuple):
    """A symbolic object. What was written, over whichever of the sources holds."""

    written: tuple[tuple[str, Sym], ...] = ()
    sources: tuple[tuple[Guard, ValueSource], ...] = ()

    def field(self, name: str) -> Sym:
        for key, value in self.written:
            if key == name:
                return value
        return first((guard, source.field(name)) for guard, source in self.sources)

    def with_field(self, name: str, value: Sym) -> "Fields":
        return Fields(tuple(sorted({**dict(self.written), name: value}.items())), self.sources)


NULL: Sym = (Alternative(PayloadType.NULL, True),)
Truth: TypeAlias = tuple[Guard, Guard]  # when it is true, and when it is false
UNKNOWN: Truth = (False, False)


def only(kind: PayloadType, payload: Any) -> Sym:
    return (Alternative(kind, True, payload),)


def only_list(entries: Iterable[tuple[Guard, Sym]]) -> Sym:
    return only(PayloadType.LIST, Items(tuple(entries)))


def case_of(value: Sym, kind: PayloadType) -> Alternative | None:
    for case in value:
        if case.kind is kind:
            return case
    return None


def is_kind(value: Sym, kind: PayloadType) -> Guard:
    case = case_of(value, kind)
    return case.guard if case else False


def is_null(value: Sym) -> Guard:
    return value[0].guard if value[0].kind is PayloadType.NULL else False


def choose(test: Guard, yes: Sym, otherwise: Sym) -> Sym:
    if test is True or yes is otherwise:
        return yes
    if test is False:
        return otherwise
    left, right = {c.kind: c for c in yes}, {c.kind: c for c in otherwise}
    cases = []
    for kind in sorted(left.keys() | right.keys()):
        a, b = left.get(kind), right.get(kind)
        guard = when(test, a.guard if a else False, b.guard if b else False)
        if guard is not False:
            payload = (
                _merge(kind, test, a.payload, b.payload) if a and b else (a or b or NULL[0])[2]
            )
            cases.append(Alternative(kind, guard, payload))
    return (cases[0]._replace(guard=True),) if len(cases) == 1 else tuple(cases)


def number_if(guard: Guard, number: Num) -> Sym:
    return choose(guard, only(PayloadType.NUMBER, number), NULL)


def first(options: Iterable[tuple[Guard, Sym]], otherwise: Sym = NULL) -> Sym:
    for guard, value in reversed(list(options)):
        otherwise = choose(guard, value, otherwise)
    return otherwise


def truth_of(value: Sym) -> Truth:
    case = case_of(value, PayloadType.BOOL)
    return (both(case.guard, case.payload), both(case.guard, no(case.payload))) if case else UNKNOWN


def from_truth(truth: Truth) -> Sym:
    return choose(either(*truth), only(PayloadType.BOOL, truth[0]), NULL)


def known(holds: Guard) -> Truth:
    return holds, no(holds)


def opposite(truth: Truth) -> Truth:
    return truth[1], truth[0]


def all_of(truths: Iterable[Truth]) -> Truth:
    listed = list(truths)
    return both(*(each[0] for each in listed)), either(*(each[1] for each in listed))


def any_of(truths: Iterable[Truth]) -> Truth:
    return opposite(all_of(map(opposite, truths)))


def by_cases(options: Iterable[tuple[Guard, Truth]]) -> Truth:
    """The guards exclude each other. Where none holds it is unknown."""
    listed = [(guard, truth) for guard, truth in options if truth != UNKNOWN]
    return (
        either(*(both(guard, truth[0]) for guard, truth in listed)),
        either(*(both(guard, truth[1]) for guard, truth in listed)),
    )


def _merge(kind: PayloadType, test: Guard, a: Any, b: Any) -> Any:
    if a is b:
        return a
    if kind is PayloadType.BOOL:
        return when(test, a, b)
    if kind is PayloadType.LIST:
        return _merge_items(test, a, b)
    return _merge_fields(test, a, b) if kind is PayloadType.OBJECT else pick(test, a, b)


def _merge_items(test: Guard, a: Items, b: Items) -> Items:
    shared = shared_start(a.entries, b.entries)
    # Entry by entry: one side after the other would double the list at each `append`.
    absent: tuple[Guard, Sym] = (False, NULL)
    pairs = zip_longest(a.entries[shared:], b.entries[shared:], fillvalue=absent)
    own = (
        (when(test, x, y), yes if y is False else other if x is False else choose(test, yes, other))
        for (x, yes), (y, other) in pairs
    )
    kept = tuple(entry for entry in own if entry[0] is not False)
    return Items(a.entries[:shared] + kept, pick(test, a.extra, b.extra))


def shared_start(a: tuple[Any, ...], b: tuple[Any, ...]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (x, y) in pairs if x is not y and x != y), min(len(a), len(b)))


def _merge_fields(test: Guard, a: Fields, b: Fields) -> Fields:
    names = sorted({name for name, _ in a.written + b.written})
    left, right = ({source: guard for guard, source in each.sources} for each in (a, b))
    return Fields(
        tuple((name, choose(test, a.field(name), b.field(name))) for name in names),
        tuple((when(test, left.get(s, False), right.get(s, False)), s) for s in left | right),
    )
