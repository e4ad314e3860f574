"""A Python agent as it ships. No guard of ours is in its way, and its approvals are its own."""

from msgspec.structs import replace

from workbench.core.assistants.agents import AgentTalk, conclude, in_answer, is_call
from workbench.core.assistants.toolbox import Toolbox, awaiting_approval
from workbench.core.assistants.turn import OpenTurn, TurnOver
from workbench.core.language.values import Context
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import How, State
from workbench.core.model.outside import AgentChannel


class BridgeTalk(AgentTalk):
    """The bridge also writes `{approve}`, and on any line the calls that were `stopped`.

    A line that waits has the calls that are `held` behind it, and the reply `soFar`.
    """

    def most_lines(self, turn: OpenTurn) -> int:
        """Its framework limits its steps. This leaves room for an approval before every call."""
        return turn.assistant.max_steps + 2 * turn.assistant.max_calls

    def take(self, turn: OpenTurn, toolbox: Toolbox) -> None:
        try:
            super().take(turn, toolbox)
        except TurnOver as over:
            if over.state is State.FAILED:  # it is still at work, so no later turn can follow
                raise CannotRun(str(over)) from None
            raise

    def hear(self, line: Context, turn: OpenTurn, toolbox: Toolbox) -> None:
        for each in line.get("stopped", ()):
            call = toolbox.stopped(each["call"], each["inputs"], each["error"])
            # With no error it is a delegate, which ran, and changed nothing by itself.
            turn.record(replace(call, how=How.LIVE, tier=None) if call.error is None else call)
        super().hear({key: line[key] for key in line.keys() - {"stopped"}}, turn, toolbox)

    def answer(self, line: Context, toolbox: Toolbox) -> Context:
        if is_call(line):
            return toolbox.use_unguarded(line["call"], line["inputs"])
        try:
            if "approve" in line:
                return {"approved": _decide(line["approve"], toolbox)}
            return super().answer(line, toolbox)
        except TurnOver as over:
            for each in line["held"]:
                toolbox.refuse(each["call"], each["inputs"], over)
            turn, prompts = toolbox.turn, toolbox.turn.texts
            turn.texts = []
            self.hear(line["soFar"], turn, toolbox)
            turn.texts += (each for each in prompts if each not in turn.texts)
            conclude(line["soFar"], turn, toolbox)
            raise

    def finish_turn(self, channel: AgentChannel, lines: list[Context], most: int) -> None:
        """A turn that waits is left to wait, and the next message ends it."""
        line: Context = {}
        for said in lines:
            channel.send(in_answer(line, said))
            line = channel.receive()


def _decide(asked: list[Context], toolbox: Toolbox) -> list[bool]:
    """After a no the agent goes on, as it would for its user."""
    turn = toolbox.turn
    calls = [toolbox.stopped(c["call"], c["inputs"], f"{c['call']} needs approval") for c in asked]
    decisions = [turn.approval(call.name, call.inputs) for call in calls]
    if None in decisions:
        first = calls[decisions.index(None)]
        waiting = awaiting_approval(first.name, first.inputs)
        over = TurnOver(State.APPROVAL_REQUIRED, str(first.error), first, waiting)
        for each, call in zip(asked, calls, strict=True):
            if call is not first:
                toolbox.refuse(each["call"], each["inputs"], over)
        raise over
    for each, is_approved in zip(asked, decisions, strict=True):
        if not is_approved:
            turn.state = State.REJECTED
            turn.record(
                toolbox.stopped(each["call"], each["inputs"], f"{each['call']} was not approved")
            )
    return [bool(each) for each in decisions]
