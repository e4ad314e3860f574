"""Any assistant behind one HTTP address: a JSON template out, and paths into its reply."""

import re
from uuid import uuid4

import msgspec

from workbench.adapters.endpoints import Endpoint
from workbench.adapters.remote.paths import read_turn
from workbench.adapters.remote.turns import resumed
from workbench.adapters.variables import texts_in
from workbench.core.language.codec import to_json
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import Actor
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import IsEnough, RemoteTurn

_SLOT = re.compile(r"\{(message|history|conversationId|actor|actor\.id|actor\.roles)\}")
_USUAL_BODY = {name: f"{{{name}}}" for name in ("message", "history", "conversationId", "actor")}


class _Place(msgspec.Struct):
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
        self._place = _Place(str(uuid4()), []) if resume is None else resumed(resume, _Place)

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
        turn = read_turn(answer, endpoint.settings.get("paths") or {})
        self._place.history += [
            {"role": "user", "content": message},
            {"role": "assistant", "content": turn.reply or ""},
        ]
        return turn

    def close(self) -> None:
        """Nothing is held open."""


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
    return value if isinstance(value, str) else to_json(value).decode()
