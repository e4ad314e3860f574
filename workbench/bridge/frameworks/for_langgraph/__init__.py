"""LangGraph, and LangChain's agents, which are its graphs.

`intercept` may be called halfway through the import of LangGraph, so it uses langchain_core alone.
"""

import inspect
import sys
from contextlib import AsyncExitStack
from typing import Any

import langsmith  # type: ignore[import-not-found]

from ...host import Host
from .. import Adopted
from . import models, tools
from .attempts import Attempts

_intercepted: dict[Host, tools.Tools] = {}


def intercept(host: Host) -> None:
    _intercepted[host] = tools.Tools(host, Attempts(host))
    models.watch(_intercepted[host])
    # Many agents switch tracing on in their own code, which the environment cannot prevent.
    langsmith.configure(enabled=False)
    for name in ("create_run", "update_run"):
        setattr(langsmith.Client, name, lambda *args, **named: None)


async def adopt(agent: Any, host: Host, stack: AsyncExitStack) -> Adopted | None:
    if "langgraph.pregel" not in sys.modules:
        return None
    from .graphs import Graph, compiled

    if _is_factory(agent):
        agent = agent({"configurable": {}})
        if inspect.isawaitable(agent):
            agent = await agent
        elif hasattr(agent, "__aenter__"):
            agent = await stack.enter_async_context(agent)
    graph = compiled(agent)
    return None if graph is None else Graph(graph, _intercepted[host])


def _is_factory(agent: Any) -> bool:
    """`make_graph(config)`, as LangGraph's server calls it."""
    parameters = inspect.signature(agent).parameters if inspect.isfunction(agent) else {}
    return list(parameters) == ["config"] and parameters["config"].default is inspect._empty
