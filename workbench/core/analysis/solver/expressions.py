"""Expressions, as `language.expressions` evaluates them."""

from collections.abc import Callable, Mapping

from workbench.core.analysis.solver import functions
from workbench.core.analysis.solver.arithmetic import operate
from workbench.core.analysis.solver.comparing import Comparer, nth
from workbench.core.analysis.solver.terms import Guard, both, either, lt, no
from workbench.core.analysis.solver.universe import Universe, Unsupported
from workbench.core.analysis.solver.values import (
    NULL,
    TIMED,
    Alternative,
    Fields,
    Items,
    PayloadType,
    Sym,
    all_of,
    any_of,
    by_cases,
    case_of,
    choose,
    first,
    from_truth,
    is_kind,
    is_null,
    only,
    only_list,
    opposite,
    truth_of,
)
from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.grammar import Term as Syntax
from workbench.core.language.keys import is_index
from workbench.core.language.operators import Operator
from workbench.core.language.paths import OF_ZONES, PROPERTIES, follow
from workbench.core.language.terms import NULL as WRITTEN_NULL
from workbench.core.language.terms import (
    functions_called,
    is_question,
    names_read,
    scoped,
    set_against_item,
)

Lookup = Callable[[str], Sym]

_RELATIONS = {
    "<": Operator.LESS_THAN,
    "<=": Operator.LESS_OR_EQUAL,
    ">": Operator.GREATER_THAN,
    ">=": Operator.GREATER_OR_EQUAL,
}


def descend(universe: Universe, value: Sym, path: tuple[str, ...], spreads: bool = False) -> Sym:
    """With `spreads`, a name after a list takes that field of every item."""
    if not path:
        return value
    name, rest = path[0], path[1:]
    options = []
    if held := case_of(value, PayloadType.OBJECT):
        options.append((held.guard, descend(universe, held.payload.field(name), rest, spreads)))
    if (listed := case_of(value, PayloadType.LIST)) and is_index(name):
        item = nth(universe, listed.payload, int(name))
        options.append((listed.guard, descend(universe, item, rest, spreads)))
    elif listed and spreads:
        each = _mapped(universe, listed.payload, path, lambda v: descend(universe, v, path, True))
        options.append((listed.guard, each))
    if spreads and name in PROPERTIES:
        parts = ((c.guard, _part(universe, c, name)) for c in value if c.kind in TIMED)
        options += [(guard, descend(universe, part, rest, True)) for guard, part in parts]
    return first(options)


def _part(universe: Universe, time: Alternative, name: str) -> Sym:
    kinds = (PayloadType.TEXT, PayloadType.TEMPORAL) if name in OF_ZONES else (PayloadType.NUMBER,)
    return universe.applied(
        ("part", name),
        lambda value: follow(value, (name,), universe.zone),
        (time.alone,),
        (PayloadType.NULL, *kinds),
    )


def _mapped(universe: Universe, items: Items, name: object, apply: Callable[[Sym], Sym]) -> Sym:
    seen = only_list((guard, apply(value)) for guard, value in items.entries)
    if items.extra == 0:
        return seen
    return choose(lt(0, items.extra), universe.guess((name, items), (PayloadType.LIST,)), seen)


