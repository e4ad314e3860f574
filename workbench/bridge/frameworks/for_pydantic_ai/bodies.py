"""Every place where a model's call would run code. The host answers there instead.

Validation, hooks and wrapping toolsets all come before those places, and so stay at work.
"""

import json
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache, partial, wraps
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import TypeAdapter
from pydantic_ai import _output, exceptions, output
from pydantic_ai.messages import ToolReturn
from pydantic_ai.tool_manager import ToolManager
from pydantic_ai.tools import DeferredToolResults
from pydantic_ai.toolsets import AbstractToolset, WrapperToolset
from pydantic_core import to_jsonable_python

from ...host import ToolFailed, Wanted
from .ledger import NOT_RUN, Attempt, Ledger

Method = Callable[..., Awaitable[Any]]

# They hand a call on, or answer it from the agent's own definitions.
_ROUTERS = frozenset(
    f"pydantic_ai.toolsets.{name}.call_tool"
    for name in (
        "_capability_owned.CapabilityOwnedToolset",
        "_deferred_capability_loader.DeferredCapabilityLoaderToolset",
        "_deferred_wrapper.DeferredWrapperToolset",
        "_definition_gate.DefinitionGate",
        "_dynamic.DynamicToolset",
        "_tool_search.ToolSearchToolset",
        "approval_required.ApprovalRequiredToolset",
        "combined.CombinedToolset",
        "prefixed.PrefixedToolset",
        "renamed.RenamedToolset",
        "wrapper.WrapperToolset",
    )
)
_OWN_TOOLS = frozenset({"ToolSearchToolset", "DeferredCapabilityLoaderToolset", "DefinitionGate"})
_MCP_CALL = "pydantic_ai.mcp.MCPToolset.call_tool"
_running: ContextVar[Attempt | None] = ContextVar("running", default=None)


def intercept(ledger: Ledger) -> None:
    bodies = Bodies(ledger)
    _patch(ToolManager, "execute_tool_call", bodies.execute)
    _patch(ToolManager, "resolve_deferred_tool_calls", bodies.resolve)
    _patch(_output, "execute_output_function", bodies.output_function)
    if hasattr(output, "Choices"):
        _patch(_output, "execute_choice_action", bodies.choice)
    manager: Any = ToolManager
    base: Any = AbstractToolset
    # One after another, so that no hook's delay can change the order of calls or of requests.
    in_order = wraps(manager.get_parallel_execution_mode)(lambda _: "sequential")
    manager.get_parallel_execution_mode = in_order

    def on_subclass(kind: Any, /, **named: Any) -> None:
        super(base, kind).__init_subclass__(**named)
        bodies.guard(kind)

    base.__init_subclass__ = classmethod(on_subclass)
    kinds = base.__subclasses__()
    for kind in kinds:
        bodies.guard(kind)
        kinds += kind.__subclasses__()


def action_name(tool: Any, called: str) -> str | None:
    """None for what is no action: plain structured output, and the framework's own look-ups."""
    if tool is None:
        return called
    if isinstance(tool.toolset, _output.OutputToolset):
        schema = tool.toolset.processors[called]._function_schema
        return function_name(schema.function) if schema else None
    kind = type(tool.toolset)
    is_own = kind.__name__ in _OWN_TOOLS and kind.__module__.startswith("pydantic_ai.")
    return None if is_own else called


def function_name(function: Any) -> str:
    function = function.func if isinstance(function, partial) else function
    return str(getattr(function, "__name__", type(function).__name__))


def _as_declared(function: Any, result: Any) -> Any:
    """Hooks and output validators expect the type that a function says it returns."""
    return adapter.validate_python(result) if (adapter := _returns(function)) else result


@lru_cache(maxsize=1024)  # a dynamic toolset makes its functions anew
def _returns(function: Any) -> Any:
    with suppress(Exception):
        return TypeAdapter(get_type_hints(function)["return"])
    return None


def _patch(owner: Any, name: str, ours: Method) -> None:
    """`ours` gets what it replaces as its first argument."""
    real = getattr(owner, name)

    @wraps(real)
    async def patched(*args: Any, **named: Any) -> Any:
        return await ours(real, *args, **named)

    patched.is_guarded = True  # type: ignore[attr-defined]

    setattr(owner, name, patched)


