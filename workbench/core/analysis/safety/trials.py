"""What the checks of one rule set share: the solver, the examples, and how a verdict is put."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety.doors import open_doors
from workbench.core.analysis.safety.evidence import Evidence
from workbench.core.analysis.safety.inputs import draw
from workbench.core.analysis.safety.invariants import valid_input
from workbench.core.analysis.safety.sampling import scenarios
from workbench.core.analysis.scenarios import Scenario, case_document, play
from workbench.core.analysis.shrinking import shrink
from workbench.core.analysis.solver import Budget, Outcome, Prover, Result, Stance
from workbench.core.formats.cases import read_case
from workbench.core.language.intake import take_context
from workbench.core.language.values import Context
from workbench.core.language.wording import count
from workbench.core.model.cases import ActionMock, AiMock, Case, Mock
from workbench.core.model.definitions import Mode, RuleSet
from workbench.core.model.observation import AiAnswer, Call, How, Observation
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import Project
from workbench.core.model.results import Verdict
from workbench.core.testing.runner import RunOptions, run_case


class Fault(NamedTuple):
    """`expected` is what a case would have to expect to show it, if a case can."""

    message: str
    expected: Context | None


Test = Callable[[Scenario], Fault | None]

# So that a hard question ends by its count of steps, which is the same on every machine.
_PATIENCE = 12
_CUT_OFF = (
    "The solver was cut off by the clock, and with more time might have broken it. It held on {}. "
    "Check again when the machine is less busy, or make the rules that it is about simpler."
)


@dataclass
class Trial:
    project: Project
    ruleset: RuleSet
    evidence: Evidence
    now: datetime
    seed: int
    examples: int
    # What broke a check, or met an invariant's `when`: good places for later checks to start.
    witnesses: list[Scenario] = field(default_factory=list)

    @cached_property
    def prover(self) -> Prover:
        return Prover(
            self.project, self.ruleset, Stance.PROOF, self.now, Budget(patience=_PATIENCE)
        )

    @cached_property
    def drawn(self) -> list[Scenario]:
        strategy = scenarios(self.project, self.ruleset, self.now)
        return list(filter(self.is_valid, draw(strategy, self.seed, self.examples)))

    @cached_property
    def from_cases(self) -> list[tuple[str, Scenario]]:
        """The valid input of each step of each case, with the case's id."""
        found = []
        for case in self.evidence.cases:
            for step in case.steps:
                if valid_input(self.project, self.ruleset, step.input.context) is not None:
                    context = take_context(step.input.context, self.project.zone)
                    scenario = Scenario(context, case.as_of or self.now, self._answers(case))
                    found.append((case.case_id, scenario))
        return found

    def _answers(self, case: Case) -> tuple[Mock, ...]:
        """Its mocks, and what its records and a live model gave. No action fails."""
        mocks = [m for m in case.mocks if not (isinstance(m, ActionMock) and m.error is not None)]
        is_open = case.allow_live_ai or case.fixtures.records
        for seen in self.evidence.observations(case) if is_open else ():
            for entry in seen.journal:
                if isinstance(entry, Call) and entry.how is How.SIMULATED:
                    mocks.append(ActionMock(entry.name, entry.outputs or {}, times=1))
                elif isinstance(entry, AiAnswer) and entry.how is How.LIVE:
                    mocks.append(AiMock(entry.key, entry.matches, entry.question))
        return tuple(mocks)

    def is_valid(self, scenario: Scenario) -> bool:
        return valid_input(self.project, self.ruleset, scenario.context) is not None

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
        shown: Callable[[Scenario], Scenario] = lambda scenario: scenario,
    ) -> SafetyCheck:
        """Broken, else proved, else tested. `shown` turns what was tried into what is reported."""
        known = [solved.scenario] if solved.scenario else []
        known += (scenario for _, scenario in self.from_cases)
        is_proved = solved.outcome is Outcome.IMPOSSIBLE and self.ruleset.mode is Mode.SEQUENTIAL
        tried = [] if is_proved or solved.scenario else list(examples())
        if found := next(filter(test, known + tried), None):
            small = self.smallest(found, test, shown)
            fault = test(small)
            assert fault
            return self.broken(name, fault, shown(small))
        if is_proved:
            return self.verdict(name, CheckStatus.PROVED, f"On every valid input, {claim}.")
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

    def smallest(
        self, scenario: Scenario, test: Test, shown: Callable[[Scenario], Scenario]
    ) -> Scenario:
        """Never into a run that fails for another reason: its case could not be made to pass."""
        may_fail = bool(self.play(shown(scenario)).errors)

        def still(smaller: Scenario) -> bool:
            is_same = self.is_valid(smaller) and test(smaller) is not None
            return is_same and (may_fail or not self.play(shown(smaller)).errors)

        return shrink(scenario, still)

    def broken(self, name: str, fault: Fault, scenario: Scenario) -> SafetyCheck:
        self.witnesses.append(scenario)
        message = " ".join([fault.message, *open_doors(self.project, self.ruleset, scenario)])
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
