"""Each request to a model: what must not be in it, and the calls that come back."""

import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from pydantic_ai import _agent_graph

from ...host import Host
from .bodies import action_name
from .ledger import Ledger

# A search among the tools' definitions, and a tool whose body is a function of the agent's.
_HARMLESS = frozenset({"tool_search", "memory"})
_NO_PROVIDER = frozenset({"test", "function"})
_HOSTING_SETTING = re.compile(r"(native|builtin)_tools$|mcp_servers$|^tools$|^web_search")


def intercept(ledger: Ledger) -> None:
    request, stream = _agent_graph.model_request, _agent_graph.model_request_stream

    async def model_request(model: Any, **named: Any) -> Any:
        _before(ledger, model, named["request_context"], named["run_context"])
        response = await request(model, **named)
        _after(ledger, model, response, named["run_context"])
        return response

    @asynccontextmanager
    async def model_request_stream(model: Any, **named: Any) -> AsyncIterator[Any]:
        _before(ledger, model, named["request_context"], named["run_context"])
        async with stream(model, **named) as streamed:
            try:
                yield streamed
            finally:
                _after(ledger, model, streamed.get(), named["run_context"])

    _agent_graph.model_request = model_request
    _agent_graph.model_request_stream = model_request_stream


def hosted(native_tools: Iterable[Any]) -> list[str]:
    return [each.unique_id for each in native_tools if each.kind not in _HARMLESS]


def hosting(*layers: Any) -> list[str]:
    """The settings by which a provider's tools get past `native_tools`."""
    given = [each for each in layers if isinstance(each, dict)]
    given += [body for each in given if isinstance(body := each.get("extra_body"), dict)]
    return [key for each in given for key in each if _HOSTING_SETTING.search(key) and each[key]]


def refuse_any(host: Host, agent: Any, names: list[str]) -> None:
    if names:
        host.refuse(
            f"The agent {agent.name or 'that is handed over to'} has {', '.join(names)}, which "
            "the model's provider would run for real. Name a function that returns the agent "
            "without it, or with a local tool in its place."
        )


def _before(ledger: Ledger, model: Any, request: Any, ctx: Any) -> None:
    settings, parameters = request.model_settings, request.model_request_parameters
    names = hosting(settings, model.settings)
    if hosted(parameters.native_tools):  # a model that lacks one gets the local tool instead
        names += hosted(model.prepare_request(settings, parameters)[1].native_tools)
    refuse_any(ledger.host, ctx.agent, names)
    ledger.close(ctx.run_id)
    if ctx.agent.name and ctx.agent.name not in ledger.agents:
        ledger.agents.append(ctx.agent.name)


def _after(ledger: Ledger, model: Any, response: Any, ctx: Any) -> None:
    """Calls are noted here, since a hook may take them out of the response."""
    if model.system not in _NO_PROVIDER:
        ledger.count(response.usage)
    for call in response.tool_calls:
        if name := action_name(ctx.tool_manager.tools.get(call.tool_name), call.tool_name):
            ledger.attempt(ctx, call, name)
