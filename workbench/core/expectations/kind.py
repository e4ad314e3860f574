"""The registry of expectations, what a kind says of itself, and what can be judged."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from workbench.core.expectations.findings import Finding, unjudged
from workbench.core.language.conditions import Clause, Condition
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import Value
from workbench.core.model.channels import Channel, Extent, Sight
from workbench.core.model.definitions import Automation
from workbench.core.model.effects import CannotRun
from workbench.core.model.expectations import AnyExpectation, Calls, Plain
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import RowStatus
from workbench.core.plugins import BrokenPlugin, Registry
from workbench.core.shapes.basic import NAME, PHRASE, Shape

E = TypeVar("E", bound=AnyExpectation)
K = TypeVar("K", bound="type[ExpectationKind[Any]]")
Formula = Any  # a truth in the solver's terms


class Claim(Enum):
    """What an expectation claims. Which result still stands when only a part was seen."""

    PRESENCE = auto()  # a pass: what was found stays found
    ABSENCE = auto()  # a failure: what contradicts it stays there
    WHOLE = auto()  # neither


class Across(Enum):
    """How an expectation reads several turns."""

    JOINT = auto()  # as their one joint observation
    LAST = auto()  # the last turn alone
    SOME = auto()  # jointly, and it must also hold in one turn by itself
    EVERY = auto()  # jointly, and it must also hold in each turn by itself


class Layout(Enum):
    """How a kind is written under its key."""

    ONE = auto()
    LIST = auto()  # a row for each member
    MAPPING = auto()  # a row for each entry


class ExpectationTopic(Enum):
    """The menu of the form that offers it."""

    REPLY = auto()
    TOOLS = auto()
    RUN = auto()


@dataclass(frozen=True)
class FormEntry:
    """The one field that a form shows for a kind.

    `picks` and `suggests` name lists in the editor's vocabulary, `options` makes it a choice,
    `reads` is text, texts, command or value, and `repeats` gives each member of a list its own
    line. `or_text` is the label under which a choice also takes a text.
    """

    icon: str
    topic: ExpectationTopic = ExpectationTopic.RUN
    repeats: bool = False
    start: Value = ""
    reads: str = "text"
    picks: str = ""
    suggests: str = ""
    example: str = ""
    style: str = "wide"
    options: Mapping[str, str] | None = None
    or_text: str = ""


@dataclass(slots=True)
class JudgedRun:
    """What is being judged. `grades` are the findings of models and scripts, made beforehand.

    With `turns`, `observed` is those turns together.
    """

    project: ParsedProject
    automation: Automation
    observed: Observation
    grades: Mapping[str, Finding] = field(default_factory=dict)
    turns: Sequence[Observation] = ()

    def scope(self) -> FixedScope:
        assert self.observed.as_of is not None
        return FixedScope(self.observed.context, self.project.zone, self.observed.as_of)


class SymbolicRun(Protocol):
    """A rule set's run on every input at once. No answer is true where the judge would say no."""

    def holds(self, condition: Condition) -> Formula: ...

    def has(self, key: str, clause: Clause) -> Formula: ...

    def is_empty(self, key: str) -> Formula: ...

    def matched(self, rule: str, wanted: bool) -> Formula: ...

    def called(self, action: str, wanted: bool) -> Formula: ...

    def calls_fit(self, expectation: Calls) -> Formula: ...

    def called_in_order(self, actions: list[str]) -> Formula: ...

    def failed(self, wanted: bool) -> Formula: ...


