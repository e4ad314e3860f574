"""The steps of one rule: `set` for an expression, `lookup` for a table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce

from workbench.core.formats.table_cells import heading, table_bytes
from workbench.core.importing.dmn import code, operators
from workbench.core.importing.dmn.cells import (
    listed_values,
    match_cell,
    operand,
    output_cell,
)
from workbench.core.importing.dmn.code import (
    NULL,
    Code,
    called,
    choice,
    joined,
    key_of,
    path,
)
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import ANY, BOOLEAN, NUMBER, Base, FeelType, list_of
from workbench.core.importing.dmn.parsing import Node
from workbench.core.importing.dmn.scopes import FeelScope
from workbench.core.importing.dmn.translating import SHORT, FeelTranslator, at_line
from workbench.core.importing.records import slug
from workbench.core.language.values import Value
from workbench.core.model.steps import Hit
from workbench.core.sheets.cells import guarded

# A decision table, read into a form that becomes a CSV file or, inside a loop, an expression.

_MANY = (Hit.COLLECT, Hit.RULE_ORDER, Hit.OUTPUT_ORDER)
_AGGREGATES = ("", "sum", "min", "max", "count")


@dataclass(frozen=True)
class ParsedRow:
    line: int
    tests: list[Node]
    outputs: list[Code]
    notes: str


class DecisionTable:
    def __init__(self, table: Element, scope: FeelScope, translator: FeelTranslator) -> None:
        self.scope, self.translator = scope, translator
        self.inputs, outputs = table.all("input"), table.all("output")
        policy = table.get("hitPolicy").strip().lower().replace(" ", "-").replace("_", "-")
        self.aggregate = table.get("aggregation").strip().lower() if policy == "collect" else ""
        if (policy or "unique") not in list(Hit) or self.aggregate not in _AGGREGATES:
            raise Unsupported(f"DMN has no hit policy {policy} {self.aggregate}".strip())
        self.hit = Hit(policy or "unique")
        self.names = [each.name or each.get("label") for each in outputs]
        if not outputs or len(set(map(code.key_of, self.names))) < len(outputs):
            raise Unsupported("a table needs outputs, each with a name of its own")
        self.rows = [self._row(each) for each in table.all("rule")]
        self.defaults = [self._output(each.first("defaultOutputEntry")) for each in outputs]
        self.orders: list[list[Value]] = [[] for _ in outputs]
        if self.hit in (Hit.PRIORITY, Hit.OUTPUT_ORDER):
            self.orders = [self._order(each, at) for at, each in enumerate(outputs)]
            if not any(self.orders):
                self.hit = Hit.FIRST if self.hit is Hit.PRIORITY else Hit.RULE_ORDER
        self.is_many = self.hit in _MANY and not self.aggregate
        self.has_default = any(each.text != "null" for each in self.defaults)

    def _output(self, entry: Element | None) -> Code:
        if entry is None or entry.text_of("text") == "-":
            return NULL
        return self.translator.value(Node("text", entry), self.scope)

    def _row(self, rule: Element) -> ParsedRow:
        tests, outputs = rule.all("inputEntry"), rule.all("outputEntry")
        if (len(tests), len(outputs)) != (len(self.inputs), len(self.names)):
            raise Unsupported("this row does not have one entry for each column", rule.line)
        notes = [
            rule.text_of("description"),
            *(n.text_of("text") for n in rule.all("annotationEntry")),
        ]
        parsed = []
        for column, entry in zip(self.inputs, tests, strict=True):
            with at_line(entry.line):
                subject = column.get("inputVariable") or "cellInput"  # Camunda's name for `?`
                parsed.append(_renamed(self.scope.parse(entry, tests=True), subject))
        said = "; ".join(" ".join(note.split()) for note in notes if note)
        return ParsedRow(rule.line, parsed, [self._output(each) for each in outputs], said)

    def _order(self, output: Element, at: int) -> list[Value]:
        allowed = output.first("outputValues") or self.scope.kinds.of(output).member.allowed
        if allowed is None:
            return []
        order = listed_values(self.scope.parse(allowed, tests=True), self.scope, self.translator)
        if not order:
            return []
        order += [value for row in self.rows for value in row.outputs[at].literal or ()]
        return [v for n, v in enumerate(order) if v is not None and order.index(v) == n]

    def whole(self, outputs: list[Code]) -> Code:
        if len(outputs) == 1:
            return outputs[0]
        return code.record(dict(zip(self.names, outputs, strict=True)))

    @property
    def kind(self) -> FeelType:
        columns = zip(self.defaults, *(row.outputs for row in self.rows), strict=True)
        kinds = [NUMBER if self.aggregate == "count" else code.shared_kind(c) for c in columns]
        one = FeelType(Base.CONTEXT, fields=dict(zip(self.names, kinds, strict=True)))
        one = kinds[0] if len(kinds) == 1 else one
        return (ANY if self.has_default else list_of(one)) if self.is_many else one

    @property
    def options(self) -> tuple[Value, ...] | None:
        if self.is_many or self.aggregate or len(self.names) > 1:
            return None
        return code.options_of([*self.defaults, *(row.outputs[0] for row in self.rows)])

    def expression(self, subjects: list[Code]) -> Code:
        """The same meaning with no steps: the list of the rows' results, filtered."""
        candidates = []
        for row in sorted(self.rows, key=self._rank):
            found = code.TRUE
            for subject, tests in zip(subjects, row.tests, strict=True):
                if tests.kind != "anything":
                    test = self.translator.test(subject, tests, self.scope)
                    found = test if found is code.TRUE else joined(found, "and", test)
            candidates.append(f"{{hit_: {found.at()}, value_: {self.whole(row.outputs).at()}}}")
        hits, first = Code("hits_"), Code("hits_[1]")
        result = hits if self.is_many else first
        if self.aggregate:
            if len(self.names) > 1:
                raise Unsupported("a table that aggregates can have only one output")
            result = called(self.aggregate, [hits])
        elif self.hit in (Hit.UNIQUE, Hit.ANY):
            counted = hits if self.hit is Hit.UNIQUE else called("distinctValues", [hits])
            result = choice(_counts(counted, 1), first, NULL)
        if self.has_default or self.aggregate != "count":
            otherwise = self.whole(self.defaults) if self.has_default else NULL
            result = choice(_counts(hits, 0), otherwise, result)
        rows = f"for row_ in [{', '.join(candidates)}][hit_] return row_.value_"
        return Code(f"{{hits_: {rows}, result: {result.at()}}}.result", kind=self.kind)

    def _rank(self, row: ParsedRow) -> list[int]:
        ranks = []
        for order, output in zip(self.orders, row.outputs, strict=True):
            if order and not output.literal:
                raise Unsupported("inside a loop, a table can only rank outputs that are constants")
            value = output.literal[0] if output.literal else None
            ranks.append(order.index(value) if value in order else len(order))
        return ranks


