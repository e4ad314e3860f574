"""Compiles an expression to closures. Null in gives null out; a fault gives null and a warning."""

import decimal
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache

from workbench.core.faults import BadValue
from workbench.core.language import arithmetic
from workbench.core.language.closures import Closure, as_function
from workbench.core.language.grammar import Term, parse
from workbench.core.language.numbers import whole
from workbench.core.language.operators import Truth
from workbench.core.language.paths import follow
from workbench.core.language.ranges import Range
from workbench.core.language.scope import Scope
from workbench.core.language.terms import (
    NULL,
    functions_in,
    is_question,
    names_read,
    set_against_item,
    size_of,
)
from workbench.core.language.values import Value, show

Bound = dict[str, Value] | None
Evaluate = Callable[[Scope, Bound], Value]
_WORK_OF_A_CALL = 10
_FRAMES_OF_A_TERM = 5


@lru_cache(maxsize=16384)
def compile_expression(source: str) -> Callable[[Scope], Value]:
    evaluate = _Compiler(source).compile(parse(source))
    return lambda scope: evaluate(scope, None)


def settle(decisive: bool, truths: Iterator[Truth]) -> Truth:
    """`any` when True is decisive, `all` when False is. It reads no further than it must."""
    result: Truth = not decisive
    for truth in truths:
        if truth is decisive:
            return decisive
        if truth is None:
            result = None
    return result


class _Compiler:
    def __init__(self, source: str) -> None:
        self.source = source

    def compile(self, term: Term) -> Evaluate:
        parts = tuple(map(self.compile, term.parts))
        if apply := arithmetic.operation(term):
            return self._guarded(apply, parts)
        build: Callable[..., Evaluate] = getattr(self, f"_{term.kind}")
        return build(term, *parts)

    def _warn(self, scope: Scope, reason: str) -> None:
        scope.warn(f"In `{self.source}`: {reason}, so that part gave null.")

    def _guarded(self, apply: Callable[..., Value], parts: tuple[Evaluate, ...]) -> Evaluate:
        def evaluate(scope: Scope, bound: Bound) -> Value:
            values = [part(scope, bound) for part in parts]
            for value in values:
                if value is None:
                    return None
            try:
                return apply(scope, *values)
            except BadValue as fault:
                self._warn(scope, str(fault))
            except (decimal.DecimalException, OverflowError, ValueError):
                self._warn(scope, f"there is no result for {show(values)[1:-1]}")
            return None

        return evaluate

    def _truth(self, scope: Scope, value: Value) -> Truth:
        if value is None or type(value) is bool:
            return value
        self._warn(scope, f"{show(value)} is not true or false")
        return None

    def _list(self, scope: Scope, value: Value) -> list[Value] | None:
        if type(value) is list:
            scope.spend(len(value))
            return value
        if value is not None:
            self._warn(scope, f"{show(value)} is not a list")
        return None

    def _constant(self, term: Term) -> Evaluate:
        value = term.detail
        return lambda scope, bound: value

    def _path(self, term: Term) -> Evaluate:
        head, rest = term.detail[0], term.detail[1:]

        def evaluate(scope: Scope, bound: Bound) -> Value:
            value = bound[head] if bound and head in bound else scope.context.get(head)
            return follow(value, rest, scope.zone) if rest else value

        return evaluate

    def _field(self, term: Term, holder: Evaluate) -> Evaluate:
        return lambda scope, bound: follow(holder(scope, bound), term.detail, scope.zone)

    def _items(self, term: Term, *items: Evaluate) -> Evaluate:
        return lambda scope, bound: [item(scope, bound) for item in items]

    def _binary(self, term: Term, left: Evaluate, right: Evaluate) -> Evaluate:
        """`x = null`, FEEL's way to ask whether it is there. The others are operations."""
        other = right if term.parts[0] == NULL else left
        return lambda scope, bound: (other(scope, bound) is None) == (term.detail == "=")

    def _function(self, term: Term, body: Evaluate) -> Evaluate:
        (names, types, text), reads = term.detail, sorted(names_read(term))
        work = _WORK_OF_A_CALL + 2 * size_of(term) + len(reads)
        run = _typed(names, types, body) if any(types) else body

        def evaluate(scope: Scope, bound: Bound) -> Value:
            scope.spend(len(reads))
            held = {n: bound[n] if bound and n in bound else scope.context.get(n) for n in reads}
            return Closure(text, names, run, held, work, term.depth * _FRAMES_OF_A_TERM)

        return evaluate

    def _invocation(self, term: Term, function: Evaluate, *arguments: Evaluate) -> Evaluate:
        # What is made for a call is paid for, or each call could double it for nothing.
        are_made = [part.kind != "path" for part in term.parts[1:]]

        def evaluate(scope: Scope, bound: Bound) -> Value:
            called, given = function(scope, bound), []
            for argument, is_made in zip(arguments, are_made, strict=True):
                value = argument(scope, bound)
                given.append(scope.own(value) if is_made else value)
            try:
                return as_function(called).call(scope, given, term.detail)
            except BadValue as fault:
                self._warn(scope, str(fault))
            return None

        return evaluate

    def _record(self, term: Term, *entries: Evaluate) -> Evaluate:
        functions = functions_in(term)

        def evaluate(scope: Scope, bound: Bound) -> Value:
            seen = dict(bound or {})
            for name, entry in zip(term.detail, entries, strict=True):
                # Paid for, or entries that each hold the last one twice would double for nothing.
                seen[name] = scope.own(entry(scope, seen))
                if name in functions:
                    _introduce(functions, functions.index(name), seen)
            return {name: seen[name] for name in term.detail}

        return evaluate

    def _logical(self, decisive: bool, parts: tuple[Evaluate, ...]) -> Evaluate:
        return lambda scope, bound: settle(
            decisive, (self._truth(scope, part(scope, bound)) for part in parts)
        )

    def _both(self, term: Term, *parts: Evaluate) -> Evaluate:
        return self._logical(False, parts)

    def _either(self, term: Term, *parts: Evaluate) -> Evaluate:
        return self._logical(True, parts)

    def _choice(self, term: Term, test: Evaluate, yes: Evaluate, no: Evaluate) -> Evaluate:
        def evaluate(scope: Scope, bound: Bound) -> Value:
            truth = self._truth(scope, test(scope, bound))
            return None if truth is None else (yes if truth else no)(scope, bound)

        return evaluate

    def _loop(
        self, name: str, source: Evaluate, body: Evaluate, fold: Callable[..., Value]
    ) -> Evaluate:
        def evaluate(scope: Scope, bound: Bound) -> Value:
            found = source(scope, bound)
            if type(found) is Range:
                found = self._guarded(arithmetic.steps_in, (lambda *_: found,))(scope, bound)
            if (items := self._list(scope, found)) is None:
                return None
            return fold(scope, (body(scope, {**(bound or {}), name: item}) for item in items))

        return evaluate

    def _each(self, term: Term, source: Evaluate, body: Evaluate) -> Evaluate:
        return self._loop(term.detail, source, body, lambda scope, values: list(values))

    def _some(self, term: Term, source: Evaluate, body: Evaluate) -> Evaluate:
        def fold(scope: Scope, values: Iterator[Value]) -> Truth:
            return settle(term.kind == "some", (self._truth(scope, value) for value in values))

        return self._loop(term.detail, source, body, fold)

    _every = _some

    def _filter(self, term: Term, source: Evaluate, test: Evaluate) -> Evaluate:
        names, never_fields = names_read(term.parts[1]), set_against_item(term.parts[1])
        bare = names - {"item"} if "item" in names else ()
        asks = is_question(term.parts[1])

        def outer_names(scope: Scope, bound: Bound) -> dict[str, Value]:
            """Whoever writes `item.` for the fields means something else by a bare name."""
            held = {n: bound[n] if bound and n in bound else scope.context.get(n) for n in bare}
            return {n: value for n, value in held.items() if value is not None or n in never_fields}

        def evaluate(scope: Scope, bound: Bound) -> Value:
            items = self._list(scope, source(scope, bound))
            if items is None:
                return None
            if not items:
                is_position = not asks and type(_quietly(test, scope, bound)) is Decimal
                return None if is_position else []
            # A field that one item lacks is null for it, never a context key of the same name.
            fields = {key: None for item in items if type(item) is dict for key in item}
            outer = outer_names(scope, bound) if bare and "item" not in fields else {}
            kept = []
            for item in items:
                own = item if type(item) is dict else {}
                found = test(scope, {**(bound or {}), "item": item, **fields, **own, **outer})
                if type(found) is Decimal:
                    return nth(items, found)
                if self._truth(scope, found):
                    kept.append(item)
            return kept

        return evaluate


