"""One conversation with an agent: its history, and what it says in each turn."""

import asyncio
import json
from typing import Any

from pydantic_ai import capture_run_messages
from pydantic_ai.exceptions import ContentFilterError
from pydantic_ai.messages import BaseToolReturnPart, ModelResponse, TextPart, ToolReturn
from pydantic_ai.tools import DeferredToolResults
from pydantic_core import to_json

from .. import Said, UserTurn
from .deps import DepsMaker
from .ledger import Ledger


class AgentThread:
    """`_waiting` are the ids of the calls that the last turn left without a result."""

    def __init__(self, agent: Any, deps: DepsMaker, ledger: Ledger) -> None:
        self._agent, self._deps, self._ledger = agent, deps, ledger
        self._history: list[Any] = []
        self._waiting: list[str] = []
        self._messages: list[Any] = []  # the history, and the turn that is being taken

    async def say(self, turn: UserTurn) -> Said:
        ledger = self._ledger
        prompt, results = self._opening(turn.message)
        ledger.begin_turn()
        ledger.agents.append(self._agent.name)
        deps = self._deps.make(turn.context) if turn.deps is None else turn.deps
        with capture_run_messages() as so_far:
            self._messages = so_far
            try:
                result = await self._agent.run(
                    prompt, message_history=self._history, deferred_tool_results=results, deps=deps
                )
            except asyncio.CancelledError:
                self._history, self._waiting = list(so_far), _unanswered(so_far)
                raise
            except Exception as fault:
                if not _is_guardrail(fault):
                    raise
                ledger.agents.append(name := type(fault).__name__)
                text = json.dumps({"guardrail": name, "message": str(fault)}, ensure_ascii=False)
            else:
                self._history, self._waiting = result.all_messages(), []
                text = _told(result)
        for run_id in list(ledger.attempts):
            ledger.close(run_id)
        return Said(text, ledger.agents, ledger.tokens)

    def so_far(self) -> Said:
        own = [each for each in self._messages if each.run_id == self._messages[-1].run_id]
        beside = _beside_calls(own)
        return Said("\n\n".join(beside), self._ledger.agents, self._ledger.tokens)

    def _opening(self, message: str) -> tuple[str | None, Any]:
        if not self._waiting:
            return message, None
        results = DeferredToolResults(approvals=dict.fromkeys(self._waiting, False))
        if (question := self._ledger.question) not in self._waiting:
            return message, results
        del results.approvals[question]
        results.calls[question] = ToolReturn(message)
        return None, results


def _unanswered(messages: list[Any]) -> list[str]:
    answered: set[str] = set()
    for message in reversed(messages):
        if isinstance(message, ModelResponse):
            return [c.tool_call_id for c in message.tool_calls if c.tool_call_id not in answered]
        answered |= {p.tool_call_id for p in message.parts if isinstance(p, BaseToolReturnPart)}
    return []


def _is_guardrail(fault: Exception) -> bool:
    """The framework has no class for them, and each library of guardrails has its own."""
    names = (kind.__name__ for kind in type(fault).__mro__)
    return isinstance(fault, ContentFilterError) or any("Guardrail" in name for name in names)


def _beside_calls(messages: list[Any]) -> list[str]:
    responses = (each for each in messages if isinstance(each, ModelResponse))
    parts = (part for each in responses if each.tool_calls for part in each.parts)
    return [part.content for part in parts if isinstance(part, TextPart) and part.content]


def _told(result: Any) -> str:
    """Words beside a call are shown by an app that streams. An answer that was retried is not."""
    if not isinstance(result.output, str):
        return str(to_json(result.output, bytes_mode="base64", serialize_unknown=True).decode())
    beside = _beside_calls(result.new_messages())
    return "\n\n".join(beside if beside[-1:] == [result.output] else [*beside, result.output])
