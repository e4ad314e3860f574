"""The OpenAI Agents SDK."""

from contextlib import AsyncExitStack
from typing import Any, NamedTuple

import agents

from ...host import Host
from . import runs, tools
from .conversation import RunnerThread
from .reach import Reach
from .watch import Watch


class Adopted(NamedTuple):
    agent: Any
    host: Host
    tools: list[dict[str, Any]]
    version: str = f"openai-agents {agents.__version__}"

    def thread(self) -> RunnerThread:
        return RunnerThread(self.agent, self.host)


def intercept(host: Host) -> None:
    Watch.now = Watch(host)
    tools.intercept(host)
    runs.intercept(host)


async def adopt(agent: object, host: Host, stack: AsyncExitStack) -> Adopted | None:
    if not isinstance(agent, agents.Agent):
        return None
    reach = Reach(host, stack)
    await reach.add(agent)
    return Adopted(agent, host, list(reach.tools.values()))