def _typed(names: tuple[str, ...], types: tuple[str, ...], body: Evaluate) -> Evaluate:
    """A function's body, after each value is converted to the type of its parameter."""
    from workbench.core.language.conformance import converted, type_named

    wanted = [(name, type_named(kind)) for name, kind in zip(names, types, strict=True) if kind]

    def evaluate(scope: Scope, bound: Bound) -> Value:
        given = dict(bound or {})
        for name, kind in wanted:
            value = given[name]
            given[name] = converted(scope, value, kind)
            if given[name] is None and value not in (None, [None]):
                raise BadValue(f"{name} must be of the type {kind}, but is {show(value)}")
        return body(scope, given)

    return evaluate


def _introduce(functions: tuple[str, ...], latest: int, seen: dict[str, Value]) -> None:
    """Lets the functions of one object see each other. One that is not yet made is null."""
    new = seen[functions[latest]]
    for at, name in enumerate(functions):
        if name in new.held:
            new.held[name] = seen[name] if at <= latest else None
        if at < latest and functions[latest] in seen[name].held:
            seen[name].held[functions[latest]] = new


def _quietly(evaluate: Evaluate, scope: Scope, bound: Bound) -> Value:
    known = len(scope.warnings)
    value = evaluate(scope, bound)
    del scope.warnings[known:]
    return value


def nth(items: list[Value], position: Decimal) -> Value:
    """FEEL counts from 1, and from -1 at the end."""
    index = whole(position)
    if not index or abs(index) > len(items):
        return None
    return items[index - 1 if index > 0 else index]
