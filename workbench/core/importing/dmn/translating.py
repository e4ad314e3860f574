"""FEEL's tree to our expressions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import reduce

from workbench.core.faults import BadValue
from workbench.core.importing.dmn import code, moments, operators
from workbench.core.importing.dmn.boxes import NOTHING
from workbench.core.importing.dmn.builtins import call_builtin, feel_functions
from workbench.core.importing.dmn.code import NULL, Code, Level, joined
from workbench.core.importing.dmn.coercing import coerced
from workbench.core.importing.dmn.elements import Element, Invalid, Unsupported
from workbench.core.importing.dmn.functions import Defined, invocation
from workbench.core.importing.dmn.kinds import (
    ANY,
    BOOLEAN,
    FUNCTION,
    Base,
    FeelType,
    list_of,
)
from workbench.core.importing.dmn.parsing import Node
from workbench.core.importing.dmn.patterns import AT_RUN_TIME, PATTERNED, is_written_out
from workbench.core.importing.dmn.scopes import FeelScope, Filter
from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.grammar import parse
from workbench.core.language.numbers import to_number
from workbench.core.language.terms import names_read

MAX_WORK = 1_000_000
SHORT = 40  # a value with less text is written out wherever it is read


@contextmanager
def at_line(line: int) -> Iterator[None]:
    try:
        yield
    except Unsupported as fault:
        fault.line = fault.line or line
        raise
    except BadValue as fault:
        raise Unsupported(str(fault), line) from None
    except RecursionError:
        raise Unsupported("it is nested too deeply", line) from None


def asks(node: Node) -> bool:
    """Whether a test names its subject with `?`."""
    return node == Node("name", "?") or any(map(asks, node.parts))


def _fields_first(test: Code, item: FeelType) -> str:
    """A filter's test. In FEEL a bare name is the item's field before it is anything else.

    Here that holds only while the test does not name `item`, so one that does binds the fields.
    """
    names = names_read(parse(test.at()))
    if "item" not in names or "item" in item.fields:
        return test.at()
    fields, entries = set(map(code.key_of, item.fields)), []
    for key in sorted(names - {"item"}):
        name = code.quoted(key)
        if key in fields:
            entries.append(f"{name}: item.{name}")
        elif not fields and item.base in (Base.ANY, Base.CONTEXT):
            has_it = f"item != null and item instance of context and item.{name} != null"
            entries.append(f"{name}: if {has_it} then item.{name} else {name}")
    return f"{{{', '.join(entries)}, kept_: {test.at()}}}.kept_" if entries else test.at()


class FeelTranslator:
    """Turns FEEL's tree into an expression. `table` and `keep` may add steps to the rule, but not
    while `bound` holds a loop's names, and `mark` gives what takes back those added after it.

    `calling` has the functions in hand, each with its name if it is being made a value. `remarks`
    has the line of each part that is carried over but must be listed, what it is, and why.
    """

    def __init__(
        self,
        table: Callable[[Element, FeelScope], Code],
        keep: Callable[[str, Code], Code],
        mark: Callable[[], Callable[[], None]],
    ) -> None:
        self.table, self.keep, self.mark = table, keep, mark
        self.bound: list[str] = []
        self.calling: dict[Defined, str] = {}
        self.filters: list[Filter] = []
        self.remarks: list[tuple[int, str, str]] = []
        self.work = self.line = 0
        self.in_arguments = False

    def spend(self) -> None:
        self.work += 1
        if self.work > MAX_WORK:
            raise Unsupported("the model is too large to write out")

    def value(self, node: Node, scope: FeelScope) -> Code:
        self.spend()

        def parts() -> list[Code]:
            return [self.value(part, scope) for part in node.parts]

        match node.kind:
            case "text":
                outer, self.line = self.line, node.detail.line
                with at_line(node.detail.line):
                    found = self.value(scope.parse(node.detail), scope)
                self.line = outer
                return found
            case "table":
                with at_line(node.detail.line):
                    return self.table(node.detail, scope)
            case "code" | "later":
                given: Code = node.detail if node.kind == "code" else node.detail()
                return given
            case "number":
                return code.constant(to_number(node.detail))
            case "constant":
                return code.constant(node.detail)
            case "moment":
                if (found := moments.literal(node.detail)) is NULL:
                    return self.invalid(f'"{node.detail[:60]}" is no date, time or duration')
                return found
            case "typed":
                return self.typed(parts()[0], scope.kinds.named(node.detail), scope)
            case "named" | "result":
                return parts()[0]
            case "binary":
                left, right = parts()
                if (found := operators.binary(left, node.detail, right)) is NULL:
                    return self.invalid(f"`{node.detail}` has text and a date, time or duration")
                return found
            case "negative":
                return operators.negative(*parts())
            case "field":
                return operators.field(parts()[0], node.detail)
            case "instance":
                return operators.instance(parts()[0], node.detail, scope.kinds.named(node.detail))
            case "choice":
                test, *branches = parts()
                yes, no = moments.side_by_side(branches)
                return code.choice(replace(test, kind=BOOLEAN) if node.detail else test, yes, no)
            case "range":
                return operators.span(node.detail, *parts())
            case "compared":
                text = f"({node.detail} {parts()[0].at(Level.SUM)})"
                return Code(text, kind=FeelType(Base.RANGE))
            case "function":
                return Defined(node, scope, self).code
            case "list":
                return code.listed(moments.side_by_side(parts()))
            case "row":
                return code.record(dict(zip((p.detail for p in node.parts), parts(), strict=True)))
            case "counting":
                ends = parts()
                text = "..".join(each.at(Level.SUM) for each in ends)
                known = (each.kind for each in ends if each.kind.is_single)
                return Code(text, kind=list_of(next(known, ANY)))
            case "among":
                return self.test(self.value(node.parts[0], scope), node.parts[1], scope)
            case "name" | "context" | "call" | "filter" | "loop":
                build: Callable[[Node, FeelScope], Code] = getattr(self, f"_{node.kind}")
                return build(node, scope)
            case "foreign":
                raise Unsupported(node.detail)
        raise Unsupported("a list of tests in round brackets can only follow `in`")

    def test(self, subject: Code, node: Node, scope: FeelScope) -> Code:
        if node.kind == "anything":
            return code.TRUE
        if node.kind == "none":
            return code.negated(self.test(subject, node.parts[0], scope))
        is_ranges = node.kind == "list" and any(p.kind in ("range", "compared") for p in node.parts)
        if node.kind == "tests" or is_ranges:
            tests = [self.test(subject, part, scope) for part in node.parts] or [code.FALSE]
            return reduce(lambda left, right: joined(left, "or", right), tests)
        scope = scope.with_names({"?": subject})
        if node.kind == "compared":
            return operators.binary(subject, node.detail, self.value(node.parts[0], scope))
        if node.kind == "range":
            low, high = (self.value(part, scope) for part in node.parts)
            above = operators.binary(subject, ">=" if node.detail[0] == "[" else ">", low)
            below = operators.binary(subject, "<=" if node.detail[1] == "]" else "<", high)
            return joined(above, "and", below)
        wanted = self.value(node, scope)
        if asks(node):
            return wanted
        if wanted.kind.base is Base.RANGE:
            return joined(subject, "in", wanted)
        if wanted.kind.is_single or wanted.text == "null":
            return code.equal(subject, wanted)
        found = joined(subject, "in", wanted)
        if subject.kind.base is Base.LIST and wanted.kind.member.is_single:
            return code.equal(subject, wanted)
        return code.holds(found)

    def _name(self, node: Node, scope: FeelScope) -> Code:
        name, item = node.detail, scope.item
        if item is not None and name in item.fields:
            return moments.from_text(Code(code.quoted(code.key_of(name)), kind=item.fields[name]))
        if name in scope.local:
            return self._in_sight(name, scope.local[name], scope)
        if item is not None and name not in scope.names:
            return Code(code.quoted(code.key_of(name)))
        if name in feel_functions() and name not in scope.names and self.in_arguments:
            return self._built_in(name, scope)
        return self._in_sight(name, scope.outer(name), scope)

    def _in_sight(self, name: str, value: Code, scope: FeelScope) -> Code:
        """A value that is written out inside a later filter must not be read as its item's."""
        later = self.filters[scope.depths.get(name, 0) :]
        if not any(each.hides(name, value) for each in later):
            return value
        outside = later[0].outside
        if value.text not in outside:
            outside[value.text] = f"outer_{len(self.filters) - len(later) + 1}_{len(outside) + 1}"
        return Code(outside[value.text], kind=value.kind, sure=value.sure)

    def _built_in(self, name: str, scope: FeelScope) -> Code:
        def apply(given: Sequence[Code]) -> Code:
            return call_builtin(name, given, {}, scope.standard)

        def spell() -> Code:
            if len((function := feel_functions()[name]).forms[0]) > 1 and any(
                each.mark for each in FUNCTIONS[function.ours].parameters
            ):
                raise Unsupported(f"{name}() is kept as a value, but takes several sets of values")
            given = [code.path(each) for each in function.forms[0] if each]
            text = f"function({', '.join(each.text for each in given)}) {apply(given).at()}"
            return Code(text, Level.OPEN, FUNCTION, True)

        return Code(kind=FUNCTION, sure=True, apply=apply, spell=spell)

    def _context(self, node: Node, scope: FeelScope) -> Code:
        members: dict[str, Code] = {}
        # Where no step can keep a long value, it gets a name, so that it is written out once.
        names_long = bool(self.bound) and any(entry.kind == "result" for entry in node.parts)
        long: dict[str, str] = {}
        with self.binding():
            for entry, inner in zip(node.parts, scope.entries(node.parts, members), strict=True):
                value = self.value(entry, inner)
                if entry.kind == "result":
                    return _after(long, value)
                if entry.detail in members:
                    return self.invalid(f'a context has "{entry.detail[:60]}" twice')
                if names_long and len(value.text) >= SHORT and not value.spell:
                    own = code.quoted(self.bind(entry.detail, inner))
                    long[own], value = value.text, Code(own, kind=value.kind, sure=value.sure)
                members[entry.detail] = self.keep(entry.detail, value)
        return code.record(members)

    def _call(self, node: Node, scope: FeelScope) -> Code:
        target, *arguments = node.parts
        target = scope.parse(target.detail) if target.kind == "text" else target
        name = target.detail if target.kind == "name" else ""
        is_built_in = name in feel_functions() and not (
            scope.local[name].kind.base is Base.FUNCTION
            if name in scope.local
            else scope.is_function(name)
        )
        known = (scope.local, scope.names, scope.item.fields if scope.item else ())
        if name and not is_built_in and not any(name in each for each in known):
            raise Unsupported(f"there is no function {name}() here")
        # Only the model's own functions take a built-in one, so elsewhere `count` may be an input.
        before, self.in_arguments = self.in_arguments, not is_built_in
        try:
            given = [self.value(each, scope) for each in arguments if each.kind != "named"]
            named = {n.detail: self.value(n, scope) for n in arguments if n.kind == "named"}
        finally:
            self.in_arguments = before
        try:
            if is_built_in and name == "sort" and given[1:] and len(given[1].parameters) == 2:
                given[1] = self._comparator(given[1], given[0].kind.member, scope)
            if is_built_in:
                if name in PATTERNED and not is_written_out(name, given, named):
                    self.remarks.append((self.line, "A call in", AT_RUN_TIME.format(name)))
                return call_builtin(name, given, named, scope.standard)
            function = self.value(target, scope)
            if not function.apply and (target.kind == "field" or not scope.standard):
                self._check_callable(target, function, scope)
            return self._invoked(function, name or "what is called", given, named)
        except Invalid as fault:
            if not scope.standard and (name or target.kind == "field"):
                raise
            return self.invalid(str(fault), "A call in")

    def invalid(self, reason: str, what: str = "A value in") -> Code:
        """For what is an error in FEEL, whatever the inputs."""
        why = f"{reason}. It gives null and a warning, as DMN has it. Correct it."
        self.remarks.append((self.line, what, why))
        return code.called("invalid", [code.constant(reason)])

    def typed(self, value: Code, kind: FeelType, scope: FeelScope) -> Code:
        """A result, as its declared type."""
        if (found := coerced(value, kind, scope.standard)) is NULL and value.text != "null":
            return self.invalid(f"a result is a {value.kind.base}, but is declared otherwise")
        return found

    def _comparator(self, function: Code, item: FeelType, scope: FeelScope) -> Code:
        """Written out for items of a known type, so that it need not check them."""
        with self.binding():
            names = [code.quoted(self.bind(name, scope)) for name in function.parameters]
            body = self._invoked(function, "", [Code(name, kind=item) for name in names], {})
            return Code(f"function({', '.join(names)}) {body.at()}", Level.OPEN, FUNCTION, True)

    def _check_callable(self, target: Node, function: Code, scope: FeelScope) -> None:
        """`text.contains("a")` is a script's, and no input can be a function."""
        while target.kind == "field":
            target = target.parts[0]
        is_input = target.kind == "name" and (
            target.detail == "?" or target.detail not in scope.local
        )
        if target is NOTHING or (
            (is_input or function.key) and function.kind.base is not Base.FUNCTION
        ):
            raise Unsupported("what is called is not known to be a function")

    def _invoked(
        self, function: Code, name: str, given: list[Code], named: dict[str, Code]
    ) -> Code:
        if given and named:
            raise Invalid(f"a call of {name} names only some of its values")
        if function.apply is None:
            if function.kind.base not in (Base.ANY, Base.FUNCTION) or function.text == "null":
                raise Invalid(f"{name} is not a function")
            given = [*map(moments.read_through, given)]
            named = {n: moments.read_through(each) for n, each in named.items()}
            labelled = [f"{code.quoted(code.key_of(n))}: {each.at()}" for n, each in named.items()]
            arguments = labelled or [each.at() for each in given]
            return invocation(function, arguments)
        if not named.keys() <= set(wanted := function.parameters):
            if not wanted:
                raise Unsupported(f"{name} is called by the names of parameters that are not known")
            raise Invalid(f"{name}() takes ({', '.join(wanted)})")
        return function.apply([named.get(each, NULL) for each in wanted] if named else given)

    @contextmanager
    def binding(self) -> Iterator[None]:
        depth = len(self.bound)
        try:
            yield
        finally:
            del self.bound[depth:]

    def bind(self, name: str, scope: FeelScope, apart: bool = True) -> str:
        """A name that hides none. What was written out further up may read one spelt the same.

        Without `apart`, it may be that of one of the model's functions, which is no key.
        """
        own = code.key_of(name)
        while (
            own in self.bound
            or (own in scope.names and (apart or not scope.is_function(own)))
            or any(code.mentions(each.text, own) for each in scope.local.values())
        ):
            own += "_"
        self.bound.append(own)
        return own

    def _filter(self, node: Node, scope: FeelScope) -> Code:
        source = coerced(self.value(node.parts[0], scope), list_of(ANY), scope.standard)
        item = source.kind.member
        with self.binding():
            self.bound.append("item")
            self.filters.append(own := Filter(item, {}))
            try:
                inner = replace(scope.with_names({"item": Code("item", kind=item)}), item=item)
                test = self.value(node.parts[1], inner)
            finally:
                self.filters.pop()

        def kept(test: Code) -> Code:
            kind = {Base.NUMBER: item, Base.BOOLEAN: list_of(item)}.get(test.kind.base, ANY)
            found = Code(f"{source.at(Level.ATOM)}[{_fields_first(test, item)}]", kind=kind)
            return _after({name: text for text, name in own.outside.items()}, found)

        if not node.detail or test.kind.base in (Base.BOOLEAN, Base.NUMBER):
            return kept(test)
        strays = code.called("count", [kept(_is_stray(test))])
        return code.choice(joined(strays, "=", code.constant(Decimal(0))), kept(test), NULL)

    def _loop(self, node: Node, scope: FeelScope) -> Code:
        word, names, is_boxed = node.detail
        heads, owns = [], []
        with self.binding():
            for name, part in zip(names, node.parts, strict=False):
                source = self.value(part, scope)
                if source.kind.base is not Base.RANGE:
                    source = coerced(source, list_of(ANY), scope.standard)
                owns.append(own := code.quoted(self.bind(name, scope)))
                heads.append(f"{own} in {source.at(Level.OR)}")
                scope = scope.with_names({name: Code(own, kind=source.kind.item or ANY)})
            so_far = ""
            if word == "for" and "partial" not in (*names, *scope.names):
                so_far = self.bind("partial", scope)
                scope = scope.with_names({"partial": Code(so_far, kind=list_of(ANY), sure=True)})
            body = self.value(node.parts[-1], scope)
            text, over = body.at(), ", ".join(heads)
        if word != "for":
            found = Code(f"{word} {over} satisfies {text}", Level.OPEN, BOOLEAN)
            if not is_boxed or body.kind.base is Base.BOOLEAN:
                return found
            strays = Code(f"some {over} satisfies {_is_stray(body).at()}", Level.OPEN, BOOLEAN)
            return code.choice(strays, NULL, found)
        if not so_far or so_far not in text or so_far not in names_read(parse(text)):
            return Code(f"for {over} return {text}", Level.OPEN, list_of(body.kind))
        rounds = owns[0] if len(owns) == 1 else f"[{', '.join(owns)}]"
        each = owns[0] if len(owns) == 1 else f"{so_far}_round"
        if len(owns) > 1:
            picked = ", ".join(f"{each}[{at}]" for at in range(1, len(owns) + 1))
            text = f"(function({', '.join(owns)}) {text})({picked})"
        text = f"accumulate(for {over} return {rounds}, function({each}, {so_far}) {text})"
        return Code(text, kind=list_of(body.kind))


def _after(values: dict[str, str], result: Code) -> Code:
    """The result, worked out after some values that it reads by these names."""
    if not values:
        return result
    last = "result"
    while last in values:
        last += "_"
    entries = "".join(f"{name}: {text}, " for name, text in values.items())
    return Code(f"{{{entries}{last}: {result.at()}}}.{last}", kind=result.kind, sure=result.sure)


def _is_stray(test: Code) -> Code:
    """Whether it is neither true, false nor null."""
    is_truth = Code(f"{test.at(Level.SUM)} instance of boolean", Level.RELATION, BOOLEAN, True)
    return joined(code.is_null(test, "!="), "and", code.negated(is_truth))
