"""What happened in an execution: one record for rule sets, assistants and actions."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from operator import attrgetter
from time import perf_counter_ns
from typing import TYPE_CHECKING

from msgspec.structs import astuple

from workbench.core.language.codec import to_values
from workbench.core.language.conditions import Record, Variant
from workbench.core.language.keys import overlap
from workbench.core.language.logic import Why
from workbench.core.language.values import Context, Value
from workbench.core.model.channels import UNSHOWN, Channel, Extent, Seen, Sight
from workbench.core.model.definitions import Tier

# The turn-by-turn account of an assistant.


class EventKind(StrEnum):
    USER = "user"
    MODEL = "model"
    CALL = "call"
    BLOCKED = "blocked"
    SEARCH = "search"
    ASK = "ask"
    ANSWER = "answer"
    APPROVAL = "approval"
    REPLY = "reply"


class Event(Record, frozen=True, omit_defaults=True):
    """One thing that happened in a turn. `name` is the tool or the question's key. A call's `data`
    is its inputs, outputs and how."""

    kind: EventKind
    text: str = ""
    name: str = ""
    data: Value = None


class Waiting(Record, frozen=True, omit_defaults=True):
    """What a turn ended on. `key` names the question, or the tool that needs something."""

    key: str
    prompt: str
    missing: tuple[str, ...] = ()
    inputs: Context = {}


class Blind(StrEnum):
    """What an assistant said nothing of, so that no expectation about it can be judged."""

    TOOLS = "tools"
    TOPICS = "topics"
    CITATIONS = "citations"


# The firing-by-firing account of an execution.


class RuleOutcome(StrEnum):
    MATCHED = "matched"
    NOT_MATCHED = "not-matched"  # false, so its `else` ran if it has one
    UNKNOWN = "unknown"
    DISABLED = "disabled"
    OUT_OF_WINDOW = "out-of-window"
    NOT_REACHED = "not-reached"


class Change(Record, frozen=True):
    path: str
    before: Value
    after: Value


class RuleTrace(Record, frozen=True, omit_defaults=True):
    """One try of one rule. A nested rule set's rules and a table's rows follow it, one deeper."""

    rule: str
    outcome: RuleOutcome
    file: str
    line: int
    depth: int = 0
    why: Why | None = None
    changes: tuple[Change, ...] = ()
    derived: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # calls, human steps, warnings, errors and stops, as sentences


Trace = tuple[RuleTrace, ...]


class State(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"
    QUESTION = "question"
    APPROVAL_REQUIRED = "approval-required"
    REJECTED = "rejected"
    SAFE_STOP = "safe-stop"


class How(StrEnum):
    MOCKED = "mocked"
    SIMULATED = "simulated"
    STUBBED = "stubbed"
    PROPOSED = "proposed"
    DRY_RUN = "dry-run"
    LIVE = "live"
    REPORTED = "reported"
    BLOCKED = "blocked"


# Outputs with this key alone stand for a result that is no mapping, such as a text or a list.
RETURNS = "returns"


def as_outputs(result: Value) -> Context:
    return result if isinstance(result, dict) and result.keys() != {RETURNS} else {RETURNS: result}


def as_result(outputs: Context) -> Value:
    return outputs[RETURNS] if outputs.keys() == {RETURNS} else outputs


class Call(Record, frozen=True, tag=True, tag_field="is", omit_defaults=True):
    name: str
    inputs: Context
    outputs: Context | None
    error: str | None
    tier: Tier | None
    how: How
    aliases: tuple[str, ...] = ()  # what else a bot calls it: its whole id, its MCP server

    @property
    def has_ended(self) -> bool:
        """A remote assistant may tell of a call and never of its end."""
        return self.how is not How.REPORTED or self.outputs is not None or self.error is not None


class AiAnswer(Variant, frozen=True):
    key: str
    question: str
    matches: bool
    how: How


class HumanAnswer(Variant, frozen=True):
    name: str
    prompt: str
    outputs: Context
    how: How


Entry = Call | AiAnswer | HumanAnswer


def changing_calls(journal: Sequence[Entry]) -> int:
    """The calls that count as a change although no record or file shows it."""
    return sum(
        type(call) is Call
        and call.how in (How.MOCKED, How.LIVE, How.REPORTED)
        and call.error is None
        and call.has_ended
        and call.tier not in (None, Tier.READ_ONLY)
        for call in journal
    )


class Usage(Record, frozen=True, omit_defaults=True):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: Decimal | None = None


def total_usage(usages: Iterable[Usage | None]) -> Usage | None:
    """What nobody reported stays missing; it never counts as zero."""
    reported = [astuple(usage) for usage in usages if usage]
    if not reported:
        return None
    columns = (
        [each for each in column if each is not None] for column in zip(*reported, strict=True)
    )
    sums: list[Value] = [sum(column) if column else None for column in columns]
    return Usage(*sums)


# Making a decimal would be a tenth of a quick evaluation.
_SHORT_TIMES = tuple(Decimal(microseconds).scaleb(-3) for microseconds in range(100))


def milliseconds_since(start: int) -> Decimal:
    microseconds = (perf_counter_ns() - start) // 1000
    return _SHORT_TIMES[microseconds] if microseconds < 100 else Decimal(microseconds).scaleb(-3)


class Observation(Record, frozen=True, omit_defaults=True):
    """What happened in an execution. `input`, `as_of` and `journal` are all that it takes to
    execute it again."""

    lifecycle_state: State
    context: Context
    rules: list[str] = []
    errors: list[str] = []
    warnings: list[str] = []
    derived: list[str] = []
    writers: dict[str, str] = {}  # for each key, the rule that wrote it last
    journal: list[Entry] = []
    input: Context = {}
    as_of: datetime | None = None
    trace: Trace | None = None
    changes: int = 0
    records: dict[str, list[Context]] = {}
    files: dict[str, str] = {}
    duration_ms: Decimal | None = None
    reply: str | None = None
    reply_json: Value = None
    topics: Sequence[str] = ()
    citations: Sequence[str] = ()
    exit_code: int | None = None
    stdout: str | None = None
    stderr: str | None = None
    usage: Usage | None = None
    preview: str | None = None  # of a dry run: the exact request or command
    isolation: str | None = None
    message: str | None = None  # the user's
    events: tuple[Event, ...] = ()
    waiting: Waiting | None = None
    scripted: bool = False
    unjudged: tuple[Blind, ...] = ()
    sign_in: bool = False  # the reply has a sign-in card
    activities: Sequence[Value] = ()
    evidence: tuple[str, ...] = ()
    prompts: list[Value] | None = None
    resume: Value = None  # what the next turn needs, if another process takes it
    seen: Seen = {}
    version: str | None = None  # as an agent gave it
    # Since the fixtures, for each collection and by id. None is a record that was deleted.
    written: dict[str, dict[str, Context | None]] = {}
    record_files: dict[str, str] = {}  # the paths of the collections that `records` leaves out

    def writer_of(self, key: str) -> str:
        """The rule that wrote the key, or else what holds it or a part of it. Empty if none did."""
        near = (rule for wrote, rule in reversed(self.writers.items()) if overlap(key, wrote))
        return self.writers.get(key) or next(near, "")

    def sight(self, channel: Channel) -> Sight:
        return self.seen.get(channel, UNSHOWN)

    @property
    def calls(self) -> list[Call]:
        return [entry for entry in self.journal if type(entry) is Call]

    @property
    def changed_records(self) -> dict[str, dict[str, Context | None]] | None:
        """Of the collections that are in files."""
        return {name: self.written.get(name, {}) for name in self.record_files} or None

    @property
    def work_result(self) -> Context | None:
        return next((call.outputs for call in reversed(self.calls) if call.outputs), None)

    @property
    def work_result_error(self) -> str | None:
        return next((call.error for call in self.calls if call.error is not None), None)

    def field(self, name: str) -> Value:
        """One of FIELDS, as a value that an expectation can look into."""
        return to_values(self._public(name))

    def _public(self, name: str) -> Value:
        if name == "calls":
            return [
                {key: getattr(call, key) for key in CALL_FIELDS if key != "aliases" or call.aliases}
                for call in self.calls
            ]
        return self.events if name == "trace" and self.events else getattr(self, FIELDS[name])

    def report(self) -> dict[str, Value]:
        """The public JSON. What an automation of this kind does not have is left out."""
        found = dict(zip(FIELDS, _PUBLIC(self), strict=True))
        found["calls"], found["trace"] = self._public("calls"), self._public("trace")
        if self.message is not None:
            found |= {name: list(found[name]) for name in ("topics", "citations")}
        if unseen := {c.value: s.why for c, s in self.seen.items() if s.extent is not Extent.ALL}:
            found["unseen"] = unseen
        return {
            name: value
            for name, value in found.items()
            if name not in _SOMETIMES or not (value is None or value is False or value == ())
        }

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """The names in the JSON work too: `observed.lifecycleState`."""
            if FIELDS.get(name, name) == name:
                raise AttributeError(name)
            return getattr(self, FIELDS[name])


CALL_FIELDS = Call.__struct_fields__
FIELDS = {
    "lifecycleState": "lifecycle_state",
    "context": "context",
    "rules": "rules",
    "derived": "derived",
    "calls": "calls",
    "errors": "errors",
    "warnings": "warnings",
    "reply": "reply",
    "replyJson": "reply_json",
    "topics": "topics",
    "citations": "citations",
    "workResult": "work_result",
    "workResultError": "work_result_error",
    "changes": "changes",
    "records": "records",
    "changedRecords": "changed_records",
    "files": "files",
    "exitCode": "exit_code",
    "stdout": "stdout",
    "stderr": "stderr",
    "preview": "preview",
    "isolation": "isolation",
    "message": "message",
    "waiting": "waiting",
    "scripted": "scripted",
    "unjudged": "unjudged",
    "activities": "activities",
    "prompts": "prompts",
    "usage": "usage",
    "version": "version",
    "asOf": "as_of",
    "durationMs": "duration_ms",
    "trace": "trace",
}
_PUBLIC = attrgetter(*FIELDS.values())
_SOMETIMES = frozenset(FIELDS) - {
    "lifecycleState",
    "context",
    "rules",
    "derived",
    "calls",
    "errors",
    "warnings",
    "workResult",
    "workResultError",
    "changes",
    "records",
    "files",
    "asOf",
    "durationMs",
}
