"""Effects that execute no action: each call is answered from a case's mocks and fixtures."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import TypeVar

from workbench.core.faults import BadValue
from workbench.core.language.intake import take_context
from workbench.core.language.logic import compile_condition
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import Context, Value, show
from workbench.core.model.cases import ActionMock, AiMock, Fixtures, HumanMock, Mock
from workbench.core.model.definitions import Action
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import (
    AiAnswer,
    Call,
    Entry,
    How,
    HumanAnswer,
    Usage,
    total_usage,
)
from workbench.core.model.outside import Outside
from workbench.core.model.project import ParsedProject
from workbench.core.rules.asking import yes_or_no
from workbench.core.testing.record_store import RecordStore

_NO_FIXTURES = Fixtures()
M = TypeVar("M", ActionMock, AiMock, HumanMock)


class Sandbox:
    def __init__(
        self,
        project: ParsedProject,
        moment: datetime,
        mocks: tuple[Mock, ...] = (),
        fixtures: Fixtures | None = None,
        outside: Outside | None = None,
        live_ai: bool = False,
    ) -> None:
        self.project = project
        self.moment = moment
        self.mocks = mocks
        self.outside = outside
        self.live_ai = live_ai
        self.usage: Usage | None = None
        self.files = dict(fixtures.files) if fixtures else {}
        self.warnings: list[str] = []
        self.used: Counter[int] = Counter()
        self.store = RecordStore(project, fixtures or _NO_FIXTURES)

    def now(self) -> datetime:
        return self.moment

    def call(self, action: Action, inputs: Context) -> Call:
        def answered(how: How, outputs: Context | None = None, error: str | None = None) -> Call:
            return Call(action.name, inputs, outputs, error, action.tier, how)

        fitting = self._fitting(
            ActionMock, lambda m: m.action == action.name and self._meets(m, inputs)
        )
        if mock := self._take(fitting):
            if mock.error is not None:
                return answered(How.MOCKED, error=mock.error)
            return answered(How.MOCKED, self._outputs(mock))
        if fitting:
            raise _missing(
                f"The mocks of {action.name} are all used up.", action=action.name, outputs={}
            )
        if action.simulate is None:
            return answered(How.STUBBED)
        try:
            outputs = self.store.simulate(action, inputs, self.moment, self.outside)
        except BadValue as fault:
            return answered(How.SIMULATED, error=str(fault))
        return answered(How.SIMULATED, outputs)

    def ask_model(self, key: str, question: str, value: Value) -> AiAnswer:
        fitting = self._fitting(AiMock, lambda m: m.key == key and m.question in (None, question))
        if mock := self._take(fitting):
            return AiAnswer(key, question, mock.matches, How.MOCKED)
        if self.live_ai and not fitting:
            matches, answer = yes_or_no(self.project, self.outside, question, value)
            self.usage = total_usage([self.usage, answer.usage])
            return AiAnswer(key, question, matches, How.LIVE)
        raise _missing(f"The ai clause on {key} ({question}) has no mock.", ai=key, matches=True)

    def ask_person(self, name: str, prompt: str) -> HumanAnswer:
        if mock := self._take(self._fitting(HumanMock, lambda m: m.name == name)):
            return HumanAnswer(name, prompt, self._outputs(mock), How.MOCKED)
        raise _missing(f"The human step {name} has no mock.", human=name, outputs={})

    def unused(self, own: tuple[Mock, ...]) -> Iterator[str]:
        """A sentence for each of these, the first of its mocks, that has answered nothing."""
        for at, mock in enumerate(own):
            match mock:
                case ActionMock(name) | AiMock(name) | HumanMock(name) if not self.used[at]:
                    where = f" on line {mock.line}" if mock.line else ""
                    yield f"The mock of {name}{where} was never used."

    def _fitting(self, kind: type[M], fits: Callable[[M], bool]) -> list[tuple[int, M]]:
        return [(at, m) for at, m in enumerate(self.mocks) if isinstance(m, kind) and fits(m)]

    def _take(self, fitting: Iterable[tuple[int, M]]) -> M | None:
        for at, mock in fitting:
            if mock.times is None or self.used[at] < mock.times:
                self.used[at] += 1
                return mock
        return None

    def _meets(self, mock: ActionMock, inputs: Context) -> bool:
        if mock.when is None:
            return True
        test = compile_condition(mock.when, self.project.conditions)
        scope = FixedScope(inputs, self.project.zone, self.moment)
        fits = test(scope) is True
        self.warnings += (f"In the mock of {mock.action}: {each}" for each in scope.warnings)
        return fits

    def _outputs(self, mock: ActionMock | HumanMock) -> Context:
        try:
            return take_context(mock.outputs, self.project.zone)
        except BadValue as fault:
            raise CannotRun(f"In the outputs of the mock on line {mock.line}: {fault}.") from None


def mock_for(entry: Entry, times: int | None = None) -> ActionMock | AiMock | HumanMock:
    """The mock that would give this answer again."""
    if isinstance(entry, AiAnswer):
        return AiMock(entry.key, entry.matches, entry.question, times)
    if isinstance(entry, HumanAnswer):
        return HumanMock(entry.name, entry.outputs, times)
    return ActionMock(entry.name, entry.outputs or {}, entry.error, times=times)


def _missing(reason: str, **mock: Value) -> CannotRun:
    return CannotRun(f"{reason} Add under mocks: {show(mock, 500)}", mock)
