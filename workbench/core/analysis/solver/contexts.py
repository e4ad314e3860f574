"""The context of a symbolic run, and how far the world outside may reach into it."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import NamedTuple

from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.expressions import descend
from workbench.core.analysis.solver.terms import Guard, Term, both, either, lt, no
from workbench.core.analysis.solver.universe import Universe, Unsupported, Wish
from workbench.core.analysis.solver.unknowns import KINDS, Unknown, meets
from workbench.core.analysis.solver.values import (
    NULL,
    Fields,
    Items,
    PayloadType,
    Sym,
    case_of,
    choose,
    first,
    is_kind,
    is_null,
    only,
)
from workbench.core.faults import BadValue
from workbench.core.language.intake import convert
from workbench.core.language.keys import is_index, segments
from workbench.core.language.values import Value, ValueType
from workbench.core.model.fields import Field


class Stance(Enum):
    """The purpose of a question. What an answer is for decides what has to be allowed for."""

    # A caller may send any key that the engine admits, and a person may change any key, unless
    # the step declares its outputs.
    # An action keeps to its declared outputs; with none, it adds keys and changes none.
    PROOF = "proof"
    # A key that rules write before any reads it is not sent. A person may change any key, and
    # an action with no declared outputs any but an input: a rule may have set only a default.
    FINDING = "finding"
    # The same is sent, but nobody changes an input: these are the runs that a test would try.
    TEST = "test"


class Resolved(NamedTuple):
    """What a person or an action may merge into the context."""

    source: Unknown
    may_give: Callable[[str], bool]

    def gives(self, name: str) -> Term:
        universe = self.source.universe

        def make() -> Term:
            given = universe.maybe((self.source, name))
            is_declared = name in self.source.names
            universe.wish(
                given,
                Wish.NEAR if is_declared else Wish.NO_ANSWER,
                given if is_declared else no(given),
            )
            universe.know(given, self.source.validity)
            return given

        return universe.once(("gives", self.source, name), make)


class Context:
    def __init__(self, start: Callable[[str, bool], Sym]) -> None:
        """`start` gives a key's first value, and is told whether that is about to be written."""
        self._start = start
        self.held: dict[str, Sym] = {}
        self._answers: list[tuple[Guard, Resolved]] = []

    def copy(self) -> "Context":
        copied = Context(self._start)
        copied.held, copied._answers = dict(self.held), list(self._answers)
        return copied

    def get(self, name: str, to_write: bool = False) -> Sym:
        if name not in self.held:
            value = self._start(name, to_write)
            for guard, answer in self._answers:
                value = _answered(guard, answer, name, value)
            self.held[name] = value
        return self.held[name]

    def merge(self, guard: Guard, answer: Resolved) -> None:
        for name in answer.source.names:
            self.get(name, to_write=True)
        self.held = {name: _answered(guard, answer, name, v) for name, v in self.held.items()}
        self._answers.append((guard, answer))

    def write(self, guard: Guard, key: str, value: Sym) -> Guard:
        """Returns when it cannot be written, because something on the way is no object."""
        name, *rest = segments(key)
        before = self.get(name, to_write=True)
        after, fault = replaced(before, tuple(rest), value)
        self.held[name] = choose(both(guard, no(fault)), after, before)
        return fault


def _answered(guard: Guard, answer: Resolved, name: str, value: Sym) -> Sym:
    if not answer.may_give(name):
        return value
    given = answer.source.field(name)
    if (
        name in answer.source.names
        and case_of(given, PayloadType.OBJECT)
        and case_of(value, PayloadType.OBJECT)
    ):
        # Objects merge key by key, so what was there may show through the declared outputs.
        are_objects = both(is_kind(given, PayloadType.OBJECT), is_kind(value, PayloadType.OBJECT))
        mixed = answer.source.universe.guess((answer.source, name, value), (PayloadType.OBJECT,))
        given = choose(are_objects, mixed, given)
    return choose(both(guard, answer.gives(name)), given, value)


