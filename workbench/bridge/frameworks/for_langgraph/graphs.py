"""A graph under test, and what it is made of."""

import asyncio
import inspect
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from types import CodeType, ModuleType
from typing import Any, NoReturn

from langchain_core.runnables import Runnable, RunnableBinding
from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.pregel.remote import RemoteGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from . import memory, models
from .conversation import GraphThread
from .functions import is_own, written_code
from .tools import Tools, body_of, listed

# Calls that are made together each hold a thread while they wait for those before them.
_THREADS = 256
_LIBRARIES = ("langgraph", "langchain.", "langchain_core.runnables", "langsmith.run_helpers")
_CLIENTS = ("openai._base_client", "anthropic._base_client")


def compiled(agent: Any) -> Any:
    if isinstance(agent, StateGraph):
        return agent.compile()
    return agent if isinstance(agent, Pregel | RemoteGraph) else None


class Graph:
    """It gets a checkpointer and a store if it has none, as on LangGraph's server."""

    def __init__(self, graph: Any, tools: Tools) -> None:
        self.version = f"LangGraph {version('langgraph')}"
        self._tools = tools
        self._watcher = models.watch(tools)
        delegates = [each for name, each in tools.made.items() if name in tools.host.delegates]
        parts = list(_parts([graph, *map(body_of, delegates)]))
        for part in parts:
            self._check(part)
        RemoteGraph.stream = RemoteGraph.astream = lambda remote, *_, **__: self._refuse(remote)
        reached = {p.name: p for p in parts if isinstance(p, BaseTool) and p.name in tools.made}
        # A node may come by its tools in a way that cannot be followed.
        others = {name: each for name, each in tools.made.items() if not _is_built_in(each)}
        self.tools = [listed(each, **_seems(each)) for each in (others | reached).values()]
        prebuilt = (p for p in parts if isinstance(p, Pregel) and {"agent", "model"} & set(p.nodes))
        self._watcher.agents = {each.name for each in prebuilt} - {"LangGraph"}
        self._is_async = _can_be_async(parts)
        saver, store = vars(graph)["checkpointer"], vars(graph)["store"]
        self._graph = graph.copy(
            {
                "checkpointer": InMemorySaver() if isinstance(saver, bool | None) else saver,
                "store": InMemoryStore() if store is None else store,
            }
        )
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))

    def thread(self) -> GraphThread:
        memory.begin()
        self._tools.attempts.open.clear()
        for name in sys.modules.keys() & _CLIENTS:
            models.watch_client(sys.modules[name], self._watcher)
        return GraphThread(self._graph, self._is_async, self._watcher)

    def _check(self, part: Any) -> None:
        """A plain function that is bound can be judged only later, since its tool may yet come."""
        if isinstance(part, BaseTool) and part.name not in self._tools.outputs:
            self._tools.disarm(part)
            self._tools.check(part)
        elif isinstance(part, RunnableBinding):
            list(self._watcher.names(part.kwargs))
        elif isinstance(part, RemoteGraph):
            self._refuse(part)
        elif _is_a(part, "ShellToolMiddleware"):
            self._tools.host.refuse(
                f"The tool {part.tools[0].name} cannot be intercepted, since its middleware starts "
                "a real shell. Name a version of the agent that lacks it."
            )
        elif inspect.isfunction(part) and part.__qualname__.startswith("create_agent."):
            list(self._watcher.names({"tools": dict(_closure(part)).get("default_tools")}))

    def _refuse(self, remote: Any) -> NoReturn:
        self._tools.host.refuse(
            f"The tools of the remote graph {remote.name} cannot be intercepted, since they run "
            "on its server. Name that graph's own code instead."
        )


def _can_be_async(parts: list[Any]) -> bool:
    """Middleware may be written for `invoke` alone. Before Python 3.11 `interrupt` needs it too."""
    for part in parts:
        if _is_a(part, "AgentMiddleware"):
            own = {
                n for k in type(part).__mro__ if k.__name__ != "AgentMiddleware" for n in vars(k)
            }
            if any(n in own and f"a{n}" not in own for n in ("wrap_model_call", "wrap_tool_call")):
                return False
    bodies = (body_of(p) if isinstance(p, BaseTool) else p if is_own(p) else None for p in parts)
    return sys.version_info >= (3, 11) or any(map(inspect.iscoroutinefunction, bodies))


def _seems(tool: Any) -> dict[str, bool]:
    """A tool that asks first, or whose Command only updates the state, does work of its own."""
    parts = list(_parts(body_of(tool)))
    if any(isinstance(part, Pregel) for part in parts):
        return {"delegates": True}
    if any(part is interrupt for part in parts):
        return {"asks": True}
    constants = (each for part in filter(is_own, parts) for each in written_code(part).co_consts)
    goes = any(isinstance(each, tuple) and "goto" in each for each in constants)  # as a keyword
    return {"delegates": goes and any(part is Command for part in parts)}


def _is_built_in(tool: Any) -> bool:
    """LangChain makes some tools when it is imported, whether they are used or not."""
    return str(getattr(body_of(tool), "__module__", "")).startswith("langchain.agents.")


def _is_a(part: Any, name: str) -> bool:
    """By name, since the package `langchain` need not be installed."""
    return any(each.__name__ == name for each in type(part).__mro__)


def _parts(root: Any) -> Iterator[Any]:
    """All that `root` holds or names, as far as that shows without running it."""
    seen, waiting = {}, [root]
    while waiting:
        part = waiting.pop()
        if not isinstance(part, str | int | float | None) and id(part) not in seen:
            seen[id(part)] = part
            yield part
            waiting += reversed(list(_inside(part)))


def _inside(part: Any) -> Iterator[Any]:
    kind = type(part)
    if issubclass(kind, dict):
        yield from part.values()
    elif issubclass(kind, list | tuple | set):
        yield from part
    elif kind is partial:
        yield from (part.func, part.args, part.keywords)
    elif inspect.ismethod(part):
        yield from (part.__func__, part.__self__)
    elif inspect.isfunction(part):
        yield from (value for _, value in _closure(part))
        yield vars(part).get("__wrapped__")
        yield from _named_by(part)
    elif issubclass(kind, BaseTool):
        return
    elif issubclass(kind, Runnable) or _is_followed(kind):
        yield from getattr(part, "__dict__", {}).values()
        yield from filter(is_own, vars(kind).values())


def _is_followed(kind: type) -> bool:
    return kind.__module__.startswith(_LIBRARIES) or any(map(is_own, vars(kind).values()))


def _closure(function: Any) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is empty
            yield name, cell.cell_contents


def _named_by(function: Any) -> Iterator[Any]:
    names = sorted(_names(written_code(function))) if is_own(function) else []
    found = [function.__globals__.get(name) for name in names]
    modules = [vars(each) for each in found if type(each) is ModuleType]
    yield from found
    yield from (module.get(name) for module in modules for name in names)


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)
