"""pydantic-ai. Its agents run as they are, and the host stands where their tools' bodies would."""

import os
from contextlib import AsyncExitStack

import pydantic_ai
from pydantic_ai.agent import AbstractAgent

from ...host import Host
from . import bodies, requests
from .conversation import AgentThread
from .deps import DepsMaker
from .ledger import Ledger
from .listing import Listing, name_of

_ledgers: dict[Host, Ledger] = {}


def intercept(host: Host) -> None:
    os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")
    ledger = _ledgers[host] = Ledger(host)
    bodies.intercept(ledger)
    requests.intercept(ledger)


class AdoptedAgent:
    """The agent that the connection names."""

    def __init__(self, agent: AbstractAgent, listing: Listing, host: Host) -> None:
        self.version = f"pydantic-ai {pydantic_ai.__version__}"
        self.tools = list(listing.tools.values())
        self._parts = agent, DepsMaker(agent.deps_type, host), _ledgers[host]

    def thread(self) -> AgentThread:
        return AgentThread(*self._parts)


async def adopt(agent: object, host: Host, stack: AsyncExitStack) -> AdoptedAgent | None:
    if not isinstance(agent, AbstractAgent):
        return None
    agent.name = agent.name or name_of(agent)
    listing = Listing(host, stack)
    await listing.add(agent, will_run=True)
    return AdoptedAgent(agent, listing, host)
