"""A model's decisions as rules, each after those that it needs."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from workbench.core.importing.dmn import code, moments, operators
from workbench.core.importing.dmn.boxes import NOTHING, logic_of
from workbench.core.importing.dmn.code import Code, path
from workbench.core.importing.dmn.coercing import coerced
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import ANY, Base, FeelType
from workbench.core.importing.dmn.models import Model, name_of
from workbench.core.importing.dmn.parsing import Node
from workbench.core.importing.dmn.scopes import FeelScope
from workbench.core.importing.dmn.steps import Steps
from workbench.core.importing.dmn.translating import at_line
from workbench.core.importing.records import LeftOut, slug
from workbench.core.language.grammar import parse
from workbench.core.language.keys import overlap
from workbench.core.language.paths import PROPERTIES
from workbench.core.language.values import Value


@dataclass
class Decided:
    """A decision as a rule. With a `fault`, the rule only warns. `needs` are the decisions that it
    reads."""

    key: str
    rule: dict[str, Value]
    value: Code = code.NULL
    fault: str = ""
    needs: list["Decided"] = field(default_factory=list)


class Rules:
    """A model's decisions as rules. `given` are decisions that a decision service takes as
    inputs."""

    def __init__(self, model: Model, given: Collection[Element] = ()) -> None:
        self.model, self.given = model, given
        self.steps = Steps(set(), self._typed)
        self.keys = {each: self.steps.fresh(name_of(each)) for each in _inputs_first(model)}
        self.inputs: dict[str, FeelType] = {}
        self.results: dict[Element, FeelType] = {}  # a service's type for its one decision
        self.decided: dict[Element, Decided] = {}
        self.left_out: list[LeftOut] = []
        self._open: dict[Element, list[Decided]] = {}
        self._functions: dict[Element, Code] = {}
        self._rule_names: set[str] = set()

    def scope(self, model: Model, reader: Element | None = None) -> FeelScope:
        aliases = _aliases(model, reader) if reader and model.has_free_names else {}
        unnamed = model.imports.get("")
        names = {*model.by_name, *model.imports, *aliases, *(unnamed.by_name if unnamed else ())}
        names |= {f"{prefix}.{n}" for prefix, other in model.imports.items() for n in other.by_name}

        def outer(name: str) -> Code:
            if name in aliases:
                element, output = aliases[name]
                value = self.value_of(model, element)
                return operators.field(value, output) if output else value
            if name in model.by_name and not (model.is_camunda and model.by_name[name] is reader):
                return self.value_of(model, model.by_name[name])
            for prefix, other in model.imports.items():
                if (own := name.removeprefix(f"{prefix}.")) in other.by_name:
                    return self.value_of(other, other.by_name[own])
            if not model.has_free_names or name in ("?", "partial"):
                raise Unsupported(f'nothing in the model is named "{name}"')
            self.steps.keys.add(key := code.key_of(name))
            return moments.from_text(path(key, self.inputs.setdefault(key, ANY)))

        def is_function(name: str) -> bool:
            element = model.by_name.get(name) or (unnamed.by_name.get(name) if unnamed else None)
            return element is not None and _is_function(element)

        known, own = names - {""}, name_of(reader) if reader else ""
        standard = not model.is_camunda
        scope = FeelScope(
            model.kinds, known, model.fields, outer, {}, is_function, standard, None, own
        )
        return replace(scope, filters=self.steps.translator.filters)

    def _typed(self, subject: Code, kind: FeelType) -> Code:
        """A table's column may be all that says an input's type."""
        if subject.kind.base is not Base.ANY:
            return subject
        if kind.base is Base.DATE and self.model.is_camunda:  # its dates have a time of day
            kind = ANY
        if key := subject.key or self._input_key(subject):
            if kind.base is not Base.ANY and self._is_untyped(key):
                self.inputs[key] = FeelType(kind.base, is_whole=kind.is_whole)
            kind = self.inputs.get(key, kind) if kind.base is Base.ANY or "." in key else kind
            subject = replace(subject, key=key)
        return moments.from_text(replace(subject, kind=kind))

    def _input_key(self, subject: Code) -> str:
        """`loan.amount`, where nothing says what `loan` is. `born.year` may be part of a date,
        unless the model reads a field of `born` that no date has."""
        term = parse(subject.at())
        if term.kind != "path" or term.detail[0] not in self.inputs:
            return ""
        if (key := ".".join(term.detail)) in self.inputs:
            return key
        if not self._is_untyped(key):
            return ""
        holder, _, last = key.rpartition(".")
        if last not in PROPERTIES:
            return key
        texts = " ".join(each.text for each in self.model.root.walk() if each.tag == "text")
        others = re.findall(rf"(?<![\w.]){re.escape(holder)}\.(\w+)", texts)
        return "" if PROPERTIES.union(["time"]).issuperset(others) else key

    def _is_untyped(self, key: str) -> bool:
        """Whether it is an input or inside one, and nothing yet gives it or its holder a type."""
        typed = (name for name, kind in self.inputs.items() if kind.base is not Base.ANY)
        is_input = key.partition(".")[0] in self.inputs
        return is_input and not any(overlap(key, name) for name in typed)

    def value_of(self, model: Model, element: Element) -> Code:
        if element.tag in ("businessKnowledgeModel", "decisionService"):
            if element not in self._functions:
                make = self._service if element.tag == "decisionService" else self._knowledge
                scope = replace(self.scope(model), defining=name_of(element))
                self._functions[element] = self.steps.translator.value(make(model, element), scope)
            return self._functions[element]
        if element not in self.keys:
            self.keys[element] = self.steps.fresh(name_of(element))
        if element.tag == "inputData" or element in self.given:
            key = self.keys[element]
            return moments.from_text(
                path(key, self.inputs.setdefault(key, model.kinds.of(element)))
            )
        decided = self.decide(model, element)
        if self._open:
            next(reversed(self._open.values())).append(decided)
        if decided.fault:
            raise Unsupported(f'it needs "{name_of(element)}", which was left out')
        return decided.value

    def decide(self, model: Model, element: Element, logic: Node | None = None) -> Decided:
        if element in self.decided:
            return self.decided[element]
        name = name_of(element)
        if element in self._open:
            raise Unsupported(f'"{name}" needs its own result')
        if element not in self.keys:
            self.keys[element] = self.steps.fresh(name)
        decided = Decided(self.keys[element], {})
        self._open[element] = decided.needs
        known = len(self.steps.translator.remarks)
        try:
            with self.steps.rule(name, not model.is_camunda) as steps, at_line(element.line):
                if (logic := logic or logic_of(element)) is None:
                    raise Unsupported("the model gives it no logic")
                kind = model.kinds.of(element) if element.tag == "decision" else ANY
                decided.value = self.steps.assign(
                    decided.key, logic, self.scope(model, element), kind
                )
                if wanted := self.results.get(element):
                    decided.value = self.steps.set(decided.key, coerced(decided.value, wanted))
                decided.value = self.steps.among(decided.value, wanted or kind, self.scope(model))
        except Unsupported as fault:
            decided.fault = str(fault)
            why = f"{_capital(decided.fault)}. Write its rule yourself; its cases are skipped."
            self.left_out.append(LeftOut(model.file, fault.line, f'The decision "{name}"', why))
            steps = [{"warn": f'"{name}" was not imported: {fault}.'}]
        finally:
            del self._open[element]
        remarks = self.steps.translator.remarks
        for line, what, why in remarks[known:]:
            self.left_out.append(
                LeftOut(model.file, line or element.line, f'{what} "{name}"', _capital(why))
            )
        del remarks[known:]
        if steps:
            decided.rule["name"] = slug(name, self._rule_names, "decision")
            self._rule_names.add(decided.rule["name"])
            if said := element.text_of("description") or element.text_of("question"):
                decided.rule["description"] = " ".join(said.split())
            decided.rule["then"] = steps
        self.decided[element] = decided
        return decided

    def _knowledge(self, model: Model, element: Element) -> Node:
        if (logic := logic_of(element)) is None or logic.kind not in ("function", "foreign"):
            raise Unsupported(f'the knowledge model "{name_of(element)}" has no logic')
        box = element.first("encapsulatedLogic")
        body = box.children[-1] if box and box.children else None
        if logic.kind == "function":
            kind = (body and body.get("typeRef")) or result_type(model, element)
            return logic._replace(parts=(Node("typed", kind, logic.parts),))
        return logic

    def _service(self, model: Model, service: Element) -> Node:
        """A function whose body works out the service's decisions afresh."""
        taken = [
            e for tag in ("inputData", "inputDecision") for _, e in model.referred(service, tag)
        ]
        outputs = [each for _, each in model.referred(service, "outputDecision")]
        entries = []
        for each in in_order(model, outputs, taken):
            if (logic := logic_of(each)) is None:
                raise Unsupported(f'the model gives "{name_of(each)}" no logic')
            entries.append(Node("named", name_of(each), (Node("typed", _type_of(each), (logic,)),)))
        results = [Node("named", name_of(each), (Node("name", name_of(each)),)) for each in outputs]
        result = results[0] if len(results) == 1 else Node("row", None, tuple(results))
        body = Node(
            "context", None, (*entries, Node("result", None, (result if results else NOTHING,)))
        )
        parameters = tuple((name_of(each), _type_of(each)) for each in taken)
        return Node("function", parameters, (Node("typed", result_type(model, service), (body,)),))


