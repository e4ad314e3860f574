"""Watches every run in the process, and keeps it from the user's stores and from tracing."""

from dataclasses import replace
from typing import Any

import agents
from agents.run import AgentRunner
from agents.run_config import RunConfig, ToolExecutionConfig
from agents.tracing.provider import DefaultTraceProvider

from ...host import Host
from . import tools
from .patching import Method, around, around_overrides
from .racing import guard_input
from .watch import Request, Watch

_HARMLESS_OUTPUT = ("message", "reasoning", "function_call", "compaction")
_REAL_MODELS = ("agents.models.openai_", "agents.extensions.models.")


def intercept(host: Host) -> None:
    async def get_all_tools(real: Method, agent: Any, *args: Any, **named: Any) -> Any:
        found = await real(agent, *args, **named)
        tools.check(host, agent, found)
        return found

    around_overrides(agents.AgentBase, "get_all_tools", get_all_tools)
    around(AgentRunner, "run", _run)
    around(AgentRunner, "run_streamed", _run)
    around(agents.InputGuardrail, "run", guard_input)
    around(agents.ToolInputGuardrail, "run", _guard_tool)
    around(DefaultTraceProvider, "set_disabled", lambda real, self, disabled: real(self, True))
    agents.set_tracing_disabled(True)


def _run(real: Method, runner: Any, starting_agent: Any, input: Any, **options: Any) -> Any:
    watch = Watch.now
    tools.check(watch.host, starting_agent, starting_agent.tools)
    if options.get("conversation_id"):
        watch.host.refuse(
            f"The agent {starting_agent.name} is run with a conversation_id, so a test would "
            "write to that conversation. Name a function that returns the agent without it."
        )
    if (session := options.get("session")) is not None:
        if session.session_id not in watch.sessions:
            watch.sessions[session.session_id] = agents.SQLiteSession(session.session_id)
        options["session"] = watch.sessions[session.session_id]
    given = options.get("run_config") or {}
    config = RunConfig(**given) if isinstance(given, dict) else given
    # One call after another, so that they reach the host in the model's order.
    in_order = replace(
        config.tool_execution or ToolExecutionConfig(), max_function_tool_concurrency=1
    )
    options["run_config"] = replace(config, tool_execution=in_order, tracing_disabled=True)
    options["hooks"] = _watching(watch, options.get("hooks") or agents.RunHooks(), config)
    return real(runner, starting_agent, input, **options)


def _watching(watch: Watch, theirs: Any, config: Any) -> Any:
    async def on_agent_start(context: Any, agent: Any) -> None:
        watch.agents.append(agent.name)
        await theirs.on_agent_start(context, agent)

    async def on_llm_end(context: Any, agent: Any, response: Any) -> None:
        if _is_real(config.model or agent.model):
            watch.count(response.usage)
        handoffs = _handoff_names(agent)
        for item in response.output:
            if item.type not in _HARMLESS_OUTPUT:
                watch.host.refuse(f"The model of {agent.name} used a hosted tool ({item.type}).")
            if item.type == "function_call":
                asked = Request.of(item)
                (watch.handoffs if asked.name in handoffs else watch.open).append(asked)
        await theirs.on_llm_end(context, agent, response)

    async def on_handoff(context: Any, from_agent: Any, to_agent: Any) -> None:
        watch.hand_off(_handoff_names(from_agent))
        await theirs.on_handoff(context=context, from_agent=from_agent, to_agent=to_agent)

    hooks = agents.RunHooks()
    vars(hooks).update({name: getattr(theirs, name) for name in dir(hooks) if name[:3] == "on_"})
    vars(hooks).update(on_agent_start=on_agent_start, on_llm_end=on_llm_end, on_handoff=on_handoff)
    return hooks


def _handoff_names(agent: Any) -> set[str]:
    return {each.tool_name for each in tools.handoffs_of(agent)}


def _is_real(model: Any) -> bool:
    if not isinstance(model, agents.Model):  # a name, or the default
        return True
    return any(each.__module__.startswith(_REAL_MODELS) for each in type(model).__mro__)


async def _guard_tool(real: Method, guardrail: Any, data: Any) -> Any:
    verdict = await real(guardrail, data)
    if verdict.behavior["type"] != "allow" and (request := tools.request_of(data.context)):
        Watch.now.stop(request, f"the guardrail {guardrail.get_name()} stopped {request.name}")
    return verdict
