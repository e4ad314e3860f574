"""One turn of a conversation, while it happens."""

from collections.abc import Callable, Iterable
from datetime import datetime, tzinfo
from time import monotonic
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Clause, walk
from workbench.core.language.intake import take, take_context
from workbench.core.language.logic import compile_condition
from workbench.core.language.scope import FixedScope
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import Actor, CaseStep, Response
from workbench.core.model.channels import Channel, Extent, Seen, least
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import Halt
from workbench.core.model.fields import conform
from workbench.core.model.observation import (
    Blind,
    Call,
    Entry,
    Event,
    EventKind,
    How,
    Observation,
    State,
    Usage,
    Waiting,
    changing_calls,
    total_usage,
)
from workbench.core.model.project import ParsedProject
from workbench.core.rules.asking import json_in

_CAPABILITY_EVENTS = (EventKind.CALL, EventKind.BLOCKED, EventKind.APPROVAL)
_BLIND = {
    Channel.CALLS: Blind.TOOLS,
    Channel.TOPICS: Blind.TOPICS,
    Channel.CITATIONS: Blind.CITATIONS,
}


class TurnOver(Halt):
    """A turn has ended early. A guard, or a question with no answer, ends the turn in this
    state."""

    def __init__(
        self, state: State, reason: str, blocked: Call | None = None, waiting: Waiting | None = None
    ) -> None:
        super().__init__(reason)
        self.state = state
        self.blocked = blocked
        self.waiting = waiting
        self.along: list[Call] = []  # asked for at the same time, and never reached


class OpenTurn:
    def __init__(
        self, project: ParsedProject, assistant: Assistant, step: CaseStep, moment: datetime
    ) -> None:
        self.project = project
        self.assistant = assistant
        self.step = step
        self.moment = moment
        self.began = monotonic()
        self.message = step.input.message or ""
        self.actor = step.input.actor or Actor()
        self.state = State.COMPLETED
        self.waiting: Waiting | None = None
        self.events = [Event(EventKind.USER, self.message)]
        self.journal: list[Entry] = []
        self.rules: list[str] = []
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.texts: list[str] = []
        self.usages: list[Usage | None] = []
        self.prompts: list[Value] = []
        self.details: dict[str, Any] = {}
        self.seen: Seen = {}
        # Each response of the model or the agent, packed. Those that are here before the turn is
        # taken were given before it waited, and are not asked for again.
        self.heard: list[str] = []
        # Whether a draft of this turn's observation already settles what the case expects.
        self.is_enough: Callable[[Observation], bool] | None = None
        self._answers, self._approvals = list(step.answers), list(step.approvals)
        self.context: Context = {}
        try:
            self.context = take_context(step.input.context, project.zone)
            faults = conform(self.context, assistant.inputs, project.zone)
        except BadValue as fault:
            faults = [str(fault)]
        self.errors += (f"The input {fault}." for fault in faults)

    def say(self, text: str) -> None:
        if text.strip():
            self.texts.append(text)
            self.events.append(Event(EventKind.REPLY, text))

    def saw(self, *accounts: Seen) -> None:
        """Once a channel is known to be seen in part, no later word makes it whole."""
        self.seen = least(self.seen, *accounts)

    def record(self, call: Call) -> None:
        self.journal.append(call)
        kind = EventKind.BLOCKED if call.how is How.BLOCKED else EventKind.CALL
        data = {"inputs": call.inputs, "outputs": call.outputs, "how": call.how.value}
        self.events.append(Event(kind, call.error or "", call.name, data))

    def end(self, over: TurnOver) -> None:
        self.state, self.waiting = over.state, over.waiting
        for call in filter(None, (over.blocked, *over.along)):
            self.record(call)
        if over.state is State.FAILED:
            self.errors.append(str(over))

    def answer(self, key: str, prompt: str, by_key_only: bool = False) -> Response | None:
        """Each entry is used once."""
        usable = [each for each in self._answers if not by_key_only or _names_a_key(each)]
        found = self._first(usable, {"questionKey": key, "prompt": prompt})
        if found is None:
            return None
        self._answers.remove(found)
        self.events.append(Event(EventKind.ANSWER, name=key, data=found.value))
        try:
            return Response(take(found.value, self.project.zone))
        except BadValue as fault:
            raise TurnOver(State.FAILED, f"In the answer to {key}: {fault}.") from None

    def approval(self, name: str, inputs: Context) -> bool | None:
        found = self._first(self._approvals, {"capability": name, "inputs": inputs})
        if found is None:
            return None
        self._approvals.remove(found)
        self.events.append(Event(EventKind.APPROVAL, name=name, data=found.value))
        return found.value is True

    @property
    def unused(self) -> tuple[tuple[Response, ...], tuple[Response, ...]]:
        """The answers and the approvals that nothing has asked for."""
        return tuple(self._answers), tuple(self._approvals)

    def _first(self, entries: list[Response], facts: Context) -> Response | None:
        return first_fitting(entries, facts, self.project.zone, self.moment)

    def observed(self, environment: str) -> Observation:
        debug = self.assistant.environments.get(environment, {}).get("debug", {})

        def keeps(name: str, by_default: bool) -> bool:
            return bool(debug.get("enabled", True) and debug.get(name, by_default))

        log, calls = keeps("include_runtime_log", True), keeps("include_capability_trace", True)
        reply = "\n".join(self.texts) or None
        return Observation(
            State.FAILED if self.errors else self.state,
            self.context,
            self.rules,
            self.errors,
            self.warnings,
            journal=self.journal,
            input=self.context,
            as_of=self.moment,
            changes=changing_calls(self.journal),
            reply=reply,
            reply_json=self._as_json(reply),
            usage=total_usage(self.usages),
            message=self.message,
            events=tuple(
                e for e in self.events if (calls if e.kind in _CAPABILITY_EVENTS else log)
            ),
            waiting=self.waiting,
            evidence=tuple(self.assistant.evidence),
            prompts=self.prompts if keeps("include_prompt_trace", False) else None,
            seen=self.seen,
            unjudged=tuple(
                name
                for channel, name in _BLIND.items()
                if channel in self.seen and self.seen[channel].extent is Extent.NONE
            ),
            **self.details,
        )

    def _as_json(self, reply: str | None) -> Value:
        try:
            return take(json_in(reply or ""), self.project.zone)
        except BadValue:
            return None


def first_fitting(
    entries: Iterable[Response], facts: Context, zone: tzinfo, moment: datetime
) -> Response | None:
    scope = FixedScope(facts, zone, moment)
    fitting = (e for e in entries if e.when is None or compile_condition(e.when, {})(scope))
    return next(fitting, None)


def _names_a_key(answer: Response) -> bool:
    parts = walk(answer.when) if answer.when else ()
    return any(isinstance(part, Clause) and part.key == "questionKey" for part in parts)
