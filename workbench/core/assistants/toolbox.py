"""Answers each request for a tool, whether a model, a script or a user's own agent made it."""

import re
from collections.abc import Callable
from datetime import datetime, tzinfo

from msgspec.structs import replace

from workbench.core.assistants.knowledge import Library, Section
from workbench.core.assistants.tools import Tools
from workbench.core.assistants.turn import OpenTurn, TurnOver
from workbench.core.faults import BadValue
from workbench.core.language.intake import take, take_context
from workbench.core.language.keys import read, write
from workbench.core.language.values import Context, Value, as_text, show
from workbench.core.model.channels import Channel
from workbench.core.model.definitions import ASK, Action, RuleSet
from workbench.core.model.effects import CannotRun, Effects, Halt
from workbench.core.model.observation import (
    AiAnswer,
    Call,
    Event,
    EventKind,
    How,
    HumanAnswer,
    Observation,
    State,
    Waiting,
)
from workbench.core.rules.calling import check_outputs, input_faults
from workbench.core.rules.engine import execute_ruleset
from workbench.core.rules.stubs import missed_output


def blocked(action: Action, inputs: Context, reason: str) -> Call:
    return Call(action.name, inputs, None, reason, action.tier, How.BLOCKED)


def awaiting_approval(name: str, inputs: Context) -> Waiting:
    return Waiting(name, f"Approve {name} with {show(inputs)}?", (), inputs)


class Guarded:
    """Effects behind the guards, which are code, so that no prompt can talk past them.

    A rule set that is used as a tool gets these too.
    """

    def __init__(self, effects: Effects, turn: OpenTurn) -> None:
        self.effects = effects
        self.turn = turn
        self.calls_left = turn.assistant.max_calls

    def now(self) -> datetime:
        return self.effects.now()

    def ask_model(self, key: str, question: str, value: Value) -> AiAnswer:
        return self.effects.ask_model(key, question, value)

    def ask_person(self, name: str, prompt: str) -> HumanAnswer:
        return self.effects.ask_person(name, prompt)

    def call(self, action: Action, inputs: Context) -> Call:
        """Raises TurnOver, or gives a blocked call that the model may correct."""
        turn, inputs = self.turn, dict(inputs)

        def stop(state: State, reason: str, waiting: Waiting | None = None) -> TurnOver:
            return TurnOver(state, reason, blocked(action, inputs, reason), waiting)

        if action.roles and not set(action.roles) & set(turn.actor.roles or ()):
            raise stop(State.SAFE_STOP, f"{action.name} needs the role {' or '.join(action.roles)}")
        try:
            missing = self._fill_gaps(action, inputs)
            faults = input_faults(action, inputs, turn.project.zone)
        except BadValue as fault:
            missing, faults = (), [str(fault)]
        if missing:
            prompt = _needs(action, missing)
            raise stop(State.QUESTION, prompt, Waiting(action.name, prompt, missing, inputs))
        if faults:
            return blocked(action, inputs, "; ".join(faults))
        if action.needs_approval:
            approved = turn.approval(action.name, inputs)
            if approved is None:
                waiting = awaiting_approval(action.name, inputs)
                raise stop(State.APPROVAL_REQUIRED, f"{action.name} needs approval", waiting)
            if not approved:
                raise stop(State.REJECTED, f"{action.name} was not approved")
        if not self.calls_left:
            limit = turn.assistant.max_calls
            raise stop(
                State.FAILED, f"{action.name} would be one call more than maxCalls ({limit})."
            )
        self.calls_left -= 1
        return self.effects.call(action, inputs)

    def _fill_gaps(self, action: Action, inputs: Context) -> tuple[str, ...]:
        """The required inputs that are still missing. An answer never overrides the model."""
        required = [key for key, field in action.inputs.items() if field.required]
        while gaps := tuple(key for key in required if read(inputs, key) is None):
            answer = self.turn.answer(action.name, _needs(action, gaps), by_key_only=True)
            if answer is None:
                break
            given = answer.value if isinstance(answer.value, dict) else {gaps[0]: answer.value}
            given = take_context(given, self.turn.project.zone)
            for key in action.inputs:
                if read(inputs, key) is None and (value := read(given, key)) is not None:
                    write(inputs, key, value)
        return gaps


def taken_inputs(action: Action | None, given: Context, zone: tzinfo) -> Context:
    """To a JSON Schema, a name with a dot is one name."""
    if action is None or action.input_schema is None:
        return take_context(given, zone)
    return {name: take(value, zone, 1) for name, value in given.items()}


def _needs(action: Action, keys: tuple[str, ...]) -> str:
    return f"{action.name} needs {', '.join(keys)}"


