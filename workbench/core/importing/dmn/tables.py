"""A decision table, read into a form that becomes a CSV file or, inside a loop, an expression."""

from dataclasses import dataclass, replace
from decimal import Decimal

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.cells import listed_values
from workbench.core.importing.dmn.code import NULL, Code, called, choice, joined
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import ANY, NUMBER, Base, Kind, list_of
from workbench.core.importing.dmn.scanning import Node
from workbench.core.importing.dmn.scopes import Scope
from workbench.core.importing.dmn.translating import Translator, at_line
from workbench.core.language.values import Value
from workbench.core.model.steps import Hit

_MANY = (Hit.COLLECT, Hit.RULE_ORDER, Hit.OUTPUT_ORDER)
_AGGREGATES = ("", "sum", "min", "max", "count")


@dataclass(frozen=True)
class Row:
    line: int
    tests: list[Node]
    outputs: list[Code]
    notes: str


class DecisionTable:
    def __init__(self, table: Element, scope: Scope, translator: Translator) -> None:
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

    def _row(self, rule: Element) -> Row:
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
        return Row(rule.line, parsed, [self._output(each) for each in outputs], said)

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
    def kind(self) -> Kind:
        columns = zip(self.defaults, *(row.outputs for row in self.rows), strict=True)
        kinds = [NUMBER if self.aggregate == "count" else code.shared_kind(c) for c in columns]
        one = Kind(Base.CONTEXT, fields=dict(zip(self.names, kinds, strict=True)))
        one = kinds[0] if len(kinds) == 1 else one
        return (ANY if self.has_default else list_of(one)) if self.is_many else one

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

    def _rank(self, row: Row) -> list[int]:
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
