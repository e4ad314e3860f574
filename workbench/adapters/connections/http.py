"""Any assistant behind one HTTP address: a JSON template out, and paths into its reply."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit
from uuid import uuid4

import msgspec

from workbench.adapters.connections.turns import resumed, run_error
from workbench.adapters.endpoints import Endpoint
from workbench.adapters.variables import texts_in
from workbench.core.assistants.attribution import TOOLS, citation_name, error_code_in, unfinished
from workbench.core.assistants.steps import reported_call
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import Actor
from workbench.core.model.channels import Channel, in_full, least, untold
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call
from workbench.core.model.outside import IsEnough, RemoteTurn

_STEP = re.compile(r"[^.\[\]]+")
_INDEX = re.compile(r"-?[0-9]{1,9}")
_CHANNELS = {"tools": TOOLS, "topics": (Channel.TOPICS,), "citations": (Channel.CITATIONS,)}
_RESULTS = ("outputs", "output", "result")


def read_turn(answer: Value, paths: Mapping[str, str]) -> RemoteTurn:
    """A path that finds nothing tells nothing: it may be mistyped. An empty list says none."""
    reply_path = paths["reply"]
    said = _found(answer, reply_path)
    if said is None:
        raise CannotRun(
            f'The reply has nothing at "{reply_path}". Set paths.reply. It was: {_shown(answer)}'
        )
    told = {field: _found(answer, paths[field]) if field in paths else None for field in _CHANNELS}
    reply = "\n".join(_as_text(each) for each in said if each is not None)
    calls = tuple(_call(each) for each in told["tools"] or () if each != "")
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


def _found(answer: Value, path: str) -> list[Value] | None:
    steps = _STEP.findall(path.strip().removeprefix("$").replace("[]", ".*"))
    return _walk(answer, steps)


def _walk(value: Value, steps: list[str]) -> list[Value] | None:
    if value is None:
        return None
    if not steps:
        return value if isinstance(value, list) else [value]
    step, *rest = steps
    if isinstance(value, dict):
        return _walk(value.get(step), rest)
    if not isinstance(value, list):
        return None
    if _INDEX.fullmatch(step):
        return _walk(value[int(step)], rest) if -len(value) <= int(step) < len(value) else None
    each = (_walk(item, rest if step == "*" else steps) for item in value)
    hits = [found for found in each if found is not None]
    return [item for found in hits for item in found] if hits or not value else None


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


_SLOT = re.compile(r"\{(message|history|conversationId|actor|actor\.id|actor\.roles)\}")
_USUAL_BODY = {name: f"{{{name}}}" for name in ("message", "history", "conversationId", "actor")}


class _HttpPosition(msgspec.Struct):
    conversation: str
    history: list[dict[str, str]]


class Templated:
    def __init__(self, endpoint: Endpoint, resume: Value = None) -> None:
        self._endpoint = endpoint
        self._body = endpoint.settings.get("body") or _USUAL_BODY
        if not isinstance(self._body, dict | list):
            raise CannotRun('Its "body" must be a mapping, such as {text: "{message}"}.')
        if not any("{message}" in text for text in texts_in(self._body)):
            raise CannotRun(
                'Its "body" has no "{message}", so the assistant would never get one. '
                "In YAML it needs the quotes."
            )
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
        slots = {
            "message": message,
            "history": self._place.history,
            "conversationId": self._place.conversation,
            "actor": who or None,
            "actor.id": who.get("id", ""),
            "actor.roles": who.get("roles", []),
        }
        endpoint = self._endpoint
        answer = endpoint.json("POST", endpoint.url(), _filled(self._body, slots), harmless=False)
        turn = read_turn(answer, endpoint.settings["paths"])
        self._place.history += [
            {"role": "user", "content": message},
            {"role": "assistant", "content": turn.reply or ""},
        ]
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


def _filled(template: Value, slots: Context) -> Value:
    """In one pass over parsed JSON, so nothing in a message is ever read as a slot or as JSON."""
    if isinstance(template, dict):
        return {key: _filled(item, slots) for key, item in template.items()}
    if isinstance(template, list):
        return [
            each
            for item in template
            for each in (slots["history"] if item == "{history}" else [_filled(item, slots)])
        ]
    if not isinstance(template, str):
        return template
    if whole := _SLOT.fullmatch(template):
        return slots[whole[1]]
    return _SLOT.sub(lambda slot: _as_text(slots[slot[1]]), template)


def _as_text(value: Value) -> str:
    return value if isinstance(value, str) else _shown(value)
