"""The only ways out of an execution. An engine never knows whether they are real."""

from datetime import datetime
from typing import Protocol

from workbench.core.language.values import Context, Value
from workbench.core.model.definitions import Action
from workbench.core.model.observation import AiAnswer, Call, HumanAnswer, Observation


class Effects(Protocol):
    def now(self) -> datetime:
        """The same reading for the whole execution."""

    def call(self, action: Action, inputs: Context) -> Call: ...

    def ask_model(self, key: str, question: str, value: Value) -> AiAnswer: ...

    def ask_person(self, name: str, prompt: str) -> HumanAnswer: ...


class Halt(Exception):
    """An effect could not answer. The engine attaches what it had observed so far."""

    observed: Observation | None = None


class CannotRun(Halt):
    """An execution could not take place. The fault is not the automation's, so no expectation may
    be judged."""

    def __init__(self, message: str, missing_mock: Context | None = None) -> None:
        super().__init__(message)
        self.missing_mock = missing_mock


class SignInLapsed(Halt):
    """The person on whose behalf it ran is gone. Nobody stands in: the case is skipped."""


class Suspended(Halt):
    """An execution has paused. It waits for a person. It goes on by executing again, over its
    journal and their answer."""

    timeout: int | None = None  # the engine attaches the step's

    def __init__(self, name: str, prompt: str) -> None:
        super().__init__(f"It waits for a person at {name}.")
        self.name = name
        self.prompt = prompt
