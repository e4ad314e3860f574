"""The state of one execution of a rule set, shared with the rule sets that it runs."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import localcontext

from workbench.core.faults import BadValue, LimitReached
from workbench.core.language.codec import to_json
from workbench.core.language.keys import merged, read, write
from workbench.core.language.logic import Why
from workbench.core.language.scope import Scope
from workbench.core.language.values import Context, Value, same
from workbench.core.model.effects import Effects, Halt
from workbench.core.model.observation import (
    Change,
    Entry,
    Observation,
    RuleOutcome,
    RuleTrace,
    State,
    Trace,
    changing_calls,
    milliseconds_since,
)
from workbench.core.model.project import ParsedProject

OUTCOMES = {True: RuleOutcome.MATCHED, False: RuleOutcome.NOT_MATCHED, None: RuleOutcome.UNKNOWN}


@dataclass(slots=True)
class _Draft:
    rule: str
    outcome: RuleOutcome
    file: str
    line: int
    depth: int
    why: Why | None
    changes: list[Change] = field(default_factory=list)
    derived: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Tracer:
    """Builds the trace. An execution has one only when somebody wants that."""

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._open: list[_Draft] = []

    def tried(self, rule: str, file: str, line: int, outcome: RuleOutcome, why: Why | None) -> None:
        self._drafts.append(_Draft(rule, outcome, file, line, len(self._open), why))

    def enter(self) -> None:
        """What happens until `leave` is the doing of the rule that was tried last."""
        self._open.append(self._drafts[-1])

    def leave(self) -> None:
        self._open.pop()

    def changed(self, key: str, before: Value, after: Value, is_new: bool) -> None:
        self._open[-1].changes.append(Change(key, before, after))
        if is_new:
            self._open[-1].derived.append(key)

    def note(self, sentence: str) -> None:
        self._open[-1].notes.append(sentence)

    def trace(self) -> Trace:
        return tuple(
            RuleTrace(
                d.rule,
                d.outcome,
                d.file,
                d.line,
                d.depth,
                d.why,
                tuple(d.changes),
                tuple(d.derived),
                tuple(d.notes),
            )
            for d in self._drafts
        )


class Failed(Exception):
    """The run ends here, in the state `failed`, with these errors."""


ENDINGS = (Failed, LimitReached, Halt)


class RuleExecution(Scope):
    project: ParsedProject
    effects: Effects
    calls_left: int
    tracer: Tracer | None = None
    prefix: str = ""  # `season/` while a nested rule set runs
    rule: str = ""
    rules: list[str] = []
    derived: list[str] = []
    writers: dict[str, str] = {}
    journal: list[Entry] = []
    answers: dict[tuple[str, str, bytes], bool] = {}

    def now(self) -> datetime:
        return self.effects.now()

    def ask(self, key: str, question: str, value: Value) -> bool:
        """Asked once: inference reads a condition many times, and a model may change its mind."""
        asked = (key, question, to_json(value))
        if asked not in self.answers:
            with localcontext():  # as for an action
                answer = self.effects.ask_model(key, question, value)
            self.journal.append(answer)
            self.answers[asked] = answer.matches
        return self.answers[asked]

    def set(self, key: str, value: Value) -> None:
        before = read(self.context, key) if "." in key else self.context.get(key)
        write(self.context, key, value)
        self.writers[key] = self.rule
        is_new = before is None and value is not None and key not in self.derived
        if is_new:
            self.derived.append(key)
        if self.tracer and not same(before, value):
            self.tracer.changed(key, before, value, is_new)

    def merge(self, outputs: Context) -> None:
        for key, value in outputs.items():
            held = self.context.get(key)
            whole = merged(held, value) if type(held) is dict and type(value) is dict else value
            self.set(key, self.own(whole))

    def note(self, sentence: str) -> None:
        if self.tracer:
            self.tracer.note(sentence)

    def blame(self, fault: BadValue) -> Failed:
        return Failed(f'In the rule "{self.rule}": {fault}.')

    def observed(self, given: Context, errors: list[str], started: int) -> Observation:
        """`started` is from `perf_counter_ns`, or 0 where the caller keeps the time."""
        return Observation(
            State.FAILED if errors else State.COMPLETED,
            self.context,
            self.rules,
            errors,
            self.warnings,
            self.derived,
            self.writers,
            self.journal,
            given,
            self.now(),
            self.tracer.trace() if self.tracer else None,
            changing_calls(self.journal),
            duration_ms=milliseconds_since(started) if started else None,
        )

    def ended(self, given: Context, cause: Exception, started: int) -> Observation:
        """After one of ENDINGS. A Halt goes on, with what was observed until then."""
        if isinstance(cause, Halt):
            cause.observed = self.observed(given, [str(cause)], started)
            raise cause
        return self.observed(given, list(cause.args), started)
