"""What the models of one turn asked for, so that each call is either answered or reported."""

from dataclasses import dataclass
from typing import Any

from pydantic_ai.messages import ToolCallPart

from ...host import Host, Wanted

NOT_RUN = "the agent did not run it"


@dataclass
class Attempt:
    """A call, which `is_open` until the host hears of it. `toolset` is the id of its taker."""

    wanted: Wanted
    is_open: bool = True
    toolset: int | None = None


def wanted_by(call: ToolCallPart) -> Wanted:
    return Wanted(call.tool_name, call.args_as_dict())


class Ledger:
    """`attempts` are kept by the id of their run, then by their own."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.begin_turn()

    def begin_turn(self) -> None:
        self.attempts: dict[str, dict[str, Attempt]] = {}
        self.agents: list[str] = []
        self.tokens: tuple[int, int] | None = None
        self.question: str | None = None  # the id of the call whose answer is awaited

    def attempt(self, ctx: Any, call: ToolCallPart, name: str | None = None) -> Attempt:
        """A hook, or a tool that runs tools, may make a call that no model asked for."""
        wanted = Wanted(name, call.args_as_dict()) if name else wanted_by(call)
        known = self.attempts.setdefault(ctx.run_id, {})
        found = known.get(call.tool_call_id)
        if found and found.is_open and found.wanted.call != wanted.call:
            self.stop(found, NOT_RUN)
        if not (found and found.is_open):
            found = known[call.tool_call_id] = Attempt(wanted)
        return found

    def stop(self, attempt: Attempt, reason: str) -> None:
        if attempt.is_open:
            attempt.is_open = False
            self.host.stopped(attempt.wanted, reason)

    def close(self, run_id: str) -> None:
        for attempt in self.attempts.pop(run_id, {}).values():
            self.stop(attempt, NOT_RUN)

    def held(self) -> list[Wanted]:
        return [a.wanted for run in self.attempts.values() for a in run.values() if a.is_open]

    def count(self, usage: Any) -> None:
        sent, received = self.tokens or (0, 0)
        self.tokens = sent + usage.input_tokens, received + usage.output_tokens
