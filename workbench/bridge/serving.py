"""Loads the agent, and takes one conversation after another.

`{begin: now}` starts a conversation, and is answered by `{ready, tools}`. The other lines are those
of any agent that Casewright talks to.
"""

import asyncio
import inspect
import json
import os
import pkgutil
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from . import tracebacks
from .clock import CaseClock
from .frameworks import Adopted, Frameworks, Said, Thread, UserTurn
from .host import Host, Line

_INSTALLED = {"site-packages", "dist-packages"}
_LIBRARIES = [Path(each).resolve().parent for each in (__file__, os.__file__)]


class Bridge:
    """`settings` are the connection's `agent`, `deps` and `delegates`."""

    def __init__(self, settings: Line) -> None:
        self.settings = settings
        self.host = Host(settings.get("delegates", ()))
        self.frameworks = Frameworks(self.host)
        self.folder = Path.cwd()
        self.is_users = cache(partial(is_code_in, self.folder))
        self.clock = CaseClock(self.is_users)
        self._stack = AsyncExitStack()
        self._adopted: Adopted | None = None
        self._is_dated = False  # the agent read the clock while it was made
        self._turn: asyncio.Task[None] | None = None
        self._loop = asyncio.new_event_loop()
        self._orders: asyncio.Queue[Line] = asyncio.Queue()
        sys.path.insert(0, str(self.folder))

    def serve(self) -> None:
        asyncio.set_event_loop(self._loop)
        threading.Thread(target=self.host.listen, args=[self._order], daemon=True).start()
        with self._reporting("failed"):  # a task's sys.exit() comes out of the loop itself
            self._loop.run_until_complete(self._obey())

    def _order(self, line: Line) -> None:
        """On the thread that reads, which goes on while the agent hangs."""
        if "where" in line:
            self.host.refuse("It hangs.", tracebacks.of_hang(self._loop, self.is_users))
        self._loop.call_soon_threadsafe(self._orders.put_nowait, line)

    async def _obey(self) -> None:
        while True:
            order = await self._orders.get()
            if self._turn and self._turn.cancel():
                await asyncio.wait([self._turn])
            if "begin" in order:
                self.host.forget()
                with self._reporting("could not be loaded"):
                    adopted = await self._agent_at(order["begin"])
                    thread = adopted.thread()
                random.seed(self.clock.moment.timestamp())  # which a replay has too
                tools = adopted.tools if order.get("describe") else []
                self.host.write({"ready": adopted.version, "tools": tools})
            else:
                self._turn = asyncio.create_task(self._take(thread, order, adopted.version))

    async def _agent_at(self, moment: str) -> Adopted:
        before = self.clock.moment
        self.clock.set(moment)
        if self._adopted and not (self._is_dated and before != self.clock.moment):
            return self._adopted
        await self._stack.aclose()
        for name, module in list(sys.modules.items()) if self._adopted else ():
            if self.is_users(getattr(module, "__dict__", {}).get("__file__") or ""):
                del sys.modules[name]
        self.clock.was_read = False
        random.seed(0)
        self._adopted = await self._load(self.settings["agent"])
        self._is_dated = self.clock.was_read
        return self._adopted

    async def _load(self, name: str) -> Adopted:
        # On a thread, since a module may call asyncio.run() to set itself up.
        found = await asyncio.to_thread(pkgutil.resolve_name, name)
        adopted = await self.frameworks.adopt(found, self._stack)
        if adopted is None and callable(found):
            found = await self._made(found)
            adopted = await self.frameworks.adopt(found, self._stack)
        if adopted is None:
            self.host.refuse(
                f"{name} is of type {type(found).__name__}, which is no agent of pydantic-ai, "
                "the OpenAI Agents SDK or LangGraph. Name the agent, or a function that gives it."
            )
        return adopted

    async def _made(self, function: Any, *args: Any) -> Any:
        made = await asyncio.to_thread(function, *args)
        if inspect.isawaitable(made):
            return await made
        if hasattr(made, "__aenter__") and inspect.isasyncgenfunction(inspect.unwrap(function)):
            return await self._stack.enter_async_context(made)
        return made

    async def _take(self, thread: Thread, line: Line, version: str) -> None:
        self.clock.set(line["now"])
        self.host.is_in_turn = True
        self.host.so_far = lambda: {"soFar": _reply(thread.so_far(), version)}
        with self._reporting("failed"):
            deps = None
            if name := self.settings.get("deps"):
                deps = await self._made(pkgutil.resolve_name(name), line["context"])
            said = await thread.say(UserTurn(line["message"], line["actor"], line["context"], deps))
        self.host.is_in_turn = False
        self.host.write(_reply(said, version))

    @contextmanager
    def _reporting(self, what: str) -> Iterator[None]:
        try:
            yield
        except asyncio.CancelledError:
            raise
        except BaseException as caught:
            fault = tracebacks.innermost(caught)
            cause = f"{type(fault).__name__}: {fault}".splitlines()[0]
            if isinstance(fault, SystemExit):
                cause = f"it exited with {fault.code!r}"
            elif tracebacks.is_unset_variable(fault):
                cause += (
                    '. It inherits no variable, so give that one under its connection\'s "env".'
                )
            trace = tracebacks.of_fault(fault, self.is_users)
            self.host.refuse(f"The agent {what}: {cause}", trace)


def is_code_in(folder: Path, file: str) -> bool:
    """An environment may well lie in the same folder, and a link may lead there."""
    path = Path(file)
    for each in (path, path.resolve()) if path.is_absolute() else ():
        if each.is_relative_to(folder):
            within = (place for place in _LIBRARIES if place.is_relative_to(folder))
            is_installed = _INSTALLED.intersection(each.relative_to(folder).parts)
            return not (is_installed or any(map(each.is_relative_to, within)))
    return False


def _reply(said: Said, version: str) -> Line:
    line: Line = {
        "reply": said.text,
        "topics": list(dict.fromkeys(said.agents)),
        "version": version,
    }
    if said.tokens:
        line["usage"] = {"inputTokens": said.tokens[0], "outputTokens": said.tokens[1]}
    return line


def main(settings: str) -> None:
    sys.argv[1:] = []
    Bridge(json.loads(settings)).serve()
