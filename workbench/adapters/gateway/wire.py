"""A model's requests and answers as they pass the gateway. An answer is a document or its events.

Nothing is translated: the server behind the gateway must speak the API that the agent speaks.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from workbench.adapters.connections.model_apis import CHAT, MESSAGES, RESPONSES
from workbench.adapters.event_streams import events_in, is_stream
from workbench.adapters.outgoing import HttpAnswer
from workbench.core.assistants.activity import at, list_in, text_in
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.values import Context, Value, show
from workbench.core.model.effects import CannotRun
from workbench.core.rules.replies import check_ending

TALKING = (CHAT, RESPONSES, MESSAGES)
# Any other may store or start something at the provider.
HARMLESS = (*TALKING, f"{MESSAGES}/count_tokens", f"{RESPONSES}/input_tokens", "embeddings")
_OWN_TOOLS = ("", "function", "custom")
_SEARCH_OF_TOOLS = "tool_search"  # it reads only the definitions in the request
_DONE = "[DONE]"


def check_tools(request: Context) -> None:
    """A tool that the provider runs would act for real, and unseen."""

    def kinds(tools: list[Value]) -> Iterator[str]:
        for tool in tools:
            kind = text_in(tool, "type")
            yield from kinds(list_in(tool, "tools")) if kind == "namespace" else [kind]

    hosted = [kind for kind in kinds(list_in(request, "tools")) if kind not in _OWN_TOOLS]
    hosted = [kind for kind in hosted if not kind.startswith(_SEARCH_OF_TOOLS)]
    hosted += (key for key in ("mcp_servers", "web_search_options") if request.get(key) is not None)
    if hosted := [each for each in hosted if each != "mcp_servers" or request[each]]:
        raise CannotRun(
            f"The agent offers its model {hosted[0]}, a tool that Casewright cannot answer in its "
            "place, so the model was not asked. Test the agent without that tool."
        )


def counting(operation: str, request: Context) -> Context:
    """A chat completion's stream tells its tokens only if it is asked to."""
    if operation != CHAT or not request.get("stream"):
        return request
    options = request.get("stream_options") or {}
    return request | {"stream_options": {**options, "include_usage": True}}


def refuses_counting(answer: HttpAnswer) -> bool:
    is_named = "stream_options" in answer.text or "include_usage" in answer.text
    return answer.status in (400, 422) and is_named


def masked_across(answer: Value, masked: Callable[[str], str]) -> Value:
    """A stream cuts a secret into pieces. A text that holds one comes whole, in its first piece."""
    texts: dict[tuple[Value, ...], list[tuple[Context, str]]] = defaultdict(list)

    def gather(part: Value, place: tuple[Value, ...]) -> None:
        if isinstance(part, list):
            for item in part:
                gather(item, place)
        elif isinstance(part, dict):
            place += tuple(show(part[key]) for key in sorted(part) if key.endswith("index"))
            for key, value in part.items():
                if isinstance(value, str) and "delta" in (*place, key):
                    texts[*place, key].append((part, key))
                gather(value, (*place, key))

    gather(answer if isinstance(answer, list) else None, ())
    for pieces in texts.values():
        whole = "".join(part[key] for part, key in pieces)
        if (shown := masked(whole)) != whole:
            for part, key in pieces:
                part[key], shown = shown, ""
    return answer


def read_answer(answer: HttpAnswer) -> Value:
    if answer.status >= 300:
        raise CannotRun(f"The server answered {answer.status}: {answer.text}")
    try:
        if not is_stream(answer):
            return from_json(answer.body)
        sent = (each.data.strip() for each in events_in(answer.text))
        return [from_json(data) for data in sent if data not in ("", _DONE)]
    except BadValue:
        raise CannotRun(
            f"The reply is not valid JSON, or broke off: {answer.text[-300:]}"
        ) from None


def check_whole(operation: str, answer: Value) -> None:
    """An agent may well go on with half an answer, and that would meet every denial."""
    parts = answer if isinstance(answer, list) else [answer]
    parts = [at(part, "response") or part for part in parts]
    if failure := next(filter(None, (at(part, "error") for part in parts)), None):
        raise CannotRun(f"The server failed in the middle of its reply: {show(failure, 300)}")
    if operation not in TALKING:
        return
    if operation == CHAT:
        choices = [choice for part in parts for choice in list_in(part, "choices")]
        endings = [at(choice, "finish_reason") for choice in choices]
        is_whole = any(endings) if isinstance(answer, list) else bool(choices)
    elif operation == RESPONSES:
        last = parts[-1] if parts else None
        endings = [at(last, "incomplete_details", "reason") or at(last, "status")]
        is_whole = isinstance(at(last, "output"), list)
    else:
        told = (at(part, "stop_reason") or at(part, "delta", "stop_reason") for part in parts)
        endings = ["stop" if each == "refusal" else each for each in told]
        is_whole = any(endings)
    for ending in endings:
        check_ending(ending)
    if not is_whole:
        raise CannotRun(f"The model's reply is only half there: {show(parts[-1:], 300)}")


def reported_usage(answer: Value) -> Context | None:
    """A stream's counts come in parts, and a later one replaces an earlier."""
    usage: Context = {}
    for part in answer if isinstance(answer, list) else [answer]:
        for holder in (part, at(part, "message"), at(part, "response")):
            if isinstance(counts := at(holder, "usage"), dict):
                usage |= {key: count for key, count in counts.items() if count}
    return usage or None


def written(operation: str, request: Context, answer: Any) -> tuple[str, bytes]:
    """The content type and body that the agent's client expects."""
    if not isinstance(answer, list):
        return "application/json", to_json(answer)
    if operation != CHAT:
        events = [
            b"event: %s\ndata: %s"
            % (" ".join(text_in(each, "type").split()).encode(), to_json(each))
            for each in answer
        ]
    else:
        is_asked = at(request, "stream_options", "include_usage")
        kept = (each for each in answer if is_asked or at(each, "choices") or not at(each, "usage"))
        events = [*(b"data: %s" % to_json(each) for each in kept), f"data: {_DONE}".encode()]
    return "text/event-stream", b"".join(each + b"\n\n" for each in events)