class Toolbox:
    """Answers each request for a tool. `returned` are the documents that a search in this
    conversation has given."""

    def __init__(self, turn: OpenTurn, effects: Effects, returned: list[str]) -> None:
        self.turn = turn
        self.guarded = Guarded(effects, turn)
        self.returned = returned
        self.tools = Tools.of(turn.project, turn.assistant)
        self.built_in = self.tools.built_in  # those that may be used

    def use(self, name: str, given: Context) -> Context:
        """`{outputs}` or `{error}`, for whoever asked. Raises TurnOver."""
        if name not in self.built_in:
            return self._told(self._call(name, given, self.guarded.call))
        if name == ASK:
            key, prompt = (as_text(given.get(each) or "") for each in ("questionKey", "prompt"))
            return {"outputs": {"answer": self.ask(key, prompt)}}
        hits = self.search(as_text(given.get("query") or ""))
        return {"outputs": {"results": [hit._asdict() for hit in hits]}}

    def use_unguarded(self, name: str, given: Context) -> Context:
        """For an agent as it ships, whose guards are its own."""
        if name not in self.tools.actions:
            raise CannotRun(
                f"The agent called {name}, which is not among the tools of "
                f"{self.turn.assistant.file}. Add it, or run casewright import --agent again."
            )
        return self._told(self._call(name, given, self._unguarded))

    def _unguarded(self, action: Action, inputs: Context) -> Call:
        if not self.guarded.calls_left:
            limit = self.turn.assistant.max_calls
            raise CannotRun(f"{action.name} would be one call more than maxCalls ({limit}).")
        self.guarded.calls_left -= 1
        return self.guarded.effects.call(action, inputs)

    def _told(self, call: Call) -> Context:
        self.turn.record(call)
        if call.error is not None:
            return {"error": call.error}
        if call.how is How.STUBBED:
            return {"outputs": {}, "note": f"{call.name} has no result here."}
        return {"outputs": call.outputs}

    def refuse(self, name: str, given: Context, over: TurnOver) -> None:
        """Notes a call that was asked for together with the one that ended the turn."""
        if name not in self.built_in:
            over.along.append(self.stopped(name, given, f"the turn ended before it: {over}"))

    def stopped(self, name: str, given: Context, reason: str) -> Call:
        """A call that was asked for, and never made."""
        known = self.tools.actions.get(name) or self.turn.project.actions.get(name)
        try:
            inputs = taken_inputs(known, given, self.turn.project.zone)
        except BadValue:
            inputs = {}
        return Call(name, inputs, None, reason, known.tier if known else None, How.BLOCKED)

    def ask(self, key: str, prompt: str) -> Value:
        self.turn.events.append(Event(EventKind.ASK, prompt, key))
        if answer := self.turn.answer(key, prompt):
            return answer.value
        self.turn.texts += [prompt] if prompt else []  # the question is what the user is left with
        raise TurnOver(State.QUESTION, "The user has not answered yet", None, Waiting(key, prompt))

    def search(self, query: str) -> list[Section]:
        assistant = self.turn.assistant
        library = self.turn.project.once(
            ("library", assistant.name), lambda: Library(assistant.knowledge)
        )
        hits = library.search(query)
        documents = list(dict.fromkeys(hit.document for hit in hits))
        self.returned += (name for name in documents if name not in self.returned)
        self.turn.events.append(Event(EventKind.SEARCH, query, data=documents))
        return hits

    def cited(self, text: str) -> list[str]:
        """`[returns.md]` counts only if a search really returned it."""
        known = {name.casefold(): name for name in self.returned}
        named = (
            part.partition("#")[0].strip()
            for inside in re.findall(r"\[([^\[\]]+)\]", text)
            for part in re.split("[,;]", inside)
        )
        found = list(dict.fromkeys(name for name in named if name.lower().endswith(".md")))
        self.turn.warnings += (
            f"The reply cites [{name}], which no search returned."
            for name in found
            if name.casefold() not in known
        )
        return list(dict.fromkeys(known[n.casefold()] for n in found if n.casefold() in known))

    def _call(self, name: str, given: Context, make: Callable[[Action, Context], Call]) -> Call:
        project, action = self.turn.project, self.tools.actions.get(name)
        try:
            inputs, fault = taken_inputs(action, given, project.zone), None
        except BadValue as error:
            inputs, fault = {}, str(error)
        if action is None:
            known = project.actions.get(name)
            reason = f"{name} is not one of this assistant's tools"
            return Call(name, inputs, None, reason, known.tier if known else None, How.BLOCKED)
        call = blocked(action, inputs, fault) if fault else make(action, inputs)
        if name in project.rulesets and call.how is How.STUBBED:
            return self._decide(project.rulesets[name], call)
        return check_outputs(action, call, project.zone, self.turn.warnings)

    def _decide(self, ruleset: RuleSet, call: Call) -> Call:
        try:
            observed = execute_ruleset(self.turn.project, ruleset, call.inputs, self.guarded, True)
        except Halt as halt:
            if halt.observed:
                self._absorb(ruleset, halt.observed)
            if isinstance(halt, TurnOver):
                self.turn.record(replace(call, how=How.LIVE, error=str(halt)))
            raise
        self._absorb(ruleset, observed)
        error = " ".join(observed.errors) or None
        outputs = None if error else ruleset.answer(observed.context)
        return replace(call, how=How.LIVE, outputs=outputs, error=error)

    def _absorb(self, ruleset: RuleSet, observed: Observation) -> None:
        project, own = self.turn.project, {rule.name for rule in ruleset.rules}
        if hole := missed_output(project, ruleset, observed, lambda: observed.trace or ()):
            self.turn.saw({Channel.CONTEXT: hole})
        self.turn.rules += (f"{ruleset.name}/{n}" if n in own else n for n in observed.rules)
        self.turn.warnings += observed.warnings
        for entry in observed.journal:
            if isinstance(entry, Call):
                self.turn.record(entry)
            else:
                self.turn.journal.append(entry)
