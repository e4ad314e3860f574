"""What the checks of one rule set share: the solver, the examples, and how a verdict is put."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import cycle

from hypothesis import strategies as st
from msgspec.structs import replace

from workbench.core.analysis.assumptions import resting_on
from workbench.core.analysis.nearness import CaseInputs, scenarios_in
from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety.case_runs import CaseRuns
from workbench.core.analysis.safety.inputs import Inputs, draw, hints_of, nested, rules_in_reach
from workbench.core.analysis.safety.invariants import Breach
from workbench.core.analysis.scenarios import Scenario, accepted, case_document, play
from workbench.core.analysis.shrinking import plainest, shrink
from workbench.core.analysis.solver import Budget, Prover, Result, SearchOutcome, Stance
from workbench.core.formats.cases import read_case
from workbench.core.language.conditions import ALWAYS
from workbench.core.language.intake import take_context
from workbench.core.language.keys import flatten, overlap
from workbench.core.language.logic import condition_keys
from workbench.core.language.values import Context, ValueType
from workbench.core.language.wording import count
from workbench.core.model.cases import ActionMock, AiMock, Case, HumanMock, Mock
from workbench.core.model.definitions import SIMULATED_OUTPUTS, Mode, RuleSet
from workbench.core.model.expectations import Assertion
from workbench.core.model.observation import AiAnswer, Call, How, Observation
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import Verdict
from workbench.core.rules.admitting import admission_of
from workbench.core.testing.runner import RunOptions, run_case


def unintended_inputs(
    project: ParsedProject, ruleset: RuleSet, scenario: Scenario
) -> Iterator[str]:
    """Says so when a counterexample came in by a way that the author may not know is open.

    The scenario is shrunk, so each key in it is needed.
    """
    reach = project.reach(ruleset.name)
    for key in flatten(scenario.context):
        if _among(key, reach.declared):
            continue
        remedy = f"Close that door with a first rule that sets {key} to null"
        if _among(key, reach.writes):
            remedy += ", or by declaring the rule set's inputs"
        else:
            remedy += ". If it is meant to be an input, declare it with the values that it may have"
        yield f"It needs the undeclared key {key}, which any caller can send. {remedy}."
    answers = (m for m in scenario.mocks if isinstance(m, HumanMock) and not reach.answers[m.name])
    for name, key in dict.fromkeys((m.name, key) for m in answers for key in flatten(m.outputs)):
        if _among(key, {*reach.declared, *reach.writes}):
            yield (
                f"It needs the person at {name} to override {key}, and an answer may set any key. "
                "Close that door by declaring the step's outputs, by deciding before that step, "
                f"or by setting or checking {key} again after it."
            )


def _among(key: str, others: Collection[str]) -> bool:
    return any(overlap(key, other) for other in others)


Mocks = st.SearchStrategy[tuple[Mock, ...]]


def scenarios(
    project: ParsedProject, ruleset: RuleSet, now: datetime
) -> st.SearchStrategy[Scenario]:
    """Each is whole: an input, a moment, and every answer from outside."""
    reach = project.reach(ruleset.name)
    inputs = Inputs(hints_of(project, ruleset), project.zone, now)
    named = sorted(reach.reads | _named_by_invariants(project, ruleset))
    written = reach.writes - SIMULATED_OUTPUTS
    own = _apart(named, [*ruleset.inputs, *written])
    inside = [key for key in named if _is_inside_an_object(key, ruleset)]
    unsupplied = _apart(own, reach.declared)
    fields = {key: reach.declared[key] for key in _apart(reach.declared, written)} | ruleset.inputs

    def sent(keys: Iterable[str]) -> list[str]:
        """Those that a caller may send. An example with another would try no rule."""
        admission = admission_of(project, ruleset)
        return [key for key in keys if not admission.faults(nested([(key, True)]))]

    def intruding(given: st.SearchStrategy[Context], keys: list[str]) -> st.SearchStrategy[Context]:
        """Now and then with a key or two that nobody meant to be given."""
        if not keys:
            return given
        pairs = st.one_of(*(st.tuples(st.just(key), inputs.anything(key)) for key in keys))
        extra = st.integers(0, 3).flatmap(lambda n: st.lists(pairs, max_size=2 * (n == 3)))
        return st.tuples(given, extra).map(lambda two: nested([*flatten(two[0]).items(), *two[1]]))

    mocks: list[Mocks] = [
        _twice(st.builds(AiMock, st.just(key), st.booleans(), st.just(question)))
        for key, question in sorted(reach.questions)
    ]
    for name in sorted(reach.humans):
        if outputs := reach.answers[name]:
            answers = inputs.contexts(outputs)
        else:
            answers = intruding(inputs.contexts({}, unsupplied), named)
        mocks.append(_twice(st.builds(HumanMock, st.just(name), answers)))
    for action in (project.actions[each] for each in reach.automations if each in project.actions):
        results = inputs.contexts(action.outputs, () if action.outputs else unsupplied)
        mocks.append(_twice(st.builds(ActionMock, st.just(action.name), results)))
    return st.builds(
        Scenario,
        intruding(
            inputs.contexts({key: fields[key] for key in sent(fields)}, sent(unsupplied + inside)),
            sent(_apart(named, ruleset.inputs)),
        ),
        _moments(project, ruleset, now),
        st.tuples(*mocks).map(lambda groups: tuple(mock for each in groups for mock in each)),
    )


def _twice(mock: st.SearchStrategy[AiMock | HumanMock | ActionMock]) -> Mocks:
    """Whoever is asked again may answer otherwise."""
    return st.tuples(mock) | st.tuples(mock.map(lambda first: replace(first, times=1)), mock)


def _apart(keys: Iterable[str], others: Collection[str]) -> list[str]:
    return [key for key in keys if not _among(key, others)]


def _is_inside_an_object(key: str, ruleset: RuleSet) -> bool:
    holders = [name for name in ruleset.inputs if key.startswith(name + ".")]
    is_open = all(ruleset.inputs[name].type is ValueType.OBJECT for name in holders)
    return bool(holders) and is_open and key not in ruleset.inputs


def _named_by_invariants(project: ParsedProject, ruleset: RuleSet) -> set[str]:
    conditions = [each.when for each in ruleset.invariants] + [
        each.condition
        for invariant in ruleset.invariants
        for each in invariant.expected.expectations
        if isinstance(each, Assertion)
    ]
    return {key for each in conditions for key in condition_keys(each, project.conditions)}


def _moments(
    project: ParsedProject, ruleset: RuleSet, now: datetime
) -> st.SearchStrategy[datetime]:
    rules = rules_in_reach(project, ruleset.name)
    edges = sorted({edge for rule in rules for edge in (rule.effective, rule.expires) if edge})
    around = [edge - timedelta(seconds=before) for edge in edges for before in (0, 1)]
    later = st.integers(0, 24 * 730).map(lambda hours: now + timedelta(hours=hours))
    return st.sampled_from([now, *around]) | later


Test = Callable[[Scenario], Breach | None]
Showing = Callable[[Scenario], Scenario]  # turns what was tried into what is reported
# So that a hard question ends by its count of steps, which is the same on every machine.
_PATIENCE = 12
_CUT_OFF = (
    "The solver was cut off by the clock, and with more time might have broken it. It held on {}. "
    "Check again when the machine is less busy, or make the rules that it is about simpler."
)


@dataclass
class Checker:
    """What the safety checks of one rule set share: its cases, the solver and the sampler."""

    project: ParsedProject
    ruleset: RuleSet
    evidence: CaseRuns
    now: datetime
    seed: int
    examples: int
    # What broke a check, or met an invariant's `when`: good places for later checks to start.
    witnesses: list[Scenario] = field(default_factory=list)

    @cached_property
    def prover(self) -> Prover:
        cases = CaseInputs(self.project, self.ruleset, scenarios_in(self.evidence.cases, self.now))
        budget = Budget(patience=_PATIENCE)
        return Prover(self.project, self.ruleset, Stance.PROOF, self.now, budget, cases=cases)

    @cached_property
    def drawn(self) -> list[Scenario]:
        strategy = scenarios(self.project, self.ruleset, self.now)
        drawn = draw(strategy, self.seed, self.examples)
        return list(filter(self.is_valid, self._assuming(drawn) if self.ruleset.assume else drawn))

    def _assuming(self, drawn: list[Scenario]) -> Iterator[Scenario]:
        """Few inputs meet a narrow assumption, so the others borrow its keys from one that does."""
        lenders = [each for _, each in self.from_cases] + list(filter(self.is_valid, drawn))
        if not lenders and (found := self.prover.meeting(ALWAYS, self.is_valid).scenario):
            lenders.append(found)
        keys = [condition_keys(each.that, {}) for each in self.ruleset.assume]
        for scenario, lender in zip(drawn, cycle(lenders), strict=False):
            for own in keys:
                if self.is_valid(scenario):
                    break
                lent = {n: lender.context.get(n) for n in sorted(key.split(".")[0] for key in own)}
                context = {k: v for k, v in (scenario.context | lent).items() if v is not None}
                scenario = replace(scenario, context=context)
            yield scenario

    @cached_property
    def from_cases(self) -> list[tuple[str, Scenario]]:
        """The valid input of each step of each case, with the case's id."""
        found = []
        for case in self.evidence.cases:
            for step in case.steps:
                if self.is_valid(Scenario(step.input.context, case.as_of or self.now)):
                    context = take_context(step.input.context, self.project.zone)
                    scenario = Scenario(context, case.as_of or self.now, self._answers(case))
                    found.append((case.case_id, scenario))
        return found

    def _answers(self, case: Case) -> tuple[Mock, ...]:
        """Its mocks, and what its records and a live model gave. No action fails."""
        mocks = [m for m in case.mocks if not (isinstance(m, ActionMock) and m.error is not None)]
        is_open = case.allow_live_ai or case.fixtures.records or case.fixtures.record_files
        for seen in self.evidence.observations(case) if is_open else ():
            for entry in seen.journal:
                if isinstance(entry, Call) and entry.how is How.SIMULATED:
                    mocks.append(ActionMock(entry.name, entry.outputs or {}, times=1))
                elif isinstance(entry, AiAnswer) and entry.how is How.LIVE:
                    mocks.append(AiMock(entry.key, entry.matches, entry.question))
        return tuple(mocks)

    def is_valid(self, scenario: Scenario) -> bool:
        return accepted(self.project, self.ruleset, scenario) is not None

    def play(self, scenario: Scenario, trace: bool = False) -> Observation:
        return play(self.project, self.ruleset, scenario, trace)

    def verdict(self, name: str, status: CheckStatus, message: str, tried: int = 0) -> SafetyCheck:
        # What the solver had time to find also seeds the examples of later checks.
        if status is CheckStatus.TESTED and self.prover.budget.was_cut_off:
            status, message = CheckStatus.NOT_DECIDED, _CUT_OFF.format(count(tried, "example"))
        return SafetyCheck.of(self.ruleset, name, status, message, tried)

    def decide(
        self,
        name: str,
        claim: str,
        test: Test,
        solved: Result,
        examples: Callable[[], Iterable[Scenario]],
        shown: Showing = lambda scenario: scenario,
    ) -> SafetyCheck:
        """Broken, else proved, else tested."""
        known = [solved.scenario] if solved.scenario else []
        known += (scenario for _, scenario in self.from_cases)
        is_proved = (
            solved.outcome is SearchOutcome.IMPOSSIBLE and self.ruleset.mode is Mode.SEQUENTIAL
        )
        tried = [] if is_proved or solved.scenario else list(examples())
        if found := next(filter(test, known + tried), None):
            return self.broken(name, found, test, shown)
        if is_proved:
            message = f"On every valid input, {claim}.{resting_on(self.ruleset)}"
            return self.verdict(name, CheckStatus.PROVED, message)
        why = "it was not decided by the solver"
        if self.ruleset.mode is Mode.INFERENCE:
            why = "inference mode is not decided by the solver"
        if not tried:
            message = (
                f"Neither proved nor tested: {why}, and no example was a valid input that the "
                "check is about. Add a case with such an input, or try more examples."
            )
            return self.verdict(name, CheckStatus.NOT_DECIDED, message)
        message = f"On {count(len(tried), 'example')}, {claim}. It is only tested: {why}."
        return self.verdict(name, CheckStatus.TESTED, message, len(tried))

    def broken(
        self, name: str, found: Scenario, test: Test, shown: Showing, opening: str = ""
    ) -> SafetyCheck:
        """Shrunk, but never into a run that fails for another reason: its case could never pass."""
        may_fail = bool(self.play(shown(found)).errors)

        def still(smaller: Scenario) -> bool:
            is_same = self.is_valid(smaller) and test(smaller) is not None
            return is_same and (may_fail or not self.play(shown(smaller)).errors)

        small = plainest(found, still, self.prover.cases)
        fault, scenario = test(small), shown(small)
        assert fault
        self.witnesses.append(scenario)
        notes = unintended_inputs(self.project, self.ruleset, shown(shrink(small, still)))
        message = " ".join([opening + fault.message, *notes])
        return replace(
            self.verdict(name, CheckStatus.BROKEN, message),
            counterexample=scenario.context,
            case=self._case(name, scenario, fault.expected) if fault.expected else None,
        )

    def _case(self, name: str, scenario: Scenario, expected: Context) -> Context | None:
        """Offered only once it has been seen to load and to fail."""
        document = case_document(scenario, self.project, self.ruleset, f"safety-{name}", expected)
        try:
            case = read_case(self.project, self.ruleset.name, document)
        except ProblemsError:
            return None
        fails = run_case(self.project, case, RunOptions()).verdict is Verdict.FAILED
        return document if fails else None
