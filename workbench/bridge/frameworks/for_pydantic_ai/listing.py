"""The tools of an agent, and of the agents that they refer to."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from functools import partial
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from pydantic_ai import RunContext, RunUsage, UserError, toolsets
from pydantic_ai.agent import AbstractAgent, WrapperAgent
from pydantic_ai.models.test import TestModel
from pydantic_ai.toolsets._dynamic import DynamicToolset

from ...host import Host
from .bodies import function_name
from .requests import hosted, hosting, refuse_any


class Found(NamedTuple):
    """A tool under the name that a case knows it by. `function` is its body, if that is one."""

    name: str
    description: str | None
    schema: dict[str, Any]
    function: Any = None
    annotations: dict[str, Any] | None = None


class Listing:
    """It includes tools that a filter or `prepare` may hide, since another run may show them."""

    def __init__(self, host: Host, stack: AsyncExitStack) -> None:
        self.tools: dict[str, dict[str, Any]] = {}
        self._host, self._stack = host, stack
        self._seen: set[tuple[int, bool]] = set()

    async def add(self, agent: Any, will_run: bool) -> None:
        while isinstance(agent, WrapperAgent):
            agent = agent.wrapped
        if (id(agent), will_run) in self._seen:
            return
        self._seen.add((id(agent), will_run))
        toolset = agent._get_toolset(output_toolset=None, run_capability=agent._root_capability)
        if will_run:
            _refuse_hosted(self._host, agent)
            await self._stack.enter_async_context(toolset)
            with suppress(UserError):  # it may have no key, which only a run needs
                await self._stack.enter_async_context(agent)
        ctx = RunContext(deps=None, model=TestModel(), usage=RunUsage(), agent=agent)
        for found in [*await _tools_of(toolset, ctx), *_output_functions(agent._output_schema)]:
            others = [each for each in _agents_in(found.function) if each is not agent]
            hints = {k: v for k, v in (found.annotations or {}).items() if v is not None}
            more = {"annotations": hints, "delegates": bool(others), "asks": _asks(found.function)}
            listed: dict[str, Any] = {"name": found.name, "description": found.description or ""}
            listed |= {"inputSchema": found.schema} | {k: v for k, v in more.items() if v}
            self.tools.setdefault(found.name, listed)
            for other in others:
                await self.add(other, will_run and found.name in self._host.delegates)


def name_of(agent: object) -> str:
    """The variable that holds it, by which the framework would name it at its first run."""
    scopes = (getattr(module, "__dict__", {}) for module in reversed(list(sys.modules.values())))
    names = (name for scope in scopes for name, value in list(scope.items()) if value is agent)
    return next(names, "agent")


def _refuse_hosted(host: Host, agent: Any) -> None:
    """One with a local tool to fall back on is judged when the model is known."""
    capabilities: list[Any] = []
    agent._root_capability.apply(capabilities.append)
    replaceable = {
        id(getattr(c, "native", None)) for c in capabilities if getattr(c, "local", None)
    }
    fixed = (t for t in agent._cap_native_tools if not callable(t) and id(t) not in replaceable)
    settings = agent.model_settings, getattr(agent.model, "settings", None)
    refuse_any(host, agent, hosted(fixed) + hosting(*settings))


async def _tools_of(toolset: Any, ctx: Any) -> list[Found]:
    if isinstance(toolset, toolsets.CombinedToolset):
        return [found for each in toolset.toolsets for found in await _tools_of(each, ctx)]
    found = []
    if isinstance(toolset, toolsets.FunctionToolset):
        found = [_defined(each.tool_def, each.function) for each in toolset.tools.values()]
    elif isinstance(toolset, toolsets.WrapperToolset):
        inner = await _tools_of(toolset.wrapped, ctx)
        found = [each._replace(name=_outer_name(toolset, each.name)) for each in inner]
    is_stock = type(toolset).get_tools.__module__.startswith("pydantic_ai.toolsets.")
    if is_stock and not isinstance(toolset, (DynamicToolset, toolsets.ExternalToolset)):
        return found
    with suppress(Exception):  # it may need the deps of a run
        if isinstance(toolset, DynamicToolset):
            made = await toolset._evaluate_factory(ctx)
            return await _tools_of(made, ctx) if made else []
        async with await toolset.for_run(ctx) as ready:
            found += (_defined(each.tool_def) for each in (await ready.get_tools(ctx)).values())
    return found


def _outer_name(wrapper: Any, name: str) -> str:
    if isinstance(wrapper, toolsets.PrefixedToolset):
        return f"{wrapper.prefix}_{name}"
    renamed = wrapper.name_map if isinstance(wrapper, toolsets.RenamedToolset) else {}
    return next((new for new, old in renamed.items() if old == name), name)


def _defined(tool: Any, function: Any = None) -> Found:
    hints = (tool.metadata or {}).get("annotations")
    hints = hints if isinstance(hints, dict) else None
    return Found(tool.name, tool.description, tool.parameters_json_schema, function, hints)


def _output_functions(schema: Any) -> Iterator[Found]:
    processors = [schema.text_processor, *getattr(schema.toolset, "processors", {}).values()]
    for each in processors:
        processors += getattr(each, "processors", {}).values()
        if body := getattr(each, "_function_schema", None):
            name = function_name(body.function)
            yield Found(name, body.description, body.json_schema, body.function)
        for action in filter(callable, (getattr(each, "_choice_values", None) or {}).values()):
            yield Found(function_name(action), None, {"type": "object"}, action)


def _asks(function: Any) -> bool:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is not None and "ApprovalRequired" in _names_in(code)


def _agents_in(function: Any) -> list[Any]:
    """Those that it names: by a variable, in a table, or as an attribute of a module or self."""
    function = inspect.unwrap(function.func if isinstance(function, partial) else function)
    if not hasattr(function, "__code__"):
        return []
    names = list(_names_in(function.__code__))
    values = [function.__globals__.get(name) for name in names]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is still empty
            values.append(cell.cell_contents)
    owners = [getattr(function, "__self__", None), *filter(_is_module, values)]
    values += (getattr(each, "__dict__", {}).get(name) for each in owners for name in names)
    for each in list(values):
        if type(each) in (dict, list, tuple):
            values += each.values() if type(each) is dict else each
    return [each for each in values if issubclass(type(each), AbstractAgent)]


def _is_module(value: object) -> bool:
    return issubclass(type(value), ModuleType)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names_in(each)
