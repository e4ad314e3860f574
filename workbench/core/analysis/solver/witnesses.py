"""Reads a model back as values that the engine can run."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from typing import Any

from workbench.core.analysis.scenarios import Scenario
from workbench.core.analysis.solver.backend import Model
from workbench.core.analysis.solver.running import Effect
from workbench.core.analysis.solver.samples import texts_with
from workbench.core.analysis.solver.terms import Term
from workbench.core.analysis.solver.universe import Opaque, Universe, Unsupported
from workbench.core.analysis.solver.unknowns import Unknown
from workbench.core.analysis.solver.values import Fields, Items, Kind, Sym, truth_of
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import ActionMock, AiMock, HumanMock, Mock
from workbench.core.model.steps import CallStep, HumanStep

_LONGEST_LIST = 1000


class Reading:
    def __init__(self, universe: Universe, model: Model, involved: Collection[Term]) -> None:
        self.universe = universe
        self.model = model
        self.involved = involved
        self.opaque = list(
            dict.fromkeys(universe.opaque[v] for v in involved if v in universe.opaque)
        )
        self._known = len(universe.texts)
        self._invented: dict[int, str] = {}

    def value(self, value: Sym) -> Value:
        # What the question does not involve is left out, where it may be.
        is_idle = (
            isinstance(g := value[0].guard, Term)
            and g.op == "="
            and g.args[0].op == "var"
            and g.args[0] not in self.involved
        )
        case = (
            value[0] if is_idle else next((c for c in value if self.model.holds(c.guard)), value[0])
        )
        kind, payload = case.kind, case.payload
        match kind:
            case Kind.NULL:
                return None
            case Kind.BOOL:
                return self.model.holds(payload)
            case Kind.LIST:
                return self._list(payload)
            case Kind.OBJECT:
                return self._object(payload)
            case Kind.TEXT:
                return self._text(payload)
        if kind is not Kind.NUMBER and self._is_idle(payload):
            present = self.universe.present
            return (
                present if kind is Kind.MOMENT else date(present.year, present.month, present.day)
            )
        return self.universe.plain(kind, self.model.number(payload))

    def _is_idle(self, payload: Any) -> bool:
        return isinstance(payload, Term) and payload.op == "var" and payload not in self.involved

    def _list(self, items: Items) -> list[Value]:
        found = [self.value(value) for guard, value in items.entries if self.model.holds(guard)]
        extra = int(self.model.number(items.extra))
        if extra > _LONGEST_LIST:
            raise Unsupported
        return found + (found[-1:] or [None]) * extra

    def _object(self, fields: Fields) -> Context:
        sources = (source for guard, source in fields.sources if self.model.holds(guard))
        source = next(sources, None)
        under = self.fields(source) if isinstance(source, Unknown) else {}
        return under | {name: self.value(value) for name, value in fields.written}

    def fields(self, unknown: Unknown) -> Context:
        found = {name: self.value(value) for name, value in list(unknown.fields.items())}
        return {name: value for name, value in found.items() if value is not None}

    def _text(self, payload: Any) -> str:
        if self._is_idle(payload):
            return "text"
        code = int(self.model.number(payload))
        if 0 <= code < self._known:
            return self.universe.texts[code]
        if code not in self._invented:
            self._invented[code] = self._invent(code)
        return self._invented[code]

    def _invent(self, code: int) -> str:
        """A text that no rule names, and that passes the tests which the model says it does."""
        tests = [each for each in self.opaque if self._is_test_of(each, code)]
        wanted = [self.model.holds(truth_of(each.result)[0]) for each in tests]
        parts = [t.example for t, holds in zip(tests, wanted, strict=True) if holds and t.example]
        plain = f"other{len(self._invented) + 1 if self._invented else ''}"
        taken = self._invented.values()
        fresh = [
            t for t in texts_with(parts, plain) if not self.universe.has_code(t) and t not in taken
        ]

        def score(text: str) -> int:
            found = (each.apply(text, self.value(each.args[1])) for each in tests)
            return sum(a is b for a, b in zip(found, wanted, strict=True))

        return max(fresh, key=score, default=f"{plain} {len(self.universe.texts)}")

    def _is_test_of(self, opaque: Opaque, code: int) -> bool:
        return opaque.example is not None and self.model.number(opaque.args[0][0].payload) == code

    def scenario(self, given: Unknown, runs: Iterable[Sequence[Effect]]) -> Scenario:
        universe = self.universe
        moment = universe.plain(Kind.MOMENT, self.model.number(universe.now))
        as_of = moment if universe.now in self.involved else universe.present
        return Scenario(self.fields(given), as_of, (*self._ai(), *self._answers(runs)))

    def _ai(self) -> list[Mock]:
        said: dict[tuple[str, str], list[bool]] = {}
        for answer, question in self.universe.questions.items():
            answers = said.setdefault(question, [])
            if answer in self.involved:
                answers.append(self.model.holds(answer))
        return [
            AiMock(key, matches, question, times)
            for (key, question), answers in said.items()
            for matches, times in _in_turn(answers or [False])
        ]

    def _answers(self, runs: Iterable[Sequence[Effect]]) -> list[Mock]:
        said: dict[tuple[bool, str], dict[Unknown, Context]] = defaultdict(dict)
        for effect in (effect for effects in runs for effect in effects):
            step, answer = effect.step, effect.answer
            if answer and isinstance(step, CallStep | HumanStep) and self.model.holds(effect.guard):
                source = answer.source
                names = [n for n in source.fields if n in source.names or answer.may_give(n)]
                gives = {n: answer.gives(n) for n in names}
                given = [n for n, g in gives.items() if g in self.involved and self.model.holds(g)]
                key = (True, step.action) if isinstance(step, CallStep) else (False, step.name)
                said[key][source] = {name: self.value(source.fields[name]) for name in given}
        return [
            ActionMock(name, outputs, times=times) if is_call else HumanMock(name, outputs, times)
            for (is_call, name), answers in said.items()
            for outputs, times in _in_turn(list(answers.values()))
        ]


def _in_turn(answers: list[Value]) -> list[tuple[Value, int | None]]:
    """Each answer once, and the last for good."""
    while len(answers) > 1 and answers[-1] == answers[-2]:
        answers = answers[:-1]
    return [*((each, 1) for each in answers[:-1]), (answers[-1], None)]
