"""The files of one rule set: a whole model, a decision service or a knowledge model."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, partial

from workbench.core.importing.dmn import code, moments, operators
from workbench.core.importing.dmn.boxes import logic_of
from workbench.core.importing.dmn.cells import listed_values
from workbench.core.importing.dmn.code import Code, key_of
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import Base, FeelType
from workbench.core.importing.dmn.models import Model, name_of
from workbench.core.importing.dmn.parsing import Node
from workbench.core.importing.dmn.rulesets import Decided, Rules, in_order, result_type
from workbench.core.importing.dmn.scopes import FeelScope
from workbench.core.importing.dmn.translating import FeelTranslator, at_line
from workbench.core.importing.records import LeftOut
from workbench.core.language.grammar import parse
from workbench.core.language.values import Value, ValueType
from workbench.core.model.fields import INTEGER
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.yaml.writing import dump_yaml

# Input data and their item definitions, as a rule set's declared inputs.

_TYPES = {
    Base.NUMBER: ValueType.NUMBER,
    Base.BOOLEAN: ValueType.BOOLEAN,
    Base.DATE: ValueType.DATE,
    Base.LIST: ValueType.LIST,
    Base.CONTEXT: ValueType.OBJECT,
} | dict.fromkeys((Base.STRING, *moments.READERS), ValueType.STRING)
_PLAIN = (Base.NUMBER, Base.STRING, Base.BOOLEAN, Base.DATE)
_MAX_NESTING = 8
Declared = dict[str, dict[str, Value]]


def declarations(
    key: str, kind: FeelType, limits: Callable[[FeelType], Value], depth: int = 0
) -> Declared:
    if kind.base not in _TYPES or depth > _MAX_NESTING:
        return {}
    if kind.base is Base.LIST and kind.member.base in _PLAIN:
        item = declarations(key, kind.member, limits, depth)[key]
        return {key: {"type": "List", "items": item | {"required": False}}}
    own = limits(kind) or {}
    ends = (own.get("min", 0), own.get("max", 0), *own.get("values", ()))
    is_whole = kind.is_whole and all(each == int(each) for each in ends)
    found = {key: {"type": INTEGER if is_whole else str(_TYPES[kind.base]), **own}}
    inner: Declared = {}
    for name, each in kind.member.fields.items():
        inner |= declarations(key_of(name), each, limits, depth + 1)
    if kind.base is not Base.LIST:
        return found | {f"{key}.{name}": each for name, each in inner.items()}
    if inner:
        found[key]["items"] = inner
    return found


def limits_of(
    kind: FeelType, scope: FeelScope, translator: FeelTranslator
) -> dict[str, Value] | None:
    """`values`, `min` and `max`, or None for allowed values that these cannot say."""
    allowed = kind.member.allowed
    if allowed is None or (tests := scope.parse(allowed, tests=True)).kind == "anything":
        return {}
    if values := listed_values(tests, scope, translator):
        wanted = {Base.STRING: str, Base.NUMBER: Decimal, Base.BOOLEAN: bool}.get(kind.member.base)
        values = [each for each in values if each is not None]
        return {"values": values} if all(type(each) is wanted for each in values) else None
    test = tests.parts[0]
    names = {"[]": ("min", "max"), ">=": ("min",), "<=": ("max",)}
    if (
        kind.member.base is not Base.NUMBER
        or len(tests.parts) > 1
        or test.kind not in ("range", "compared")
    ):
        return None
    ends = listed_values(Node("tests", None, test.parts), scope, translator)
    return (
        dict(zip(names[test.detail], ends, strict=True)) if ends and test.detail in names else None
    )


_MAX_FIELDS = 50_000


class Written:
    def __init__(self, name: str, model: Model, part: Element | None = None) -> None:
        self.name, self.model, self.part = name, model, part
        self.folder = f"rulesets/{name}"
        self.trials: dict[tuple[str, ...], ParsedProject] = {}
        self._fields = 0
        given = [each for _, each in model.referred(part, "inputDecision")] if part else []
        self.rules = rules = Rules(model, given)
        wanted = model.root.all("decision")
        if part is None:
            # Camunda's input data are only boxes in a diagram, unless they have a variable.
            given = [e for e in model.root.all("inputData") if e.first("variable")]
        elif part.tag == "decisionService":
            given += [each for _, each in model.referred(part, "inputData")]
            wanted = [each for _, each in model.referred(part, "outputDecision")]
            if len(wanted) == 1 and (kind := result_type(model, part)):
                rules.results[wanted[0]] = model.kinds.named(kind)
        else:
            wanted = []
            self._invoke(part)
        for each in given:
            rules.value_of(model, each)
        for each in in_order(model, wanted, given):
            rules.decide(model, each)

    def _invoke(self, knowledge: Element) -> None:
        logic = logic_of(knowledge)
        given = {}
        for name, kind in logic.detail if logic and logic.kind == "function" else ():
            key = code.key_of(name)
            self.rules.inputs[key] = self.model.kinds.named(kind)
            given[name] = moments.from_text(code.path(key, self.rules.inputs[key]))
        function = Node("later", partial(self.rules.value_of, self.model, knowledge))
        call = (function, *(Node("code", each) for each in given.values()))
        self.rules.decide(self.model, knowledge, Node("call", None, call))

    def decision(self, name: str) -> Decided | None:
        found = (d for element, d in self.rules.decided.items() if name_of(element) == name)
        own = self.model.by_name.get(name) or self.model.by_id.get(name)
        return (self.rules.decided.get(own) if own else None) or next(found, None)

    @cached_property
    def declared(self) -> Declared:
        found: Declared = {}
        for key, kind in self.rules.inputs.items():
            found |= declarations(key, kind, self._limits)
            if kind.base in (Base.RANGE, Base.FUNCTION):
                why = f"It is a {kind.base}, which no caller can give. Make it in a rule."
                line = self.model.root.line
                self.rules.left_out.append(
                    LeftOut(self.model.file, line, f'The input "{key}"', why)
                )
        return found

    def _limits(self, kind: FeelType) -> dict[str, Value] | None:
        self._fields += 1
        if self._fields > _MAX_FIELDS:  # types that hold each other many times over
            message = f"The inputs of this model have over {_MAX_FIELDS:,} fields. Split it."
            raise ProblemsError([Problem(self.model.file, self.model.root.line, message)])
        if kind.member.allowed is None:
            return {}
        try:
            with at_line(0):
                return limits_of(kind, self.rules.scope(self.model), self.rules.steps.translator)
        except Unsupported:
            return None

    def _breaches(self, value: Code, name: str, depth: int = 0) -> Iterator[tuple[str, Code]]:
        """Tests for the allowed values that a declaration cannot hold."""
        kind = value.kind
        if kind.base is Base.LIST and self._limits(kind) in (None, {}) and depth < 8:
            item = Code(f"item{depth}", kind=kind.member)
            for message, test in self._breaches(item, name, depth + 1):
                yield message, Code(f"some {item.text} in {value.at()} satisfies {test.at()}")
        elif kind.allowed and (depth == 1 or self._limits(kind) is None):
            scope, said = (
                self.rules.scope(self.model),
                " ".join(kind.allowed.text_of("text").split()),
            )
            try:
                with at_line(kind.allowed.line), self.rules.steps.rule(name, False):
                    self.rules.steps.translator.bound.append("?")
                    tests = scope.parse(kind.allowed, tests=True)
                    test = self.rules.steps.translator.test(replace(value, sure=True), tests, scope)
                    breach = code.joined(code.is_null(value, "!="), "and", code.negated(test))
                    parse(breach.text)
                yield f"The input {name} must be {said}.", breach
            except Unsupported as fault:
                why = f"They are not checked: {fault}. Add a rule that checks them."
                what = f'The allowed values of "{name}"'
                self.rules.left_out.append(LeftOut(self.model.file, fault.line, what, why))
        for field in kind.fields if depth < 8 else ():
            yield from self._breaches(operators.field(value, field), f"{name}.{field}", depth + 2)

    @cached_property
    def _checks(self) -> list[dict[str, Value]]:
        inputs = list(self.rules.inputs.items())
        values = ((key, moments.from_text(code.path(key, kind))) for key, kind in inputs)
        found = (each for key, value in values for each in self._breaches(value, key))
        return [
            {
                "name": f"allowed_values_{at}",
                "when": {"expr": test.text},
                "then": [{"fail": message}],
            }
            for at, (message, test) in enumerate(found, 1)
        ]

    def files(self, only: list[Decided] | None = None) -> dict[str, bytes]:
        """With `only`, just those decisions and what they need."""
        kept, waiting = set(), list(self.rules.decided.values() if only is None else only)
        while waiting:
            if id(decided := waiting.pop()) not in kept:
                kept.add(id(decided))
                waiting += decided.needs
        rules = [d.rule for d in self.rules.decided.values() if d.rule and id(d) in kept]
        source = self.part or self.model.root
        said = " ".join(source.text_of("description").split()) or name_of(source)
        document = {"description": f"{said} (from {self.model.path.name})".strip()}
        inputs = {"inputs": self.declared} if self.declared else {}
        text = dump_yaml({**document, **inputs, "rules": self._checks + rules})
        used = [step["lookup"] for rule in rules for step in rule["then"] if "lookup" in step]
        tables = {f"{self.folder}/{file}": self.rules.steps.tables[file] for file in used}
        return {f"{self.folder}/ruleset.yaml": text.encode(), **tables}
