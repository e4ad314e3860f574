"""The variables of one rule set's questions, with what is known and what is wished of each."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from enum import IntEnum, auto
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from workbench.core.analysis.solver.terms import Guard, Num, Sort, Table, Term, eq, le, within
from workbench.core.analysis.solver.values import (
    NULL,
    Alternative,
    Fields,
    Items,
    PayloadType,
    Sym,
    first,
    only,
    only_list,
)
from workbench.core.faults import LimitReached
from workbench.core.language.expressions import compile_expression
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.scope import FixedScope
from workbench.core.language.temporal import Temporal, read_temporal
from workbench.core.language.values import Value, composed

T = TypeVar("T")

DAY = 86_400_000_000
LAST_DAY = date.max.toordinal()
_MICROSECOND = timedelta(microseconds=1)
_START = datetime.min.replace(tzinfo=UTC)
_LARGEST_EXPONENT = 400


class Unsupported(Exception):
    """The solver cannot follow this, so it decides nothing."""


class Wish(IntEnum):
    """Something that a witness would rather be. What a witness gives up first comes first."""

    AS_A_CASE = auto()
    WHOLE = auto()
    LEFT_OUT = auto()
    NEAR = auto()
    IN_ORDER = auto()
    CENTS = auto()
    COUNTS = auto()
    PLAIN_TYPE = auto()
    NOW = auto()
    NO_ANSWER = auto()
    DECLARED = auto()
    AS_TRIED = auto()
    REPLAYS = auto()


class Opaque(NamedTuple):
    """A function that the solver does not follow. It may give anything, until it is tried."""

    apply: Callable[..., Value]
    args: tuple[Sym, ...]
    result: Sym
    # A text for which it is true, if it is a test of one text.
    example: str | None = None


class Universe:
    def __init__(self, zone: tzinfo, present: datetime) -> None:
        self.zone = zone
        self.present = present
        self.texts: list[str] = []
        self.facts: dict[Term, list[Guard]] = {}
        self.wishes: dict[Term, list[tuple[Wish, Guard]]] = {}
        self.opaque: dict[Term, Opaque] = {}
        self.rounded: dict[Term, Num] = {}  # each rounded result, and the exact one
        self.domains: dict[Term, Sequence[int]] = {}  # of texts with declared `values`
        self.questions: dict[Term, tuple[str, str]] = {}  # answers to `ai` clauses
        self._codes: dict[str, int] = {}
        self._table: Table = {}
        self._once: dict[Hashable, Any] = {}
        self.now = self.variable(Sort.INT)
        self.know(self.now, within(3 * DAY, self.now, (LAST_DAY - 2) * DAY))
        self.wish(self.now, Wish.NOW, eq(self.now, microseconds(present)))

    @property
    def size(self) -> int:
        return len(self._table)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._once:
            self._once[key] = make()
        made: T = self._once[key]
        return made

    def variable(self, sort: Sort) -> Term:
        return Term("var", (), sort, self._table)

    def know(self, variable: Term, fact: Guard) -> None:
        """It is told to the solver whenever a question involves the variable."""
        if fact is not True:
            self.facts.setdefault(variable, []).append(fact)

    def wish(self, variable: Term, rank: Wish, wished: Guard) -> None:
        self.wishes.setdefault(variable, []).append((rank, wished))

    def code(self, text: str) -> int:
        code = self._codes.setdefault(composed(text), len(self.texts))
        if code == len(self.texts):
            self.texts.append(text)
        return code

    def has_code(self, text: str) -> bool:
        return composed(text) in self._codes

    def constant(self, value: Value) -> Sym:
        match value:
            case None:
                return NULL
            case bool():
                return only(PayloadType.BOOL, value)
            case Decimal():
                return only(PayloadType.NUMBER, exact(value))
            case Temporal():
                return only(PayloadType.TEMPORAL, self.code(str(value)))
            case str():
                return only(PayloadType.TEXT, self.code(value))
            case datetime():
                return only(PayloadType.MOMENT, microseconds(value))
            case date():
                return only(PayloadType.DATE, value.toordinal())
            case list():
                return only_list((True, self.constant(v)) for v in value)
        if any("." in name for name in value):
            raise Unsupported
        written = sorted((name, self.constant(each)) for name, each in value.items())
        return only(PayloadType.OBJECT, Fields(tuple(written)))

    def anything(self, kinds: Iterable[PayloadType]) -> Sym:
        return self.one_of([Alternative(kind, True, self._payload(kind)) for kind in sorted(kinds)])

    def one_of(self, cases: Sequence[Alternative]) -> Sym:
        if len(cases) == 1:
            return tuple(cases)
        which = self.variable(Sort.INT)
        self.know(which, within(0, which, len(cases) - 1))
        return tuple(case._replace(guard=eq(which, at)) for at, case in enumerate(cases))

    def _payload(self, kind: PayloadType) -> Any:
        if kind is PayloadType.NULL:
            return None
        if kind is PayloadType.OBJECT:
            return Fields((), ((True, _Unseen(self)),))
        if kind is PayloadType.LIST:
            extra = self.variable(Sort.INT)
            self.know(extra, le(0, extra))
            return Items((), extra)
        return self.variable(
            {PayloadType.BOOL: Sort.BOOL, PayloadType.NUMBER: Sort.REAL}.get(kind, Sort.INT)
        )

    def guess(self, key: Hashable, kinds: Iterable[PayloadType] = PayloadType) -> Sym:
        """Any value, but the same one for the same key."""
        return self.once(("guess", key), lambda: self.anything(kinds))

    def maybe(self, key: Hashable) -> Term:
        return self.once(("maybe", key), lambda: self.variable(Sort.BOOL))

    def applied(
        self,
        name: Hashable,
        apply: Callable[..., Value],
        args: tuple[Sym, ...],
        kinds: Iterable[PayloadType],
        example: str | None = None,
    ) -> Sym:
        """The engine's own function: worked out for constants, and opaque for the rest."""

        def make() -> Sym:
            if all(_is_constant(arg) for arg in args):
                return self.constant(
                    apply(*(self.plain(arg[0].kind, arg[0].payload) for arg in args))
                )
            for at, arg in enumerate(args):
                if options := self._options(arg):
                    others = ((g, (*args[:at], each, *args[at + 1 :])) for g, each in options)
                    *some, last = [
                        (g, self.applied(name, apply, a, kinds, example)) for g, a in others
                    ]
                    return first(some, last[1])
            result = self.anything(kinds)
            for case in result:
                held = case.guard.args[0] if isinstance(case.guard, Term) else None
                for variable in (held, case.payload):
                    if isinstance(variable, Term):
                        self.opaque[variable] = Opaque(apply, args, result, example)
            return result

        return self.once(("applied", name, args), make)

    def by_engine(self, name: str, values: tuple[Sym, ...], kinds: Iterable[PayloadType]) -> Sym:
        """What the solver does not follow the engine works out, on the values that it picks.

        `name` is an operator's or a function's, and not one that reads the clock.
        """
        names = [f"v{at}" for at in range(len(values))]
        source = f"{name}({', '.join(names)})" if name[0].isalpha() else f"v0 {name} v1"

        def apply(*given: Value) -> Value:
            scope = FixedScope(dict(zip(names, given, strict=True)), self.zone, self.present)
            try:
                return compile_expression(source)(scope)
            except LimitReached:
                raise Unsupported from None

        return self.applied(name, apply, values, tuple(kinds))

    def _options(self, value: Sym) -> list[tuple[Guard, Sym]]:
        """A text that is one of a few is followed into each."""
        kind, _, code = value[0]
        if len(value) > 1 or kind is not PayloadType.TEXT or not isinstance(code, Term):
            return []
        if code.op == "ite":
            return [(code.args[0], only(kind, code.args[1])), (True, only(kind, code.args[2]))]
        return [(eq(code, each), only(kind, each)) for each in self.domains.get(code, ())]

    def plain(self, kind: PayloadType, payload: Any) -> Value:
        """The value of a constant that is no list and no object."""
        match kind:
            case PayloadType.NUMBER:
                return decimal_of(Fraction(payload))
            case PayloadType.TEXT:
                return self.texts[int(payload)]
            case PayloadType.TEMPORAL:
                return read_temporal(self.texts[int(payload)])
            case PayloadType.DATE:
                return date.fromordinal(min(max(int(payload), 1), LAST_DAY))
            case PayloadType.MOMENT:
                return _START + (min(max(int(payload), DAY), LAST_DAY * DAY) - DAY) * _MICROSECOND
        return payload


class _Unseen:
    def __init__(self, universe: Universe) -> None:
        self._universe = universe

    def field(self, name: str) -> Sym:
        return self._universe.guess((self, name))


def _is_constant(value: Sym) -> bool:
    return (
        len(value) == 1
        and value[0].kind < PayloadType.LIST
        and not isinstance(value[0].payload, Term)
    )


def microseconds(moment: datetime) -> int:
    return (moment - _START) // _MICROSECOND + DAY


def exact(number: Decimal) -> int | Fraction:
    if number and abs(number.adjusted()) > _LARGEST_EXPONENT:
        raise Unsupported
    fraction = Fraction(number)
    return fraction.numerator if fraction.denominator == 1 else fraction


def decimal_of(fraction: Fraction) -> Decimal:
    return ARITHMETIC.divide(fraction.numerator, fraction.denominator)
