"""ZEN's operators, paths and closures as our own expressions."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import reduce
from itertools import count

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import FALSE, NULL, TRUE, Code, Level
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.dmn.kinds import ANY, BOOLEAN, NUMBER, Base, FeelType, list_of
from workbench.core.importing.jdm import dates, functions
from workbench.core.importing.jdm.parsing import CLOSURES, Tree, path_of
from workbench.core.importing.jdm.pieces import (
    BROKEN,
    LIST,
    STRING,
    Path,
    Piece,
    both,
    by_kind,
    choice,
    despite,
    either,
    holds,
    is_null,
    member,
    negated,
    nested,
    only,
    otherwise,
    strict,
    written,
)
from workbench.core.language.grammar import parse
from workbench.core.language.terms import names_read

Reader = Callable[[Path], Code]


def within(value: Code) -> Reader:
    return lambda path: reduce(member, path, value)


@dataclass(frozen=True)
class ZenTranslator:
    """Translates ZEN's expressions, as one place in a node sees them.

    `read` gives the node's input, and `bound` what `$`, `$nodes`, `#` and aliases mean. `hint`
    is told how each value is used, and `words` are the names that a loop must not hide.
    """

    read: Reader
    hint: Callable[[Code, FeelType], None]
    words: Container[str]
    bound: Mapping[str, Reader] = field(default_factory=dict)
    variables: tuple[str, ...] = ()
    subject: Piece | None = None

    def binding(self, name: str, reader: Reader) -> "ZenTranslator":
        return replace(self, bound={**self.bound, name: reader})

    def fresh(self, kind: FeelType, stem: str = "item") -> "tuple[Code, ZenTranslator]":
        names = (f"{stem}{at}" if at > 1 else stem for at in count(1))
        name = next(n for n in names if n not in self.words and n not in self.variables)
        return Code(name, kind=kind), replace(self, variables=(*self.variables, name))

    def piece(self, tree: Tree) -> Piece:
        if path := path_of(tree):
            return self.path(path)
        translate: Callable[..., Piece] = getattr(self, f"_{tree.kind}")
        return translate(tree.detail, *tree.parts)

    def typed(self, tree: Tree, kind: FeelType) -> Piece:
        piece = self.piece(tree)
        self.hint(piece.code, kind)
        return piece if piece.base in (kind.base, Base.ANY) else BROKEN

    def truth(self, tree: Tree) -> Code:
        """True exactly where ZEN gives true. It is simpler than the value, which must also tell
        false from an error."""
        if tree.kind == "binary" and tree.detail == "and":
            return both(map(self.truth, tree.parts))
        if tree.kind == "binary" and tree.detail == "==":
            left, right = self._pair(*tree.parts)
            if left.is_solid or right.is_solid:
                return self._same(left, right, left.value, right.value)
        return self.typed(tree, BOOLEAN).value

    def verdict(self, tree: Tree) -> Code:
        """True where ZEN gives true, and else false."""
        piece = self.typed(tree, BOOLEAN)
        return holds(piece.code if piece.is_safe else self.truth(tree))

    def path(self, path: Path) -> Piece:
        head, rest = path[0], path[1:]
        if head == "$" and self.subject:
            value = within(self.subject.code)(rest)
            return despite(value, self.subject.fault) if rest else self.subject
        if head in self.bound:
            return Piece(self.bound[head](rest))
        if path == ("$root",) and self.bound.keys() - {"$", "$nodes", "#"}:
            raise Unsupported("$root is not imported beside an assignment or an alias")
        return Piece(NULL if head == "$" else self.read(rest if head == "$root" else path))

    def _constant(self, value: object) -> Piece:
        return Piece(code.constant(value))

    def _list(self, _: None, *trees: Tree) -> Piece:
        items = [self.piece(tree) for tree in trees]
        return despite(code.listed([each.code for each in items]), *(e.fault for e in items))

    def _record(self, _: None, *trees: Tree) -> Piece:
        parts = [self.piece(tree) for tree in trees]
        pairs = list(zip(parts[::2], parts[1::2], strict=True))
        return functions.record(pairs[::-1])

    def _template(self, _: None, *trees: Tree) -> Piece:
        texts = [functions.as_text(self.piece(tree)).value for tree in trees] or [code.constant("")]
        whole = reduce(lambda left, right: code.joined(left, "+", right, STRING), texts)
        return strict(replace(whole, sure=all(text.sure for text in texts)))

    def _range(self, brackets: str, *ends: Tree) -> Piece:
        raise Unsupported("a range is imported only after `in` and as what a closure goes through")

    def _member(self, _: None, of: Tree, at: Tree) -> Piece:
        holder, index = self.piece(of), self.piece(at)
        value, place = holder.code, index.code
        if place.literal and type(place.literal[0]) is str:
            return despite(member(value, place.literal[0]), holder.fault)
        number = only(index, NUMBER)
        if number.literal and number.text != "null":
            is_negative = TRUE if number.literal[0] < 0 else FALSE
            position = code.constant(Decimal(int(number.literal[0]) + 1))
            item = written("{0}[{1}]", value.kind.member, value, position)
        else:
            is_negative = holds(written("{0} < 0", BOOLEAN, number, level=Level.RELATION))
            position = written("floor({a[0]}) + 1", NUMBER, number, level=Level.SUM)
            item = written("sublist({a[0]}, {a[1]}, 1)[1]", value.kind.member, value, position)
        forms = {Base.CONTEXT: code.called("getValue", [value, place])}
        if index.base is Base.NUMBER:
            forms = {}
        if index.base is not Base.STRING:
            letter = written("substring({a[0]}, {a[1]}, 1)", STRING, value, position)
            forms |= {Base.LIST: item, Base.STRING: letter}
        if value.kind.base is Base.CONTEXT or index.base is Base.STRING:
            is_negative = FALSE
        return despite(by_kind(value, forms), holder.fault, index.fault, is_negative)

    def _slice(self, _: None, of: Tree, *ends: Tree) -> Piece:
        value = self.piece(of).value
        start, *last = (self.typed(end, NUMBER).value for end in ends)

        def cut(name: str, size: str, kind: FeelType, nothing: str) -> Code:
            length = code.called(size, [value], NUMBER)
            end = last[0] if last else written("{0} - 1", NUMBER, length, level=Level.SUM)
            form = (
                "if {1} < 0 or {2} < 0 or {2} >= {3} or {1} > {2} + 1 then null else if {1} > {2} "
                f"then {nothing} else {name}({{a[0]}}, {{1}} + 1, {{2}} - {{1}} + 1)"
            )
            return written(form, kind, value, start, end, length, level=Level.OPEN)

        items = cut("sublist", "count", list_of(value.kind.member), "[]")
        letters = cut("substring", "stringLength", STRING, '""')
        return strict(by_kind(value, {Base.LIST: items, Base.STRING: letters}))

    def _prefix(self, sign: str, tree: Tree) -> Piece:
        if sign == "+":
            return self.piece(tree)
        if sign == "not":
            return strict(negated(self.typed(tree, BOOLEAN).value))
        value = self.typed(tree, NUMBER).value
        opposite = written("-{0}", NUMBER, value, level=Level.SIGNED)
        return strict(replace(opposite, sure=value.sure and value.kind.base is Base.NUMBER))

    def _choice(self, _: None, test: Tree, yes: Tree, no: Tree) -> Piece:
        return _branched(self.typed(test, BOOLEAN), self.piece(yes), self.piece(no))

    def _pair(self, first: Tree, second: Tree) -> tuple[Piece, Piece]:
        """Two values that are meant to be of one kind."""
        left, right = self.piece(first), self.piece(second)
        for one, other in ((left, right), (right, left)):
            if other.code.literal or one.base is Base.ANY:
                self.hint(one.code, other.code.kind)
        return left, right

    def _binary(self, sign: str, first: Tree, second: Tree) -> Piece:
        if sign in ("and", "or"):
            return self._logic(sign, self.typed(first, BOOLEAN), self.piece(second))
        if sign in ("in", "not in", "==", "!="):
            asked = self._among(first, second) if "in" in sign else self._equal(first, second)
            return asked if sign in ("in", "==") else strict(negated(asked.value))
        if sign in ("-", "*", "/", "%", "^"):
            return _arithmetic(sign, self.typed(first, NUMBER), self.typed(second, NUMBER))
        left, right = self._pair(first, second)
        if sign == "??":
            fault = both([is_null(left.code), right.fault])
            return despite(otherwise(left.code, right.code), left.fault, fault)
        if sign == "+":
            return _sum(left, right)
        return self._ordered(sign, left, right)

    def _ordered(self, sign: str, left: Piece, right: Piece) -> Piece:
        if Base.DATE_TIME in (left.base, right.base):
            return dates.ordered(sign, left, right)
        self.hint(left.code, NUMBER)
        self.hint(right.code, NUMBER)
        if not {left.base, right.base} <= {Base.NUMBER, Base.ANY}:
            return BROKEN
        if left.base is right.base is Base.ANY:  # we would put texts in order too
            left = Piece(by_kind(left.value, {Base.NUMBER: left.value}))
        return _operation(left, sign, right, BOOLEAN)

    def _logic(self, word: str, left: Piece, right: Piece) -> Piece:
        self.hint(right.code, BOOLEAN)
        if left.code.sure and left.is_safe and left.base is right.base is Base.BOOLEAN:
            joined = code.joined(left.code, word, right.value)
            if right.is_solid:
                return strict(joined)
        settled = Piece(TRUE if word == "or" else FALSE)
        return _branched(left, *((settled, right) if word == "or" else (right, settled)))

    def _same(self, left: Piece, right: Piece, a: Code, b: Code) -> Code:
        """Of two values that are not null. Lists and objects equal nothing."""
        bases = {left.base, right.base}
        if bases & {Base.LIST, Base.CONTEXT} or len(bases - {Base.ANY}) > 1:
            return FALSE
        if Base.ANY not in bases:
            return replace(code.joined(a, "=", b), sure=a.sure and b.sure)
        same = replace(code.called("is", [a, b], BOOLEAN), sure=a.sure and b.sure)
        form = "not({0} instance of list or {0} instance of context)"
        return both([same, written(form, BOOLEAN, a)]) if len(bases) == 1 else same

    def _equal(self, first: Tree, second: Tree) -> Piece:
        left, right = self._pair(first, second)
        a, b = left.code, right.code
        if "null" in (a.text, b.text):
            return despite(is_null(b if a.text == "null" else a), left.fault, right.fault)
        same = self._same(left, right, a, b)
        if left.is_solid and right.is_solid and same is not FALSE:
            return strict(same)
        if a.sure or b.sure:
            same = both([negated(is_null(a)), negated(is_null(b)), same])
        else:
            nulls = [is_null(a), is_null(b)]
            same = choice(either(nulls), both(nulls), same)
        return despite(replace(same, sure=True), left.fault, right.fault)

    def _among(self, first: Tree, second: Tree) -> Piece:
        left = self.piece(first)
        if second.kind == "range":
            low, high = map(self.piece, second.parts)
            signs = ">=" if second.detail[0] == "[" else ">", "<=" if "]" in second.detail else "<"
            above, below = self._ordered(signs[0], left, low), self._ordered(signs[1], left, high)
            inside = code.joined(above.value, "and", below.value)
            if low.code.sure and high.code.sure and low.is_safe and high.is_safe:
                return strict(inside)
            return despite(inside, above.fault, below.fault)
        right = self.piece(second)
        if right.base is Base.LIST:
            self.hint(left.code, right.code.kind.member)
        if left.base in (Base.LIST, Base.CONTEXT):
            return BROKEN
        value, holder = left.code, right.value
        listed = functions.has_item(holder, value)
        names = written("getEntries({a[0]}).key", list_of(STRING), holder)
        named = code.called("listContains", [names, only(left, STRING)], BOOLEAN)
        found = strict(by_kind(holder, {Base.LIST: listed, Base.CONTEXT: named}))
        return found if left.is_safe else despite(found.code, found.fault, left.fault)

    def _method(self, name: str, *trees: Tree) -> Piece:
        of, *others = trees
        if of.kind == "method" and of.detail == "tz" and len(of.parts) == 2:
            given = map(self.piece, (*of.parts, *others))
            return dates.method_in_zone(name, *given)
        return dates.method(name, *map(self.piece, trees))

    def _assignments(self, paths: tuple[Path, ...], *trees: Tree) -> Piece:
        """Each sees those before it. They give an object, unless a last expression follows."""
        inner, values, faults = self, {}, []
        for path, tree in zip(paths, trees, strict=False):
            piece = inner.piece(tree)
            values[path] = piece.code
            faults.append(piece.fault)
            held = nested({key: each for key, each in values.items() if key[0] == path[0]})
            value = member(held, path[0])
            if len(path) > 1:
                value = functions.patched(self.path(path[:1]).code, value)
            inner = inner.binding(path[0], within(value))
        last = inner.piece(trees[-1]) if len(trees) > len(paths) else Piece(nested(values))
        return despite(last.code, last.fault, *faults)

    def _call(self, name: str, *trees: Tree) -> Piece:
        if name in CLOSURES:
            return self._closure(name, *trees)
        given = [self.piece(tree) for tree in trees]
        if given and name in functions.TAKES:
            self.hint(given[0].code, functions.TAKES[name])
        return dates.call(name, given) if name in dates.FUNCTIONS else functions.call(name, given)

    def items_of(self, tree: Tree) -> Code:
        if tree.kind != "range":
            return self.typed(tree, LIST).value
        low, high = (self.typed(end, NUMBER).value for end in tree.parts)
        form = f"for n in {tree.detail[0]}{{0}}..{{1}}{tree.detail[1]} return n"
        return written(form, list_of(NUMBER), low, high, level=Level.OPEN)

    def _closure(self, name: str, source: Tree, closure: Tree) -> Piece:
        items = self.items_of(source)
        item, inner = self.fresh(items.kind.item or ANY)
        inner = inner.binding("#", within(item)).binding(closure.detail or "#", within(item))
        if name in ("map", "flatMap"):
            each = mapped(item, items, inner.piece(closure.parts[0]))
            return each if name == "map" else functions.call("flatten", [each])
        test = only(inner.typed(closure.parts[0], BOOLEAN), BOOLEAN)
        if name in ("some", "none", "all"):
            found = _quantified("every" if name == "all" else "some", item, items, test)
            return strict(negated(found) if name == "none" else found)
        kept = _kept(item, items, test)
        if name == "filter":
            return kept
        size = code.called("count", [kept.value], NUMBER)
        return strict(
            size if name == "count" else code.joined(size, "=", code.constant(Decimal(1)))
        )


def _loop(word: str, item: Code, items: Code, body: Code, kind: FeelType) -> Code:
    verb = "return" if word == "for" else "satisfies"
    text = f"{word} {item.text} in {items.at(Level.SUM)} {verb} {body.at()}"
    return Code(text, Level.OPEN, kind, items.sure and items.kind.base is Base.LIST)


def _anywhere(item: Code, items: Code, fault: Code) -> Code:
    """Whether there is no list, or one of its items has the fault."""
    is_list = items.kind.base is Base.LIST
    missing = is_null(items if is_list else code.called("count", [items]))
    if fault is FALSE:
        return missing
    return replace(either([missing, _loop("some", item, items, fault, BOOLEAN)]), sure=True)


def mapped(item: Code, items: Code, body: Piece) -> Piece:
    each = _loop("for", item, items, body.code, list_of(body.code.kind))
    return strict(each) if body.is_safe else despite(each, _anywhere(item, items, body.fault))


def _quantified(word: str, item: Code, items: Code, test: Code) -> Code:
    if test.sure:
        return _loop(word, item, items, test, BOOLEAN)
    # ZEN stops at the first item that settles it, or that it cannot judge.
    settles, rest = ("item", "false") if word == "some" else ("not(item)", "true")
    form = f"concatenate({{0}}[item = null or {settles}], [{rest}])[1]"
    return written(form, BOOLEAN, _loop("for", item, items, test, LIST))


def _kept(item: Code, items: Code, test: Code) -> Piece:
    kind = list_of(item.kind)
    if item.text == "item" and names_read(parse(test.at())) == {"item"}:
        kept = written("{0}[{a[1]}]", kind, items, test)
        if test.sure:
            return strict(kept)
        return despite(kept, _anywhere(item, items, is_null(test)))
    # In a filter, a field of the items would hide the other names that the test reads.
    form = "for {1} in {0}, {1}_ in (if {2} then [{1}] else []) return {1}_"
    return strict(written(form, kind, items, item, test, level=Level.OPEN))


def _branched(test: Piece, yes: Piece, no: Piece) -> Piece:
    asked = test.value
    if yes.is_solid and no.is_solid:
        return strict(choice(asked, yes.code, no.code))
    unknown = is_null(only(test, BOOLEAN))
    inner = FALSE if yes.is_safe and no.is_safe else choice(asked, yes.fault, no.fault)
    fault = either([unknown, inner])
    fault = fault if fault is FALSE else replace(fault, sure=True)
    return Piece(choice(asked, yes.code, no.code), fault, leaks=yes.leaks or no.leaks)


def _operation(left: Piece, sign: str, right: Piece, kind: FeelType) -> Piece:
    a, b = left.value, right.value
    if "null" in (a.text, b.text):
        return BROKEN
    is_sure = a.sure and b.sure and left.base is right.base is not Base.ANY
    return strict(replace(code.joined(a, sign, b, kind), sure=is_sure))


def _sum(left: Piece, right: Piece) -> Piece:
    bases = {left.base, right.base} - {Base.ANY}
    if bases not in (set(), {Base.NUMBER}, {Base.STRING}):
        return BROKEN
    return _operation(left, "+", right, FeelType(bases.pop() if bases else Base.ANY))


def _arithmetic(sign: str, left: Piece, right: Piece) -> Piece:
    if sign in "-*":
        return _operation(left, sign, right, NUMBER)
    a, b = left.value, right.value
    if sign == "^":
        return strict(code.joined(a, "**", b, NUMBER))
    value = code.joined(a, "/", b, NUMBER)
    if sign == "%":  # with the dividend's sign
        value = written("{0} - {1} * roundDown({0} / {1})", NUMBER, a, b, level=Level.SUM)
    if b.literal and b.literal[0]:
        return strict(replace(value, sure=a.sure and left.base is Base.NUMBER))
    # Dividing by zero is no error in ZEN: it gives null.
    return Piece(value, either(is_null(only(each, NUMBER)) for each in (left, right)))
