"""A reply that comes as server-sent events: whether it is whole, and its pieces put together."""

from collections.abc import Iterator
from typing import Any

from workbench.adapters.connections.reply_paths import found_at
from workbench.adapters.event_streams import ServerEvent, events_in
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.values import Context, Value, as_text
from workbench.core.model.effects import CannotRun
from workbench.core.rules.replies import check_ending

# An event's kind is its `type` or its `event`, here in lower case.
_ENDS = frozenset(
    ("done", "end", "finish", "run_finished", "message_end", "message_stop", "response.completed")
)
_FAILURES = frozenset(("error", "run_error", "abort", "response.failed", "response.incomplete"))
_NEW_MESSAGES = frozenset(("text-start", "text_message_start"))
_REASONS = (
    "choices.finish_reason",
    "finish_reason",
    "finishReason",
    "delta.stop_reason",
    "[event=workflow_finished].data.status",
    "[type=RUN_FINISHED].outcome.type",
)
_REASON_SPELLINGS = {"tool-calls": "tool_calls"} | dict.fromkeys(
    ("succeeded", "partial-succeeded", "success", "interrupt"), "stop"
)
_OF_A_TOOL = frozenset(("name", "tool", "toolName", "toolCallId"))
_CALL_KEYS = {"toolCallName": "name", "errorText": "error", "content": "result"}


def read_events(text: str) -> list[Context]:
    """Raises CannotRun if one tells of a failure, even though a good ending follows."""
    events = [_event(each) for each in events_in(text)]
    for at, event in enumerate(events):
        if _kinds(event) & _FAILURES or (event.get("error") and not event.keys() & _OF_A_TOOL):
            raise CannotRun(f"The stream carries an error: {to_json(event).decode()}")
        for reason in _reasons(event):
            check_ending(_REASON_SPELLINGS.get(reason, reason), "The assistant")
        if event.get("event") == "message_replace":  # Dify's moderation takes back what was said
            events[:at] = (each | {"answer": None} for each in events[:at])
    return events


def check_whole(events: list[Context], reply_path: str, end_path: str | None) -> None:
    """A server that dies can close its stream as cleanly as one that has finished."""

    def is_end(event: Context) -> bool:
        if end_path:
            return any(found_at([event], end_path) or ())
        # The reason for a call only ends one step of the assistant's.
        return bool(_kinds(event) & _ENDS) or "stop" in _reasons(event)

    last = next((at for at in reversed(range(len(events))) if is_end(events[at])), None)
    if last is None or any(found_at(events[last + 1 :], reply_path) or ()):
        raise CannotRun(
            "The stream broke off before an event that ends it. If it is whole, set paths.end. "
            f"It ended with: {to_json(events[-1:]).decode()}"
        )


def messages_in(events: list[Context], path: str) -> list[Value] | None:
    """The text of each message, whose pieces are joined with nothing between them."""
    starts = [at for at, each in enumerate(events) if at and _kinds(each) & _NEW_MESSAGES]
    spans = zip([0, *starts], [*starts, len(events)], strict=True)
    found = [found_at(events[start:end], path) for start, end in spans]
    texts = ["".join(map(as_text, pieces)) for pieces in found if pieces is not None]
    return [each for each in texts if each] if texts else None


def whole_calls(pieces: list[Value]) -> list[Value]:
    """Pieces that share a `toolCallId`, or an `index` as in chat completions, are one call."""
    calls: list[Value] = []
    begun: dict[str, dict[str, Any]] = {}
    for piece in pieces:
        if not isinstance(piece, dict) or not piece.keys() & {"toolCallId", "index"}:
            calls.append(piece)
            continue
        inner = piece["function"] if isinstance(piece.get("function"), dict) else {}
        given: dict[str, Any] = piece | inner
        told = {_CALL_KEYS.get(k, k): v for k, v in given.items() if v not in (None, "")}
        key = as_text(told.get("toolCallId", told.get("index")))
        # An index is used again by a later step's call, which has another id.
        own_id = None if "toolCallId" in told else told.get("id")
        if key not in begun or own_id not in (None, begun[key].get("id")):
            begun[key] = {}
            calls.append(begun[key])
        call, more = begun[key], told.pop("delta", None) or told.get("arguments")
        if isinstance(more, str):
            told["arguments"] = as_text(call.get("arguments", "")) + more
        call |= {name: value for name, value in told.items() if name != "function"}
    return calls


def _event(sent: ServerEvent) -> Context:
    """Data that is no JSON object is put under `data`, and the event's name under `event`."""
    if sent.data.strip() == "[DONE]":
        return {"event": "done"}
    try:
        data = from_json(sent.data)
    except BadValue:
        if sent.data.lstrip().startswith('{"'):
            raise CannotRun(f"An event of the stream is not whole JSON: {sent.data}") from None
        data = None
    if not isinstance(data, dict):
        data = {"data": data if isinstance(data, str | list) else sent.data}
    return ({"event": sent.name} if sent.name else {}) | data


def _kinds(event: Context) -> set[str]:
    return {kind.lower() for key in ("type", "event") if isinstance(kind := event.get(key), str)}


def _reasons(event: Context) -> Iterator[str]:
    return (as_text(each) for path in _REASONS for each in found_at(event, path) or ())
