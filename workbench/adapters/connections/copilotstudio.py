"""Copilot Studio's own protocol. Microsoft's client makes the addresses and the requests.

They travel through Outgoing, because the client's own transport checks no address, follows
redirects, takes a cut stream for a whole one, and fails on a large activity.
"""

import re
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
from microsoft_agents.activity import Activity, ChannelAccount, ConversationAccount
from microsoft_agents.copilotstudio.client import ConnectionSettings, CopilotClient
from microsoft_agents.copilotstudio.client._conversation_endpoint_discovery import (
    ConversationEndpoints,
    get_discovery_url,
)

from workbench.adapters.connections.service import Service
from workbench.adapters.connections.signing_in import access_token
from workbench.adapters.connections.turns import is_answer, resumed, turn_of
from workbench.adapters.endpoints import Endpoint
from workbench.adapters.outgoing import HttpAnswer
from workbench.core.assistants.activity import is_from_bot
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import Actor
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import IsEnough, RemoteTurn

# The server-sent events in which Copilot Studio answers.

_LINE_END = re.compile(r"\r\n|\r|\n")
_CUT = "The server broke off before its reply was whole"


def read_activities(text: str, answer: HttpAnswer) -> list[Context]:
    activities: list[Context] = []
    events = list(_events(text))
    if text.strip() and not events and not text.startswith(":"):
        raise CannotRun("The reply is not a stream of events. Check the connection's url.")
    for name, data in events:
        if name == "end":
            return activities
        if name == "error":
            raise CannotRun(f"The server reported an error: {data}")
        if name == "activity":
            activities.append(_activity(data))
    # With neither an end nor a length, a stream that was cut looks like a whole one.
    if not ("Content-Length" in answer.headers or "Transfer-Encoding" in answer.headers):
        raise CannotRun(f"{_CUT}.")
    return activities


def _events(text: str) -> Iterator[tuple[str, str]]:
    name = ""
    data: list[str] = []
    for line in (*_LINE_END.split(text), ""):
        field, _, value = line.partition(":")
        if (not line or field == "event") and (name or data):
            yield name, "\n".join(data)
            name, data = "", []
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))


def _activity(data: str) -> Context:
    try:
        activity = from_json(data)
    except BadValue as fault:
        raise CannotRun(f"{_CUT}, or sent a broken activity: {fault}.") from None
    if not isinstance(activity, dict):
        raise CannotRun("The server sent an activity that is not a JSON object.")
    return activity


_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{2,}")


class _CopilotPosition(msgspec.Struct):
    conversation: str


class _Client(CopilotClient):
    def __init__(self, settings: ConnectionSettings, service: Service) -> None:
        super().__init__(settings, "")
        self.service = service
        self.token = ""

    async def post_request(
        self, url: str, data: dict[str, Any], headers: dict[str, str]
    ) -> AsyncIterator[Any]:
        """Yields activities as they were sent, and not as the client's models would keep them."""
        answer = self.service.send(
            "POST",
            url,
            data,
            harmless="activity" not in data,
            token=self.token,
            headers={"Accept": headers["Accept"]},
        )
        self.conversation_id = answer.headers.get("x-ms-conversationid") or self.conversation_id
        for activity in read_activities(self.service.text(answer), answer):
            yield activity

    async def _discover_endpoints(self) -> ConversationEndpoints:
        url = get_discovery_url(self.settings)
        answer = self.service.send("GET", url, harmless=True, token=self.token)
        return ConversationEndpoints.from_response(self.service.document(answer), url)


class CopilotStudio:
    def __init__(self, endpoint: Endpoint, resume: Value = None) -> None:
        self._endpoint = endpoint
        self._client = _Client(_settings(endpoint), Service(endpoint))
        self._place = self._start() if resume is None else resumed(resume, _CopilotPosition)

    @property
    def resume(self) -> Value:
        return msgspec.to_builtins(self._place)

    def say(
        self, message: str, actor: Actor | None, is_enough: IsEnough | None = None
    ) -> RemoteTurn:
        if not message:
            raise CannotRun("Copilot Studio takes no empty message.")
        conversation = ConversationAccount(id=self._place.conversation)
        activity = Activity(type="message", text=message, conversation=conversation)
        if actor and actor.id:
            activity.from_property = ChannelAccount(id=actor.id)
        heard = self._run(self._client.ask_question_with_activity(activity))
        activities = [each for each in heard if is_from_bot(each, actor.id if actor else None)]
        if not any(map(is_answer, activities)):
            raise CannotRun("The agent ended its turn without answering.")
        return turn_of(activities)

    def close(self) -> None:
        """Nothing is held open."""

    def _start(self) -> _CopilotPosition:
        greeting = self._run(self._client.start_conversation())
        accounts = (each.get("conversation") for each in greeting)
        told = (each.get("id") for each in accounts if isinstance(each, dict))
        found = self._client.conversation_id or next(filter(None, told), None)
        if not isinstance(found, str) or quote(found, safe=":|@=") != found:
            raise CannotRun("The server started no conversation. Check the connection's url.")
        return _CopilotPosition(found)

    def _run(self, stream: AsyncIterable[Any]) -> list[Context]:
        async def collect() -> list[Context]:
            return [each async for each in stream]

        try:
            scope = CopilotClient.scope_from_settings(self._client.settings)
            host = urlsplit(self._endpoint.url()).netloc or self._client.settings.environment_id
            self._client.token = access_token(self._endpoint, scope, host)
            self._client.service.start_clock()
            # Nothing in it ever suspends, so it needs no event loop, and may be called inside one.
            collect().send(None)
        except StopIteration as done:
            return list(done.value)
        except ValueError as fault:
            raise CannotRun(f"Microsoft's client refused: {fault}") from None
        raise CannotRun("This version of Microsoft's Copilot Studio client is not supported.")


def _settings(endpoint: Endpoint) -> ConnectionSettings:
    settings = endpoint.settings
    if url := endpoint.url():
        return ConnectionSettings("", "", direct_connect_url=url)
    names = [settings.get(key, "").strip() for key in ("environmentId", "schemaName")]
    if not all(map(_NAME.fullmatch, names)):
        raise CannotRun(
            'It needs "url", or "environmentId" and "schemaName" as Copilot Studio shows them '
            "under Settings, Advanced, Metadata."
        )
    if not any(map(settings.get, ("token", "tenantId", "clientId", "headers", "identity"))):
        raise CannotRun('It needs "token", or "tenantId" and "clientId" to sign in.')
    return ConnectionSettings(names[0], names[1])
