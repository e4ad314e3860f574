"""A model that plays the user of a conversation."""

import re

from workbench.core.language.codec import to_json
from workbench.core.language.values import show
from workbench.core.model.cases import SimulatedUser
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Observation, State, Usage
from workbench.core.model.outside import Message, Outside
from workbench.core.model.project import ParsedProject
from workbench.core.rules.asking import NO_AI

STOP = "###STOP###"
_STOP = re.compile(r"[*_`\"']*#{2,}\s*STOP\s*#{2,}", re.IGNORECASE)
_SPEAKER = re.compile(r"\A\**(?:user|customer)\**:\**\s*", re.IGNORECASE)
_INSTRUCTIONS = (
    "You play a user who is chatting with an assistant. You are not the assistant. Answer with "
    "the user's next message and nothing else. Say one thing at a time, in your own words, and "
    "make up no facts that your goal does not give. When the goal is reached, or cannot be "
    f"reached, answer with {STOP} alone.\n\nYour goal:\n"
)
_OPENING = "Write your first message."


class UserPlayer:
    """It is told only what a user would see: no call, no result, no error and no instruction."""

    def __init__(self, project: ParsedProject, user: SimulatedUser, outside: Outside | None):
        if (connection := user.connection or project.ai) is None:
            raise CannotRun(f"A simulated user needs a model. {NO_AI}")
        if outside is None:
            raise CannotRun("A simulated user needs a model, and none can be asked from here.")
        self.connection = connection
        self.outside = outside
        self.usages: list[Usage | None] = []
        self._has_spoken = self._is_done = False
        self._messages: list[Message] = [
            {"role": "system", "content": _INSTRUCTIONS + user.goal},
            {"role": "user", "content": _OPENING},
        ]

    def hear(self, turn: Observation) -> None:
        self._has_spoken = True
        self._messages += (
            {"role": "assistant", "content": turn.message},
            {"role": "user", "content": _shown(turn)},
        )

    def speak(self) -> str | None:
        """Its next message, or None when it is done. Raises CannotRun if it gives neither."""
        if self._is_done:
            return None
        try:
            answer = self.outside.chat(self.connection, list(self._messages))
        except CannotRun as fault:
            raise CannotRun(f"The simulated user could not be played. {fault}") from None
        self.usages.append(answer.usage)
        said, *after = _STOP.split(answer.text, maxsplit=1)
        self._is_done = bool(after)
        if message := _SPEAKER.sub("", said.strip()):
            return message
        who = f"The simulated user, played by {self.connection},"
        if not self._is_done:
            raise CannotRun(f"{who} gave an empty answer.")
        if not self._has_spoken:
            raise CannotRun(f"{who} stopped before it said anything: {show(answer.text)}")
        return None


def _shown(turn: Observation) -> str:
    parts = [turn.reply] if turn.reply else []
    if (waiting := turn.waiting) and waiting.prompt not in (turn.reply or ""):
        parts.append(waiting.prompt)
    if waiting and turn.lifecycle_state is State.APPROVAL_REQUIRED:
        parts.append(f"(Waits for approval: {waiting.key} {to_json(waiting.inputs).decode()})")
    if turn.sign_in:
        parts.append("(You are asked to sign in.)")
    return "\n".join(parts) or "(No reply.)"
