"""Watches every chat model: the tools that it is offered, and the calls that it asks for."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook

from ...host import Wanted
from .tools import Tools

# Settings by which a provider is told to use tools on its own side.
_HOSTED = ("mcp_servers", "web_search_options")
# The packages whose requests are checked before they reach a provider's client.
_CHECKED = ("langchain_core.language_models", "langchain_openai", "langchain_anthropic")
_OTHER_FRAMEWORKS = ("pydantic_ai.", "agents.")


class Watcher(BaseCallbackHandler):  # type: ignore[misc]
    """`agents` are the names of prebuilt agents, and `within` says which of them a run is part of.

    `speakers` and `tokens` are those of the turn.
    """

    run_inline = raise_error = True

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.agents: set[str] = set()
        self.within: dict[Any, str | None] = {}
        self.speakers: list[str] = []
        self.tokens: list[tuple[int, int]] = []
        self._offered: dict[Any, tuple[set[str], set[str]]] = {}

    def on_chain_start(self, serialized: Any, inputs: Any, **told: Any) -> None:
        name = told.get("name")
        outer = self.within.get(told.get("parent_run_id"))
        self.within[told["run_id"]] = name if name in self.agents else outer

    def on_chat_model_start(self, serialized: Any, messages: Any, **told: Any) -> None:
        given = told.get("invocation_params") or {}
        places = [given, (serialized or {}).get("kwargs") or {}]
        places += [each.get(key) or {} for each in places for key in ("model_kwargs", "extra_body")]
        shape = (told.get("options") or {}).get("ls_structured_output_format") or {}
        outputs = self.tools.outputs | {shape.get("schema", {}).get("title")}
        offered = {name for each in places for name in self.check(each, outputs)}
        self._offered[told["run_id"]] = offered, outputs
        self.tools.attempts.answered(each for batch in messages for each in batch)
        if speaker := self.within.get(told.get("parent_run_id")) or _speaker(told["metadata"]):
            self.speakers.append(speaker)

    def on_llm_end(self, response: Any, **told: Any) -> None:
        tools = self.tools
        offered, outputs = self._offered.pop(told["run_id"], (set(), set()))
        for batch in response.generations:
            if (message := getattr(batch[0], "message", None) if batch else None) is None:
                continue
            if usage := getattr(message, "usage_metadata", None):
                self.tokens.append((usage["input_tokens"], usage["output_tokens"]))
            calls = []
            for call in getattr(message, "tool_calls", ()):
                name = call["name"]
                if not offered:  # this model takes its tools in a way of its own
                    self._check_name(name)
                if name in tools.host.delegates and name not in tools.made:  # a node will run it
                    tools.host.delegated(Wanted(name, call["args"]))
                elif name not in outputs & offered:
                    calls.append(call)
            tools.attempts.asked(calls, offered or tools.made)
            for call in getattr(message, "invalid_tool_calls", ()):
                wanted = Wanted(call["name"] or "(unnamed)", {})
                tools.host.stopped(wanted, f"its arguments are not JSON: {call['args']}")

    def check(self, settings: Mapping[str, Any], outputs: Any = ()) -> list[str]:
        """The names of the tools that these settings offer, all of which are intercepted."""
        names = list(self.names(settings))
        for name in names:
            if name not in outputs:
                self._check_name(name)
        return names

    def names(self, settings: Mapping[str, Any]) -> Iterator[str]:
        """Refuses every tool that the provider would run."""
        hosted = [key for key in _HOSTED if settings.get(key) not in (None, [])]
        for tool in [*(settings.get("tools") or ()), *(settings.get("functions") or ())]:
            if isinstance(tool, BaseTool):
                yield tool.name
            elif not isinstance(tool, dict):
                yield getattr(tool, "__name__", type(tool).__name__)
            elif tool.get("type", "function") in ("function", "custom") and (
                name := (tool.get("function") or tool.get("toolSpec") or tool).get("name")
            ):
                yield name
            else:
                hosted.append(tool.get("name") or tool.get("type") or next(iter(tool), "{}"))
        if hosted:
            self.tools.host.refuse(
                f"The tool {hosted[0]} cannot be intercepted, since it belongs to the model's "
                "provider. Name a version of the agent that lacks it, or has a function instead."
            )

    def _check_name(self, name: str) -> None:
        if tool := self.tools.made.get(name):
            self.tools.check(tool)
        elif name not in self.tools.host.delegates:
            self.tools.host.refuse(
                f"The tool {name} cannot be intercepted: the model is offered it as a plain "
                "function or schema, so the graph's own code would run it. Make it a tool with "
                '@tool, or name it in the connection\'s "delegates" if that code may really run.'
            )


@cache
def watch(tools: Tools) -> Watcher:
    watcher = Watcher(tools)
    register_configure_hook(ContextVar("watcher", default=watcher), inheritable=True)
    return watcher


@cache
def watch_client(module: Any, watcher: Watcher) -> None:
    """A node may use a provider's own client, past LangChain."""
    build = module.BaseClient._build_request

    @wraps(build)
    def checked(client: Any, options: Any, *args: Any, **named: Any) -> Any:
        body = options.json_data
        if isinstance(body, dict):
            stack = traceback.walk_stack(sys._getframe())
            callers = (frame.f_globals.get("__name__", "") for frame, _ in stack)
            if not any(each.startswith(_CHECKED + _OTHER_FRAMEWORKS) for each in callers):
                watcher.check(body)
        return build(client, options, *args, **named)

    module.BaseClient._build_request = checked


def _speaker(metadata: Mapping[str, Any]) -> str | None:
    """The agent's name, or else the node that holds its graph, or else the node that asks."""
    nodes: list[str] = [
        each.partition(":")[0] for each in metadata.get("langgraph_checkpoint_ns", "").split("|")
    ]
    return (
        str(metadata.get("lc_agent_name") or "")
        or [each for each in nodes if not each.isdigit()][-2:][0]
    )
