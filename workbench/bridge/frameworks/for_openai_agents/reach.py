"""Every agent that one agent can bring in, and their tools."""

import inspect
from contextlib import AsyncExitStack, suppress
from typing import Any

import agents

from ...host import Host
from .. import HANDS_OVER
from . import tools
from .context import CaseContext


class Reach:
    """Refuses what cannot be intercepted, and connects the MCP servers that it comes to."""

    def __init__(self, host: Host, stack: AsyncExitStack) -> None:
        self.host = host
        self.stack = stack
        self.tools: dict[str, dict[str, Any]] = {}
        self._seen: set[tuple[int, bool]] = set()
        self._servers: set[int] = set()

    async def add(self, agent: Any, can_run: bool = True) -> None:
        """An agent within a tool cannot run until that tool is among the `delegates`."""
        if (id(agent), can_run) in self._seen:
            return
        self._seen.add((id(agent), can_run))
        if can_run:
            tools.check(self.host, agent, agent.tools)
            for tool in await self._mcp_tools(agent):
                self._list(tool)
        others = []
        for tool in (each for each in agent.tools if isinstance(each, agents.FunctionTool)):
            if sub_agent := tools.sub_agent_of(tool):
                self._list(tool, annotations=HANDS_OVER)
                others.append(sub_agent)
                continue
            within = _agents_named_in(tools.body_of(tool))
            self._list(tool, **({"delegates": True} if within else {}))
            for each in within:
                await self.add(each, can_run and tools.name_of(tool) in self.host.delegates)
        for each in tools.handoffs_of(agent):
            schema = {"type": "object"} | each.input_json_schema
            listed = {"name": each.tool_name, "description": each.tool_description}
            more = {"inputSchema": schema, "annotations": HANDS_OVER}
            self.tools.setdefault(each.tool_name, listed | more)
            others += _targets(each)
        for each in (*agent.input_guardrails, *agent.output_guardrails):
            others += _agents_named_in(each.guardrail_function)
        for each in others:
            await self.add(each, can_run)

    def _list(self, tool: Any, **more: Any) -> None:
        name = tools.name_of(tool)
        if annotations := getattr(tool, "mcp_annotations", None):
            more["annotations"] = annotations.model_dump(by_alias=True, exclude_none=True)
        listed = {"description": tool.description, "inputSchema": tool.params_json_schema}
        self.tools.setdefault(name, {"name": name, **listed, **more})

    async def _mcp_tools(self, agent: Any) -> Any:
        """With those that a filter lets through only for some contexts."""
        filters = []
        for server in agent.mcp_servers:
            if id(server) not in self._servers and getattr(server, "session", None) is None:
                await server.connect()
                self.stack.push_async_callback(server.cleanup)
            self._servers.add(id(server))
            if callable(getattr(server, "tool_filter", None)):
                filters.append((server, server.tool_filter))
                server.tool_filter = None
        try:
            return await agent.get_mcp_tools(agents.RunContextWrapper(CaseContext()))
        finally:
            for server, tool_filter in filters:
                server.tool_filter = tool_filter


def _targets(handoff: Any) -> list[Any]:
    if target := handoff._agent_ref and handoff._agent_ref():
        return [target]
    return _agents_named_in(handoff.on_invoke_handoff)


def _agents_named_in(function: Any) -> list[Any]:
    with suppress(TypeError, ValueError):  # it is no plain function, or a name has no value yet
        names = inspect.getclosurevars(inspect.unwrap(function))
        values = (*names.nonlocals.values(), *names.globals.values())
        return [each for each in values if isinstance(each, agents.Agent)]
    return []
