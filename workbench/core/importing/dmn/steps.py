"""The steps of one rule: `set` for an expression, `lookup` for a table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal

from workbench.core.formats.cells import guarded
from workbench.core.formats.table_writing import heading, table_bytes
from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.cells import (
    listed_values,
    match_cell,
    operand,
    output_cell,
)
from workbench.core.importing.dmn.code import NULL, Code, coerced, key_of, path
from workbench.core.importing.dmn.elements import Element
from workbench.core.importing.dmn.kinds import ANY, Base, Kind
from workbench.core.importing.dmn.models import slug
from workbench.core.importing.dmn.scanning import Node
from workbench.core.importing.dmn.scopes import Scope
from workbench.core.importing.dmn.tables import DecisionTable
from workbench.core.importing.dmn.translating import Translator, at_line
from workbench.core.language.values import Value

_SHORT = 40


class Steps:
    """One for each rule set. `steps`, `owner` and `checks_inputs` are those of the rule in hand."""

    def __init__(self, keys: set[str], typed: Callable[[Code, Kind], Code]) -> None:
        self.keys, self.typed = keys, typed
        self.translator = Translator(self._table, self._keep)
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
        translator.bound, translator.calling = [], []
        try:
            yield self.steps
        finally:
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

    def assign(self, key: str, node: Node, scope: Scope, kind: Kind) -> Code:
        if node.kind == "typed":
            declared = scope.kinds.named(node.detail)
            return self.assign(
                key, node.parts[0], scope, kind if declared.base is Base.ANY else declared
            )
        is_object = node.kind == "context" and kind.base in (Base.ANY, Base.CONTEXT)
        if is_object and node.parts and all(entry.kind == "named" for entry in node.parts):
            members: dict[str, Code] = {}
            for entry in node.parts:
                own, inner = f"{key}.{key_of(entry.detail)}", scope.with_names(members)
                members[entry.detail] = self.assign(own, entry.parts[0], inner, ANY)
            fields = {name: each.kind for name, each in members.items()}
            return replace(path(key, Kind(Base.CONTEXT, fields=fields)), members=members)
        if node.kind == "table":
            with at_line(node.detail.line):
                return self.set(key, coerced(self._table(node.detail, scope, key), kind))
        return self.set(key, coerced(self.translator.value(node, scope), kind))

    def set(self, key: str, value: Code) -> Code:
        if not value.text:
            return value
        if value.key != key:
            self.steps.append({"set": {key: operand(value)}})
        return replace(path(key, value.kind), sure=value.sure)

    def _keep(self, name: str, value: Code) -> Code:
        """A long value gets a key, so that it is worked out once and shows in the trace."""
        if self.translator.bound or value.key or len(value.text) < _SHORT:
            return value
        return self.set(self.fresh(f"{self.owner} {name}"), value)

    @contextmanager
    def _in_cells(self) -> Iterator[None]:
        self.translator.bound.append("?")
        try:
            yield
        finally:
            self.translator.bound.pop()

    def _subject(self, column: Element, scope: Scope) -> Code:
        expression = column.first("inputExpression") or column
        node = Node("text", expression)
        if not expression.text_of("text") and column.get("label"):
            node = Node("name", column.get("label"))
        return self.typed(self.translator.value(node, scope), scope.kinds.of(expression))

    def _table(self, element: Element, scope: Scope, key: str = "") -> Code:
        subjects = [self._subject(each, scope) for each in element.all("input")]
        is_in_loop = bool(self.translator.bound)
        with self._in_cells():
            table = DecisionTable(element, scope, self.translator)
            if is_in_loop:
                return self._checked(table.expression(subjects), table, subjects)
        for at, column in enumerate(table.inputs):
            if not subjects[at].key:
                label = column.get("label") or column.text_of("inputExpression", "text")[:_SHORT]
                subjects[at] = self.set(self.fresh(f"{self.owner} {label}"), subjects[at])
        key = key or self.fresh(f"{self.owner} {element.get('outputLabel') or 'table'}")
        with self._in_cells():
            self._lookup(table, subjects, key)
            return self._checked(path(key, table.kind), table, subjects)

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
