"""The checks between a model's wish and a call. They are code, so no prompt can talk past them."""

from datetime import datetime

from workbench.core.assistants.turn import Turn, TurnOver
from workbench.core.language.faults import BadValue
from workbench.core.language.intake import take_context
from workbench.core.language.keys import read, write
from workbench.core.language.values import Context, Value, show
from workbench.core.model.conversation import Waiting
from workbench.core.model.definitions import Action
from workbench.core.model.effects import Effects
from workbench.core.model.fields import conform
from workbench.core.model.observation import AiAnswer, Call, How, HumanAnswer, State


def blocked(action: Action, inputs: Context, reason: str) -> Call:
    return Call(action.name, inputs, None, reason, action.tier, How.BLOCKED)


class Guarded:
    """Effects behind the guards. A rule set that is used as a tool gets these too."""

    def __init__(self, effects: Effects, turn: Turn) -> None:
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
            faults = conform(inputs, action.inputs, turn.project.zone)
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
                waiting = Waiting(
                    action.name, f"Approve {action.name} with {show(inputs)}?", (), inputs
                )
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


def _needs(action: Action, keys: tuple[str, ...]) -> str:
    return f"{action.name} needs {', '.join(keys)}"
