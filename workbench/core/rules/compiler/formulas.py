"""Expressions as Python source.

This source never warns. At any fault it raises, and the whole expression is read again by the
reading, which says what went wrong. That is safe because an expression has no effects.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import tzinfo
from decimal import Decimal
from functools import partial

from workbench.core.language.arithmetic import operation
from workbench.core.language.expressions import compile_expression, nth
from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.grammar import parse
from workbench.core.language.keys import ABSENT, descend, is_index, segments
from workbench.core.language.paths import follow
from workbench.core.language.scope import WORK_OF_A_CONTAINER, Scope
from workbench.core.language.terms import NULL, Term, is_question, names_read, set_against_item
from workbench.core.language.values import Value
from workbench.core.limits import MAX_WORK
from workbench.core.rules.compiler import shortcuts
from workbench.core.rules.compiler.known import (
    ANYTHING,
    NOTHING,
    SCALAR,
    TRUTH,
    Known,
    a_list,
    an_object,
    one_of,
    only,
)
from workbench.core.rules.compiler.shortcuts import Shortcut
from workbench.core.rules.compiler.source import DEEPEST, DEEPEST_LOOP, Code, Source, Unusual

Bound = Mapping[str, Code]
_RESULTS = {
    **dict.fromkeys(("any", "list", "object"), ANYTHING),
    "number": only(Decimal).or_null(),
    "text": only(str).or_null(),
}


class FormulaWriter(Source):
    def __init__(self, known: Mapping[str, Known], zone: tzinfo) -> None:
        super().__init__(known)
        self.zone = zone
        self._follow = partial(follow, zone=zone)
        self._loops = 0
        self.is_hopeful = False  # whether a fault may end the whole function

    def formula(self, source: str, own_at: int | None = None) -> Code:
        """With `own_at`, as a value to keep at that depth."""
        term = parse(source)
        for name in sorted(names_read(term)):
            self.load(name)
        read = Code(f"{self.name(_read)}(run, {self.name(source)})", ANYTHING)
        try:
            with self.aside() as lines:
                code = self.owned(self._term(term, {}), own_at)
                if not self.is_hopeful:
                    code = self.settled(code)
                    if lines and code.text[0] != "t":  # the reading's value must not replace a key
                        code = code._replace(text=self.temporary(code.text))
        except Unusual:
            self._loops = 0
            return self.owned(read, own_at)
        if self.is_hopeful or not lines:
            self.lines += (line[1:] for line in lines)
            return Code(code.text, code.known, code.value)
        spends = any("run" in line for line in lines)
        self.emit(*["work = run.work"] * spends, "try:")
        self.lines += lines
        with self.block("except Exception:"):
            again = self.owned(read, own_at).text
            self.emit(*["run.work = work"] * spends, f"{code.text} = {again}")
        return Code(code.text, code.known.after_faults())

    def owned(self, code: Code, depth: int | None = 0) -> Code:
        """What `Scope.own` makes of it."""
        if depth is None or code.known.is_scalar:
            return code
        if code.work is None and code.work_each is None:
            return Code(f"run.own({code.text}, {depth})", code.known)
        code, each = self.settled(code), 1 + (code.work_each or 0)
        is_there = f"if {code.text} is not None:"
        with self.block(is_there) if code.known.may_be_null else nullcontext():
            self.spend(code.work or f"len({code.text}) * {each} + {WORK_OF_A_CONTAINER}")
        return code

    def key(self, key: str) -> Code:
        head, *path = segments(key)
        return self.settled(self._inside(self.load(head), tuple(path), descend))

    def applied(self, values: Sequence[Code], quick: Iterable[Shortcut], otherwise: Code) -> Code:
        """In `otherwise`, which is for when no shortcut fits, {0} and on are the values."""
        kinds = [each.known.kinds for each in values]
        fitting = [
            each
            for each in quick
            if len(each.takes) == len(kinds) and all(map(frozenset.__contains__, kinds, each.takes))
        ]
        # A value that is used once, and surely, can be worked out where it stands.
        if not (fitting and fitting[0].is_direct(values)):
            values = list(map(self.settled, values))
        text, known = otherwise.text.format(*(each.text for each in values)), otherwise.known
        for shortcut in reversed(fitting[:2]):
            self.computes |= Decimal in shortcut.gives.kinds
            names = (*(each.text for each in values), *map(self.name, shortcut.constants))
            python, pairs = shortcut.python.format(*names), zip(values, shortcut.takes, strict=True)
            checks = [f"type({v.text}) is {k.__name__}" for v, k in pairs if not v.known.is_only(k)]
            checks += [shortcut.when.format(*names)] * bool(shortcut.when)
            if checks:
                text = f"({python}) if {' and '.join(checks)} else {text}"
            else:
                text, known = python, only()
            known = known.either(shortcut.gives)
        return self.unless_null(values, Code(f"({text})", known))

    def unless_null(self, values: Iterable[Code], code: Code) -> Code:
        nulls = " or ".join(f"{each.text} is None" for each in values if each.known.may_be_null)
        return Code(f"(None if {nulls} else {code.text})", code.known.or_null()) if nulls else code

    def grouped(self, decisive: bool, parts: Iterable[Callable[[], Code]]) -> Code:
        """`or` if True is decisive, else `and`. Unknown does not end the reading of the parts."""
        word, plain, known = " or " if decisive else " and ", [str(not decisive)], only(bool)
        result = ""
        for at, part in enumerate(parts):
            with self.aside() as lines:
                code = part()
            if not at:
                self.lines += (line[1:] for line in lines)
                plain = [code.text]
            elif not lines and not known.may_be_null:
                plain.append(code.text)
            else:
                if plain != [result]:
                    result = self.temporary(word.join(plain))
                with self.block(f"if {result} is not {decisive}:"):
                    self.lines += lines
                    self.emit(f"if (n := {code.text}) is not {not decisive}: {result} = n")
                plain = [result]
            known = known.either(code.known)
        return Code(plain[0] if len(plain) == 1 else f"({word.join(plain)})", known)

    def _term(self, term: Term, bound: Bound) -> Code:
        if self.depth > DEEPEST:
            raise Unusual
        if apply := operation(term):
            return self._operation(term, apply, bound)
        # A kind of term that has no source of its own leaves the expression to the reading.
        write: Callable[[Term, Bound], Code] | None = getattr(self, f"_of_{term.kind}", None)
        if write is None:
            raise Unusual
        return write(term, bound)

    def _operation(self, term: Term, apply: Callable[..., Value], bound: Bound) -> Code:
        values = [self._term(part, bound) for part in term.parts]
        function = FUNCTIONS[term.detail] if term.kind == "call" else None
        constants = [each.value for each in values if each.value not in (ABSENT, None)]
        if len(constants) == len(values) and (function is None or function.pure):
            with suppress(Exception):  # a fault, or any work, is for the run
                folded = apply(scope := Scope({}, self.zone, work=MAX_WORK), *constants)
                if not scope.warnings and type(folded) not in (list, dict):
                    return self.constant(folded)
        gives = function.gives if function else "scalar" if term.kind == "binary" else "any"
        gives = "scalar" if function and function.solve in ("abs", "sum") else gives
        known = TRUTH if is_question(term) else _RESULTS.get(gives, SCALAR)
        called = (
            f"{self.name(apply)}({', '.join(['run', *(f'{{{n}}}' for n in range(len(values)))])})"
        )
        return self.applied(values, shortcuts.for_term(term, values), Code(called, known))

    def _of_constant(self, term: Term, bound: Bound) -> Code:
        return self.constant(term.detail)

    def _of_binary(self, term: Term, bound: Bound) -> Code:
        """`x = null`."""
        other = self.settled(self._term(term.parts[term.parts[0] == NULL], bound))
        return Code(f"({other.text} is {'not ' * (term.detail != '=')}None)", only(bool))

    def _of_path(self, term: Term, bound: Bound) -> Code:
        head = term.detail[0]
        return self._inside(bound.get(head) or self.load(head), term.detail[1:], self._follow)

    def _of_field(self, term: Term, bound: Bound) -> Code:
        return self._inside(self._term(term.parts[0], bound), term.detail, self._follow)

    def _inside(self, holder: Code, path: tuple[str, ...], walk: Callable[..., Value]) -> Code:
        if not path:
            return holder
        holder = self.settled(holder)
        held, known, name = holder.text, holder.known, self.name(path[0])
        inner = known.fields.get(path[0], ANYTHING)
        is_holder = inner.is_only(dict) and dict in inner.kinds
        if known.is_only(dict) and (not path[1:] or not inner.may_be_null or is_holder):
            text = f"{held}.get({name})" if inner.may_be_null else f"{held}[{name}]"
            return self._inside(self.unless_null([holder], Code(text, inner)), path[1:], walk)
        if known.is_only(list) and walk is self._follow and not is_index(path[0]):
            if known.item.is_only(dict) and not path[1:]:  # a null item raises
                made = Code(f"[*map(dict.get, {held}, repeat({name}))]", ANYTHING)
                field = Code("", known.item.fields.get(path[0], ANYTHING))
                return _listed(self.unless_null([holder], made).text, holder, field)
            with self._over(holder, "[]", spends=False) as (result, item):
                field = self._inside(item, path, walk)
                self.emit(f"{result}.append({field.text})")
            return _listed(result, holder, field)
        text = f"{self.name(walk)}({held}, {self.name(path)})"
        if walk is self._follow and known.is_scalar:
            return self.applied([holder], shortcuts.for_part(path, self.zone), Code(text, SCALAR))
        if not path[1:] and dict in known.kinds:
            text = f"({held}.get({name}) if type({held}) is dict else {text})"
        return self.unless_null([holder], Code(text, SCALAR if known.is_scalar else ANYTHING))

    def _of_items(self, term: Term, bound: Bound) -> Code:
        items = [self.settled(self._term(part, bound)) for part in term.parts]
        if items and all(each.value is not ABSENT for each in items):
            return self.constant([each.value for each in items])
        text = f"[{', '.join(each.text for each in items)}]"
        return Code(text, a_list(one_of(each.known for each in items)), work=_work_of_all(items))

    def _of_record(self, term: Term, bound: Bound) -> Code:
        entries: dict[str, Code] = {}
        seen = dict(bound)
        for name, part in zip(term.detail, term.parts, strict=True):
            entries[name] = entry = self.settled(self.owned(self._term(part, seen)))
            seen[name] = entry._replace(work=None, work_each=None)
        text = ", ".join(f"{self.name(name)}: {each.text}" for name, each in entries.items())
        known = an_object({name: each.known for name, each in entries.items()})
        return Code(f"{{{text}}}", known, work=_work_of_all(list(entries.values())))

    def _truth(self, term: Term, bound: Bound) -> Code:
        code = self._term(term, bound)
        if code.known.is_only(bool):
            return code
        name = self.settled(code).text
        self.emit(f"if type({name}) is not bool and {name} is not None: raise Unusual")
        return Code(name, TRUTH)

    def _of_both(self, term: Term, bound: Bound) -> Code:
        parts = (partial(self._truth, part, bound) for part in term.parts)
        return self.grouped(term.kind == "either", parts)

    _of_either = _of_both

    def _of_choice(self, term: Term, bound: Bound) -> Code:
        test, result, known = self._truth(term.parts[0], bound), self.temporary(), only()
        if test.known.may_be_null:
            test, known = self.settled(test), NOTHING
            self.emit(f"if {test.text} is None: {result} = None")
        headers = f"{'el' * test.known.may_be_null}if {test.text}:", "else:"
        for header, part in zip(headers, term.parts[1:], strict=True):
            with self.block(header):
                code = self._term(part, bound)
                self.emit(f"{result} = {code.text}")
            known = known.either(code.known)
        return Code(result, known)

    @contextmanager
    def _over(
        self, items: Code, start: str, spends: bool = True, first: Callable[[], None] | None = None
    ) -> Iterator[tuple[str, Code]]:
        """A loop over a settled list, with its result and its item. Null gives null."""
        if self._loops >= DEEPEST_LOOP:
            raise Unusual
        result, item = self.temporary(), self.temporary()
        self.emit(f"if {items.text} is None: {result} = None")
        if not items.known.is_only(list):
            self.emit(f"elif type({items.text}) is not list: raise Unusual")
        self._loops += 1
        with self.block("else:"):
            if spends:
                self.spend(f"len({items.text})")
            self.emit(f"{result} = {start}")
            if first:
                first()
            with self.block(f"for {item} in {items.text}:"):
                yield result, Code(item, items.known.item)
        self._loops -= 1

    def _of_each(self, term: Term, bound: Bound) -> Code:
        items = self.settled(self._term(term.parts[0], bound))
        with self._over(items, "[]") as (result, item):
            made = self._term(term.parts[1], {**bound, term.detail: item})
            self.emit(f"{result}.append({made.text})")
        return _listed(result, items, made)

    def _of_some(self, term: Term, bound: Bound) -> Code:
        items, decisive = self.settled(self._term(term.parts[0], bound)), term.kind == "some"
        with self._over(items, str(not decisive)) as (result, item):
            truth = self._truth(term.parts[1], {**bound, term.detail: item})
            if truth.known.may_be_null:
                with self.block(f"if (n := {truth.text}) is not {not decisive}:"):
                    self.emit(f"{result} = n", "if n is not None: break")
            else:
                self.emit(f"if {'not ' * (not decisive)}{truth.text}: {result} = {decisive}; break")
        return Code(result, TRUTH)

    _of_every = _of_some

    def _of_filter(self, term: Term, bound: Bound) -> Code:
        items, test = self.settled(self._term(term.parts[0], bound)), term.parts[1]
        if test.kind == "constant" and type(test.detail) is Decimal:
            text = f"{self.name(_at)}(run, {items.text}, {self.name(test.detail)})"
            return self.unless_null([items], Code(text, items.known.item.or_null()))
        names, shape, outside = sorted(names_read(test)), items.known.item, {}

        def look_outside() -> None:
            """What each name means for an item that lacks it."""
            if not is_question(test):  # it may be a position, also in a list of none
                self.emit(f"if not {items.text}: raise Unusual")
            for name in names:
                outer = bound.get(name) or self.load(name) if name != "item" else None
                if outer and ("item" in names or shape.fields.get(name, ANYTHING).may_be_null):
                    hidden = f"{self.name(_is_field)}({items.text}, {self.name(name)})"
                    text = f"None if {outer.text} is None or {hidden} else {outer.text}"
                    outside[name] = outer, self.temporary(text)

        with self._over(items, "[]", first=look_outside) as (result, item):
            seen, never_fields = {**bound, "item": item}, set_against_item(test)
            is_object = shape.kinds == {dict}
            has = f"{'' if is_object else f'type({item.text}) is dict and '}{{}} in {item.text}"
            if "item" in names:
                self.emit(f"if {has.format(self.name('item'))}: raise Unusual")
            for name in (name for name in names if name != "item"):
                own, field = f"{item.text}[{self.name(name)}]", shape.fields.get(name, ANYTHING)
                if name not in outside and is_object:
                    seen[name] = self.settled(Code(own, field))
                    continue
                if name not in outside:
                    raise Unusual
                outer, other = outside[name]
                text = f"{own} if {has.format(self.name(name))} else {other}"
                if "item" in names:  # whoever writes `item.` means something else by a bare name
                    text = f"{outer.text} if {outer.text} is not None else {text}"
                known = field.either(outer.known).or_null()
                is_outer = "item" in names and (name in never_fields or not outer.known.may_be_null)
                seen[name] = outer if is_outer else self.settled(Code(text, known))
            self.emit(f"if {self._truth(test, seen).text}: {result}.append({item.text})")
        kept = _listed(result, items, item)
        return kept if is_question(test) else kept._replace(known=kept.known.either(shape))


def _listed(result: str, items: Code, made: Code) -> Code:
    known = a_list(made.known)
    known = known if items.known.kinds == {list} else known.or_null()
    return Code(result, known, work_each=_work_of(made))


def _work_of(code: Code) -> int | None:
    return 0 if code.known.is_scalar else code.work


def _work_of_all(members: Sequence[Code]) -> int | None:
    """Only of what is flat, which cannot be too deep."""
    is_flat = all(each.known.is_scalar for each in members)
    return len(members) + WORK_OF_A_CONTAINER if is_flat else None


def _read(scope: Scope, source: str) -> Value:
    return compile_expression(source)(scope)


def _at(scope: Scope, items: Value, position: Decimal) -> Value:
    if type(items) is not list:
        raise Unusual
    scope.spend(len(items))
    return nth(items, position)


def _is_field(items: list[Value], name: str) -> bool:
    return any(type(item) is dict and name in item for item in items)
