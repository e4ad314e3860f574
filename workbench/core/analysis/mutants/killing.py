"""Tries a rule set's mutants against its cases, and then against the solver."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from workbench.core.analysis import assumptions
from workbench.core.analysis.mutants.changes import near
from workbench.core.analysis.mutants.listing import Mutant, Needs, compile_all, mutants_of
from workbench.core.analysis.mutants.outcomes import differ
from workbench.core.analysis.nearness import CaseInputs, scenarios_in
from workbench.core.analysis.reports import Progress
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.table_faults import failed_in_a_table
from workbench.core.expectations import subject_of
from workbench.core.faults import BadValue, LimitReached
from workbench.core.formats.cases import read_cases
from workbench.core.language.codec import to_json
from workbench.core.language.conditions import AllOf, Clause, Condition, Literal, asks_ai, walk
from workbench.core.language.keys import read, write
from workbench.core.language.logic import Test, compile_condition
from workbench.core.language.operators import OperandForm, Operator, Truth
from workbench.core.language.scope import FixedScope, Scope
from workbench.core.language.values import Value
from workbench.core.model.cases import ActionMock, Case
from workbench.core.model.definitions import Mode, RuleSet
from workbench.core.model.observation import Call, How, Observation
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import CONDITIONS_FILE, Files, ParsedProject
from workbench.core.model.results import CaseResult, Verdict
from workbench.core.rules.compiled import CompiledRule, compiled_rules
from workbench.core.rules.engine import leave_uncompiled
from workbench.core.testing.record_store import NO_SCRIPT
from workbench.core.testing.runner import RunOptions, run_case
from workbench.core.testing.sandbox import mock_for
from workbench.core.testing.tokens import with_token

if TYPE_CHECKING:
    from workbench.core.analysis.solver import Prover

# How many of a rule set's questions may take the solver's whole effort and get no answer.
HARD_QUESTIONS = 12
_TOKEN = "u000000000000"
_RECENT_WITNESSES = 4
_STARTING_POINTS = 24


def guesses(
    project: ParsedProject, mutant: Mutant, known: Iterable[Scenario]
) -> Iterator[Scenario]:
    """Inputs worth a try before the solver is asked.

    Each known one is made to meet the mutant's rules, and then moved onto the edge.
    """
    wanted = [
        (clause, compile_condition(clause, {}))
        for rule in mutant.rules
        for clause in _required(rule.when)
    ]
    changed = _changed(mutant)
    for start in known:
        met = start
        for clause, test in wanted:
            for tried in (met, *(_with(met, clause.key, value) for value in _values(clause))):
                if test(FixedScope(tried.context, project.zone, tried.as_of)):
                    met = tried
                    break
        yield met
        edges = [(c.key, v) for c in changed for v in (*_values(c), read(start.context, c.key))]
        for at, edge in enumerate(edges):
            if edge not in edges[:at] and (moved := _with(met, *edge)) is not met:
                yield moved
        for at, mock in enumerate(met.mocks):
            if isinstance(mock, ActionMock) and mock.error is None:
                failing = replace(mock, outputs={}, error="unavailable")
                yield replace(met, mocks=(*met.mocks[:at], failing, *met.mocks[at + 1 :]))


def _with(scenario: Scenario, key: str, value: Value) -> Scenario:
    """Only a key that the input has already, so that one which rules derive is never sent."""
    held = read(scenario.context, key)
    if type(held) is type(value) and held != value:
        with suppress(BadValue):
            context = dict(scenario.context)
            write(context, key, value)
            return replace(scenario, context=context)
    return scenario


def _required(condition: Condition) -> Iterator[Clause]:
    if isinstance(condition, AllOf):
        yield from (clause for part in condition.parts for clause in _required(part))
    elif isinstance(condition, Clause):
        yield condition


def _changed(mutant: Mutant) -> list[Clause]:
    """The clauses that only one of the two conditions has."""
    if mutant.when is None:
        return []
    old, new = (
        [part for part in walk(when) if isinstance(part, Clause)]
        for when in (mutant.rules[0].when, mutant.when)
    )
    return [*(c for c in old if c not in new), *(c for c in new if c not in old)] or old


def _values(clause: Clause) -> list[Value]:
    if not isinstance(clause.operand, Literal) or clause.operator is Operator.AI:
        return []
    value, form = clause.operand.value, clause.operator.spec.takes
    if form.joint and type(value) is list:
        return value
    if form is OperandForm.ORDERED:
        return [value, *near(value, 1), *near(value, -1)]
    return [value, not value] if type(value) is bool else [value]


class Probe:
    """A copy of a project that notes which mutants a run reaches. Run anything in `project`, then
    `take` what it reached.

    A mutant runs exactly as the original does up to the first point where its change shows. So if
    the original passes no such point, the mutant cannot differ, and need not be run.
    """

    def __init__(self, project: ParsedProject, ruleset: RuleSet, mutants: Sequence[Mutant]) -> None:
        self.project = project.varied()
        leave_uncompiled(self.project)
        self._always = {each for each in mutants if each.needs is Needs.NOTHING}
        self._reached: set[Mutant] = set()
        # In inference, the keys that a condition reads also decide when its rule fires again.
        self._infers = ruleset.mode is Mode.INFERENCE
        by_rule: defaultdict[int, list[Mutant]] = defaultdict(list)
        for mutant in mutants:
            for rule in mutant.rules:
                by_rule[id(rule)].append(mutant)
        compile_all(self.project, ruleset)
        for key, compiled in compiled_rules(self.project).items():
            if key in by_rule:
                compiled.test = self._watching(compiled, by_rule[key])

    def take(self) -> set[Mutant]:
        reached = self._reached | self._always
        self._reached.clear()
        return reached

    def _watching(self, compiled: CompiledRule, mutants: list[Mutant]) -> Test:
        original, named, reached = compiled.test, self.project.conditions, self._reached

        def needing(*needs: Needs) -> list[Mutant]:
            return [each for each in mutants if each.needs in needs]

        refires = (Needs.ANOTHER_TRUTH,) if self._infers else ()
        has_else = (Needs.ANY_EFFECT,) if compiled.otherwise else ()
        on: dict[Truth, list[Mutant]] = {
            True: needing(Needs.TRIED, Needs.THEN, Needs.ANY_EFFECT, *refires),
            False: needing(Needs.TRIED, Needs.ELSE, *has_else),
            None: needing(Needs.TRIED),
        }
        others = [(m, compile_condition(m.when, named)) for m in mutants if m.when is not None]
        asks = asks_ai(compiled.rule.when, named)

        def test(run: Scope) -> Truth:
            if asks:  # asking again would use up a mock
                reached.update(mutants)
                return original(run)
            truth = original(run)
            reached.update(on[truth])
            aside = FixedScope(run.context, run.zone, run.now())
            original(aside)
            if aside.warnings:
                reached.update(mutants)
                return truth
            for mutant, other in others:
                try:
                    if other(aside) is not truth or aside.warnings:
                        reached.add(mutant)
                except (BadValue, LimitReached):
                    reached.add(mutant)
            return truth

        return test


class Ran(NamedTuple):
    case: Case
    result: CaseResult

    @property
    def observations(self) -> list[Observation]:
        return [each for each in (*self.result.earlier, self.result.observed) if each]


class Fates(NamedTuple):
    killed: int
    equivalent: int
    survivors: dict[Mutant, Scenario | None]


def offline_cases(project: ParsedProject, files: Files, name: str, now: datetime) -> list[Case]:
    """The automation's cases, made to end the same way each time."""
    problems = list(project.problems_of(name))
    cases = list(read_cases(project, files, name, problems))
    if problems:
        raise ProblemsError(problems)
    return [
        replace(_untimed(with_token(case, _TOKEN)), as_of=case.as_of or now, repeat=None)
        for case in cases
    ]