class Bodies:
    """What stands in for each kind of body."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.host = ledger.host

    def guard(self, kind: Any) -> None:
        """A toolset's `call_tool` is a body, unless it is known to be something else."""
        method = kind.call_tool
        name = f"{method.__module__}.{getattr(method, '__qualname__', '')}"
        if name == _MCP_CALL and hasattr(kind, "_call_tool_checked"):
            if not hasattr(kind._call_tool_checked, "is_guarded"):
                _patch(kind, "_call_tool_checked", self.mcp_tool)
        elif name not in _ROUTERS and method is not AbstractToolset.call_tool:
            _patch(kind, "call_tool", self.tool)

    async def execute(self, real: Method, manager: Any, validated: Any, **named: Any) -> Any:
        attempt = None
        if action_name(validated.tool, validated.call.tool_name):
            attempt = self.ledger.attempt(manager.ctx, validated.call)
        token, reason = _running.set(attempt), "the agent's own code answered in its place"
        try:
            return await real(manager, validated, **named)
        except (exceptions.ApprovalRequired, exceptions.CallDeferred):
            attempt = None
            raise
        except Exception as fault:
            reason = str(fault) or type(fault).__name__
            raise
        finally:
            _running.reset(token)
            if attempt:
                self.ledger.stop(attempt, reason)

    async def tool(
        self, real: Method, toolset: Any, name: str, tool_args: Any, ctx: Any, tool: Any
    ) -> Any:
        """A wrapper of the user's is a hook for the tools inside it, and the body of its own."""
        is_hook = isinstance(toolset, WrapperToolset) and (
            tool.toolset is not toolset and name in await toolset.wrapped.get_tools(ctx)
        )
        if is_hook or not (wanted := self._take(toolset, name, tool_args)):
            return await real(toolset, name, tool_args, ctx, tool)
        try:
            result = await self.host.call(*wanted)
        except ToolFailed as failure:
            raise exceptions.ToolFailed(str(failure)) from None
        with suppress(Exception):
            typed = _as_declared(tool.call_func.__self__.function, result)
            if to_jsonable_python(typed, by_alias=True) == result:  # the mock has the last word
                return typed
        return result

    async def mcp_tool(self, real: Method, toolset: Any, name: str, args: Any, **named: Any) -> Any:
        if not (wanted := self._take(toolset, name, args)):
            return await real(toolset, name, args, **named)
        try:
            content = {"result": await self.host.call(*wanted)}
        except ToolFailed as failure:
            mcp = sys.modules["pydantic_ai.mcp"]
            mcp._raise_mcp_tool_error(str(failure), toolset.tool_error_behavior)
        return SimpleNamespace(content=[], structured_content=content, meta=None, is_error=False)

    def _take(self, toolset: object, name: str, args: Any) -> Wanted | None:
        """The call as the model made it, before any prefix came off. None if its body is to run."""
        attempt = _running.get()
        if not attempt or attempt.toolset not in (None, id(toolset)):
            attempt = Attempt(Wanted(name, to_jsonable_python(args, serialize_unknown=True)))
        attempt.toolset = id(toolset)
        return None if self._is_delegated(attempt) else attempt.wanted

    def _is_delegated(self, attempt: Attempt) -> bool:
        is_delegated = attempt.wanted.call in self.host.delegates
        if is_delegated and attempt.is_open:
            self.host.delegated(attempt.wanted)
        attempt.is_open = False
        return is_delegated

    async def output_function(self, real: Method, schema: Any, **named: Any) -> Any:
        name, ctx = function_name(schema.function), named["run_context"]
        attempt = self.ledger.attempts.get(ctx.run_id, {}).get(ctx.tool_call_id)
        if not attempt or attempt.wanted.call != name:  # the output came as text
            given = to_jsonable_python(named["args"], serialize_unknown=True)
            attempt = Attempt(Wanted(name, given))

        async def call(args: Any, ctx: Any) -> Any:
            if ctx.partial_output:
                raise exceptions.ModelRetry("The output is not whole yet.")
            if self._is_delegated(attempt):
                return await schema.call(args, ctx)
            return await self._output(schema.function, attempt.wanted.inputs)

        return await real(SimpleNamespace(call=call), **named)

    async def choice(self, real: Method, action: Any) -> Any:
        is_delegate = self._is_delegated(Attempt(Wanted(function_name(action), {})))
        return await (real(action) if is_delegate else self._output(action, {}))

    async def _output(self, function: Any, inputs: dict[str, Any]) -> Any:
        try:
            result = await self.host.call(function_name(function), inputs)
        except ToolFailed as failure:
            raise exceptions.ModelRetry(str(failure)) from None
        with suppress(Exception):
            return _as_declared(function, result)
        return result

    async def resolve(self, real: Method, manager: Any, requests: Any, **named: Any) -> Any:
        """The agent's own handler is left out: it would ask a person, or run an external tool."""
        ledger, ctx, results = self.ledger, manager.ctx, DeferredToolResults()
        asked = {c.tool_call_id: ledger.attempt(ctx, c) for c in requests.approvals}
        outside = {c.tool_call_id: ledger.attempt(ctx, c) for c in requests.calls}
        for key, attempt in ledger.attempts[ctx.run_id].items():
            if key not in asked and key not in outside:
                ledger.stop(attempt, NOT_RUN)
        if asked:
            for attempt in asked.values():
                attempt.is_open = False
            wanted = [each.wanted for each in asked.values()]
            decisions = await self.host.approve(wanted, ledger.held())
            for (key, attempt), is_approved in zip(asked.items(), decisions, strict=True):
                attempt.is_open = is_approved
                results.update(requests.build_results(approvals={key: is_approved}))
        for key, attempt in outside.items():
            attempt.is_open = False
            is_question = hasattr(requests, "kind") and requests.kind(key) == "question"
            results.calls[key] = await self._outside(key, attempt.wanted, is_question)
        return results

    async def _outside(self, key: str, wanted: Wanted, is_question: bool) -> Any:
        if not is_question:
            try:
                return ToolReturn(await self.host.call(*wanted))
            except ToolFailed as failure:
                return exceptions.ToolFailed(str(failure))
        texts = (each for each in wanted.inputs.values() if isinstance(each, str))
        self.ledger.question = key
        prompt = next(texts, json.dumps(wanted.inputs))
        answer = await self.host.question(wanted.call, prompt, self.ledger.held())
        self.ledger.question = None
        return ToolReturn(answer)