def result_type(model: Model, function: Element) -> str:
    """That of a knowledge model or a decision service, if its own type is a function's."""
    definition = model.kinds.definitions.get(_type_of(function))
    item = definition and definition.first("functionItem")
    return item.get("outputTypeRef") if item else ""


def _is_function(element: Element) -> bool:
    """A decision with the name of one of FEEL's functions hides that only if it is one too."""
    if element.tag in ("businessKnowledgeModel", "decisionService"):
        return True
    text = element.text_of("literalExpression", "text")
    return bool(element.first("functionDefinition") or re.match(r"function\s*\(", text))


def in_order(
    model: Model, wanted: Sequence[Element], given: Collection[Element] = ()
) -> list[Element]:
    """The model's own decisions that these need, and these, each after what it needs."""
    done: dict[Element, None] = {}
    seen = set(given)
    waiting = [(each, False) for each in reversed(wanted)]
    while waiting:
        element, is_ready = waiting.pop()
        if is_ready:
            done[element] = None
        elif element not in seen:
            seen.add(element)
            needs = [
                each for at, each in model.referred(element, "requiredDecision") if at is model
            ]
            waiting += [(element, True), *((each, False) for each in reversed(needs))]
    return list(done)


def _inputs_first(model: Model) -> Iterator[Element]:
    """Of two with one name, the input keeps it: that is what callers give."""
    yield from (
        each for each in model.root.all("inputData") if model.by_name[name_of(each)] is each
    )
    yield from model.root.all("decision")


def _aliases(model: Model, reader: Element) -> dict[str, tuple[Element, str]]:
    """Camunda calls a required decision by its id, and its outputs by their own names."""
    found = {}
    for _, decision in model.referred(reader, "requiredDecision"):
        found[decision.get("id")] = (decision, "")
        outputs = (decision.first("decisionTable") or decision).all("output")
        found |= {each.name: (decision, each.name if len(outputs) > 1 else "") for each in outputs}
    return {name: each for name, each in found.items() if name not in model.by_name}


def _type_of(element: Element) -> str:
    return (element.first("variable") or element).get("typeRef")


def _capital(text: str) -> str:
    return text if text.split()[0].endswith(")") else text[:1].upper() + text[1:]
