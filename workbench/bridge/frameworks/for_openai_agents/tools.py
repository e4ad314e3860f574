"""Puts the host in the place of every tool's body, and leaves what the SDK does around it."""

import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial, wraps
from typing import Any, get_type_hints

import agents
from agents.mcp import MCPServer, MCPUtil
from agents.tool import _FailureHandlingFunctionToolInvoker as Invoker
from mcp.types import CallToolResult
from openai import APIError
from pydantic import TypeAdapter

from ...host import Host, ToolFailed, Wanted
from .context import NotInContext
from .patching import Method, around, around_overrides
from .watch import Request, Watch

# The SDK's own ways to invoke a tool. Any other is taken for a body, and does not run.
_DECORATED = "agents.tool", "_on_invoke_tool_impl"
_MCP = ("agents.mcp.util", "invoke_func_impl"), ("agents.mcp.util", "invoke_mcp_tool")
_MCP_POLICY = "agents.mcp.util", "_MCPPolicyInvoker"  # wraps an invoker that has been seen
_SUB_AGENT = "agents.agent", "_run_agent_impl"
_BODY = "_casewright_body"


@dataclass
class _Invocation:
    request: Request
    is_made: bool = False

    def make(self) -> tuple[str, dict[str, Any]]:
        inputs = self.request.inputs()
        self.is_made = True
        return self.request.name, inputs


_invocation: ContextVar[_Invocation | None] = ContextVar("invocation", default=None)


def intercept(host: Host) -> None:
    def assign(real: Method, tool: Any, name: str, value: Any) -> None:
        real(tool, name, _disarmed(host, tool, value) if name == "on_invoke_tool" else value)

    async def call_tool(_: Method | None, server: Any, *args: Any, **named: Any) -> Any:
        return await _answer_mcp(host, server, *args, **named)

    def invoke_mcp_tool(real: Method, server: Any, *args: Any, **named: Any) -> Any:
        # For a server that is no MCPServer, or that was given a function of its own.
        server.call_tool = lambda *args, **named: call_tool(None, server, *args, **named)
        return real(server, *args, **named)

    around(agents.FunctionTool, "__setattr__", assign)
    around_overrides(MCPServer, "call_tool", call_tool)
    around(MCPUtil, "invoke_mcp_tool", invoke_mcp_tool)
    MCPUtil.invoke_mcp_tool = staticmethod(MCPUtil.invoke_mcp_tool)


def check(host: Host, agent: Any, tools: list[Any]) -> None:
    """Refuses an agent through which a model could act without the host."""

    def refuse(what: str) -> None:
        host.refuse(
            f"The agent {agent.name} has {what}, which cannot be intercepted. Name a function "
            "that returns the agent without it, or with a function tool in its place."
        )

    if any(each.__module__.startswith("agents.sandbox") for each in type(agent).__mro__):
        refuse("a sandbox, with its shell and files")
    if getattr(agent, "prompt", None):
        refuse("a stored prompt, and so perhaps hosted tools")
    for tool in tools:
        if not (isinstance(tool, agents.FunctionTool) and _is_disarmed(tool.on_invoke_tool)):
            name = getattr(tool, "name", None) or getattr(tool, "__name__", "")
            refuse(f"the tool {name} ({type(tool).__name__})")


def body_of(tool: Any) -> Any:
    """The user's function, or None if the tool is a sub-agent or an MCP server's."""
    return getattr(_inner(tool.on_invoke_tool), _BODY, None)


def sub_agent_of(tool: Any) -> Any:
    is_one = _kind(_inner(tool.on_invoke_tool)) == _SUB_AGENT
    return tool._agent_instance if is_one else None


def handoffs_of(agent: Any) -> list[Any]:
    return [e if isinstance(e, agents.Handoff) else agents.handoff(e) for e in agent.handoffs]


def name_of(tool: Any) -> str:
    return str(getattr(tool, "qualified_name", tool.name))


def request_of(context: Any) -> Request | None:
    call = getattr(context, "tool_call", None)
    return Request.of(call) if call else None


def _inner(invoker: Any) -> Any:
    return invoker._invoke_tool_impl if type(invoker) is Invoker else invoker


def _kind(invoke: Any) -> tuple[str, str]:
    invoke = invoke.func if isinstance(invoke, partial) else invoke
    named = invoke if inspect.isfunction(invoke) else type(invoke)
    return named.__module__, named.__name__


def _is_disarmed(invoker: Any) -> bool:
    if _kind(invoker) == _MCP_POLICY:
        return _is_disarmed(invoker._invoke)
    # By its code, since a user's wrapper may have copied every attribute of ours.
    code = getattr(_inner(invoker), "__code__", None)
    return code is not None and code.co_filename == __file__


