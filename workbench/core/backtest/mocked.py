"""Effects for a row of a file: mocks answer, and nothing is ever made up."""

from datetime import datetime

from msgspec.structs import replace

from workbench.core.backtest.comparing import Departs
from workbench.core.backtest.question import Question
from workbench.core.language.keys import overlap, read
from workbench.core.language.values import Context, same, show
from workbench.core.model.definitions import Action, Tier
from workbench.core.model.effects import CannotRun, Halt
from workbench.core.model.observation import Call, How, HumanAnswer, Observation
from workbench.core.model.project import ParsedProject
from workbench.core.testing.sandbox import Sandbox


class Mocked(Sandbox):
    """The effects of one row's execution, which only the question's mocks answer.

    An action with no mock is passed over only if nothing can depend on what it would give. A
    simulation is no answer either: a dataset has no records for it to work on.

    `original` is the first version's execution, when this is the second's.
    """

    def __init__(
        self,
        project: ParsedProject,
        question: Question,
        given: Context,
        moment: datetime,
        original: Observation | None = None,
    ) -> None:
        super().__init__(project, moment, question.mocks)
        self._question, self._given, self._original = question, given, original
        self._made: list[Call] = []

    def call(self, action: Action, inputs: Context) -> Call:
        made = Call(action.name, inputs, None, None, action.tier, How.STUBBED)
        self._made.append(made)
        try:
            call = super().call(replace(action, simulate=None), inputs)
            if call.how is How.STUBBED and self._needs_answer(action):
                mock = {"action": action.name, "outputs": {}}
                raise CannotRun(f"The action {action.name} has no mock.", mock)
        except CannotRun:
            if action.tier is not Tier.READ_ONLY and self._is_new(made):
                raise Departs(f"call {action.name} with {show(inputs)}", made) from None
            raise
        return call

    def ask_person(self, name: str, prompt: str) -> HumanAnswer:
        try:
            return super().ask_person(name, prompt)
        except CannotRun:
            if self._original and not any(
                isinstance(each, HumanAnswer) and each.name == name
                for each in self._original.journal
            ):
                entry = HumanAnswer(name, prompt, {}, How.STUBBED)
                raise Departs(f"ask a person ({name}) {show(prompt)}", entry) from None
            raise

    def _is_new(self, made: Call) -> bool:
        def times(calls: list[Call]) -> int:
            return sum(c.name == made.name and same(c.inputs, made.inputs) for c in calls)

        return self._original is not None and times(self._made) > times(self._original.calls)

    def _needs_answer(self, action: Action) -> bool:
        question, reach = self._question, self.project.reach(self._question.ruleset)
        watched = (*question.compared, *question.counted)
        if action.simulate or (action.outputs and not question.compared):
            return True
        if action.outputs:
            needed = (*watched, *reach.reads, *reach.declared)
            return any(overlap(key, each) for key in action.outputs for each in needed)
        if action.tier is Tier.READ_ONLY:  # it is called for its answer, whatever that replaces
            return True
        # One that declares no outputs is taken to give what nothing else could have.
        supplied = (*reach.declared, *reach.writes)
        return any(
            read(self._given, key) is None and not any(overlap(key, each) for each in supplied)
            for key in (*reach.awaited, *watched)
        )


def unanswered(halt: Halt) -> tuple[str, Context | None]:
    """Why an execution stopped, less the advice for a case, and the mock that it lacks."""
    mock = halt.missing_mock if isinstance(halt, CannotRun) else None
    return str(halt).partition(" Add under mocks: ")[0], mock
