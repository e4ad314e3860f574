"""What a message holds, in one form for chat completions, Messages, Responses and OpenTelemetry."""

from collections.abc import Iterator
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from workbench.core.assistants.transcripts.parsing import moment, text_at
from workbench.core.faults import BadValue

Message = dict[str, Any]
ROLES = ("user", "assistant", "tool", "function", "system", "developer")
_TIMES = ("timestamp", "created", "created_at", "createdAt", "started_at", "startedAt")
_TEXTS = ("text", "input_text", "output_text", "refusal")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "mcp_list_tools")
_CALLS = ("tool_use", "_call", "mcp_approval_request")  # each is the end of a type
_RESULTS = ("tool_result", "_call_output", "tool_call_response")
_NOT_INPUTS = ("type", "id", "call_id", "status", "name", "output", "error")
ABSENT: Any = object()  # a result that was not logged, which is not one that is null


class Kind(Enum):
    USER = auto()
    REPLY = auto()
    CALL = auto()
    RESULT = auto()
    APPROVAL = auto()
    FAILURE = auto()  # of a request to the model
    UNREAD = auto()


class Part(NamedTuple):
    """`value` is a call's arguments, a result, a decision, or what a user sent instead of words.

    `error` is None unless a result is flagged as one. `unread` says what else was there.
    """

    kind: Kind
    text: str = ""
    id: str = ""
    name: str = ""
    value: Any = None
    error: str | None = None
    unread: str = ""
    source: Any = None


def time_of(record: Any) -> datetime | None:
    times = (moment(record.get(key)) for key in _TIMES if isinstance(record, dict))
    return next(filter(None, times), None)


def parts_of(messages: list[Any]) -> list[Part]:
    """Raises BadValue for what is no message at all."""
    return [
        part._replace(source=message)
        for number, message in enumerate(messages, 1)
        for part in _of_message(message, number)
    ]


def _of_message(message: Any, number: int) -> Iterator[Part]:
    role = text_at(message, "role").lower()
    if not role and text_at(message, "type") not in ("", "message"):
        yield from _of_block(message)  # an item of the Responses API
        return
    if role not in ROLES:
        raise BadValue(f"Message {number} needs a role: one of {', '.join(ROLES)}.")
    content = message.get("parts", message.get("content"))
    if not isinstance(content or "", str | list):
        raise BadValue(f"The content of message {number} must be text or a list of parts.")
    if not isinstance(message.get("tool_calls") or [], list):
        raise BadValue(f"The tool_calls of message {number} must be a list.")
    if role in ("system", "developer"):
        return
    blocks = content if isinstance(content, list) else [content or text_at(message, "refusal")]
    found = [part for block in blocks for part in _of_block(block)]
    if role in ("tool", "function") and not any(part.kind is Kind.RESULT for part in found):
        yield _result(message | {"content": content} if "parts" in message else message)
        return
    text = "\n".join(part.text for part in found if part.kind is Kind.REPLY and part.text)
    rest = [part for part in found if part.kind is not Kind.REPLY]
    if role == "user":
        yield from (part for part in rest if part.kind is not Kind.UNREAD)
        unread = [part.unread for part in rest if part.kind is Kind.UNREAD]
        if text or unread or not rest:
            value = None if text else content or {}
            yield Part(Kind.USER, text, value=value, unread=next(iter(unread), ""))
        return
    yield from [Part(Kind.REPLY, text)] * bool(text) + rest
    old = message.get("function_call")
    for given in message.get("tool_calls") or ([{"function": old}] if old else []):
        inner = given.get("function", given.get("custom")) if isinstance(given, dict) else None
        call = inner if isinstance(inner, dict) else given
        if not text_at(call, "name"):
            raise BadValue('A tool call has no name. It needs "function": {"name": …}.')
        yield _call({"id": given.get("id")} | call)


def _of_block(block: Any) -> Iterator[Part]:
    if not isinstance(block, dict):
        yield Part(Kind.REPLY, text_at(block))
        return
    kind = text_at(block, "type")
    if kind in _TEXTS or (not kind and "text" in block):
        if block.keys() & {"text", "content", "refusal"}:
            yield Part(Kind.REPLY, first_text(block, "text", "content", "refusal"))
        else:
            yield Part(Kind.UNREAD, unread="a text was not captured")
    elif kind.endswith(_RESULTS):
        yield _result(block)
    elif kind.endswith(_CALLS):
        yield _call(block)
        # A tool that the provider runs has its result in the same item.
        if block.get("output") is not None or block.get("error"):
            yield _result(block)._replace(error=first_text(block, "error") or None)
    elif kind == "mcp_approval_response":
        is_approved = block.get("approve") is True
        yield Part(Kind.APPROVAL, id=text_at(block, "approval_request_id"), value=is_approved)
    elif kind not in _THOUGHTS:
        name = (kind or next(iter(block), ""))[:40]
        yield Part(Kind.UNREAD, unread=f'a part of the type "{name}" was not read')


def first_text(record: Any, *keys: str) -> str:
    return next(filter(None, (text_at(record, key) for key in keys)), "")


def _call_id(block: Message) -> str:
    return first_text(block, "approval_request_id", "tool_call_id", "tool_use_id", "call_id", "id")


def _call(block: Message) -> Part:
    name = text_at(block, "name") or text_at(block, "type").removesuffix("_call")
    others = {key: value for key, value in block.items() if key not in _NOT_INPUTS}
    inputs = block.get("arguments", block.get("input", others))
    return Part(Kind.CALL, id=_call_id(block), name=name, value=inputs)


def _result(block: Message) -> Part:
    key = next((key for key in ("response", "result", "output", "content") if key in block), "")
    value, unread = block.get(key, ABSENT), ""
    # Under the other keys, a list is the tool's own.
    if key in ("output", "content") and isinstance(value, list):
        found = [part for each in value for part in _of_block(each)]
        unread = next((part.unread for part in found if part.unread), "")
        value = "\n".join(part.text for part in found if part.text)
    is_error = block.get("is_error") is True or block.get("status") in ("error", "failed")
    error = "" if is_error else None
    return Part(Kind.RESULT, "", _call_id(block), text_at(block, "name"), value, error, unread)
