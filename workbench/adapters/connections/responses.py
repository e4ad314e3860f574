"""OpenAI's Responses API, translated from and to chat completions. Nothing is stored there."""

from collections.abc import Sequence
from typing import Any

from workbench.adapters.connections import openai
from workbench.adapters.connections.model_apis import RESPONSES, Model, ask, chat_completion
from workbench.adapters.endpoints import Endpoint
from workbench.core.language.codec import to_json
from workbench.core.model.effects import CannotRun

_OWN = "responses_output"  # the model's items, which must go back with their encrypted reasoning

check = openai.check


def open(endpoint: Endpoint) -> Model:
    # OpenAI sends it unasked. Older servers must be asked, and refuse if the model has none.
    reasons = "reasoning" in endpoint.settings.get("parameters", {})
    include = {"include": ["reasoning.encrypted_content"]} if reasons else {}

    def complete(messages: Sequence[Any], tools: Sequence[Any]) -> Any:
        conversation = {"input": [item for each in messages for item in _items(each)]}
        # Left to itself, this API makes a schema strict, and so every input required.
        offered = [{"type": "function", "strict": False, **each["function"]} for each in tools]
        answer = ask(endpoint, RESPONSES, conversation, offered, store=False, **include)
        try:
            return _completion(answer)
        except (KeyError, TypeError, AttributeError):
            shown = to_json(answer).decode()
            raise CannotRun(f"The reply is not one of the Responses API: {shown}") from None

    return complete


def _items(message: Any) -> list[Any]:
    role, content = message["role"], message["content"]
    if role == "tool":
        result = {"call_id": message["tool_call_id"], "output": content}
        return [{"type": "function_call_output", **result}]
    if _OWN in message:
        return list(message[_OWN])
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls", ())
    ]
    return ([{"role": role, "content": content}] if content else []) + calls


def _completion(answer: Any) -> Any:
    """An item of an unknown type, such as a tool that the provider ran, is left for the reader."""
    parts: list[Any] = []
    calls = []
    endings = [(answer.get("incomplete_details") or {}).get("reason"), answer.get("status")]
    for item in answer["output"]:
        endings.append(item.get("status"))
        if item["type"] == "function_call":
            calls.append((item["call_id"], item["name"], item["arguments"]))
        elif item["type"] == "message":
            if any(each["type"] != "reasoning" for each in parts):
                parts.append({"type": "text", "text": "\n"})
            parts += item["content"]
        else:
            parts.append({"type": item["type"]})
    ending = next((each for each in endings if each not in (None, "completed")), "completed")
    return chat_completion(answer, ending, parts, calls, **{_OWN: _to_send_back(answer["output"])})


def _to_send_back(items: list[Any]) -> list[Any]:
    """The server would look up reasoning that is only an id, and it has stored none."""
    return [
        {key: value for key, value in item.items() if value is not None}
        for item in items
        if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