def _untimed(case: Case) -> Case:
    """A slow moment must not pass for a kill."""
    return case.keeping(lambda each: subject_of(each) != "durationMs")


def run_offline(project: ParsedProject, case: Case) -> CaseResult:
    """With no world outside, neither a model nor an action can be reached."""
    return run_case(project, case, RunOptions(), outside=None)


def kills(case: Case, result: CaseResult) -> bool:
    """A mock that is missing turns a run red, unless a model or a script would have answered."""
    return result.verdict in (Verdict.FAILED, Verdict.INCOMPLETE) or (
        result.verdict is Verdict.ERROR
        and not case.allow_live_ai
        and NO_SCRIPT not in result.message
    )


def scenario_of(observed: Observation) -> Scenario:
    """The same run again, with mocks for all that answered it, fixtures included."""
    answered = (e for e in observed.journal if not isinstance(e, Call) or e.how is not How.BLOCKED)
    assert observed.as_of is not None
    return Scenario(observed.input, observed.as_of, tuple(mock_for(e, times=1) for e in answered))


class MutationRun:
    def __init__(
        self, project: ParsedProject, files: Files, ruleset: RuleSet, now: datetime
    ) -> None:
        cases = offline_cases(project, files, ruleset.name, now)
        self.project = project
        self.ruleset = ruleset
        self.now = now
        self.cases = CaseInputs(project, ruleset, scenarios_in(cases, now))
        if ruleset.assume and not self.cases.inputs and self.prover.any_input == "impossible":
            raise ProblemsError([assumptions.as_problem(ruleset)])
        self.mutants = mutants_of(project, ruleset)
        self.probe = Probe(project, ruleset, self.mutants)
        self.ran: list[Ran] = []
        self.passing: list[Ran] = []
        self.reaching: defaultdict[Mutant, list[Ran]] = defaultdict(list)
        self._witnesses: list[tuple[Scenario, Observation]] = []
        for case in cases:
            ran = Ran(case, run_offline(self.probe.project, case))
            self.ran.append(ran)
            reached = self.probe.take()
            if ran.result.verdict is Verdict.PASSED:
                self.passing.append(ran)
                for mutant in reached | self._unseen_by_probe(ran):
                    self.reaching[mutant].append(ran)

    def _unseen_by_probe(self, ran: Ran) -> set[Mutant]:
        # A trace shows every rule, and a run that failed may have met the limit on work.
        if any(each.trace is not None or each.errors for each in ran.observations):
            return set(self.mutants)
        if b'"is":"Named"' in to_json(ran.case):  # the case itself uses a named condition
            return {each for each in self.mutants if each.file == CONDITIONS_FILE}
        return set()

    @cached_property
    def prover(self) -> "Prover":
        from workbench.core.analysis.solver import Budget, Prover, Stance

        budget = Budget(HARD_QUESTIONS)
        return Prover(self.project, self.ruleset, Stance.TEST, self.now, budget, cases=self.cases)

    @property
    def is_over_budget(self) -> bool:
        return "prover" in vars(self) and self.prover.budget.is_spent

    def play(self, scenario: Scenario, project: ParsedProject | None = None) -> Observation:
        project = project or self.project
        return play(project, project.rulesets[self.ruleset.name], scenario)

    def known_scenarios(self) -> Iterator[Scenario]:
        yield from (scenario_of(each) for ran in self.passing for each in ran.observations)
        yield from (scenario for scenario, _ in self._witnesses)

    def fates(self, progress: Progress) -> Fates:
        killed = equivalent = 0
        survivors: dict[Mutant, Scenario | None] = {}
        for done, mutant in enumerate(self.mutants):
            progress(done, len(self.mutants), f"Changing {mutant.rule}")
            project = mutant.build()
            is_killed, witness = self._against_cases(mutant, project)
            is_equivalent = False
            if not is_killed and witness is None:
                is_equivalent, witness = self._against_solver(mutant, project)
            killed += is_killed
            equivalent += is_equivalent
            if not is_killed and not is_equivalent:
                survivors[mutant] = witness
        self._share_witnesses(survivors)
        return Fates(killed, equivalent, survivors)

    def _against_cases(
        self, mutant: Mutant, project: ParsedProject
    ) -> tuple[bool, Scenario | None]:
        """A case whose outcome changes, and that passes all the same, is a witness for free."""
        witness = None
        for ran in self.reaching.get(mutant, ()):
            again = Ran(ran.case, run_offline(project, ran.case))
            if kills(*again):
                return True, None
            for before, after in zip(ran.observations, again.observations, strict=False):
                if witness is None and differ(before, after):
                    scenario = scenario_of(before)
                    witness = scenario if self._tells_apart(project, scenario) else None
        return False, witness

    def _tells_apart(self, project: ParsedProject, scenario: Scenario) -> bool:
        before = self.play(scenario)
        return not failed_in_a_table(before) and differ(before, self.play(scenario, project))

    def _against_solver(
        self, mutant: Mutant, project: ParsedProject
    ) -> tuple[bool, Scenario | None]:
        from workbench.core.analysis.solver import SearchOutcome

        # The latest were found for the same rule, or its neighbour.
        for scenario, before in self._witnesses[: -_RECENT_WITNESSES - 1 : -1]:
            if differ(before, self.play(scenario, project)):
                return False, self._nearest(project, scenario)
        for guess in guesses(self.project, mutant, self._starting_points(mutant)):
            if self._tells_apart(project, guess):
                return False, self._kept(project, guess)
        found = self.prover.telling_apart(project, lambda s: self._tells_apart(project, s))
        witness = found.scenario and self._kept(project, found.scenario)
        return found.outcome is SearchOutcome.IMPOSSIBLE, witness

    def _nearest(self, mutant: ParsedProject, witness: Scenario) -> Scenario:
        return self.cases.nearest(witness, partial(self._tells_apart, mutant))

    def _kept(self, mutant: ParsedProject, witness: Scenario) -> Scenario:
        witness = self._nearest(mutant, witness)
        self._witnesses.append((witness, self.play(witness)))
        return witness

    def _starting_points(self, mutant: Mutant) -> Iterator[Scenario]:
        """First the cases in which its rule matched."""
        seen = [ran.observations[0] for ran in self.passing]
        seen += (observed for _, observed in self._witnesses[-_STARTING_POINTS:])
        nearest = sorted(seen, key=lambda observed: mutant.rule not in observed.rules)
        return map(scenario_of, nearest[:_STARTING_POINTS])

    def _share_witnesses(self, survivors: dict[Mutant, Scenario | None]) -> None:
        """Where the solver could not decide, the witness of another mutant may still do."""
        undecided = [mutant for mutant, witness in survivors.items() if witness is None]
        for scenario, before in self._witnesses if undecided else ():
            reached = self.reached_by(scenario)
            for mutant in (each for each in undecided if each in reached and not survivors[each]):
                if differ(before, self.play(scenario, project := mutant.build())):
                    survivors[mutant] = self._nearest(project, scenario)

    def reached_by(self, scenario: Scenario) -> set[Mutant]:
        observed = self.play(scenario, self.probe.project)
        reached = self.probe.take()
        return set(self.mutants) if observed.errors else reached
