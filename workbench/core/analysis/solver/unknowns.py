"""What comes from outside: the input, an action's outputs, a person's answer."""

from collections.abc import Callable, Mapping
from datetime import date

from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.terms import (
    Guard,
    Sort,
    Term,
    both,
    either,
    eq,
    implies,
    is_whole,
    le,
    lt,
    mod,
    mul,
    no,
    pick,
    sub,
    within,
)
from workbench.core.analysis.solver.universe import DAY, LAST_DAY, Universe, Wish
from workbench.core.analysis.solver.values import (
    GIVEN,
    NULL,
    Alternative,
    Fields,
    Items,
    PayloadType,
    Sym,
    case_of,
    is_kind,
    is_null,
)
from workbench.core.language.keys import is_index
from workbench.core.language.operators import Operator
from workbench.core.language.values import Value, ValueType
from workbench.core.model.fields import Field

KINDS = {
    ValueType.STRING: PayloadType.TEXT,
    ValueType.NUMBER: PayloadType.NUMBER,
    ValueType.BOOLEAN: PayloadType.BOOL,
    ValueType.DATE: PayloadType.DATE,
    ValueType.DATE_TIME: PayloadType.MOMENT,
    ValueType.LIST: PayloadType.LIST,
    ValueType.OBJECT: PayloadType.OBJECT,
}
# Whether nobody may give that value at that key.
Refuses = Callable[[str, Value], bool]
_ITEMS_FOLLOWED = 3
_A_LIFE = 120 * 365
_MODEST = 10**9


class Unknown:
    """An object whose declared fields meet their declarations. Any other may be anything."""

    def __init__(
        self,
        universe: Universe,
        declared: Mapping[str, Field],
        stray: Wish,
        in_list: bool = False,
        refuses: Refuses = lambda key, value: False,
    ) -> None:
        self.universe = universe
        self.refuses = refuses
        self.declared = declared
        # How much a witness would rather not have a field that is not declared.
        self.stray = stray
        self.in_list = in_list
        self.names = dict.fromkeys(key.partition(".")[0] for key in declared)
        self.fields: dict[str, Sym] = {}
        self.validity = both(*map(self._declare, self.names))

    def field(self, name: str) -> Sym:
        if name not in self.fields:
            if self.refuses(name, {}):
                return NULL
            kinds = (
                [PayloadType.NULL, PayloadType.OBJECT] if self.refuses(name, []) else list(GIVEN)
            )
            value = self.fields[name] = self._value(name, kinds, None, {})[0]
            self._wish_of_kind(value, self.stray, is_null(value))
        return self.fields[name]

    def _declare(self, name: str) -> Guard:
        own = self.declared.get(name)
        inner = {
            k[len(name) + 1 :]: f for k, f in self.declared.items() if k.startswith(f"{name}.")
        }
        is_indexed = any(is_index(key.partition(".")[0]) for key in inner)
        needs_inner = any(each.required for each in inner.values()) and not is_indexed
        kinds = (
            [KINDS[own.type]] if own else [PayloadType.OBJECT] if needs_inner else list(GIVEN)[1:]
        )
        if not (needs_inner or (own and own.required)):
            kinds.insert(0, PayloadType.NULL)
        value, is_valid = self._value(name, kinds, own, inner)
        self.fields[name] = value
        self._wish_of_kind(value, Wish.LEFT_OUT, is_null(value))
        return both(is_valid, meets(self.universe, value, own)) if own else is_valid

    def _value(
        self, name: str, kinds: list[PayloadType], own: Field | None, inner: Mapping[str, Field]
    ) -> tuple[Sym, Guard]:
        def inside(key: str, value: Value) -> bool:
            return self.refuses(f"{name}.{key}", value)

        made = [self._case(kind, own, inner, inside) for kind in kinds]
        value = self.universe.one_of([case for case, _ in made])
        odd = either(
            *(
                is_kind(value, kind)
                for kind in (PayloadType.LIST, PayloadType.DATE, PayloadType.MOMENT)
            )
        )
        if own is None:
            self._wish_of_kind(value, Wish.PLAIN_TYPE, no(odd))
        valid = (implies(case.guard, each[1]) for case, each in zip(value, made, strict=True))
        return value, both(*valid)

    def _wish_of_kind(self, value: Sym, rank: Wish, wished: Guard) -> None:
        if isinstance(guard := value[0].guard, Term):
            self.universe.wish(guard.args[0], rank, wished)

    def _case(
        self, kind: PayloadType, own: Field | None, inner: Mapping[str, Field], inside: Refuses
    ) -> tuple[Alternative, Guard]:
        if kind is PayloadType.OBJECT:
            holder = Unknown(self.universe, inner, Wish.LEFT_OUT, self.in_list, inside)
            return Alternative(kind, True, Fields((), ((True, holder),))), holder.validity
        if kind is PayloadType.LIST:
            return self._list(own, inside)
        if kind is PayloadType.NUMBER and own and own.whole:
            case = Alternative(kind, True, self.universe.variable(Sort.INT))
        else:
            case = self.universe.anything([kind])[0]
        if kind is PayloadType.NUMBER:
            _wish_for_a_short_number(self.universe, case.payload)
        elif kind in (PayloadType.DATE, PayloadType.MOMENT):
            _keep_in_the_calendar(
                self.universe, case.payload, DAY if kind is PayloadType.MOMENT else 1
            )
        elif (
            kind is PayloadType.TEXT
            and own
            and own.values
            and all(type(v) is str for v in own.values)
        ):
            self.universe.domains[case.payload] = [self.universe.code(v) for v in own.values]
        return case, True

    def _list(self, own: Field | None, inside: Refuses) -> tuple[Alternative, Guard]:
        universe = self.universe
        followed = 0 if self.in_list and own is None else _ITEMS_FOLLOWED
        length = universe.variable(Sort.INT)
        universe.know(length, le(0, length))
        universe.wish(length, Wish.REPLAYS, le(length, followed))
        universe.wish(length, Wish.NEAR, le(length, 1))
        items = Unknown(universe, {}, Wish.LEFT_OUT, in_list=True, refuses=inside)
        inner, each = (own.items, own.each) if own else ({}, None)
        kinds = [PayloadType.OBJECT] if inner else list(GIVEN)
        if each:
            kinds = [PayloadType.NULL] * (not each.required) + [KINDS[each.type]]
        entries, valid = [], []
        for at in range(followed):
            value, is_valid = items._value("0", kinds, each, inner)
            is_valid = both(is_valid, meets(universe, value, each)) if each else is_valid
            items._wish_of_kind(value, Wish.PLAIN_TYPE, no(is_null(value)))
            entries.append((lt(at, length), value))
            valid.append(implies(lt(at, length), is_valid))
        extra = pick(le(length, followed), 0, sub(length, followed))
        return Alternative(PayloadType.LIST, True, Items(tuple(entries), extra)), both(*valid)