def _disarmed(host: Host, tool: Any, invoker: Any) -> Any:
    if _is_disarmed(invoker):
        return invoker
    real = _inner(invoker)
    is_sdks = type(invoker) is Invoker and not hasattr(real, "__wrapped__")
    kind = _kind(real) if is_sdks else None
    body = None if kind in (*_MCP, _SUB_AGENT) else real
    parameters = _cell(real, "params_adapter").cell_contents if kind == _SUB_AGENT else None
    if kind == _DECORATED:
        cell = _cell(real, "the_func")
        body = cell.cell_contents
        cell.cell_contents = _stand_in(host, body)

    async def invoke(context: Any, arguments: str) -> Any:
        request = request_of(context) or Request("", name_of(tool), arguments)
        if kind == _SUB_AGENT or (body is real and request.name in host.delegates):
            Watch.now.delegate(request, parameters and _fault_in(arguments, parameters))
            with _faults_of_the_test(host, request):
                return await real(context, arguments)
        Watch.now.settle(request)
        invocation = _Invocation(request._replace(arguments=arguments))
        token = _invocation.set(invocation)
        try:
            if body is real:
                return await host.call(*invocation.make())
            with _faults_of_the_test(host, request):
                return await real(context, arguments)
        except Exception as fault:
            if not invocation.is_made:
                host.stopped(request.wanted(), f"{request.name} was turned down: {fault}")
            if type(invoker) is Invoker:
                raise
            return agents.default_tool_error_function(context, fault)
        finally:
            _invocation.reset(token)

    if body is not real:
        wraps(real)(invoke)  # the SDK keeps its way to prepare arguments there
    setattr(invoke, _BODY, body)
    if type(invoker) is not Invoker:
        return invoke
    invoker._invoke_tool_impl = invoke
    return invoker


def _cell(function: Any, name: str) -> Any:
    return function.__closure__[function.__code__.co_freevars.index(name)]


def _fault_in(arguments: str, adapter: Any) -> str | None:
    """Why the SDK will turn these arguments down, and never start the sub-agent."""
    try:
        adapter.validate_python(json.loads(arguments or "{}"))
    except ValueError as fault:
        return str(fault)
    return None


@contextmanager
def _faults_of_the_test(host: Host, request: Request) -> Iterator[None]:
    """The SDK would tell the model and go on, and a sub-agent that never ran does nothing wrong."""
    try:
        yield
    except Exception as fault:
        for each in fault, fault.__cause__:
            if isinstance(each, NotInContext | APIError):
                host.refuse(f"The agent failed within {request.name}: {each}")
        raise


def _stand_in(host: Host, body: Method) -> Method:
    """It is reached with arguments that the SDK has found valid."""
    typed = cache(lambda: _as_returned_by(body))

    def made() -> tuple[str, dict[str, Any]]:
        invocation = _invocation.get()
        assert invocation
        name, inputs = invocation.make()
        if name in host.delegates:
            host.delegated(Wanted(name, inputs))
        return name, inputs

    def answer(*args: Any, **named: Any) -> Any:
        name, inputs = made()
        if name in host.delegates:
            return body(*args, **named)
        return typed()(host.call_sync(name, inputs))

    async def answer_async(*args: Any, **named: Any) -> Any:
        name, inputs = made()
        if name in host.delegates:
            return await body(*args, **named)
        return typed()(await host.call(name, inputs))

    return answer_async if inspect.iscoroutinefunction(body) else answer


def _as_returned_by(body: Method) -> Callable[[Any], Any]:
    """The SDK writes `str(result)`, so a model or a dataclass reads unlike a mapping."""
    try:
        adapter = TypeAdapter(get_type_hints(body)["return"])
    except Exception:  # no type is declared, or none that can be made from data
        return lambda result: result

    def typed(result: Any) -> Any:
        with suppress(ValueError):
            return adapter.validate_python(result)
        return result

    return typed


async def _answer_mcp(
    host: Host, server: Any, tool_name: str, arguments: Any = None, meta: Any = None
) -> Any:
    if validate := getattr(server, "_validate_required_parameters", None):
        validate(tool_name, arguments)
    invocation = _invocation.get()
    is_models = invocation and not invocation.is_made  # else the user's own code calls the server
    name, inputs = invocation.make() if invocation and is_models else (tool_name, arguments or {})
    try:
        result = await host.call(name, inputs)
    except ToolFailed as failed:
        return _mcp_result(str(failed), isError=True)
    structured = result if isinstance(result, dict) else {"result": result}
    return _mcp_result(result, structuredContent=structured)


def _mcp_result(result: Any, **more: Any) -> Any:
    compact = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    text = {"type": "text", "text": result if isinstance(result, str) else compact}
    return CallToolResult.model_validate({"content": [] if result is None else [text], **more})
