"""A conversation with an assistant of any kind, turn by turn."""

from typing import Protocol

from msgspec.structs import replace

from workbench.core.assistants.agents import AgentTalk
from workbench.core.assistants.loop import ModelTalk
from workbench.core.assistants.toolbox import Toolbox
from workbench.core.assistants.turn import Turn, TurnOver
from workbench.core.language.values import Value
from workbench.core.model.cases import REAL_TOOLS, Case, CaseStep, ModelMock
from workbench.core.model.channels import Channel, untold
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import CannotRun, Effects, Halt
from workbench.core.model.observation import Observation
from workbench.core.model.outside import Outside, RemoteChannel
from workbench.core.model.project import Project


class Talk(Protocol):
    @property
    def resume(self) -> Value: ...

    def take(self, turn: Turn, toolbox: Toolbox) -> None: ...

    def close(self) -> None: ...


class RemoteTalk:
    """The other side runs the tools, so all that is known is what it reports."""

    def __init__(self, channel: RemoteChannel) -> None:
        self.channel = channel

    @property
    def resume(self) -> Value:
        return self.channel.resume

    def close(self) -> None:
        self.channel.close()

    def take(self, turn: Turn, toolbox: Toolbox) -> None:
        heard = self.channel.say(
            turn.message, turn.actor if turn.actor.id or turn.actor.roles else None
        )
        for call in heard.calls:
            known = turn.project.actions.get(call.name)
            turn.record(replace(call, tier=known.tier) if known else call)
        turn.say(heard.reply or "")
        turn.saw(heard.seen)
        turn.errors += heard.errors
        turn.details |= {
            "topics": heard.topics,
            "citations": heard.citations,
            "sign_in": heard.sign_in,
            "activities": heard.activities,
        }


class Conversation:
    """Nothing is started until a turn needs it. `resume` is an earlier one's, to go on from."""

    def __init__(
        self,
        project: Project,
        assistant: Assistant,
        case: Case,
        outside: Outside | None,
        resume: Value = None,
    ) -> None:
        self.project = project
        self.assistant = assistant
        self.case = case
        self.outside = outside
        self.environment = outside.environment if outside else project.default_environment
        self._returned: list[str] = list(resume["returned"]) if resume else []
        self._earlier = resume["talk"] if resume else None
        self._talk: Talk | None = None

    @property
    def resume(self) -> Value:
        talk = self._talk.resume if self._talk else self._earlier
        return {"returned": list(self._returned), "talk": talk}

    def close(self) -> None:
        if self._talk:
            self._talk.close()

    def turn(self, step: CaseStep, effects: Effects) -> Observation:
        """Raises only Halt, with what had been observed."""
        turn = Turn(self.project, self.assistant, step, effects.now())
        toolbox = Toolbox(turn, effects, self._returned)
        try:
            if not turn.errors:
                self._take(step, turn, toolbox)
        except TurnOver as over:
            turn.end(over)
        except Halt as halt:
            turn.errors.append(str(halt))
            halt.observed = turn.observed(self.environment)
            raise
        return turn.observed(self.environment)

    def _take(self, step: CaseStep, turn: Turn, toolbox: Toolbox) -> None:
        if not turn.message and not self.case.is_scripted:
            raise CannotRun("This case has nothing to say. Add input: {message: ...}")
        if step.input.execution_path == "search":
            if not self.assistant.knowledge:
                raise CannotRun(
                    "executionPath: search needs documents in knowledge/, and there are none."
                )
            hits = toolbox.search(turn.message)
            turn.say("\n\n".join(f"{hit.text} [{hit.document}]" for hit in hits))
            cited = tuple(dict.fromkeys(hit.document for hit in hits))
            turn.details["citations"] = cited
            turn.saw(untold(Channel.TOPICS))
        else:
            self._talk = self._talk or self._open()
            self._talk.take(turn, toolbox)

    def _open(self) -> Talk:
        assistant, case, outside = self.assistant, self.case, self.outside
        if script := next((mock for mock in case.mocks if isinstance(mock, ModelMock)), None):
            return ModelTalk(None, script.script, self._earlier)
        if outside is None:
            raise CannotRun("No model can be asked from here. Give the case a model's script.")
        if self.project.is_remote(assistant.name, self.environment):
            if case.has_stand_ins:
                raise CannotRun(f"In {self.environment}, {REAL_TOOLS}")
            return RemoteTalk(outside.open_remote(assistant, self._earlier))
        connection = self.project.connection(assistant.connection, self.environment)
        if connection and connection.type == "command":
            return AgentTalk(lambda: outside.open_agent(assistant), self._earlier)
        return ModelTalk(outside, None, self._earlier)