def meets(universe: Universe, value: Sym, field: Field) -> Guard:
    """Whether a value of the right type, or null, keeps to its other limits."""
    compare, parts = Comparer(universe).compare, []
    if field.whole and (number := case_of(value, PayloadType.NUMBER)):
        parts.append(is_whole(number.payload))
    if field.values is not None:
        allowed = universe.constant(field.values)
        listed = case_of(value, PayloadType.LIST) if field.type is ValueType.LIST else None
        each = listed.payload.entries if listed else ((True, value),)
        parts += [implies(guard, compare(Operator.IN, item, allowed)[0]) for guard, item in each]
    if field.min is not None:
        parts.append(no(compare(Operator.LESS_THAN, value, universe.constant(field.min))[0]))
    if field.max is not None:
        parts.append(no(compare(Operator.GREATER_THAN, value, universe.constant(field.max))[0]))
    return either(is_null(value), both(*parts))


def _wish_for_a_short_number(universe: Universe, number: Term) -> None:
    universe.wish(number, Wish.WHOLE, is_whole(number))
    universe.wish(number, Wish.NEAR, within(0, number, _MODEST))
    universe.wish(number, Wish.CENTS, is_whole(mul(number, 100)))
    universe.wish(number, Wish.REPLAYS, is_whole(mul(number, 10**9)))


def _keep_in_the_calendar(universe: Universe, time: Term, per_day: int) -> None:
    # An instant is on a day of its own zone, which may be one before or after the day in UTC.
    slack = 0 if per_day == 1 else 2
    universe.know(time, within((1 - slack) * per_day, time, (LAST_DAY + slack) * per_day))
    today = date.toordinal(universe.present)
    universe.wish(
        time, Wish.NEAR, within((today - _A_LIFE) * per_day, time, (today + 3650) * per_day)
    )
    if per_day > 1:
        universe.wish(time, Wish.CENTS, eq(mod(time, 1_000_000), 0))
