"""Puts a stand-in in the place of every LangChain tool's body. What surrounds the body stays."""

import asyncio
import inspect
import json
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any, NoReturn
from weakref import WeakSet

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool

from ...host import Host, ToolFailed, Wanted
from .. import HANDS_OVER
from .attempts import Attempt, Attempts
from .functions import is_own, redirect

NOT_APPROVED = "The user did not approve this call, so it was not made."
_CORE = (BaseTool, StructuredTool, Tool)
_WAYS_IN = ("invoke", "ainvoke", "run", "arun")
_HANDOFFS = ("langgraph_supervisor.handoff", "langgraph_swarm.handoff")
_MCP = ("langchain_mcp_adapters.tools", "langchain.mcp.tools")
_STRUCTURED_OUTPUT = "langchain.agents.structured_output"
_STRUCTURED = "structuredContent"
_HINTS = ("title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


@dataclass
class _Use:
    """One use of a tool."""

    tool: Any
    inputs: dict[str, Any]
    attempt: Attempt
    has_reached_body: bool = False


_use: ContextVar[_Use | None] = ContextVar("use", default=None)


class Tools:
    """`made` are the tools of the process by name, and `outputs` those that only give a reply its
    shape."""

    def __init__(self, host: Host, attempts: Attempts) -> None:
        self.host = host
        self.attempts = attempts
        self.made: dict[str, Any] = {}
        self.outputs: set[str] = set()
        self._stand_ins: WeakSet[Any] = WeakSet()
        self._without_injected = BaseTool._filter_injected_args
        create, change, run, arun = (
            BaseTool.__init__,
            BaseTool.__setattr__,
            BaseTool.run,
            BaseTool.arun,
        )

        @wraps(create)
        def created(tool: Any, /, **fields: Any) -> None:
            create(tool, **fields)
            if sys._getframe(1).f_globals.get("__name__") == _STRUCTURED_OUTPUT:
                self.outputs.add(tool.name)
            else:
                self.disarm(tool)

        def changed(tool: Any, name: str, value: Any) -> None:
            before = vars(tool).get("name", "")
            if name == "name" and self.made.get(before) is tool:
                del self.made[before]
            change(tool, name, value)
            if name in ("name", "func", "coroutine") and "name" in vars(tool):
                self.disarm(tool)

        @wraps(run)
        def ran(tool: Any, tool_input: Any, *args: Any, **named: Any) -> Any:
            call = tool, tool_input, named.get("tool_call_id")
            around = self._delegated(*call) if self._really_runs(tool) else self._using(*call)
            with around as refusal:
                return refusal or run(tool, tool_input, *args, **named)

        @wraps(arun)
        async def ran_async(tool: Any, tool_input: Any, *args: Any, **named: Any) -> Any:
            call = tool, tool_input, named.get("tool_call_id")
            if self._really_runs(tool):  # it waits for earlier calls, which need the loop
                around = await asyncio.to_thread(self._delegated, *call)
            else:
                around = self._using(*call)
            with around as refusal:
                return refusal or await arun(tool, tool_input, *args, **named)

        BaseTool.__init__, BaseTool.__setattr__ = created, changed
        BaseTool.run, BaseTool.arun = ran, ran_async

    def disarm(self, tool: Any) -> None:
        """It is repeated at each use, since a copy of a tool is made without `__init__`."""
        kind = type(tool)
        if body_of(tool):
            self.made[tool.name] = tool
        if _is_handoff(tool):
            return
        for name in ("_run", "_arun", *_WAYS_IN):
            if getattr(kind, name) not in self._stand_ins and not _is_core(kind, name):
                is_async = inspect.iscoroutinefunction(getattr(kind, name))
                stand_in = self._stand_in(_method(kind, name), None, name in _WAYS_IN, is_async)
                setattr(kind, name, stand_in)
        if tool.name in self.host.delegates or not isinstance(tool, StructuredTool | Tool):
            return
        for name in ("func", "coroutine"):
            if (real := getattr(tool, name)) and not self._is_stand_in(real):
                vars(tool)[name] = self._stand_in(real, tool, is_async=name == "coroutine")
                self._empty(real, tool)

    def check(self, tool: Any) -> None:
        """Refuses a tool that runs code of its own before its body."""
        is_open = all(_is_core(type(tool), name) for name in _WAYS_IN)
        if not is_open and tool.name not in self.host.delegates:
            self._refuse(tool)

    def _refuse(self, tool: Any) -> NoReturn:
        self.host.refuse(
            f"The tool {tool.name} cannot be intercepted, since {type(tool).__name__} has its own "
            "invoke or run. Move that code into _run, or name the tool in the connection's "
            '"delegates" if it may really run.'
        )

    def _is_stand_in(self, body: Any) -> bool:
        return inspect.isfunction(body) and body in self._stand_ins

    def _stand_in(
        self, real: Any, owner: Any, is_way_in: bool = False, is_async: bool = False
    ) -> Any:
        """For a tool's function, or with no `owner` for a method of a tool's class."""

        def prepare(args: Any, named: Any) -> _Use | None:
            """None for a delegate."""
            tool, use = args[0] if owner is None else owner, _use.get()
            if use and (use.tool is tool or any(v is stand_in for v in vars(use.tool).values())):
                return use
            if tool.name in self.host.delegates:
                return None
            return self._refuse(tool) if is_way_in else self._direct(tool, real, args, named)

        def instead(*args: Any, **named: Any) -> Any:
            use = prepare(args, named)
            return self._result(use) if use else real(*args, **named)

        async def instead_async(*args: Any, **named: Any) -> Any:
            if not (use := prepare(args, named)):
                return await real(*args, **named)
            if _home(real) in _MCP:
                return await self._through_mcp(use, real, named)
            return await asyncio.to_thread(self._result, use)

        is_async = is_async or inspect.iscoroutinefunction(real)
        stand_in = wraps(real)(instead_async if is_async else instead)
        self._stand_ins.add(stand_in)
        return stand_in

    def _empty(self, body: Any, tool: Any) -> None:
        """A node may call the very function that the tool was made from."""
        function = getattr(body, "__func__", body)
        for each in filter(is_own, (function, inspect.unwrap(function))):
            instead: Any = partial(self._called, tool, each)
            is_async = inspect.iscoroutinefunction(each)
            redirect(each, partial(asyncio.to_thread, instead) if is_async else instead)

    def _called(self, tool: Any, body: Any, /, *args: Any, **named: Any) -> Any:
        return self._result(self._direct(tool, body, args, named))

    def _really_runs(self, tool: Any) -> bool:
        return tool.name in self.host.delegates or _is_handoff(tool)

    def _wanted(self, tool: Any, given: Any) -> Wanted:
        if not isinstance(given, dict):
            given = {next(iter(_described(tool)["inputSchema"]["properties"]), "input"): given}
        return Wanted(tool.name, self._without_injected(tool, given))

    def _delegated(self, tool: Any, given: Any, id: str | None) -> AbstractContextManager[Any]:
        """As `_using`, for a tool whose body runs."""
        self.disarm(tool)
        wanted, fault = self._wanted(tool, given), None
        try:
            tool._to_args_and_kwargs(copy(given), id)
        except Exception as invalid:
            fault = str(invalid)
        if self.attempts.delegate(wanted, id, fault):
            return self.attempts.resumable(wanted, id)
        return nullcontext(_refusal(tool, id))

    @contextmanager
    def _using(self, tool: Any, given: Any, id: str | None) -> Iterator[Any]:
        """Gives the result for a call that the user has refused, or else None."""
        self.disarm(tool)
        wanted = self._wanted(tool, given)
        use = _Use(tool, wanted.inputs, self.attempts.take(wanted, id))
        token, reason = _use.set(use), "its arguments were turned down"
        try:
            yield _refusal(tool, id) if use.attempt.is_refused else None
        except Exception as fault:
            reason = str(fault)
            raise
        finally:
            _use.reset(token)
            if not (use.has_reached_body or use.attempt.is_refused):
                self.attempts.turned_down(use.attempt, reason)
            use.attempt.passed.set()

    def _direct(self, tool: Any, body: Any, args: Any, named: Any) -> _Use:
        signature = inspect.signature(body)
        inputs: dict[str, Any] = {}
        for name, value in signature.bind(*args, **named).arguments.items():
            is_rest = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            inputs.update(value if is_rest else {name: value})
        inputs = self._without_injected(tool, inputs)
        for name in {"self", "cls", "config"} - tool.args.keys():
            inputs.pop(name, None)
        return _Use(tool, inputs, self.attempts.take(Wanted(tool.name, inputs)))

    def _ask(self, use: _Use, inputs: dict[str, Any]) -> Any:
        use.has_reached_body = True
        with self.attempts.in_order(use.attempt):
            if use.attempt.is_refused:
                return NOT_APPROVED
            return self.host.call_sync(use.tool.name, inputs)

    def _result(self, use: _Use) -> Any:
        try:
            value = self._ask(use, use.inputs)
        except ToolFailed as failed:
            raise ToolException(str(failed)) from None
        return (value, value) if use.tool.response_format == "content_and_artifact" else value

    async def _through_mcp(self, use: _Use, real: Any, named: Any) -> Any:
        """The adapter words the result, and the user's interceptors see it, as from a server."""
        adapter = real.__globals__
        if "_build_interceptor_chain" not in real.__code__.co_names:
            result = await self._mcp_result(use, use.inputs)
            fields = {"is_error": result["isError"], "structured_content": result[_STRUCTURED]}
            return adapter["_convert_call_tool_result"](SimpleNamespace(**result, **fields))
        if (chain := adapter["_build_interceptor_chain"]) not in self._stand_ins:

            async def serve(send: Any, request: Any) -> Any:
                from mcp.types import CallToolResult

                current = _use.get()
                if current is None:  # only a delegate comes here without a stand-in
                    return await send(request)
                return CallToolResult(**await self._mcp_result(current, request.args))

            def chained(send: Any, *args: Any, **named: Any) -> Any:
                return chain(partial(serve, send), *args, **named)

            self._stand_ins.add(chained)
            adapter["_build_interceptor_chain"] = chained
        token = _use.set(use)
        try:
            return await real(**named)
        finally:
            _use.reset(token)
            use.attempt.passed.set()

    async def _mcp_result(self, use: _Use, inputs: dict[str, Any]) -> dict[str, Any]:
        from mcp.types import TextContent

        try:
            value, is_error = await asyncio.to_thread(self._ask, use, inputs), False
        except ToolFailed as failed:
            value, is_error = str(failed), True
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return {
            "content": [TextContent(type="text", text=text)],
            "isError": is_error,
            _STRUCTURED: value if isinstance(value, dict) else None,
        }


def body_of(tool: Any) -> Any:
    """The function as it was written, or None for a tool that is only a schema."""
    if _is_core(type(tool), "_run"):
        body: Any = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    else:
        body = type(tool)._run
    return body.__wrapped__ if _home(body) == __name__ else body


def listed(tool: Any, **seems: bool) -> dict[str, Any]:
    if _is_handoff(tool):
        return _described(tool) | {"annotations": HANDS_OVER}
    metadata = tool.metadata or {}
    hints = metadata.get("mcp", {}).get("tool", {}).get("annotations", metadata)
    spelt = {key.replace("_", "").lower(): value for key, value in hints.items()}
    annotations = {key: spelt[key.lower()] for key in _HINTS if spelt.get(key.lower()) is not None}
    more = {"annotations": annotations, **seems}
    return _described(tool) | {key: value for key, value in more.items() if value}


def _described(tool: Any) -> dict[str, Any]:
    offered = convert_to_openai_tool(tool).get("function", {})
    schema = {"type": "object", "properties": {}} | offered.get("parameters", {})
    return {"name": tool.name, "description": tool.description, "inputSchema": schema}


def _refusal(tool: Any, id: str | None) -> Any:
    if id is None:
        return NOT_APPROVED
    return ToolMessage(NOT_APPROVED, tool_call_id=id, name=tool.name, status="error")


def _method(kind: type, name: str) -> Any:
    """As a function that takes the tool first. A tool's schema may be read from its signature."""
    real = getattr(kind, name)
    if not isinstance(inspect.getattr_static(kind, name), staticmethod | classmethod):
        return real
    method: Any = wraps(real)(lambda _, *args, **named: real(*args, **named))
    signature = inspect.signature(real)
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    method.__signature__ = signature.replace(parameters=[first, *signature.parameters.values()])
    return method


def _is_handoff(tool: Any) -> bool:
    """Those libraries' tools only steer the graph."""
    bodies = list(filter(None, (vars(tool).get("func"), vars(tool).get("coroutine"))))
    return type(tool) in _CORE and bool(bodies) and all(_home(b) in _HANDOFFS for b in bodies)


def _is_core(kind: type, name: str) -> bool:
    return next(each for each in kind.__mro__ if name in vars(each)) in _CORE


def _home(function: Any) -> str:
    """The module whose code it is. A decorator copies `__module__`, so that would not do."""
    return str(getattr(function, "__globals__", {}).get("__name__", ""))
