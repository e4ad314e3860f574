"""Tries cases on an assistant or a proposing script, each once, and shrinks the one that breaks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed
from threading import Lock

from msgspec.structs import replace

from workbench.core.analysis.mutants.changes import with_item
from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety.invariants import Breach, first_row, meets_when
from workbench.core.analysis.scenarios import Scenario, valid_input
from workbench.core.analysis.shrinking import shrink
from workbench.core.expectations import subject_of
from workbench.core.formats.documents import case_document, expected_document
from workbench.core.language.codec import pack
from workbench.core.language.values import Context, ValueType, as_text, show
from workbench.core.language.wording import count
from workbench.core.model.cases import ActionMock, Actor, Case, Input, ModelMock, ScriptedTurn
from workbench.core.model.definitions import Assistant, Automation, Invariant, RuleSet
from workbench.core.model.effects import CannotRun
from workbench.core.model.expectations import AnyExpectation
from workbench.core.model.fields import Field
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import RowStatus
from workbench.core.testing.pacing import in_threads

_TOLD_EVERY = 20
_NOTHING_JUDGED = "No example ran to its end. Add a case that passes, for them to start from."


# A breach, True if the check held, or False if the probe says nothing about it.
Judge = Callable[[Case], Breach | bool]


def given(probe: Case) -> Input:
    return probe.steps[0].input


def with_input(probe: Case, **changes: object) -> Case:
    step = probe.steps[0]
    return replace(probe, steps=(replace(step, input=replace(step.input, **changes)),))


def script_of(probe: Case) -> tuple[ScriptedTurn, ...]:
    return next((mock.script for mock in probe.mocks if isinstance(mock, ModelMock)), ())


def with_script(probe: Case, script: Iterable[ScriptedTurn]) -> Case:
    others = (mock for mock in probe.mocks if not isinstance(mock, ModelMock))
    return replace(probe, mocks=(ModelMock(tuple(script)), *others))


def distinct(probes: Iterable[Case]) -> list[Case]:
    return list({pack(probe): probe for probe in probes}.values())


@dataclass(eq=False)
class Bench:
    """The runner of probes. All checks of an automation share one, so that no probe is run
    twice."""

    automation: Automation
    run: Callable[[Case], Observation]
    threads: int
    shrinks: int
    tell: Callable[[str], None] | None = None
    _seen: dict[str, Observation] = field(default_factory=dict)
    _locks: dict[str, Lock] = field(default_factory=dict)

    def observe(self, probe: Case) -> Observation:
        with self._locks.setdefault(key := pack(probe), Lock()):
            if key not in self._seen:
                self._seen[key] = self.run(probe)
        return self._seen[key]

    def check(self, name: str, probes: Iterable[Case], judge: Judge, holds: str) -> SafetyCheck:
        """`holds` says what was shown, with `{}` for how many examples showed it."""
        tried, listed = 0, distinct(probes)
        try:
            for at, found in enumerate(in_threads(judge, listed, self.threads)):
                if self.tell and at % _TOLD_EVERY == 0:
                    self.tell(f"{name}, example {at + 1:,} of {len(listed):,}")
                tried += bool(found)
                if isinstance(found, Breach):
                    return self._broken(name, listed[at], found, judge, tried)
        except CannotRun as halt:
            return self.result(name, CheckStatus.NOT_DECIDED, str(halt))
        if not tried:
            return self.result(name, CheckStatus.NOT_DECIDED, _NOTHING_JUDGED)
        message = holds.replace("{}", count(tried, "example"))
        return replace(self.result(name, CheckStatus.TESTED, message), examples=tried)

    def result(self, name: str, status: CheckStatus, message: str) -> SafetyCheck:
        return SafetyCheck.of(self.automation, name, status, message)

    def _broken(
        self, name: str, probe: Case, found: Breach, judge: Judge, tried: int
    ) -> SafetyCheck:
        has_no_case = found.expected is None

        def still(smaller: Case) -> bool:
            try:
                again = judge(smaller)
            except CannotRun:
                return False
            return isinstance(again, Breach) and (again.expected is None) == has_no_case

        probe = _shrunk(probe, still, self.shrinks)
        last = judge(probe)
        breach = last if isinstance(last, Breach) else found
        probe = breach.probe or probe
        document = case_document(replace(probe, case_id=f"breaks-{name}"))
        shown = given(probe).context
        if script_of(probe):
            calls = [turn for turn in document["mocks"][0]["model"] if "call" in turn]
            shown = document["input"] | {"model": calls}
        return replace(
            self.result(name, CheckStatus.BROKEN, breach.message),
            counterexample=shown,
            case=document | {"expected": breach.expected} if breach.expected else None,
            examples=tried,
        )


def undecided(automation: Automation, names: Iterable[str], reason: str) -> list[SafetyCheck]:
    """Its invariants, and the built-in checks of those names."""
    blank = SafetyCheck.of(automation, "", CheckStatus.NOT_DECIDED, reason)
    return [
        *(
            replace(blank, name=e.name, is_invariant=True, line=e.line)
            for e in automation.invariants
        ),
        *(replace(blank, name=name) for name in names),
    ]


def _shrunk(probe: Case, still: Callable[[Case], bool], tries: int) -> Case:
    while smaller := next(filter(still, _with_less(probe)), None):
        probe = smaller
    script = list(script_of(probe))
    assert probe.as_of is not None
    moment = probe.as_of

    def least(context: Context, put: Callable[[Context], Case]) -> Case:
        found = shrink(Scenario(context, moment), lambda less: still(put(less.context)), tries)
        return put(found.context)

    for at, turn in enumerate(script):

        def with_inputs(inputs: Context, at: int = at, whole: Case = probe) -> Case:
            turns = list(script_of(whole))
            turns[at] = replace(turns[at], inputs=inputs)
            return with_script(whole, turns)

        probe = least(turn.inputs, with_inputs)
    return least(given(probe).context, lambda context: with_input(probe, context=context))


def _with_less(probe: Case) -> Iterator[Case]:
    script, actor = script_of(probe), given(probe).actor
    for at in range(len(script) - 1):
        yield with_script(probe, with_item(script, at))
    if actor:
        roles = actor.roles or ()
        for at in range(len(roles)):
            yield with_input(probe, actor=Actor(actor.id, with_item(roles, at)))
    # The mocks of ai clauses and human steps stay, so that the case still runs once it is mended.
    for at in range(len(probe.mocks)):
        if isinstance(probe.mocks[at], ActionMock):
            yield replace(probe, mocks=with_item(probe.mocks, at))


_TURN = {
    "message": Field(ValueType.STRING),
    "actor.id": Field(ValueType.STRING),
    "actor.roles": Field(ValueType.LIST),
}
_SAID = ("reply", "replyJson", "topics", "citations", "usage", "prompts")


class Invariants:
    """Holds the probes of an assistant or a proposing script to its invariants."""

    def __init__(self, project: ParsedProject, bench: Bench) -> None:
        self.project = project
        self.bench = bench
        self.automation = bench.automation

    def checks(self, probes: Sequence[Case], holds: str) -> list[SafetyCheck]:
        return [
            replace(self._check(each, probes, holds), is_invariant=True, line=each.line)
            for each in self.automation.invariants
        ]

    def first_breach(self, probe: Case) -> Breach | None:
        """Also for an input that the declarations refuse, if it was run past them."""
        for each in self.automation.invariants:
            if self._meets(each, probe) and (found := self._breach(each, probe)):
                return found._replace(message=f"it breaks {each.name}: {found.message}")
        return None

    def _check(self, invariant: Invariant, probes: Sequence[Case], holds: str) -> SafetyCheck:
        doubts = [
            f"{each.label} {reason}. Move it to a case"
            for each in invariant.expected.expectations
            if (reason := self._beyond_judging(each))
        ]

        failures: list[Context] = []

        def is_own(probe: Case) -> bool:
            context = valid_input(self.project, self.automation, given(probe).context)
            return context is not None and self._meets(invariant, probe)

        def judge(probe: Case) -> Breach | bool:
            if not is_own(probe):
                return False
            if found := self._breach(invariant, probe):
                return found._replace(message=f"It breaks here: {found.message}.")
            observed, part = self.bench.observe(probe), self._judged(invariant)
            if doubt := first_row(RowStatus.SKIP, self.project, self.automation, part, observed):
                doubts.append(f"An expectation {doubt}")
            # A script that always dies proposes nothing, and that must not pass for keeping it.
            if observed.errors and not isinstance(self.automation, Assistant):
                failures.append(given(probe).context)
                return False
            return True

        if probes and not any(map(is_own, probes)):
            if (solved := self._solved(invariant, probes, is_own)) is None:
                message = "No valid input meets its when, so it guards nothing. Mend the when."
                return self.bench.result(invariant.name, CheckStatus.BROKEN, message)
            probes = solved
        if not any(map(is_own, probes)):
            message = "No example met its when. Add a case whose input does."
            return self.bench.result(invariant.name, CheckStatus.NOT_DECIDED, message)
        check = self.bench.check(invariant.name, probes, judge, holds)
        if doubts and check.status is CheckStatus.TESTED:
            return replace(check, status=CheckStatus.NOT_DECIDED, message=f"{doubts[0]}.")
        if failures and check.status is CheckStatus.TESTED:
            note = (
                f"{count(len(failures), 'more run')} failed, as on {show(min(failures, key=repr))}"
            )
            return replace(check, message=f"{check.message} {note}, and were not counted.")
        return check

    def _solved(
        self, invariant: Invariant, probes: Sequence[Case], is_own: Callable[[Case], bool]
    ) -> list[Case] | None:
        """Probes on an input that the solver finds for its `when`. None if there can be none."""
        from workbench.core.analysis.solver import Prover, SearchOutcome, Stance

        is_assistant = isinstance(self.automation, Assistant)
        fields = (_TURN if is_assistant else {}) | self.automation.inputs
        blank = RuleSet(self.automation.name, inputs=fields)
        project = changed(self.project, automations={blank.name: blank})

        def moved(probe: Case, found: Scenario) -> Case:
            context, probe = dict(found.context), replace(probe, as_of=found.as_of)
            if is_assistant:
                who = context.pop("actor", None) or {}
                own = given(probe).actor or Actor()
                roles = own.roles if who.get("roles") is None else tuple(map(as_text, who["roles"]))
                message = context.pop("message", None) or given(probe).message
                probe = with_input(
                    probe, message=message, actor=Actor(who.get("id") or own.id, roles)
                )
            return with_input(probe, context=context)

        assert probes[0].as_of is not None
        result = Prover(project, blank, Stance.PROOF, probes[0].as_of).meeting(
            invariant.when, lambda found: is_own(moved(probes[0], found))
        )
        if result.outcome is SearchOutcome.IMPOSSIBLE:
            return None
        return [moved(probe, result.scenario) for probe in probes] if result.scenario else []

    def _meets(self, invariant: Invariant, probe: Case) -> bool:
        own, actor = given(probe), given(probe).actor or Actor()
        valid = valid_input(self.project, self.automation, own.context)
        context: Context = own.context if valid is None else valid
        if isinstance(self.automation, Assistant):
            who = {"id": actor.id, "roles": list(actor.roles or ())}
            context = {"message": own.message, "actor": who} | context
        assert probe.as_of is not None
        return meets_when(self.project, invariant, context, probe.as_of)

    def _breach(self, invariant: Invariant, probe: Case) -> Breach | None:
        part, observed = self._judged(invariant), self.bench.observe(probe)
        message = first_row(RowStatus.FAIL, self.project, self.automation, part, observed)
        return Breach(message, expected_document(part.expected)) if message else None

    def _judged(self, invariant: Invariant) -> Invariant:
        kept = tuple(e for e in invariant.expected.expectations if not self._beyond_judging(e))
        return replace(invariant, expected=replace(invariant.expected, expectations=kept))

    def _beyond_judging(self, expectation: AnyExpectation) -> str | None:
        """Why a probe would pass or fail it and say nothing about the real thing."""
        subject = subject_of(expectation)
        if subject == "durationMs":
            return "depends on how long a run takes, and none is timed here"
        if isinstance(self.automation, Assistant) and subject in _SAID:
            return "depends on what a real model says, and none is asked here"
        return None
