"""Looks for an input. One is believed only once the engine has confirmed it.

The formulas allow for more than the engine can do: any rounding error, any result of a function
that is not followed. So "impossible" holds for the engine too. When a model does not replay, what
the engine really gives at that point is added, and the search goes on.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

from workbench.core.analysis.scenarios import Scenario
from workbench.core.analysis.solver import backend
from workbench.core.analysis.solver.backend import Budget, Check, Model, Solver, Translator
from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.outside import Outside
from workbench.core.analysis.solver.running import Run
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
from workbench.core.analysis.solver.universe import Universe, Unsupported, Wish, decimal_of, exact
from workbench.core.analysis.solver.values import Kind
from workbench.core.analysis.solver.witnesses import Reading

_ROUNDS = 10


class Outcome(StrEnum):
    FOUND = "found"
    IMPOSSIBLE = "impossible"
    UNDECIDED = "undecided"


class Result(NamedTuple):
    outcome: Outcome
    scenario: Scenario | None = None


IMPOSSIBLE, UNDECIDED = Result(Outcome.IMPOSSIBLE), Result(Outcome.UNDECIDED)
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
    def __init__(self, outside: Outside, budget: Budget) -> None:
        self.outside = outside
        self.universe = outside.universe
        self._translator = Translator()
        self._budget = budget
        # What any witness had better keep to.
        self.wishes: list[tuple[Wish, Guard]] = []

    def is_possible(self, goal: Guard, runs: Sequence[Run]) -> bool | None:
        """Quicker than `find`, where no witness is wanted. None if the solver gave up."""
        question = self._ask(goal, runs)
        check = question.solver.check(backend.EFFORT) if question else Check.UNSAT
        return None if check is Check.UNKNOWN else check is Check.SAT

    def find(
        self, goal: Guard, runs: Sequence[Run], confirm: Confirm, rounds: int = _ROUNDS
    ) -> Result:
        if (question := self._ask(goal, runs)) is None:
            return IMPOSSIBLE
        tried: list[tuple[Wish, Guard]] = []
        for _ in range(rounds):
            check = question.check()
            if check is not Check.SAT:
                return IMPOSSIBLE if check is Check.UNSAT else UNDECIDED
            kept_track = [(Wish.REPLAYS, both(goal, *(no(run.lost) for run in runs)))]
            model = self._plainest(
                question, question.solver.model(), [*kept_track, *self.wishes, *tried]
            )
            reading = Reading(self.universe, model, question.variables)
            scenario = reading.scenario(self.outside.input, (run.effects for run in runs))
            if confirm(scenario):
                return Result(Outcome.FOUND, scenario)
            calls = list(self._tried(reading))
            lemmas = [*(lemma for _, lemma in calls), *self._roundings(model, question.variables)]
            tried = [(Wish.AS_TRIED, there) for there, _ in calls]
            if not lemmas:
                tried = [(Wish.AS_TRIED, wish) for wish in _elsewhere(model, question.variables)]
            question.add(*lemmas)
        return UNDECIDED

    def _ask(self, goal: Guard, runs: Sequence[Run]) -> _Question | None:
        goal = either(goal, *(run.lost for run in runs))
        if goal is False:
            return None
        question = _Question(self.universe, self._translator, self._budget)
        question.add(goal, self.outside.input.validity)
        return question

    def _plainest(self, question: _Question, model: Model, more: list[tuple[Wish, Guard]]) -> Model:
        own = (wish for each in question.variables for wish in self.universe.wishes.get(each, ()))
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

    def _tried(self, reading: Reading) -> Iterator[tuple[Guard, Guard]]:
        """For each opaque function that the model has wrong: its arguments, and the truth there."""
        universe, same = self.universe, Comparer(self.universe).same
        for opaque in reading.opaque:
            given = [reading.value(arg) for arg in opaque.args]
            # 1.0 and 1.00 are one number to the solver, and an instant has many spellings.
            is_spelt = any(c.kind is Kind.TEXT for c in opaque.result) and not all(
                type(g) is str for g in given
            )
            try:
                there = both(
                    *(
                        same(a, universe.constant(g))
                        for a, g in zip(opaque.args, given, strict=True)
                    )
                )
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
