"""FEEL's tree to our expressions. A function is written out wherever it is called."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce

from workbench.core.faults import BadValue
from workbench.core.importing.dmn import code, moments, operators
from workbench.core.importing.dmn.code import NULL, Code, Level, coerced, joined
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import ANY, BOOLEAN, NUMBER, Base, FeelType, list_of
from workbench.core.importing.dmn.parsing import Node
from workbench.core.importing.dmn.scopes import FeelScope, call_builtin, feel_functions
from workbench.core.language.grammar import parse
from workbench.core.language.numbers import to_number
from workbench.core.language.terms import names_read

MAX_WORK = 1_000_000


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


class Translator:
    """Turns FEEL's tree into an expression. `table` and `keep` may add steps to the rule, but not
    while `bound` holds a loop's names."""

    def __init__(
        self, table: Callable[[Element, FeelScope], Code], keep: Callable[[str, Code], Code]
    ) -> None:
        self.table, self.keep = table, keep
        self.bound: list[str] = []
        self.calling: list[Node] = []
        self.work = 0
        self.in_arguments = False

    def value(self, node: Node, scope: FeelScope) -> Code:
        self.work += 1
        if self.work > MAX_WORK:
            raise Unsupported("the model is too large to write out")

        def parts() -> list[Code]:
            return [self.value(part, scope) for part in node.parts]

        match node.kind:
            case "text":
                with at_line(node.detail.line):
                    return self.value(scope.parse(node.detail), scope)
            case "table":
                with at_line(node.detail.line):
                    return self.table(node.detail, scope)
            case "code":
                given: Code = node.detail
                return given
            case "number":
                return code.constant(to_number(node.detail))
            case "constant":
                return code.constant(node.detail)
            case "moment":
                return moments.literal(node.detail)
            case "typed":
                return coerced(parts()[0], scope.kinds.named(node.detail))
            case "named" | "result":
                return parts()[0]
            case "binary":
                left, right = parts()
                return operators.binary(left, node.detail, right)
            case "negative":
                return operators.negative(*parts())
            case "field":
                return operators.field(parts()[0], node.detail)
            case "instance":
                return operators.instance(parts()[0], node.detail, scope.kinds.named(node.detail))
            case "choice":
                return code.choice(*parts())
            case "list":
                return code.listed(parts())
            case "row":
                return code.record(dict(zip((p.detail for p in node.parts), parts(), strict=True)))
            case "counting":
                text = "..".join(each.at(Level.SUM) for each in parts())
                return Code(text, kind=list_of(NUMBER))
            case "among":
                return self.test(self.value(node.parts[0], scope), node.parts[1], scope)
            case "name" | "context" | "function" | "call" | "filter" | "loop":
                build: Callable[[Node, FeelScope], Code] = getattr(self, f"_{node.kind}")
                return build(node, scope)
            case "foreign":
                raise Unsupported(node.detail)
        raise Unsupported("a range or a test is used as a value, and here it can only follow `in`")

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
            return scope.local[name]
        if item is not None and name not in scope.names:
            return Code(code.quoted(code.key_of(name)))
        if name in feel_functions() and name not in scope.names and self.in_arguments:
            return Code(apply=lambda given: call_builtin(name, given, {}))
        return scope.outer(name)

    def _context(self, node: Node, scope: FeelScope) -> Code:
        members: dict[str, Code] = {}
        for entry in node.parts:
            value = self.value(entry, scope.with_names(members))
            if entry.kind == "result":
                return value
            if entry.detail in members:  # FEEL gives null for a context with a name twice
                return NULL
            members[entry.detail] = self.keep(entry.detail, value)
        return code.record(members)

    def _function(self, node: Node, scope: FeelScope) -> Code:
        def apply(given: Sequence[Code]) -> Code:
            if any(each is node for each in self.calling):
                raise Unsupported("a function calls itself")
            if len(given) != len(node.detail):
                raise Unsupported(f"a function takes {len(node.detail)} values, not {len(given)}")
            arguments = {
                name: self.keep(name, coerced(value, scope.kinds.named(kind)))
                for (name, kind), value in zip(node.detail, given, strict=True)
            }
            for kept, value in zip(arguments.values(), given, strict=False):
                if kept is NULL and value.text != "null":  # an argument of the wrong type
                    return NULL
            self.calling.append(node)
            try:
                return self.value(node.parts[0], scope.with_names(arguments))
            finally:
                self.calling.pop()

        return Code(parameters=tuple(name for name, _ in node.detail), apply=apply)

    def _call(self, node: Node, scope: FeelScope) -> Code:
        target, *arguments = node.parts
        target = scope.parse(target.detail) if target.kind == "text" else target
        name = target.detail if target.kind == "name" else ""
        is_known = name in scope.local or name in scope.names
        # Only the model's own functions take a built-in one, so elsewhere `count` may be an input.
        before, self.in_arguments = self.in_arguments, is_known
        try:
            given = [self.value(each, scope) for each in arguments if each.kind != "named"]
            named = {n.detail: self.value(n, scope) for n in arguments if n.kind == "named"}
        finally:
            self.in_arguments = before
        if name and not is_known and name not in feel_functions():
            raise Unsupported(f"there is no function {name}() here")
        function = self.value(target, scope) if is_known or not name else NULL
        if function.apply is None:
            if name in feel_functions():
                return call_builtin(name, given, named)
            raise Unsupported(f"{name or 'what is called'} is not known to be a function")
        wanted = function.parameters
        if named and not given and named.keys() <= set(wanted):
            given = [named.get(each, NULL) for each in wanted]
        elif named or (wanted and len(given) != len(wanted)):
            raise Unsupported(f"{name or 'a function'} takes ({', '.join(wanted)})")
        return function.apply(given)

    @contextmanager
    def _binding(self) -> Iterator[None]:
        depth = len(self.bound)
        try:
            yield
        finally:
            del self.bound[depth:]

    def _filter(self, node: Node, scope: FeelScope) -> Code:
        source = coerced(self.value(node.parts[0], scope), list_of(ANY))
        item = source.kind.member
        with self._binding():
            self.bound.append("item")
            inner = replace(scope.with_names({"item": Code("item", kind=item)}), item=item)
            test = self.value(node.parts[1], inner)
        kind = {Base.NUMBER: item, Base.BOOLEAN: list_of(item)}.get(test.kind.base, ANY)
        return Code(f"{source.at(Level.ATOM)}[{_fields_first(test, item)}]", kind=kind)

    def _loop(self, node: Node, scope: FeelScope) -> Code:
        word, names = node.detail
        heads = []
        with self._binding():
            for name, part in zip(names, node.parts, strict=False):
                source = coerced(self.value(part, scope), list_of(ANY))
                own = code.key_of(name)
                # What was written out further up may read an outer name that is spelt the same.
                while own in (*self.bound, *scope.names) or any(
                    code.mentions(each.text, own) for each in scope.local.values()
                ):
                    own += "_"
                self.bound.append(own)
                heads.append(f"{code.quoted(own)} in {source.at(Level.OR)}")
                scope = scope.with_names({name: Code(code.quoted(own), kind=source.kind.member)})
            body = self.value(node.parts[-1], scope)
        verb, kind = ("return", list_of(body.kind)) if word == "for" else ("satisfies", BOOLEAN)
        return Code(f"{word} {', '.join(heads)} {verb} {body.at()}", Level.OPEN, kind)
