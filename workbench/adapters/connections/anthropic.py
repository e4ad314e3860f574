"""Anthropic's Messages API, translated from and to chat completions."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from workbench.adapters.connections import openai
from workbench.adapters.connections.model_apis import MESSAGES, Model, ask, chat_completion
from workbench.adapters.endpoints import Endpoint
from workbench.core.language.codec import from_json, to_json
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import Message

_OWN = "anthropic_content"  # the model's blocks, which must go back with their signatures
_MAX_TOKENS = 4096  # the API demands a limit, and every model allows this one

check = openai.check


def open(endpoint: Endpoint) -> Model:
    def complete(messages: Sequence[Any], tools: Sequence[Any]) -> Any:
        system = "\n\n".join(each["content"] for each in messages if each["role"] == "system")
        conversation = {"messages": _turns(messages), **({"system": system} if system else {})}
        offered = [_tool(each["function"]) for each in tools]
        answer = ask(endpoint, MESSAGES, conversation, offered, max_tokens=_MAX_TOKENS)
        try:
            return _completion(answer)
        except (KeyError, TypeError, AttributeError):
            shown = to_json(answer).decode()
            raise CannotRun(f"The reply is not one of the Messages API: {shown}") from None

    return complete


def _tool(function: Any) -> Message:
    named = {key: function[key] for key in ("name", "description") if function.get(key)}
    return named | {"input_schema": function["parameters"]}


def _turns(messages: Sequence[Any]) -> list[Message]:
    """The results of parallel calls must share one message of the user's."""
    said = (each for each in messages if each["role"] != "system" and _blocks(each))
    return [
        {"role": role, "content": [block for each in run for block in _blocks(each)]}
        for role, run in groupby(said, lambda m: "user" if m["role"] == "tool" else m["role"])
    ]


def _blocks(message: Any) -> list[Any]:
    content = message["content"]
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}]
    if _OWN in message:
        return list(message[_OWN])
    calls = [
        {"type": "tool_use", "id": call["id"], "name": call["function"]["name"]}
        | {"input": from_json(call["function"]["arguments"])}
        for call in message.get("tool_calls", ())
    ]
    return ([{"type": "text", "text": content}] if content else []) + calls


def _completion(answer: Any) -> Any:
    """A block of an unknown type, such as a tool that the provider ran, is left for the reader."""
    # The API writes empty text blocks, and refuses them in a request.
    blocks = [each for each in answer["content"] if each["type"] != "text" or each["text"]]
    calls = [
        (each["id"], each["name"], to_json(each["input"]).decode())
        for each in blocks
        if each["type"] == "tool_use"
    ]
    parts = [
        {key: each[key] for key in ("type", "text") if key in each}
        for each in blocks
        if each["type"] != "tool_use"
    ]
    ending = answer["stop_reason"]
    if ending == "refusal" and not calls:
        why = (answer.get("stop_details") or {}).get("explanation")
        if why and not any(each["type"] == "text" for each in parts):
            told = {"type": "text", "text": why}
            parts, blocks = [*parts, told], [*blocks, told]
        ending = "stop"
    return chat_completion(answer, ending, parts, calls, **{_OWN: blocks})
