"""Effects that are real. Each is written down before it is done, and so is done at most once."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Protocol

from msgspec.structs import replace

from workbench.core.actions.acting import execute_action
from workbench.core.language.values import Context, Value
from workbench.core.model.definitions import Action, Tier
from workbench.core.model.effects import CannotRun, Suspended
from workbench.core.model.observation import AiAnswer, Call, Entry, How, HumanAnswer
from workbench.core.model.outside import Outside
from workbench.core.model.project import ParsedProject
from workbench.core.rules.asking import yes_or_no
from workbench.core.testing.replay import Replay


class Journal(Protocol):
    """Where live effects are written down. Both return only once what they were given would survive
    the process."""

    def intend(self, name: str, inputs: Context) -> None: ...

    def answer(self, entry: Entry) -> None: ...


class Live:
    """Effects that are real. Answers from what is `done` first. Nothing new happens until all of
    that is used up."""

    def __init__(
        self,
        project: ParsedProject,
        moment: datetime,
        done: Iterable[Entry],
        journal: Journal,
        outside_for: Callable[[Action | None], Outside],
    ) -> None:
        self.project = project
        self.past = Replay(done, moment)
        self.journal = journal
        self.outside_for = outside_for

    def now(self) -> datetime:
        return self.past.now()

    def call(self, action: Action, inputs: Context) -> Call:
        if self.past.entries:
            return self.past.call(action, inputs)
        if not action.is_runnable:
            raise CannotRun(
                f"{action.name} is only declared, so it cannot run for real. "
                "Give it a script or http, and release again."
            )
        outside = self.outside_for(action)
        self.journal.intend(action.name, inputs)
        call = self._act(action, inputs, outside)
        self.journal.answer(call)
        return call

    def ask_model(self, key: str, question: str, value: Value) -> AiAnswer:
        if self.past.entries:
            return self.past.ask_model(key, question, value)
        if self.project.ai is None:
            raise CannotRun(
                f"A rule asks the AI about {key}, and this release names no model to ask. Put "
                "`ai: NAME` in project.yaml, naming a model's connection, and release again."
            )
        outside = self.outside_for(None)
        self.journal.intend(f"ai: {key}", {"question": question, "value": value})
        matches, _ = yes_or_no(self.project, outside, question, value)
        answer = AiAnswer(key, question, matches, How.LIVE)
        self.journal.answer(answer)
        return answer

    def ask_person(self, name: str, prompt: str) -> HumanAnswer:
        if self.past.entries:
            return self.past.ask_person(name, prompt)
        raise Suspended(name, prompt)

    def _act(self, action: Action, inputs: Context, outside: Outside) -> Call:
        only_looks = action.tier is Tier.READ_ONLY
        try:
            observed = execute_action(
                self.project,
                action,
                inputs,
                outside,
                self.now(),
                files={},
                dry=False,
                confined=only_looks,
            )
        except CannotRun as failure:
            doubt = " If the request went out, it may have had its effect. It was not repeated."
            may_have_acted = action.http and not only_looks
            raise CannotRun(
                f"{action.name} gave no answer. {failure}{doubt if may_have_acted else ''}"
            ) from None
        call = observed.calls[0]
        error = " ".join(observed.errors) or None
        # Given outputs, however empty, the engine warns of each declared one that is missing.
        outputs = {} if call.outputs is None and not error else call.outputs
        # A replay finds the call by the inputs that the engine gave.
        return replace(call, inputs=inputs, outputs=outputs, error=error)
