"""Conversations from the logs of a model's API: lists of messages, and requests with responses."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from workbench.core.assistants.transcripts.activities import Place
from workbench.core.assistants.transcripts.history import History, Sequels
from workbench.core.assistants.transcripts.outcomes import TurnDraft
from workbench.core.assistants.transcripts.parsing import embedded, text_at
from workbench.core.assistants.transcripts.parts import Kind, Part, first_text, parts_of, time_of
from workbench.core.assistants.transcripts.records import Source, fingerprint
from workbench.core.faults import BadValue
from workbench.core.model.channels import Channel

_IDS = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id")


def as_request(record: dict[str, Any]) -> dict[str, Any] | None:
    """The record with its request's keys, and its messages under `messages`, if it has any."""
    if "messages" not in record:
        request = _body(record.get("request") or record.get("body"))
        record = record | (request if request.keys() & {"messages", "input"} else {})
    if "messages" in record:
        return record
    given = record.get("input")
    if isinstance(given, str | list):
        said = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return record | {"messages": said}
    lists = [v for v in record.values() if isinstance(v, list) and v and text_at(v[0], "role")]
    return record | {"messages": lists[0]} if len(lists) == 1 else None


def _body(given: Any) -> dict[str, Any]:
    """A log may keep a request or a response as text, or with its status and headers."""
    try:
        given = embedded(given)
    except BadValue:
        return {}
    if not isinstance(given, dict):
        return {}
    return _body(given["body"]) if "body" in given else given


def _response(record: dict[str, Any]) -> dict[str, Any]:
    return _body(record.get("response")) or record


def _answer(record: dict[str, Any]) -> list[Any] | None:
    response = _response(record)
    choices = response.get("choices")
    if isinstance(choices, list) and choices and isinstance(choices[0], dict):
        return [choices[0].get("message")]
    if isinstance(response.get("output"), list):
        return list(response["output"])
    if response is not record and isinstance(response.get("content"), list):
        return [{"role": "assistant", "content": response["content"]}]
    return None


def _ending(record: dict[str, Any]) -> list[Part]:
    """What a response tells other than by its messages."""
    response = _response(record)
    if error := text_at(response, "error", "message") or text_at(response, "error"):
        return [Part(Kind.FAILURE, error)]
    if record.get("response") and _answer(record) is None:
        return [Part(Kind.UNREAD, unread="the response is in no known form; log it whole, as JSON")]
    return []


def _messages(record: dict[str, Any]) -> list[Any]:
    if not isinstance(record["messages"], list) or not record["messages"]:
        raise BadValue('"messages" must be a list of {role, content}, and not empty.')
    return list(record["messages"])


def from_messages(record: dict[str, Any]) -> TurnDraft:
    given, history = _messages(record) + (_answer(record) or []), History()
    history.add([*parts_of(given), *_ending(record)])
    times = [at for each in (record, *given) if (at := time_of(each))]
    return TurnDraft(
        Source.MESSAGES,
        history.turns(),
        given,
        conversation_id=first_text(record, *_IDS, "id"),
        started_at=min(times, default=None),
        ended_at=max(times, default=None),
        bot=text_at(record, "model"),
    )


def is_one_request(record: dict[str, Any]) -> bool:
    """Rather than a whole conversation. Chat completions with an id are told apart by that."""
    response = _response(record)
    if "choices" in response:
        return not first_text(record, *_IDS, "id")
    return _answer(record) is not None or (response is not record and "error" in response)


@dataclass
class _Thread:
    place: Place
    name: str
    bot: str
    history: History = field(default_factory=History)
    times: list[datetime] = field(default_factory=list)


class Requests:
    """Requests with their responses. One goes on from another by a conversation's id, by
    `previous_response_id`, or by repeating all that the other holds."""

    def __init__(self) -> None:
        self.threads: list[_Thread] = []
        self.duplicates = 0
        self._by_id: dict[str, _Thread] = {}
        self._sequels = Sequels[_Thread]()
        self._copies: Counter[str] = Counter()
        self._in_file: Counter[str] = Counter()

    def next_file(self) -> None:
        self._copies |= self._in_file
        self._in_file = Counter()

    def add(self, place: Place, record: dict[str, Any]) -> None:
        inputs, outputs = parts_of(_messages(record)), parts_of(_answer(record) or [])
        copy, response = fingerprint(record), _response(record)
        self._in_file[copy] += 1
        if self._in_file[copy] <= self._copies[copy]:
            self.duplicates += 1
            return
        name = first_text(record, *_IDS, "conversation") or text_at(record, "conversation", "id")
        previous, own = text_at(record, "previous_response_id"), text_at(response, "id")
        thread = self._by_id.get(name) or self._by_id.get(previous)
        thread = thread or (None if name else self._sequels.take(inputs))
        is_cut = bool(previous) and thread is None
        if thread is None:
            first = name or ("" if "choices" in response else own)
            thread = _Thread(place, first, text_at(record, "model"))
            self.threads.append(thread)
        at = time_of(record) or time_of(response)
        thread.history.request(inputs, outputs + _ending(record), place, at)
        if is_cut:
            why = "it goes on from a response that is not in the log"
            thread.history.missed(why, Channel.CONTEXT)
        thread.times += [at] if at else []
        self._by_id |= dict.fromkeys(filter(None, (name, own)), thread)
        self._sequels.note(inputs + outputs, thread)

    def joined(self) -> Iterator[tuple[Place, TurnDraft]]:
        for each in self.threads:
            history, times = each.history, each.times
            draft = TurnDraft(Source.MESSAGES, history.turns(), history.sources, each.name)
            started, ended = min(times, default=None), max(times, default=None)
            yield each.place, draft._replace(started_at=started, ended_at=ended, bot=each.bot)
