"""The frameworks that the bridge knows. Each has a module here, with two functions.

`intercept(host)` is called as soon as the framework has been imported, before any more of the
user's code runs. From then on the host answers every tool of every agent in the process.

`await adopt(agent, host, stack)` gives an `Adopted`, or None for another framework's agent. What
has to stay open, such as an MCP session, goes on the stack.
"""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from ..host import Host

# By the package whose import brings it in: our module, and a name that only that package has.
_KNOWN = {
    "pydantic_ai": ("for_pydantic_ai", "Agent"),
    "agents": ("for_openai_agents", "RunContextWrapper"),
    "langchain_core": ("for_langgraph", "__version__"),
}
HANDS_OVER = {"readOnlyHint": True}  # the annotations of a framework's own handoff


class UserTurn(NamedTuple):
    """What the user said. `deps` is what the connection's function of that name made, or None."""

    message: str
    actor: dict[str, Any]
    context: dict[str, Any]
    deps: Any


class Said(NamedTuple):
    """A turn's end. `text` is all that the user was told in it, and structured output is JSON.

    `agents` are the names of those that took part, in order. `tokens` are those sent to real models
    and received from them, and None if no such model was asked.
    """

    text: str
    agents: Sequence[str] = ()
    tokens: tuple[int, int] | None = None


class Thread(Protocol):
    """One conversation, which shares no history with another."""

    async def say(self, turn: UserTurn) -> Said:
        """It is cancelled if it still waits for an approval or an answer when the next turn comes.

        That turn takes the approval as refused, or its own message as the answer.
        """

    def so_far(self) -> Said:
        """The turn up to the approval or the question that it now waits for."""


class Adopted(Protocol):
    """An agent of a known framework. `adopt` has refused it if a tool cannot be intercepted.

    `tools` are those of every agent that it can reach, as an MCP server lists them: `name`,
    `description`, `inputSchema`, and `annotations` where there are any. One that seems only to hand
    over to another agent also has `delegates: True`, and one whose body would stop to ask the user
    has `asks: True`. The framework's own handoffs are among them, as read-only.
    """

    version: str  # the framework's name and version
    tools: list[dict[str, Any]]

    def thread(self) -> Thread: ...


class Frameworks:
    """An import hook, since a module may well run its agent while it is being imported."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self._ours: list[ModuleType] = []
        self._unseen = dict(_KNOWN)
        sys.meta_path.insert(0, self)
        for name in _KNOWN.keys() & sys.modules.keys():  # by a sitecustomize
            self._intercept(sys.modules[name])

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in self._unseen:
            return None
        others = (each for each in sys.meta_path if each is not self)
        spec = next(filter(None, (each.find_spec(name, None) for each in others)), None)
        if spec and (loader := spec.loader):
            execute = loader.exec_module

            def execute_and_intercept(module: ModuleType) -> None:
                execute(module)
                self._intercept(module)

            loader.exec_module = execute_and_intercept  # type: ignore[method-assign]
        return spec

    def _intercept(self, package: ModuleType) -> None:
        ours, mark = self._unseen.get(package.__name__, ("", ""))
        if not hasattr(package, mark):
            return
        del self._unseen[package.__name__]
        try:
            self._ours.append(importlib.import_module(f".{ours}", __name__))
            self._ours[-1].intercept(self.host)
        except Exception as fault:
            version = getattr(package, "__version__", "")
            self.host.refuse(
                f"The tools of {package.__name__} {version} cannot be intercepted, so nothing was "
                f"run ({fault!r}). The manual lists the versions that are known to work."
            )

    async def adopt(self, agent: object, stack: AsyncExitStack) -> Adopted | None:
        for each in self._ours:
            adopted: Adopted | None = await each.adopt(agent, self.host, stack)
            if adopted:
                return adopted
        return None
