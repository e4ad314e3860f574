"""A conversation, carried on as the SDK's manual does: with the last agent and the items so far."""

from typing import Any

import agents
from agents.run_internal.items import REJECTION_MESSAGE
from pydantic_core import to_json

from ...host import Host
from .. import Said, UserTurn
from .context import context_for
from .racing import Race
from .watch import Request, Watch

_TRIPWIRES = {
    agents.InputGuardrailTripwireTriggered: "input",
    agents.OutputGuardrailTripwireTriggered: "output",
    agents.ToolInputGuardrailTripwireTriggered: "tool input",
    agents.ToolOutputGuardrailTripwireTriggered: "tool output",
}


class RunnerThread:
    def __init__(self, agent: Any, host: Host) -> None:
        self.host = host
        self.first = self.agent = agent
        self.items: list[Any] = []
        self.sessions: dict[str, Any] = {}
        self._given: dict[str, Any] | None = None
        self._context: Any = None
        self._so_far = Said("")

    async def say(self, turn: UserTurn) -> Said:
        watch = Watch.now = Watch(self.host, self.sessions)
        watch.agents.append(self.agent.name)
        try:
            text = _told(await self._run(turn, watch))
            watch.end("the SDK turned it down")
        except tuple(_TRIPWIRES) as tripped:
            verdict = getattr(tripped, "guardrail_result", tripped)
            name = verdict.guardrail.get_name()
            stage = next(each for kind, each in _TRIPWIRES.items() if isinstance(tripped, kind))
            text = _json({"guardrail": name, "on": stage, "info": verdict.output.output_info})
            watch.agents.append(name)
            watch.end(f"the guardrail {name} ended the turn")
        return Said(text, watch.agents, watch.tokens)

    def so_far(self) -> Said:
        return self._so_far

    async def _run(self, turn: UserTurn, watch: Watch) -> Any:
        items = [*self.items, *_refusals(self.items), {"content": turn.message, "role": "user"}]
        race = Race.now = Race(self.agent)
        context = self._context_of(turn)
        result = await agents.Runner.run(self.agent, items, context=context, hooks=race.hooks)
        while True:
            self.agent, self.items = result.last_agent, result.to_input_list()
            if not result.interruptions:
                return result
            asked = [Request.of(each.raw_item) for each in result.interruptions]
            for each in asked:
                watch.settle(each)
            watch.stop_the_rest("the SDK turned it down")
            self._so_far = Said("\n\n".join(_texts(result)), watch.agents, watch.tokens)
            held = [each.wanted() for each in watch.handoffs]
            decisions = await self.host.approve([each.wanted() for each in asked], held)
            state = result.to_state()
            for item, is_approved in zip(result.interruptions, decisions, strict=True):
                (state.approve if is_approved else state.reject)(item)
            watch.open += (each for each, yes in zip(asked, decisions, strict=True) if yes)
            result = await agents.Runner.run(self.agent, state)

    def _context_of(self, turn: UserTurn) -> Any:
        """What hooks wrote to it is kept, until the case gives another."""
        if turn.deps is not None:
            return turn.deps
        if turn.context != self._given:
            self._given, self._context = turn.context, context_for(self.first, turn.context)
        return self._context


def _refusals(items: list[Any]) -> list[Any]:
    """For the calls that were left waiting for an approval."""
    waiting: dict[str, Any] = {}
    for item in items:
        if item.get("type") == "function_call":
            waiting[item["call_id"]] = item
        elif item.get("type") == "function_call_output":
            waiting.pop(item["call_id"], None)
    refusal = {"output": REJECTION_MESSAGE, "type": "function_call_output"}
    return [{"call_id": each, **refusal} for each in waiting]


def _told(result: Any) -> str:
    final = result.final_output
    if not isinstance(final, str):
        return _json(final)
    texts = _texts(result)
    if not (texts and texts[-1].endswith(final)):  # a tool's result ended the run
        texts.append(final)
    return "\n\n".join(filter(None, texts))


def _texts(result: Any) -> list[str]:
    messages = (each for each in result.new_items if isinstance(each, agents.MessageOutputItem))
    return [agents.ItemHelpers.text_message_output(each) for each in messages]


def _json(value: Any) -> str:
    return to_json(value, fallback=str).decode()