class Evaluator:
    def __init__(self, universe: Universe, lookup: Lookup) -> None:
        self.universe = universe
        self.lookup = lookup

    def evaluate(self, syntax: Syntax) -> Sym:
        if syntax.kind not in _TRANSPARENT and makes_opaque(syntax):
            return self._around_opaque(syntax)
        if (method := getattr(self, f"_{syntax.kind}", None)) is None:
            return self._unfollowed(syntax)
        result: Sym = method(syntax, *syntax.parts)
        return result

    def _around_opaque(self, syntax: Syntax) -> Sym:
        """No term stands for a range or a function, so neither may get out of this part."""
        if is_question(syntax):
            return self.universe.guess(self._identity(syntax), (PayloadType.NULL, PayloadType.BOOL))
        is_call = syntax.kind == "call"
        if is_call and syntax.detail == "sort" and not makes_opaque(syntax.parts[0]):
            return self.universe.guess(self._identity(syntax), (PayloadType.NULL, PayloadType.LIST))
        if is_call and FUNCTIONS[syntax.detail].gives in ("number", "text"):
            return self._unfollowed(syntax)
        raise Unsupported

    def _unfollowed(self, syntax: Syntax) -> Sym:
        return self.universe.guess(self._identity(syntax))

    def _identity(self, syntax: Syntax) -> tuple[object, ...]:
        """The same only for the same expression on the same values."""
        if any(map(functions.may_vary, functions_called(syntax))):
            return (object(),)
        names = sorted(_names_in(syntax))
        return (repr(syntax), *map(self.lookup, names))

    def _with(self, bound: Mapping[str, Sym]) -> "Evaluator":
        return Evaluator(self.universe, lambda name: bound.get(name) or self.lookup(name))

    def _constant(self, syntax: Syntax) -> Sym:
        return self.universe.constant(syntax.detail)

    def _path(self, syntax: Syntax) -> Sym:
        return descend(self.universe, self.lookup(syntax.detail[0]), syntax.detail[1:], True)

    def _field(self, syntax: Syntax, holder: Syntax) -> Sym:
        return descend(self.universe, self.evaluate(holder), syntax.detail, True)

    def _items(self, syntax: Syntax, *items: Syntax) -> Sym:
        return only_list((True, self.evaluate(item)) for item in items)

    def _call(self, syntax: Syntax, *arguments: Syntax) -> Sym:
        return functions.call(self.universe, syntax.detail, tuple(map(self.evaluate, arguments)))

    def _binary(self, syntax: Syntax, left: Syntax, right: Syntax) -> Sym:
        symbol, a, b = syntax.detail, self.evaluate(left), self.evaluate(right)
        if symbol in ("=", "!=") and WRITTEN_NULL in syntax.parts:
            missing = is_null(b if left == WRITTEN_NULL else a)
            return only(PayloadType.BOOL, missing if symbol == "=" else no(missing))
        return self._operated(symbol, a, b)

    def _member(self, syntax: Syntax, subject: Syntax, members: Syntax) -> Sym:
        a, b, comparer = self.evaluate(subject), self.evaluate(members), Comparer(self.universe)
        among, equal = comparer.compare(Operator.IN, a, b), comparer.equated(a, b)
        is_list = is_kind(b, PayloadType.LIST)
        return from_truth(by_cases([(is_list, among), (no(is_list), equal)]))

    def _record(self, syntax: Syntax, *entries: Syntax) -> Sym:
        if any("." in name for name in syntax.detail):
            return (self._around_opaque if makes_opaque(syntax) else self._unfollowed)(syntax)
        made: dict[str, Sym] = {}
        for name, entry in zip(syntax.detail, entries, strict=True):
            made[name] = self._with(dict(made)).evaluate(entry)
        return only(PayloadType.OBJECT, Fields(tuple(sorted(made.items()))))

    def _operated(self, symbol: str, a: Sym, b: Sym) -> Sym:
        if symbol in ("=", "!="):
            truth = Comparer(self.universe).equated(a, b)
            return from_truth(truth if symbol == "=" else opposite(truth))
        if symbol not in _RELATIONS:
            return operate(self.universe, symbol, a, b)
        truth = Comparer(self.universe).compare(_RELATIONS[symbol], a, b)
        x, y = case_of(a, PayloadType.TEXT), case_of(b, PayloadType.TEXT)
        if x and y:
            by_letters = self.universe.by_engine(symbol, (x.alone, y.alone), (PayloadType.BOOL,))
            are_texts = both(x.guard, y.guard)
            truth = by_cases([(are_texts, truth_of(by_letters)), (no(are_texts), truth)])
        return from_truth(truth)

    def _both(self, syntax: Syntax, *parts: Syntax) -> Sym:
        return from_truth(all_of(truth_of(self.evaluate(part)) for part in parts))

    def _either(self, syntax: Syntax, *parts: Syntax) -> Sym:
        return from_truth(any_of(truth_of(self.evaluate(part)) for part in parts))

    def _choice(self, syntax: Syntax, test: Syntax, yes: Syntax, otherwise: Syntax) -> Sym:
        is_true, is_false = truth_of(self.evaluate(test))
        return first([(is_true, self.evaluate(yes)), (is_false, self.evaluate(otherwise))])

    def _over_list(self, syntax: Syntax, fold: Callable[[Items], Sym], *kinds: PayloadType) -> Sym:
        listed = case_of(self.evaluate(syntax.parts[0]), PayloadType.LIST)
        if listed is None:
            return NULL
        result = fold(listed.payload)
        if listed.payload.extra != 0:
            unseen = self.universe.guess(self._identity(syntax), kinds or PayloadType)
            result = choose(lt(0, listed.payload.extra), unseen, result)
        return choose(listed.guard, result, NULL)

    def _each(self, syntax: Syntax, source: Syntax, body: Syntax) -> Sym:
        def fold(items: Items) -> Sym:
            each = ((g, self._with({syntax.detail: v}).evaluate(body)) for g, v in items.entries)
            return only_list(each)

        return self._over_list(syntax, fold, PayloadType.LIST)

    def _some(self, syntax: Syntax, source: Syntax, body: Syntax) -> Sym:
        turn = opposite if syntax.kind == "every" else lambda truth: truth

        def fold(items: Items) -> Sym:
            truths = []
            for guard, value in items.entries:
                holds, fails = turn(truth_of(self._with({syntax.detail: value}).evaluate(body)))
                truths.append((both(guard, holds), either(no(guard), fails)))
            return from_truth(turn(any_of(truths)))

        return self._over_list(syntax, fold, PayloadType.NULL, PayloadType.BOOL)

    _every = _some

    def _filter(self, syntax: Syntax, source: Syntax, test: Syntax) -> Sym:
        def fold(items: Items) -> Sym:
            kept = []
            doubts: list[Guard] = []
            for guard, value in items.entries:
                found, doubt = self._on_item(test, value)
                kept.append((both(guard, truth_of(found)[0]), value))
                doubts.append(both(guard, either(doubt, is_kind(found, PayloadType.NUMBER))))
            # A number picks one item, even of an empty list.
            doubts.append(is_kind(self.evaluate(test), PayloadType.NUMBER))
            return choose(either(*doubts), self._unfollowed(syntax), only_list(kept))

        return self._over_list(syntax, fold)

    def _on_item(self, test: Syntax, item: Sym) -> tuple[Sym, Guard]:
        """A name is a field if any item has it. Where it could be a key too, it is in doubt,
        unless the test names `item`: then it is the key."""
        bound, doubts = {}, []
        names, never_fields = names_read(test), set_against_item(test)
        for name in sorted(_names_in(test)):
            own = descend(self.universe, item, () if name.isdigit() else (name,))
            outer = item if name == "item" else self.lookup(name)
            if name == "item":
                bound[name] = choose(is_null(own), outer, own)
                if len(names) > 1:  # a field of that name makes it a bare name like the others
                    doubts.append(no(is_null(own)))
            elif "item" in names:
                bound[name] = outer if name in never_fields else choose(is_null(outer), own, outer)
            else:
                bound[name] = choose(is_null(own), outer, own)
                doubts.append(both(is_null(own), no(is_null(outer))))
        return self._with(bound).evaluate(test), either(*doubts)


# These work out every part, and so meet whatever is in one.
_TRANSPARENT = ("both", "either", "choice", "field", "record", "items")


def makes_opaque(syntax: Syntax) -> bool:
    if syntax.kind in ("range", "function") or (syntax.kind, syntax.detail) == ("call", "range"):
        return True
    return any(map(makes_opaque, syntax.parts))


def _names_in(syntax: Syntax) -> set[str]:
    if syntax.kind == "path":
        return {syntax.detail[0]}
    if syntax.kind in ("record", "function"):
        return set().union(*(_names_in(part) - set(own) for part, own in scoped(syntax)))
    return set().union(*map(_names_in, syntax.parts))
