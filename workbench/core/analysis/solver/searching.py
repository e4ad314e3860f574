"""Looks for an input. One is believed only once the engine has confirmed it.

The formulas allow for more than the engine can do: any rounding error, any result of a function
that is not followed. So "impossible" holds for the engine too. When a model does not replay, what
the engine really gives at that point is added, and the search goes on.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from workbench.core.analysis.nearness import CaseInputs, Leaves
from workbench.core.analysis.scenarios import Scenario
from workbench.core.analysis.solver import backend
from workbench.core.analysis.solver.backend import Budget, Check, Model, Solver, Translator
from workbench.core.analysis.solver.comparing import Comparer, texts_with
from workbench.core.analysis.solver.likeness import Likeness
from workbench.core.analysis.solver.outside import Outside
from workbench.core.analysis.solver.running import SymbolicEffect, SymbolicRun
from workbench.core.analysis.solver.terms import (
    Guard,
    Num,
    Sort,
    Term,
    both,
    either,
    eq,
    implies,
    le,
    no,
)
from workbench.core.analysis.solver.universe import (
    Opaque,
    Universe,
    Unsupported,
    Wish,
    decimal_of,
    exact,
)
from workbench.core.analysis.solver.unknowns import Unknown
from workbench.core.analysis.solver.values import Fields, Items, PayloadType, Sym, truth_of
from workbench.core.language.temporal import Days, Temporal, read_temporal
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import ActionMock, AiMock, HumanMock, Mock
from workbench.core.model.steps import CallStep, HumanStep

_LONGEST_LIST = 1000


class ModelReading:
    """Reads a model back as values that the engine can run."""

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
            case PayloadType.NULL:
                return None
            case PayloadType.BOOL:
                return self.model.holds(payload)
            case PayloadType.LIST:
                return self._list(payload)
            case PayloadType.OBJECT:
                return self._object(payload)
            case PayloadType.TEXT:
                return self._text(payload)
            case PayloadType.TEMPORAL:
                read = read_temporal(self._text(payload))
                return read if isinstance(read, Temporal) else Days(0)
        if kind is not PayloadType.NUMBER and self._is_idle(payload):
            present = self.universe.present
            return present if kind is PayloadType.MOMENT else present.date()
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

    def scenario(self, given: Unknown, runs: Iterable[Sequence[SymbolicEffect]]) -> Scenario:
        universe = self.universe
        moment = universe.plain(PayloadType.MOMENT, self.model.number(universe.now))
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

    def _answers(self, runs: Iterable[Sequence[SymbolicEffect]]) -> list[Mock]:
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


_ROUNDS = 10
_ROUNDS_NEAR_A_CASE = 3


class SearchOutcome(StrEnum):
    FOUND = "found"
    IMPOSSIBLE = "impossible"
    UNDECIDED = "undecided"


class Result(NamedTuple):
    outcome: SearchOutcome
    scenario: Scenario | None = None


IMPOSSIBLE, UNDECIDED = Result(SearchOutcome.IMPOSSIBLE), Result(SearchOutcome.UNDECIDED)
Confirm = Callable[[Scenario], bool]


class _Question:
    """A solver that has been told of the variables that are involved, and of no others."""

    def __init__(self, universe: Universe, translator: Translator, budget: Budget) -> None:
        self.universe = universe
        self.solver = Solver(translator, budget)
        self.variables: dict[Term, None] = {}
        self._seen: set[Term] = set()

    def add(self, *facts: Guard) -> None:
        self.solver.add(facts)
        self.involve(facts)

    def check(self) -> Check:
        if (check := self.solver.check(backend.EFFORT // 10 + 1)) is not Check.UNKNOWN:
            return check
        # What is hard to find anywhere is often easy to find today, among ordinary values.
        wishes = (w for each in self.variables for w in self.universe.wishes.get(each, ()))
        near = [
            wish for rank, wish in wishes if rank in (Wish.NOW, Wish.NEAR) and type(wish) is Term
        ]
        if near and self.solver.check(backend.EFFORT // 2 + 1, near) is Check.SAT:
            return Check.SAT
        return self.solver.check(backend.EFFORT)

    def involve(self, roots: Iterable[object]) -> None:
        stack, seen, universe = list(roots), self._seen, self.universe
        while stack:
            term = stack.pop()
            if type(term) is Term and term not in seen:
                seen.add(term)
                stack += term.args
                if term.op == "var":
                    self.variables[term] = None
                    facts = universe.facts.get(term, ())
                    self.solver.add(facts)
                    stack += facts
                    if opaque := universe.opaque.get(term):
                        stack += (part for arg in opaque.args for case in arg for part in case[1:])


class Search:
    def __init__(self, outside: Outside, budget: Budget, cases: CaseInputs) -> None:
        self._cases = cases
        self.outside = outside
        self.universe = outside.universe
        self._translator = Translator()
        self._budget = budget
        # What any witness had better keep to.
        self.wishes: list[tuple[Wish, Guard]] = []

    @cached_property
    def any_input(self) -> SearchOutcome:
        """Whether an input meets the assumptions. Unless one is known to, nothing is called
        impossible, since everything might be."""
        if not self.outside.ruleset.assume or self._cases.inputs:
            return SearchOutcome.FOUND
        return self._find(True, [], self._cases.accepts, _ROUNDS).outcome

    def is_possible(self, goal: Guard, runs: Sequence[SymbolicRun]) -> bool | None:
        """Quicker than `find`, where no witness is wanted. None if the solver gave up."""
        question = self._ask(goal, runs)
        check = question.solver.check(backend.EFFORT) if question else Check.UNSAT
        if check is Check.UNSAT and question and self.any_input is not SearchOutcome.FOUND:
            return None
        return None if check is Check.UNKNOWN else check is Check.SAT

    def find(
        self, goal: Guard, runs: Sequence[SymbolicRun], confirm: Confirm, rounds: int = _ROUNDS
    ) -> Result:
        found = self._find(goal, runs, confirm, rounds)
        is_vacuous = found is IMPOSSIBLE and self.any_input is not SearchOutcome.FOUND
        return UNDECIDED if is_vacuous else found

    def _find(
        self, goal: Guard, runs: Sequence[SymbolicRun], confirm: Confirm, rounds: int
    ) -> Result:
        if (question := self._ask(goal, runs)) is None:
            return IMPOSSIBLE
        found = self._rounds(question, goal, runs, confirm, rounds, {})
        # Only now, so that cases make no question harder and change no answer.
        if found.scenario and (usual := self._cases.usual):
            with suppress(Unsupported):
                near = self._rounds(question, goal, runs, confirm, _ROUNDS_NEAR_A_CASE, usual)
                return near if near.scenario else found
        return found

    def _rounds(
        self,
        question: _Question,
        goal: Guard,
        runs: Sequence[SymbolicRun],
        confirm: Confirm,
        rounds: int,
        usual: Leaves,
    ) -> Result:
        like = Likeness(self.universe, self.outside.input, usual)
        tried: list[tuple[Wish, Guard]] = []
        for _ in range(rounds):
            check = question.solver.check(backend.EFFORT // 10 + 1) if usual else question.check()
            if check is not Check.SAT:
                return IMPOSSIBLE if check is Check.UNSAT else UNDECIDED
            kept_track = [(Wish.REPLAYS, both(goal, *(no(run.lost) for run in runs)))]
            wishes = [*like.wishes, *kept_track, *self.wishes, *tried]
            model = self._plainest(question, question.solver.model(), wishes, like.overruled)
            reading = ModelReading(self.universe, model, question.variables)
            scenario = reading.scenario(self.outside.input, (run.effects for run in runs))
            if confirm(scenario):
                return Result(SearchOutcome.FOUND, scenario)
            calls = list(self._tried(reading))
            lemmas = [*(lemma for _, lemma in calls), *self._roundings(model, question.variables)]
            tried = [(Wish.AS_TRIED, there) for there, _ in calls]
            if not lemmas:
                tried = [(Wish.AS_TRIED, wish) for wish in _elsewhere(model, question.variables)]
            question.add(*lemmas)
        return UNDECIDED

    def _ask(self, goal: Guard, runs: Sequence[SymbolicRun]) -> _Question | None:
        goal = either(goal, *(run.lost for run in runs))
        if goal is False:
            return None
        question = _Question(self.universe, self._translator, self._budget)
        question.add(goal, self.outside.validity)
        return question

    def _plainest(
        self, question: _Question, model: Model, more: list[tuple[Wish, Guard]], less: set[Guard]
    ) -> Model:
        usual = (wish for each in question.variables for wish in self.universe.wishes.get(each, ()))
        own = (each for each in usual if each[1] not in less)
        ranks = {
            wish: rank
            for rank, wish in sorted([*own, *more], key=lambda each: each[0])
            if isinstance(wish, Term)
        }
        question.involve(ranks)
        wishes = list(ranks)
        while not all(map(model.holds, wishes)):
            check = question.solver.check(backend.EFFORT // 10 + 1, wishes)
            if check is Check.SAT:
                return question.solver.model()
            blamed = question.solver.to_blame(wishes) if check is Check.UNSAT else []
            if not blamed and ranks[min(wishes, key=ranks.__getitem__)] >= Wish.NOW:
                break
            weakest = min(blamed or wishes, key=ranks.__getitem__)
            # If it is too hard to tell, all of the weakest kind go.
            wishes = [
                w for w in wishes if (w is not weakest if blamed else ranks[w] > ranks[weakest])
            ]
        return model

    def _tried(self, reading: ModelReading) -> Iterator[tuple[Guard, Guard]]:
        """For each opaque function that the model has wrong: its arguments, and the truth there."""
        universe, same = self.universe, Comparer(self.universe, is_strict=True).same
        for opaque in reading.opaque:
            given = [reading.value(arg) for arg in opaque.args]
            # 1.0 and 1.00 are one number to the solver, and an instant has many spellings.
            is_spelt = any(c.kind is PayloadType.TEXT for c in opaque.result) and not all(
                type(g) is str for g in given
            )
            try:
                there = both(*map(same, opaque.args, map(universe.constant, given)))
                right = same(opaque.result, universe.constant(opaque.apply(*given)))
            except Unsupported:
                continue
            if not is_spelt and not reading.model.holds(both(there, right)):
                yield there, implies(there, right)

    def _roundings(self, model: Model, variables: Iterable[Term]) -> Iterator[Guard]:
        """Rounding never carries a result past a number that has 34 digits or fewer."""
        reals = [each for each in variables if each.sort is Sort.REAL]
        for result in reals:
            if (precise := self.universe.rounded.get(result)) is None:
                continue
            found, wanted = model.number(result), model.number(precise)
            nearest = exact(decimal_of(wanted))
            if found == nearest:
                continue
            low, high = sorted((found, wanted))
            marks: list[Num] = [nearest, Fraction(f"{decimal_of(wanted):.20e}")]
            for other in reals:
                if other is not result and low <= model.number(other) <= high:
                    marks.append(other)
                    if (theirs := self.universe.rounded.get(other)) is not None:
                        yield implies(le(precise, theirs), le(result, other))
                        yield implies(le(theirs, precise), le(other, result))
            yield implies(eq(precise, wanted), eq(result, nearest))
            for mark in marks:
                yield implies(le(precise, mark), le(result, mark))
                yield implies(le(mark, precise), le(mark, result))


def _elsewhere(model: Model, variables: Iterable[Term]) -> Iterator[Guard]:
    """Nothing was learnt from a model, so the next had better be another."""
    for variable in variables:
        if variable.sort is Sort.REAL:
            yield no(eq(variable, model.number(variable)))
