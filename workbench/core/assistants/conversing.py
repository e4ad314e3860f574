"""A conversation with an assistant of any kind, turn by turn."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from time import monotonic

from msgspec.structs import replace

from workbench.core.assistants.agents import AgentTalk
from workbench.core.assistants.bridged import BridgeTalk
from workbench.core.assistants.loop import ModelTalk
from workbench.core.assistants.toolbox import Toolbox
from workbench.core.assistants.turn import OpenTurn, TurnOver
from workbench.core.connections import PYTHON, Role, plays
from workbench.core.language.values import Value
from workbench.core.model.cases import REAL_TOOLS, Case, CaseStep, ModelMock, Response
from workbench.core.model.channels import (
    OF_A_RUN,
    UNSHOWN,
    Channel,
    Sight,
    in_full,
    in_part,
    not_at_all,
    untold,
    without_mock,
)
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import CannotRun, Effects, Halt
from workbench.core.model.observation import RETURNS, Call, Event, How, Observation
from workbench.core.model.outside import Outside, RemoteChannel, RemoteTurn
from workbench.core.model.project import ParsedProject
from workbench.core.rules.replies import check_no_written_call, spoken, without_thinking

_REMOTE = "The assistant"


class RemoteTalk:
    """The other side runs the tools, so all that is known is what it reports."""

    def __init__(self, channel: RemoteChannel) -> None:
        self.channel = channel

    @property
    def resume(self) -> Value:
        return self.channel.resume

    def close(self) -> None:
        self.channel.close()

    def take(self, turn: OpenTurn, toolbox: Toolbox) -> None:
        def is_enough(so_far: RemoteTurn) -> bool:
            draft = OpenTurn(turn.project, turn.assistant, turn.step, turn.moment)
            _note(so_far, draft)
            return turn.is_enough is None or turn.is_enough(draft.observed(""))

        actor = turn.actor if turn.actor.id or turn.actor.roles else None
        began = monotonic()
        heard = self.channel.say(turn.message, actor, is_enough)
        if heard.seconds is None:
            heard = replace(heard, seconds=monotonic() - began)
        _note(heard, turn)
        # It may hand on whatever its model wrote.
        said = spoken(heard.reply or "", bool(heard.calls), False, _REMOTE)
        made = {name for call in heard.calls for name in (call.name, *call.aliases)}
        check_no_written_call(said, (t for t in turn.assistant.tools if t not in made), _REMOTE)


Talk = ModelTalk | AgentTalk | RemoteTalk


def _note(heard: RemoteTurn, turn: OpenTurn) -> None:
    for call in heard.calls:
        known = next(filter(None, map(turn.project.actions.get, (call.name, *call.aliases))), None)
        turn.record(replace(call, tier=known.tier) if known else call)
        if not call.has_ended:
            why = f"the assistant did not report the outcome of {call.name}"
            turn.saw(heard.seen, in_part(why, Channel.RESULTS))
    if heard.calls:
        why = "the assistant ran its own tools, so its records and rules are unknown"
        turn.saw(not_at_all(why, Channel.RECORDS))
    calls = heard.seen.get(Channel.CALLS, UNSHOWN)
    turn.saw(heard.seen, {Channel.RECORDS: calls}, in_full(Channel.CONTEXT))
    turn.say(without_thinking(heard.reply or ""))
    turn.errors += heard.errors
    turn.details |= {
        "topics": heard.topics,
        "citations": heard.citations,
        "sign_in": heard.sign_in,
        "activities": heard.activities,
        "duration_ms": Decimal(round((heard.seconds or 0) * 1000)),
    }


class Conversation:
    """Nothing is started until a turn needs it. `resume` is an earlier one's, to go on from.

    `heard` is what its first turn had been told when it stopped to wait for the user.
    """

    def __init__(
        self,
        project: ParsedProject,
        assistant: Assistant,
        case: Case,
        outside: Outside | None,
        resume: Value = None,
        heard: Sequence[str] = (),
    ) -> None:
        self.project = project
        self.assistant = assistant
        self.case = case
        self.outside = outside
        self.environment = outside.environment if outside else project.default_environment
        self._returned: list[str] = list(resume["returned"]) if resume else []
        self._earlier = resume["talk"] if resume else None
        self._talk: Talk | None = None
        self._replayed = list(heard)
        self.heard: list[str] = []  # in the last turn
        self.answered: list[Value] = []  # what an agent's model told earlier processes
        self._hole: Sight | None = None  # a rule read what a stub never gave, in any turn so far
        self.events: list[Event] = []  # all of the last turn's, whatever `debug` keeps
        self.unused: tuple[tuple[Response, ...], tuple[Response, ...]] = (), ()  # by the last turn
        # The first tool whose stub left a model without an output, and that output.
        self._stub: list[str] = list(resume.get("stub", ())) if resume else []

    @property
    def resume(self) -> Value:
        talk = self._talk.resume if self._talk else self._earlier
        answered = self._talk.answered if isinstance(self._talk, AgentTalk) else self.answered
        kept = {"returned": list(self._returned), "talk": talk, "stub": self._stub}
        return kept | ({"answered": answered} if answered else {})

    def close(self) -> None:
        if self._talk:
            self._talk.close()

    def turn(
        self,
        step: CaseStep,
        effects: Effects,
        is_enough: Callable[[Observation], bool] | None = None,
    ) -> Observation:
        """Raises only Halt, with what had been observed."""
        turn = OpenTurn(self.project, self.assistant, step, effects.now())
        turn.is_enough, self.events = is_enough, turn.events
        turn.heard, self._replayed = self._replayed, []
        self.heard = turn.heard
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
        self.unused = turn.unused
        if not isinstance(self._talk, RemoteTalk):
            self._account(turn)
        return turn.observed(self.environment)

    def _account(self, turn: OpenTurn) -> None:
        """All of a local turn passes through our hands, but a stub changes what a model does."""
        stubs = (c.name for c in turn.journal if isinstance(c, Call) and c.how is How.STUBBED)
        if not self.case.is_scripted and not self._stub:
            # The result of an agent's own tool is needed, whether or not it is declared.
            usual = [RETURNS] * isinstance(self._talk, BridgeTalk)
            actions = self.project.actions
            owed = ([name, key] for name in stubs for key in actions[name].outputs or usual)
            self._stub = next(owed, [])
        if self._stub:
            sight = without_mock(self._stub[0], "the assistant went on without", self._stub[1])
            turn.saw(dict.fromkeys((Channel.CALLS, Channel.RECORDS), sight))
        self._hole = self._hole or turn.seen.get(Channel.CONTEXT)
        if self._hole:
            turn.saw({Channel.CONTEXT: self._hole})
        turn.saw(OF_A_RUN, in_full(Channel.CITATIONS))

    def _take(self, step: CaseStep, turn: OpenTurn, toolbox: Toolbox) -> None:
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
        if connection and plays(connection.type, Role.AGENT):
            talk = BridgeTalk if connection.type == PYTHON else AgentTalk
            return talk(partial(outside.open_agent, assistant), self._earlier, self.answered)
        return ModelTalk(outside, None, self._earlier)
