"""A conversation from chat-completions `messages`."""

from typing import Any

from workbench.core.assistants.steps import reported_call
from workbench.core.assistants.transcripts.outcomes import TurnDraft
from workbench.core.assistants.transcripts.parsing import embedded, moment, text_at
from workbench.core.assistants.transcripts.records import Source, Turn
from workbench.core.faults import BadValue
from workbench.core.language.values import Context
from workbench.core.model.observation import Call, How

Message = dict[str, Any]
_ROLES = ("user", "assistant", "tool", "function", "system", "developer")
_IDS = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "id")
_TIMES = ("timestamp", "created", "created_at", "createdAt", "started_at", "startedAt")


def from_messages(record: dict[str, Any]) -> TurnDraft:
    """A log of requests keeps the last reply apart, as a `response` or its `choices`."""
    given = record["messages"]
    if not isinstance(given, list) or not given:
        raise BadValue('"messages" must be a list of {role, content}, and not empty.')
    response = record.get("response")
    choices = (response if isinstance(response, dict) else record).get("choices")
    if isinstance(choices, list) and choices and isinstance(choices[0], dict):
        given = [*given, choices[0].get("message")]
    exchanges: list[list[Message]] = [[{}]]
    for number, message in enumerate(given, 1):
        if _role(message) not in _ROLES:
            raise BadValue(f"Message {number} needs a role: one of {', '.join(_ROLES)}.")
        if not isinstance(message.get("content") or "", str | list):
            raise BadValue(f"The content of message {number} must be text or a list of parts.")
        if not isinstance(message.get("tool_calls") or [], list):
            raise BadValue(f"The tool_calls of message {number} must be a list.")
        exchanges.append([message]) if _role(message) == "user" else exchanges[-1].append(message)
    times = [at for each in (record, *given) if (at := _time(each))]
    turns = [_turn(said, rest) for said, *rest in exchanges]
    return TurnDraft(
        Source.MESSAGES,
        [turn for turn in turns if turn != Turn()],
        given,
        conversation_id=next(filter(None, (text_at(record, key) for key in _IDS)), ""),
        started_at=min(times, default=None),
        ended_at=max(times, default=None),
        bot=text_at(record, "model"),
    )


def _role(message: Any) -> str:
    return text_at(message, "role").lower()


def _time(record: dict[str, Any]) -> Any:
    return next(filter(None, (moment(record.get(key)) for key in _TIMES)), None)


def _text(message: Message) -> str:
    content = message.get("content")
    if not isinstance(content, list):
        return text_at(message, "content") or text_at(message, "refusal")
    parts = (text_at(part) or text_at(part, "text") or text_at(part, "refusal") for part in content)
    return "\n".join(filter(None, parts))


def _turn(said: Message, rest: list[Message]) -> Turn:
    calls: list[Call] = []
    waiting: dict[str, int] = {}
    for message in rest:
        old = message.get("function_call")
        for given in message.get("tool_calls") or ([{"function": old}] if old else []):
            if not (name := text_at(given, "function", "name")):
                raise BadValue('A tool call has no name. It needs "function": {"name": …}.')
            waiting[text_at(given, "id") or name] = len(calls)
            inputs = _as_context(given["function"].get("arguments"), "arguments")
            calls.append(Call(name, inputs, None, None, None, How.REPORTED))
        answers = text_at(message, "tool_call_id") or text_at(message, "name")
        if _role(message) in ("tool", "function") and answers in waiting:
            index, outputs = waiting.pop(answers), _as_context(_text(message), "result")
            error = text_at(outputs, "error") or text_at(outputs, "error", "message")
            calls[index] = reported_call(calls[index].name, calls[index].inputs, outputs, error)
    text = _text(said)
    return Turn(
        message=text,
        replies=tuple(filter(None, (_text(each) for each in rest if _role(each) == "assistant"))),
        at=_time(said),
        value=said.get("content") or {} if said and not text else None,
        calls=tuple(calls),
    )


def _as_context(given: Any, key: str) -> Context:
    """Models write broken arguments and tools answer in prose. Both are kept as they are."""
    try:
        value = embedded(given or {})
    except BadValue:
        value = given
    return value if isinstance(value, dict) else {key: value}