class ExpectationKind(Generic[E]):
    """One key under `expected`. What a class leaves unsaid is the cautious choice.

    `judge` looks only at what was seen. Whether that was enough is for `decide` to say.
    """

    key: ClassVar[str]
    section: ClassVar[str] = ""
    label: ClassVar[str]
    sentence: ClassVar[str]  # completes "Passes when", in the manual
    example: ClassVar[str]  # what may stand under the key, in the manual
    shape: ClassVar[Shape[Any]] = PHRASE  # of one member
    names: ClassVar[Shape[str]] = NAME  # of a mapping's keys
    layout: ClassVar[Layout] = Layout.ONE
    entry: ClassVar[FormEntry | None] = None  # None if the form has a part of its own for it
    about: ClassVar[str] = ""  # the field of an observation that it looks at
    reads: ClassVar[tuple[Channel, ...]] = tuple(Channel)
    claims: ClassVar[Claim] = Claim.WHOLE
    spans: ClassVar[Across] = Across.JOINT

    @property
    def path(self) -> tuple[str, ...]:
        return (self.section, self.key) if self.section else (self.key,)

    def make(self, value: Any) -> AnyExpectation:
        """The record for what `shape` read. An entry of a mapping comes as (name, value)."""
        return Plain(self.key, value)

    def judge(self, expectation: E, run: JudgedRun) -> Finding:
        raise NotImplementedError

    def sights(self, expectation: E, run: JudgedRun) -> Iterable[Sight]:
        """How much was seen of each thing that the finding rests on."""
        return map(run.observed.sight, self.reads)

    def claim(self, expectation: E, run: JudgedRun) -> Claim:
        return self.claims

    def across(self, expectation: E) -> Across:
        return self.spans

    def concerns(self, turn: Observation) -> bool:
        """Whether there is anything in that turn, among others, for it to judge."""
        return True

    def subject(self, expectation: E) -> str:
        return self.about

    def can_fail(self, expectation: E) -> bool:
        return True

    def expects_errors(self, expectation: E) -> bool:
        """Whether a case that has it means its run to fail."""
        return False

    def solve(self, expectation: E, run: SymbolicRun) -> Formula | None:
        """None leaves it unknown to the solver."""
        return None


class _Uninstalled(ExpectationKind[Plain]):
    """Stands in where a stored case names a plug-in's expectation that this process lacks."""

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        raise CannotRun(
            f'No working package adds the expectation "{expectation.check}" here. '
            "Install its plug-in wherever Casewright runs."
        )


def _admit(key: str, offered: object) -> ExpectationKind[Any]:
    if isinstance(offered, ExpectationKind):
        return offered
    from workbench.core.expectations.plugins import kind_for  # which builds on our own kinds

    return kind_for(key, offered)


KINDS = Registry("casewright.expectations", _admit)


def register(kind: K) -> K:
    if type(KINDS.register(kind.key, kind())) is not kind:
        raise ValueError(f"There already is an expectation {kind.key}.")
    return kind


def kind_of(expectation: AnyExpectation) -> ExpectationKind[Any]:
    try:
        return KINDS[expectation.check]
    except (KeyError, BrokenPlugin):
        return _Uninstalled()


def subject_of(expectation: AnyExpectation) -> str:
    """The field of an observation that it looks at."""
    return kind_of(expectation).subject(expectation)


def decide(expectation: AnyExpectation, run: JudgedRun) -> Finding:
    """The finding, if it would be the same whatever went unseen. Otherwise it cannot be judged."""
    kind = kind_of(expectation)
    if len(run.turns) > 1:
        return _across_turns(kind, expectation, run)
    found = kind.judge(expectation, run)
    if found.status not in (RowStatus.PASS, RowStatus.FAIL):
        return found
    for sight in kind.sights(expectation, run):
        if sight.extent is Extent.ALL:
            continue
        needed = Claim.PRESENCE if found.status is RowStatus.PASS else Claim.ABSENCE
        if sight.extent is Extent.NONE or kind.claim(expectation, run) is not needed:
            return unjudged(sight.why, found.expected, found.actual)
    return found


def _across_turns(
    kind: ExpectationKind[Any], expectation: AnyExpectation, run: JudgedRun
) -> Finding:
    def of_turn(at: int) -> Finding:
        found = decide(expectation, replace(run, observed=run.turns[at], turns=()))
        return found._replace(message=f"{found.message} (turn {at + 1} of {len(run.turns)})")

    across = kind.across(expectation)
    if across is Across.LAST:
        return of_turn(len(run.turns) - 1)
    joint = decide(expectation, replace(run, turns=()))
    if across is Across.JOINT:
        return joint
    alone = [of_turn(at) for at, turn in enumerate(run.turns) if kind.concerns(turn)]
    if across is Across.SOME:
        if joint.status is not RowStatus.PASS or any(f.status is RowStatus.PASS for f in alone):
            return joint
        return next((each for each in alone if each.status is RowStatus.SKIP), alone[-1])
    worst = (
        f for bad in (RowStatus.FAIL, RowStatus.SKIP) for f in (*alone, joint) if f.status is bad
    )
    return next(worst, joint)
