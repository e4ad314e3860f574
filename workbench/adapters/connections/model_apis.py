"""What the APIs of models share: where an operation is, how a key is sent, and what it cost."""

import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from workbench.adapters.endpoints import Endpoint
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.model.observation import Usage
from workbench.core.model.outside import Message

Model = Callable[[Sequence[Message], Sequence[Message]], Any]  # from messages and tools

CHAT, RESPONSES, MESSAGES = "chat/completions", "responses", "messages"
_OPERATION = re.compile(rf"(?:/(?:{CHAT}|{RESPONSES}|{MESSAGES}))?/*$")
# Anthropic counts cached tokens apart from the others, and OpenAI among them.
_SENT = ("prompt_tokens", "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_RECEIVED = ("completion_tokens", "output_tokens")
_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")


def address(endpoint: Endpoint, operation: str) -> str:
    """A connection's `url` may end in an operation. Anthropic's is usually given without /v1."""
    base, mark, query = endpoint.url().partition("?")
    base = _OPERATION.sub("", base, count=1)
    if operation.startswith(MESSAGES) and not re.search(r"/v\d\w*$", base):
        base += "/v1"
    return f"{base}/{operation}{mark}{query}"


def key_headers(endpoint: Endpoint, operation: str) -> dict[str, str]:
    key = endpoint.settings.get("key", "").strip()
    if operation.startswith(MESSAGES):
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    return {"Authorization": f"Bearer {key}"} if key else {}


def ask(
    endpoint: Endpoint,
    operation: str,
    conversation: Mapping[str, Any],
    tools: Sequence[Message],
    **defaults: Any,
) -> Any:
    """The server's whole answer. The connection's `parameters` win over `defaults` alone."""
    settings = endpoint.settings
    body = {**defaults, **settings.get("parameters", {}), "model": settings["model"]}
    body |= {**conversation, **({"tools": tools} if tools else {})}
    for key in ("stream", *(() if "tools" in body else _ONLY_WITH_TOOLS)):
        body.pop(key, None)
    url, headers = address(endpoint, operation), key_headers(endpoint, operation)
    return endpoint.json("POST", url, body, harmless=True, headers=headers)


def chat_completion(
    answer: Any, ending: Any, parts: list[Any], calls: list[tuple[Any, Any, Any]], **kept: Any
) -> Any:
    """Another API's answer. A call is its id, name and arguments; `kept` comes back in history."""
    made = [{"id": id, "function": {"name": name, "arguments": given}} for id, name, given in calls]
    message = {"role": "assistant", "content": parts, "tool_calls": made, **kept}
    choice = {"message": message, "finish_reason": ending}
    return {"choices": [choice], "usage": answer.get("usage"), "error": answer.get("error")}


def usage_of(reported: Any, price: Mapping[str, Decimal] | None) -> Usage | None:
    """`reported` is the `usage` of any of the three APIs."""
    if not isinstance(reported, dict):
        return None

    def total(keys: tuple[str, ...]) -> int | None:
        counts = [count for key in keys if type(count := reported.get(key)) is int]
        # Some servers give both APIs' names, and then the first has it all.
        return (
            (counts[0] if type(reported.get(keys[0])) is int else sum(counts)) if counts else None
        )

    sent, received, cost = total(_SENT), total(_RECEIVED), None
    if price and sent is not None and received is not None:
        cost = (
            sent * price.get("input", Decimal(0)) + received * price.get("output", Decimal(0))
        ).scaleb(-6, ARITHMETIC)
    return Usage(sent, received, cost)
