"""The chat-completions protocol, which OpenAI, Azure, Ollama, vLLM and llama.cpp all speak."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from workbench.adapters.connections.model_apis import CHAT, Model, ask, usage_of
from workbench.adapters.endpoints import Endpoint
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import Completion, Message, ToolCall
from workbench.core.rules.replies import check_ending, is_calling, spoken

_SPOKEN_PARTS = {"text": "text", "output_text": "text", "refusal": "refusal"}
_THOUGHT_PARTS = ("thinking", "redacted_thinking", "reasoning")
_SILENT_PARTS = ("reference",)
# Servers write these, but do not take them in a request.
_NOT_SENT_BACK = ("annotations", "executed_tools", "function_call")
_PAUSE = "I have stopped here, and will go on from your next message."


def open(endpoint: Endpoint) -> Model:
    def complete(messages: Sequence[Message], tools: Sequence[Message]) -> Any:
        return ask(endpoint, CHAT, {"messages": list(_alternating(messages))}, tools)

    return complete


def check(endpoint: Endpoint) -> str:
    """For any adapter that gives a chat completion."""
    question = {"role": "user", "content": "Reply with the one word: ready"}
    answer = endpoint.adapter.open(endpoint)([question], ())
    text = read_completion(endpoint.masked(answer), None).text
    return f"The model answered: {' '.join(text.split())[:100]}"


def _alternating(history: Sequence[Message]) -> Iterator[Message]:
    """The history as Mistral demands it: the assistant says something before each new message.

    A turn that ended on a question, a stopped call or silence has no such words of its own.
    """
    last = "assistant"
    for message in history:
        if message["role"] == "user" and last not in ("assistant", "system"):
            yield {"role": "assistant", "content": _PAUSE}
        last = message["role"]
        is_empty = last == "assistant" and not (message["content"] or message.get("tool_calls"))
        yield message | {"content": _PAUSE} if is_empty else message


def read_completion(answer: Any, price: Mapping[str, Decimal] | None, after: int = 0) -> Completion:
    """Raises CannotRun for a reply that is not known to be whole. `after` counts messages."""
    try:
        choice = answer["choices"][0]
        if failure := choice.get("error") or answer.get("error"):
            raise CannotRun(
                f"The server failed in the middle of its reply: {to_json(failure).decode()}"
            )
        # OpenRouter can say "stop" for a provider's ending that is none.
        for key in ("finish_reason", "native_finish_reason"):
            check_ending(choice.get(key))
        message = choice["message"]
        older = [{"function": message["function_call"]}] if message.get("function_call") else []
        given = message.get("tool_calls") or older
        calls = tuple(_call(each, f"{after}.{at}") for at, each in enumerate(given))
        written, has_thought = _content(message)
        text = spoken(written, bool(calls), has_thought)
        meant_to_call = is_calling(choice.get("finish_reason"))
        if not calls and (meant_to_call or not (text or "content" in message)):
            raise CannotRun(f"The model's reply is only half there: {to_json(choice).decode()}")
        whole = _to_send_back(message, text, list(zip(given, calls, strict=True)))
        return Completion(text, calls, usage_of(answer.get("usage"), price), whole)
    except (KeyError, IndexError, TypeError, AttributeError):
        raise CannotRun(f"The reply is not a chat completion: {to_json(answer).decode()}") from None


def _content(message: Any) -> tuple[str, bool]:
    """Its text, and whether it has thoughts apart from that. A refusal is text like any other."""
    content = message.get("content") or []
    texts: list[str] = []
    has_thought = any(str(message.get(k) or "").strip() for k in ("reasoning", "reasoning_content"))
    for each in content if isinstance(content, list) else [content]:
        part = {"text": each} if isinstance(each, str) else each
        kind = part.get("type", "text")
        if kind in _THOUGHT_PARTS or part.get("thought") is True:
            has_thought = True
        elif kind in _SPOKEN_PARTS:
            texts.append(part[_SPOKEN_PARTS[kind]])
        elif kind not in _SILENT_PARTS:
            raise CannotRun(f"The model's reply has a part of type {kind}, which cannot be read.")
    return "\n".join(filter(None, ("".join(texts), message.get("refusal")))), has_thought


def _to_send_back(message: Any, text: str, calls: Sequence[tuple[Any, ToolCall]]) -> Message:
    """Gemini, DeepSeek and others refuse a history without their signatures and reasoning."""

    def filled(fields: Any) -> Message:
        return {key: value for key, value in fields.items() if value not in (None, [])}

    def sent(given: Any, call: ToolCall) -> Message:
        arguments = given["function"].get("arguments")
        if not (arguments and isinstance(arguments, str)):
            arguments = to_json(call.inputs).decode()
        function = filled(given["function"]) | {"arguments": arguments}
        return filled(given) | {"id": call.id, "type": "function", "function": function}

    whole = filled(message | {"tool_calls": [sent(*each) for each in calls]})
    kept = {key: value for key, value in whole.items() if key not in _NOT_SENT_BACK}
    return kept | {"role": "assistant", "content": message.get("content") or text or None}


def _call(call: Any, place: str) -> ToolCall:
    name, arguments = call["function"]["name"], call["function"].get("arguments") or {}
    try:
        inputs = from_json(arguments) if isinstance(arguments, str) else arguments
    except BadValue:
        inputs = None
    if not isinstance(inputs, dict) or not isinstance(name, str):
        raise CannotRun(
            f"The model's arguments for {name} are malformed, not a JSON object: {arguments}"
        )
    # Mistral's template takes only an id of nine letters and digits, and a replay only the same id.
    made_up = hashlib.sha256(place.encode()).hexdigest()[:9]
    return ToolCall(str(call.get("id") or made_up), name, inputs)
