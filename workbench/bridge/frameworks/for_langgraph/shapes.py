"""How a turn is put to a graph, and how its reply is read, whatever the graph's state is like."""

import dataclasses
import inspect
import json
import typing
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, convert_to_messages
from langgraph.channels import BinaryOperatorAggregate, LastValue
from pydantic_core import to_jsonable_python

from ...host import Host
from .. import UserTurn

_FOR_THE_MESSAGE = ("input", "question", "query", "message", "user_input", "user_message")
_ROOT = "__root__"  # the channel of a state that is a bare list


def graph_input(graph: Any, turn: UserTurn, before: Any, closing: list[Any], host: Host) -> Any:
    """`closing` are results for calls that the last turn left open."""
    new = [*closing, HumanMessage(turn.message)]
    if not hasattr(graph, "builder"):
        return _entrypoint_input(graph, turn.message, new)
    channels = graph.builder.schemas[graph.builder.input_schema]
    if _ROOT in channels:
        return new
    given = {key: value for key, value in turn.context.items() if key in channels}
    if "messages" in channels:
        is_replaced = isinstance(graph.channels["messages"], LastValue)
        return given | {"messages": [*before.get("messages", ()), *new] if is_replaced else new}
    free = [key for key in channels if key not in given]
    keys = free if len(free) == 1 else [key for key in _FOR_THE_MESSAGE if key in free]
    if not keys:
        host.refuse(
            f"The graph's input has {', '.join(channels)}, and it is not clear which takes the "
            "user's message. Give it \"messages\", or give all the others in the case's context."
        )
    is_list = isinstance(channels[keys[0]], BinaryOperatorAggregate)
    return given | {keys[0]: new if is_list else turn.message}


def _entrypoint_input(graph: Any, message: str, messages: list[Any]) -> Any:
    bound = next(iter(graph.nodes.values())).bound
    function = getattr(bound, "func", None) or getattr(bound, "afunc", bound)
    function = function.args[-1] if hasattr(function, "args") else function
    first = next(iter(inspect.signature(function).parameters.values()))
    kind = str(first.annotation).lower()
    if "dict" in kind or typing.is_typeddict(first.annotation):
        return {"messages": messages}
    return messages if "list" in kind or first.name == "messages" else message


def run_context(graph: Any, turn: UserTurn, host: Host) -> Any:
    schema = graph.context_schema
    if turn.deps is not None or schema is None:
        return turn.deps
    if dataclasses.is_dataclass(schema):
        keys = {each.name for each in dataclasses.fields(schema) if each.init}
    else:
        keys = set(getattr(schema, "model_fields", None) or getattr(schema, "__annotations__", ()))
    try:
        return schema(**{key: value for key, value in turn.context.items() if key in keys})
    except (TypeError, ValueError) as fault:
        host.refuse(
            f"The graph's {schema.__name__} cannot be made from the case's context: {fault}. Give "
            'its fields in "context", or name a function that makes it in the connection\'s "deps".'
        )


def messages_in(state: Any) -> list[Any]:
    found = state.get("messages") if isinstance(state, dict) else state
    try:
        return list(convert_to_messages(found if isinstance(found, list) else []))
    except (ValueError, NotImplementedError):  # a list of something else
        return []


def reply(before: Any, after: Any, written: dict[str, Any]) -> str:
    """`written` is what nodes wrote to the graph's output in the turn, apart from messages."""
    if written.get("structured_response") is not None:
        return as_text(written["structured_response"])
    old, now = messages_in(before), messages_in(after)
    ids = {each.id for each in old}
    new = [m for at, m in enumerate(now) if (m.id not in ids if m.id else at >= len(old))]
    told = [m for m in new if m.type == "ai" and not m.response_metadata.get("__is_handoff_back")]
    told += [m for m in new[-1:] if m.type == "tool"]  # the tool has `return_direct`
    if text := "\n\n".join(filter(None, (str(each.text) for each in told))):
        return text
    if now and not written:
        return ""
    output = written or after
    is_one = isinstance(output, dict) and len(output) == 1
    return as_text(next(iter(output.values())) if is_one else output) if output else ""


def as_text(value: Any) -> str:
    if isinstance(value, BaseMessage):
        return str(value.text)
    if isinstance(value, str):
        return value
    return json.dumps(to_jsonable_python(value, fallback=str), ensure_ascii=False)
