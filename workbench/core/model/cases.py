"""A test case, with its folder's defaults already folded in."""

from collections.abc import Callable
from datetime import datetime

from msgspec.structs import replace

from workbench.core.language.conditions import Condition, Record, Variant
from workbench.core.language.values import Context, Value
from workbench.core.model.expectations import AnyExpectation, Expected

REAL_TOOLS = (
    "this assistant runs its own tools, for real, so action mocks and fixtures would not be used. "
    "Remove them."
)


class ActionMock(Variant, frozen=True):
    action: str
    outputs: Context = {}
    error: str | None = None
    when: Condition | None = None
    times: int | None = None
    line: int = 0


class AiMock(Variant, frozen=True):
    key: str
    matches: bool
    question: str | None = None
    times: int | None = None
    line: int = 0


class HumanMock(Variant, frozen=True):
    name: str
    outputs: Context = {}
    times: int | None = None
    line: int = 0


class ScriptedTurn(Record, frozen=True, omit_defaults=True):
    call: str | None = None
    inputs: Context = {}
    reply: str | None = None


class ModelMock(Variant, frozen=True):
    script: tuple[ScriptedTurn, ...]
    line: int = 0


Mock = ActionMock | AiMock | HumanMock | ModelMock


class Actor(Record, frozen=True, omit_defaults=True):
    id: str = ""
    roles: tuple[str, ...] | None = None


class Input(Record, frozen=True, omit_defaults=True):
    """A case's input. The context is as it was given; an execution converts it to the declared
    types."""

    context: Context = {}
    message: str | None = None
    actor: Actor | None = None
    execution_path: str | None = None


class Response(Record, frozen=True, omit_defaults=True):
    """An entry of `answers` or `approvals`: a value for the question that meets `when`."""

    value: Value
    when: Condition | None = None


class CaseStep(Record, frozen=True, omit_defaults=True):
    input: Input = Input()
    expected: Expected = Expected()
    answers: tuple[Response, ...] = ()
    approvals: tuple[Response, ...] = ()


class SimulatedUser(Record, frozen=True, omit_defaults=True):
    """A model plays the user. Without a `connection` it is the project's `ai`."""

    goal: str
    max_turns: int = 10
    connection: str | None = None
    line: int = 0


class Fixtures(Record, frozen=True, omit_defaults=True):
    records: dict[str, list[Context]] = {}
    files: dict[str, str] = {}
    record_files: dict[str, str] = {}  # for each collection that is in a file, its path


class Repeat(Record, frozen=True):
    times: int
    must_pass: int


class Case(Record, frozen=True, omit_defaults=True):
    automation: str
    case_id: str
    steps: tuple[CaseStep, ...]
    suite: str = ""
    file: str = ""
    line: int = 0
    description: str = ""
    tags: tuple[str, ...] = ()
    metadata: Value = None
    skip: str | None = None
    as_of: datetime | None = None
    allow_live_ai: bool = False
    repeat: Repeat | None = None
    fixtures: Fixtures = Fixtures()
    mocks: tuple[Mock, ...] = ()
    continues: str | None = None  # the caseId whose conversation it goes on with
    inherited_mocks: int = 0  # how many of the last mocks are from _defaults.yaml
    replay: bool = False  # it is answered from its recording, unless the run records
    overall: Expected | None = None  # beside `steps` or `user`: judged on all turns together
    # With one, the only step holds what is written beside it, and expects nothing.
    user: SimulatedUser | None = None

    @property
    def all_expected(self) -> list[Expected]:
        """Each step's, then the overall one."""
        own = [step.expected for step in self.steps]
        return [*own, self.overall] if self.overall else own

    @property
    def expectations(self) -> list[AnyExpectation]:
        return [each for expected in self.all_expected for each in expected.expectations]

    def keeping(self, keeps: Callable[[AnyExpectation], bool]) -> "Case":
        """The case with only those of its expectations."""

        def kept(expected: Expected) -> Expected:
            return replace(expected, expectations=tuple(filter(keeps, expected.expectations)))

        steps = tuple(replace(step, expected=kept(step.expected)) for step in self.steps)
        return replace(self, steps=steps, overall=self.overall and kept(self.overall))

    @property
    def own_mocks(self) -> tuple[Mock, ...]:
        return self.mocks[: len(self.mocks) - self.inherited_mocks]

    @property
    def is_scripted(self) -> bool:
        """A script stands in for the model, so it proves the guards and not the model."""
        return bool(self.mocks) and any(isinstance(mock, ModelMock) for mock in self.mocks)

    @property
    def has_stand_ins(self) -> bool:
        mocked = bool(self.mocks) and any(isinstance(mock, ActionMock) for mock in self.mocks)
        return mocked or self.fixtures != Fixtures()
