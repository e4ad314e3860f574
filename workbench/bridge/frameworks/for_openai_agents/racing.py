"""Settles the race between an agent's input guardrails and its first request to the model."""

import asyncio
from typing import Any

import agents

from .patching import Method


class Race:
    """The SDK starts both at once, so timing decides what a guardrail that trips has prevented.

    Here one that has to wait for something trips just after the model's first answer. So a replay
    meets the same requests, and calls that might have been made in production count as attempts.
    """

    now: "Race | None" = None

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self.answered = asyncio.Event()
        self.verdicts: list[asyncio.Future[Any]] = []
        self.hooks = agents.RunHooks()
        self.hooks.on_llm_end = self._hold_answer

    async def _hold_answer(self, *_: Any) -> None:
        self.answered.set()
        for each in self.verdicts:
            if (verdict := await each).output.tripwire_triggered:
                raise agents.InputGuardrailTripwireTriggered(verdict)


async def guard_input(real: Method, guardrail: Any, agent: Any, *args: Any, **named: Any) -> Any:
    race, run = Race.now, real(guardrail, agent, *args, **named)
    if not (race and agent is race.agent and guardrail.run_in_parallel) or race.answered.is_set():
        return await run
    loop, has_waited = asyncio.get_running_loop(), asyncio.Event()
    loop.call_soon(has_waited.set)
    race.verdicts.append(told := loop.create_future())
    verdict = await run  # if it raises, the SDK ends the run
    if not told.done():
        told.set_result(verdict)
    if verdict.output.tripwire_triggered and has_waited.is_set():
        await race.answered.wait()
    return verdict