def replaced(holder: Sym, path: tuple[str, ...], value: Sym) -> tuple[Sym, Guard]:
    if not path:
        return value, False
    if is_index(path[0]):
        raise Unsupported
    is_object = is_kind(holder, PayloadType.OBJECT)
    held, empty = case_of(holder, PayloadType.OBJECT), only(PayloadType.OBJECT, Fields())
    fields: Fields = choose(is_object, held.alone if held else empty, empty)[0].payload
    inner, fault = replaced(fields.field(path[0]), path[1:], value)
    fault = either(fault, no(either(is_object, is_null(holder))))
    return only(PayloadType.OBJECT, fields.with_field(path[0], inner)), fault


def conform(
    universe: Universe, context: Context, guard: Guard, fields: Mapping[str, Field]
) -> Guard:
    """Converts the declared keys in place, and returns when any of them is refused."""
    faults = []
    for key, field in fields.items():
        name, *rest = segments(key)
        given = descend(universe, context.get(name), tuple(rest))
        value = _converted(universe, given, field.type)
        is_absent = is_null(given)
        faults.append(is_null(value) if field.required else both(is_null(value), no(is_absent)))
        faults.append(no(meets(universe, value, field)))
        if (listed := case_of(value, PayloadType.LIST)) and (
            field.items or field.values is not None
        ):
            is_unseen = both(listed.guard, True if field.items else lt(0, listed.payload.extra))
            faults.append(both(is_unseen, universe.maybe(("refused", key, field.line, value))))
            if field.items:
                converted = universe.guess((key, field.line, value), (PayloadType.LIST,))
                value = choose(listed.guard, converted, value)
        elif listed and field.each:
            converted, is_refused = _each_converted(universe, listed.payload, field.each)
            faults.append(both(listed.guard, is_refused))
            value = choose(listed.guard, converted, value)
        if Comparer(universe, is_strict=True).same(value, given) is not True:
            context.write(both(guard, no(is_null(value))), key, value)
    return either(*faults)


def _each_converted(universe: Universe, items: Items, each: Field) -> tuple[Sym, Guard]:
    """The list, and when it is refused. Of items that are not followed, nothing is known."""
    entries, faults = [], []
    for guard, given in items.entries:
        value = _converted(universe, given, each.type)
        is_lost = both(is_null(value), each.required or no(is_null(given)))
        faults.append(both(guard, either(is_lost, no(meets(universe, value, each)))))
        entries.append((guard, value))
    is_longer, key = lt(0, items.extra), (repr(each), items)
    faults.append(both(is_longer, universe.maybe(("refused", key))))
    followed = only(PayloadType.LIST, Items(tuple(entries)))
    return choose(is_longer, universe.guess(key, (PayloadType.LIST,)), followed), either(*faults)


def _converted(universe: Universe, value: Sym, wanted: ValueType) -> Sym:
    """Null where it cannot be."""
    kind = KINDS[wanted]
    if all(case.kind in (PayloadType.NULL, kind) for case in value):
        return value

    def attempt(given: Value) -> Value:
        try:
            return convert(given, wanted, universe.zone)
        except BadValue:
            return None

    def of(held: PayloadType, payload: object) -> Sym:
        if held is kind:
            return only(held, payload)
        if not (PayloadType.NUMBER <= held <= PayloadType.MOMENT and kind < PayloadType.LIST):
            return NULL
        if held is PayloadType.NUMBER and kind is PayloadType.TEXT:
            # 1.0 and 1.00 are one number and two texts.
            return universe.guess(("spelt", payload, object()), (PayloadType.TEXT,))
        return universe.applied(
            ("as", wanted), attempt, (only(held, payload),), (PayloadType.NULL, kind)
        )

    return first((case.guard, of(case.kind, case.payload)) for case in value)
