"""Any assistant behind one HTTP address: a JSON template out, and paths into its reply."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from workbench.adapters.connections import a2a
from workbench.adapters.connections.reply_paths import found_at
from workbench.adapters.connections.streamed_replies import (
    check_whole,
    messages_in,
    read_events,
    whole_calls,
)
from workbench.adapters.connections.turns import resumed, run_error
from workbench.adapters.endpoints import Endpoint
from workbench.adapters.event_streams import is_stream
from workbench.adapters.variables import texts_in
from workbench.core.assistants.attribution import TOOLS, citation_name, error_code_in, unfinished
from workbench.core.assistants.steps import reported_call
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import Actor
from workbench.core.model.channels import Channel, in_full, in_part, least, untold
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call
from workbench.core.model.outside import IsEnough, RemoteTurn

_CHANNELS = {"tools": TOOLS, "topics": (Channel.TOPICS,), "citations": (Channel.CITATIONS,)}
_RESULTS = ("outputs", "output", "result")


def read_turn(answer: Value, paths: Mapping[str, str], is_streamed: bool = False) -> RemoteTurn:
    """A path that finds nothing tells nothing: it may be mistyped. An empty list says none."""
    reply_path = paths["reply"]
    said = (messages_in if is_streamed else found_at)(answer, reply_path)
    if said is None and isinstance(answer, dict) and answer.get("error"):
        raise CannotRun(f"The reply is an error: {_shown(answer)}")
    if said is None:
        raise CannotRun(
            f'The reply has nothing at "{reply_path}". Set paths.reply. It was: {_shown(answer)}'
        )
    told = {
        field: found_at(answer, paths[field]) if field in paths else None for field in _CHANNELS
    }
    reply = "\n".join(_as_text(each) for each in said if each is not None)
    made = [each for each in told["tools"] or () if each != ""]
    calls = tuple(map(_call, whole_calls(made) if is_streamed else made))
    if not (reply.strip() or calls):
        raise CannotRun("The assistant ended its turn with neither a reply nor a call.")
    accounts = (
        untold(*channels) if told[field] is None else in_full(*channels)
        for field, channels in _CHANNELS.items()
    )
    code = error_code_in(reply)
    return RemoteTurn(
        reply or None,
        calls,
        tuple(_name(each, "topic") for each in told["topics"] or () if each != ""),
        tuple(filter(None, map(citation_name, told["citations"] or ()))),
        seen=least(in_full(Channel.REPLY), *accounts, unfinished(calls)),
        activities=[answer],
        errors=(run_error(f"Error code: {code}"),) if code else (),
    )


def _call(item: Value) -> Call:
    if not isinstance(item, dict):
        return reported_call(_name(item, "tool"))
    told = item["function"] if isinstance(item.get("function"), dict) else item
    name, inputs = _name(told, "tool"), _first(told, "inputs", "arguments", "args", "input")
    try:
        inputs = from_json(inputs or "{}") if isinstance(inputs, str) else inputs
    except BadValue:
        raise CannotRun(f"The arguments of {name} are not valid JSON: {inputs}") from None
    error = item.get("error") or ("The tool reported an error." if item.get("isError") else "")
    result = _first(item, *_RESULTS)
    return reported_call(name, inputs, result, _as_text(error))


def _name(item: Value, kind: str) -> str:
    """One without a name would pass every check that it was not used."""
    name = _first(item, "name", kind, f"{kind}Name", "title") if isinstance(item, dict) else item
    if not (isinstance(name, str) and name.strip()):
        raise CannotRun(f"A {kind} in the reply has no name: {_shown(item)}. Check paths.{kind}s.")
    return name.strip()


def _first(item: Mapping[str, Value], *keys: str) -> Value:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _shown(value: Value) -> str:
    return to_json(value).decode()


_SLOT = re.compile(r"\{([\w.-]+)\}")
_OWN_SLOTS = (
    "message",
    "messageId",
    "history",
    "conversationId",
    "actor",
    "actor.id",
    "actor.roles",
)
_ABSENT = ""  # a carried value that no reply has given yet, or that one has taken back
_USUAL_BODY = {name: f"{{{name}}}" for name in ("message", "history", "conversationId", "actor")}


class _HttpPosition(msgspec.Struct):
    conversation: str
    history: list[dict[str, str]]
    carried: dict[str, Any] = {}
    heard: dict[str, str] = {}  # of an A2A task that waits


class Templated:
    def __init__(self, endpoint: Endpoint, resume: Value = None) -> None:
        self._endpoint = endpoint
        self._carry: dict[str, str] = endpoint.settings.get("carry", {})
        usual = _USUAL_BODY | {name: f"{{{name}}}" for name in self._carry}
        self._body = endpoint.settings.get("body") or usual
        if not isinstance(self._body, dict | list):
            raise CannotRun('Its "body" must be a mapping, such as {text: "{message}"}.')
        if not any("{message}" in text for text in texts_in(self._body)):
            raise CannotRun(
                'Its "body" has no "{message}", so the assistant would never get one. '
                "In YAML it needs the quotes."
            )
        used = {name for text in texts_in(self._body) for name in _SLOT.findall(text)}
        for name, path in self._carry.items():
            if name in _OWN_SLOTS:
                raise CannotRun(f'"{{{name}}}" is a slot already. Give it another name in "carry".')
            if not (isinstance(path, str) and path.strip()):
                raise CannotRun(f"carry.{name} must be a path into the reply, such as session.id.")
            if name not in used:
                raise CannotRun(f'Its "body" has no "{{{name}}}", so carry.{name} is never sent.')
        self._place = (
            _HttpPosition(str(uuid4()), []) if resume is None else resumed(resume, _HttpPosition)
        )

    @property
    def resume(self) -> Value:
        return msgspec.to_builtins(self._place)

    def say(
        self, message: str, actor: Actor | None, is_enough: IsEnough | None = None
    ) -> RemoteTurn:
        who: Context = {"id": actor.id, "roles": list(actor.roles or ())} if actor else {}
        place = self._place
        if self._carry and place.history and not place.carried:
            raise CannotRun(
                f"No reply had anything at {' or '.join(self._carry.values())}, so this turn "
                'would begin another conversation. Check "carry".'
            )
        carried = {name: place.carried.get(name, _ABSENT) for name in self._carry}
        absent = [f"{{{name}}}" for name, value in carried.items() if value == _ABSENT]
        slots = {
            **carried,
            "message": message,
            "messageId": str(uuid4()),
            "history": self._place.history,
            "conversationId": self._place.conversation,
            "actor": who or None,
            "actor.id": who.get("id", ""),
            "actor.roles": who.get("roles", []),
        }
        turn = self._exchange(_filled(self._body, slots, absent))
        self._place.history += [
            {"role": "user", "content": message},
            {"role": "assistant", "content": turn.reply or ""},
        ]
        return turn

    def _exchange(self, body: Value) -> RemoteTurn:
        endpoint, paths = self._endpoint, self._endpoint.settings["paths"]
        sent = endpoint.request("POST", endpoint.url(), to_json(body), harmless=False)
        is_streamed = is_stream(sent) and sent.status < 300
        answer: Any = read_events(sent.text) if is_streamed else endpoint.json_in(sent)
        task = a2a.summary(answer if is_streamed else [answer], self._place.heard)
        if task:
            answer = [*answer, task] if is_streamed else task | answer
        elif is_streamed:
            check_whole(answer, paths["reply"], paths.get("end"))
        turn = read_turn(answer, paths, is_streamed)
        for name, path in self._carry.items():
            if values := found_at(answer, path):
                self._place.carried[name] = values[-1]
        if task and task["files"]:
            unread = in_part("the reply has a file, which was not read", Channel.REPLY)
            return replace(turn, seen=least(turn.seen, unread))
        return turn

    def close(self) -> None:
        """Nothing is held open."""


open = Templated


def check(endpoint: Endpoint) -> str:
    """Its one request may be a message or an action, so this only asks whether it is there."""
    status = endpoint.request("OPTIONS", endpoint.url(), None, harmless=False).status
    if status in (401, 403):
        raise CannotRun(f"The server answered {status}. Check the headers.")
    return f"{urlsplit(endpoint.url()).hostname} is there, and answered {status} to OPTIONS."


def _filled(template: Value, slots: Context, absent: list[str]) -> Value:
    """In one pass over parsed JSON, so nothing in a message is ever read as a slot or as JSON."""
    if isinstance(template, dict):
        return {
            k: _filled(item, slots, absent) for k, item in template.items() if item not in absent
        }
    if isinstance(template, list):
        return [
            each
            for item in template
            if item not in absent
            for each in (
                slots["history"] if item == "{history}" else [_filled(item, slots, absent)]
            )
        ]
    if not isinstance(template, str):
        return template
    if whole := _SLOT.fullmatch(template):
        return slots.get(whole[1], template)
    return _SLOT.sub(lambda slot: _as_text(slots.get(slot[1], slot[0])), template)


def _as_text(value: Value) -> str:
    return value if isinstance(value, str) else _shown(value)