def _counts(items: Code, number: int) -> Code:
    return replace(joined(called("count", [items]), "=", code.constant(Decimal(number))), sure=True)


def _renamed(node: Node, subject: str) -> Node:
    if node == Node("name", subject):
        return Node("name", "?")
    return node._replace(parts=tuple(_renamed(part, subject) for part in node.parts))


_MAX_NESTING = 8


class Steps:
    """The writer of rules' steps. One for each rule set. `steps`, `owner` and `checks_inputs` are
    those of the rule in hand."""

    def __init__(self, keys: set[str], typed: Callable[[Code, FeelType], Code]) -> None:
        self.keys, self.typed = keys, typed
        self.translator = FeelTranslator(self._table, self._keep, self._mark)
        self.tables: dict[str, bytes] = {}
        self.steps: list[dict[str, Value]] = []
        self.owner = ""
        self.checks_inputs = True

    @contextmanager
    def rule(self, owner: str, checks_inputs: bool) -> Iterator[list[dict[str, Value]]]:
        """A decision may be needed in the middle of another."""
        translator = self.translator
        before = self.steps, self.owner, self.checks_inputs, translator.bound, translator.calling
        self.steps, self.owner, self.checks_inputs = [], owner, checks_inputs
        translator.bound, translator.calling = [], {}
        filters, translator.filters[:] = translator.filters[:], []
        try:
            yield self.steps
        finally:
            translator.filters[:] = filters
            self.steps, self.owner, self.checks_inputs, translator.bound, translator.calling = (
                before
            )

    def fresh(self, name: str) -> str:
        key, number = key_of(name), 1
        while key in self.keys:
            number += 1
            key = f"{key_of(name)} {number}"
        self.keys.add(key)
        return key

    def assign(self, key: str, node: Node, scope: FeelScope, kind: FeelType) -> Code:
        if node.kind == "typed":
            declared = scope.kinds.named(node.detail)
            return self.assign(
                key, node.parts[0], scope, kind if declared.base is Base.ANY else declared
            )
        is_object = node.kind == "context" and kind.base in (Base.ANY, Base.CONTEXT)
        if is_object and node.parts and all(entry.kind == "named" for entry in node.parts):
            members: dict[str, Code] = {}
            for entry, inner in zip(node.parts, scope.entries(node.parts, members), strict=True):
                own = f"{key}.{key_of(entry.detail)}"
                members[entry.detail] = self.assign(own, entry.parts[0], inner, ANY)
            whole = code.record(members)
            held = replace(path(key, whole.kind), members=members, spell=whole.spell)
            checked = self.translator.typed(held, kind, scope)
            return held if checked.key == key else self.set(key, checked)
        if node.kind == "table":
            with at_line(node.detail.line):
                return self.set(
                    key, self.translator.typed(self._table(node.detail, scope, key), kind, scope)
                )
        return self.set(key, self.translator.typed(self.translator.value(node, scope), kind, scope))

    def set(self, key: str, value: Code) -> Code:
        if not value.text:
            return value
        if value.key != key:
            self.steps.append({"set": {key: operand(value)}})
        held = replace(path(key, value.kind), sure=value.sure, options=code.options_of([value]))
        return replace(held, members=value.members, spell=value.spell) if value.spell else held

    def among(self, value: Code, kind: FeelType, scope: FeelScope) -> Code:
        """A key's value, which becomes null if it is outside the allowed values of its type."""
        is_checked = scope.standard and value.key and not value.spell
        breach = self.breach(value, kind, scope) if is_checked else None
        if breach is None:
            return value
        fault = called("invalid", [code.constant(f"{value.key} is not among its allowed values")])
        return self.set(value.key, replace(choice(breach, fault, value), kind=value.kind))

    def breach(self, value: Code, kind: FeelType, scope: FeelScope, depth: int = 0) -> Code | None:
        """Whether any part of the value is not allowed. None if the model shows that all are."""
        self.translator.spend()
        if depth > _MAX_NESTING:
            return None
        found = []
        if kind.allowed and (tests := scope.parse(kind.allowed, tests=True)).kind != "anything":
            with self._in_cells():
                values = listed_values(tests, scope, self.translator) or []
                options = code.options_of([value])
                if options is None or any(each not in (None, *values) for each in options):
                    test = self.translator.test(replace(value, sure=True), tests, scope)
                    found.append(joined(code.is_null(value, "!="), "and", code.negated(test)))
        if kind.base is Base.LIST:
            item = Code(f"item{depth}", kind=kind.member)
            if inner := self.breach(item, kind.member, scope, depth + 1):
                text = f"some {item.text} in {value.at(code.Level.OR)} satisfies {inner.at()}"
                found.append(Code(text, code.Level.OPEN, BOOLEAN))
        for name, each in kind.fields.items():
            if inner := self.breach(operators.field(value, name), each, scope, depth + 1):
                found.append(inner)
        return reduce(lambda a, b: joined(a, "or", b), found) if found else None

    def _mark(self) -> Callable[[], None]:
        steps, length = self.steps, len(self.steps)
        return lambda: steps.__delitem__(slice(length, None))

    def _keep(self, name: str, value: Code) -> Code:
        """A long value gets a key, so that it is worked out once and shows in the trace."""
        if self.translator.bound or value.key or len(value.text) < SHORT:
            return value
        return self.set(self.fresh(f"{self.owner} {name}"), value)

    @contextmanager
    def _in_cells(self) -> Iterator[None]:
        self.translator.bound.append("?")
        try:
            yield
        finally:
            self.translator.bound.pop()

    def _subject(self, column: Element, scope: FeelScope) -> Code:
        expression = column.first("inputExpression") or column
        node = Node("text", expression)
        if not expression.text_of("text") and column.get("label"):
            node = Node("name", column.get("label"))
        return self.typed(self.translator.value(node, scope), scope.kinds.of(expression))

    def _table(self, element: Element, scope: FeelScope, key: str = "") -> Code:
        subjects = [self._subject(each, scope) for each in element.all("input")]
        is_in_loop = bool(self.translator.bound)
        with self._in_cells():
            table = DecisionTable(element, scope, self.translator)
            if is_in_loop:
                return self._checked(table.expression(subjects), table, subjects)
        for at, column in enumerate(table.inputs):
            if not subjects[at].key:
                label = column.get("label") or column.text_of("inputExpression", "text")[:SHORT]
                subjects[at] = self.set(self.fresh(f"{self.owner} {label}"), subjects[at])
        key = key or self.fresh(f"{self.owner} {element.get('outputLabel') or 'table'}")
        with self._in_cells():
            self._lookup(table, subjects, key)
            result = replace(path(key, table.kind), options=table.options)
            return self._checked(result, table, subjects)

    def _lookup(self, table: DecisionTable, subjects: list[Code], key: str) -> None:
        is_object = len(table.names) > 1
        outputs = list(map(key_of, table.names)) if is_object else [key]
        rows = [
            [heading(subject.key, beside=self.keys) for subject in subjects]
            + [heading(each, True, outputs if is_object else self.keys) for each in outputs]
        ]
        for row in table.rows:
            with at_line(row.line):
                pairs = zip(row.tests, subjects, strict=True)
                cells = [match_cell(t, s.kind, table.scope, self.translator) for t, s in pairs]
                rows.append(cells + list(map(output_cell, row.outputs)))
        if any(row.notes for row in table.rows) and "notes" not in map(str.lower, self.keys):
            notes = ["Notes", *(guarded(row.notes) for row in table.rows)]
            rows = [[*cells, note] for cells, note in zip(rows, notes, strict=True)]
        file = slug(key, {name.removesuffix(".csv") for name in self.tables}, "table") + ".csv"
        step: dict[str, Value] = {"lookup": file, "hit": str(table.hit)}
        if table.aggregate:
            step["aggregate"] = table.aggregate
        if order := {name: each for name, each in zip(outputs, table.orders, strict=True) if each}:
            step["order"] = order
        if is_object:
            step["into"] = key
        if table.has_default and table.is_many:
            step["default"] = {key: operand(table.whole(table.defaults))}
        elif table.has_default:
            step["default"] = dict(zip(outputs, map(operand, table.defaults), strict=True))
        elif table.aggregate == "count":
            step["default"] = dict.fromkeys(outputs, Decimal(0))
        else:
            step["optional"] = True
        self.tables[file] = table_bytes(rows)
        self.steps.append(step)

    def _checked(self, result: Code, table: DecisionTable, subjects: list[Code]) -> Code:
        """An input outside its column's values gives null, which the rows may not see to."""
        scope, translator, outside = table.scope, self.translator, None
        for at, (column, subject) in enumerate(zip(table.inputs, subjects, strict=True)):
            allowed = column.first("inputValues")
            if not self.checks_inputs or not allowed or not allowed.text_of("text"):
                continue
            tests, own = scope.parse(allowed, tests=True), subject.kind.allowed
            if tests.kind == "anything" or (own and scope.parse(own, tests=True) == tests):
                continue
            is_listed = all(
                set(r.tests[at].parts or (None,)) <= set(tests.parts) for r in table.rows
            )
            values = listed_values(tests, scope, translator)
            is_whole = subject.kind.base is Base.BOOLEAN and len(values or ()) == 2
            if is_whole or (is_listed and not table.has_default):
                continue
            if values:
                tests = Node("list", None, tests.parts)
            breach = code.negated(translator.test(subject, tests, scope))
            breach = code.joined(code.is_null(subject, "!="), "and", breach)
            outside = code.joined(outside, "or", breach) if outside else breach
        return code.choice(replace(outside, sure=True), NULL, result) if outside else result
