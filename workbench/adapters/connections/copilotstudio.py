"""Copilot Studio's own protocol: a POST for each turn, answered by server-sent events.

Microsoft's package gives the addresses and the token's scope. The requests are ours, because its
transport checks no address, follows redirects, takes a cut stream for a whole one, and fails on a
large activity.
"""

import re
from collections.abc import Iterator
from urllib.parse import quote, urlsplit

import msgspec
from microsoft_agents.copilotstudio.client import ConnectionSettings, PowerPlatformEnvironment

from workbench.adapters.connections.service import Service
from workbench.adapters.connections.signing_in import access_token
from workbench.adapters.connections.turns import STARTED, is_answer, resumed, turn_of
from workbench.adapters.endpoints import Endpoint
from workbench.adapters.outgoing import HttpAnswer
from workbench.core.assistants.activity import is_from_bot
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import Actor
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import IsEnough, RemoteTurn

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


class CopilotStudio:
    def __init__(self, endpoint: Endpoint, resume: Value = None) -> None:
        self._endpoint = endpoint
        self._service = Service(endpoint)
        self._settings = _settings(endpoint)
        self._token = ""
        self._addresses: Context = {}
        self._place = self._start() if resume is None else resumed(resume, _CopilotPosition)

    @property
    def resume(self) -> Value:
        return msgspec.to_builtins(self._place)

    def say(
        self, message: str, actor: Actor | None, is_enough: IsEnough | None = None
    ) -> RemoteTurn:
        if not message:
            raise CannotRun("Copilot Studio takes no empty message.")
        conversation = self._place.conversation
        activity = {"type": "message", "text": message, "conversation": {"id": conversation}}
        sender = {"from": {"id": actor.id}} if actor and actor.id else {}
        _, heard = self._post({"activity": activity | sender}, conversation)
        activities = [each for each in heard if is_from_bot(each, actor.id if actor else None)]
        if not any(map(is_answer, activities)):
            raise CannotRun("The agent ended its turn without answering.")
        return turn_of(activities)

    def close(self) -> None:
        """Nothing is held open."""

    def _start(self) -> _CopilotPosition:
        answer, greeting = self._post({"emitStartConversationEvent": True})
        accounts = (each.get("conversation") for each in greeting)
        told = (each.get("id") for each in accounts if isinstance(each, dict))
        found = answer.headers.get("x-ms-conversationid") or next(filter(None, told), None)
        if not isinstance(found, str) or quote(found, safe=":|@=") != found:
            raise CannotRun("The server started no conversation. Check the connection's url.")
        return _CopilotPosition(found)

    def _post(self, document: Context, conversation: str = "") -> tuple[HttpAnswer, list[Context]]:
        """With no `conversation` it starts one, which has no effect."""
        settings, service = self._settings, self._service
        try:
            scope = PowerPlatformEnvironment.get_token_audience(settings)
            url = PowerPlatformEnvironment.get_copilot_studio_connection_url(settings, conversation)
        except ValueError as fault:
            raise CannotRun(f"Microsoft's client refused: {fault}") from None
        destination = urlsplit(self._endpoint.url()).netloc or settings.environment_id
        self._token = access_token(self._endpoint, scope, destination)
        service.start_clock()
        if not settings.direct_connect_url:
            url = self._discovered(urlsplit(url).netloc, conversation)
        answer = service.send(
            "POST",
            url,
            document,
            harmless=not conversation,
            token=self._token,
            headers={"Accept": "text/event-stream"},
        )
        return answer, read_activities(service.text(answer), answer)

    def _discovered(self, host: str, conversation: str) -> str:
        """The environment says where its agent is. Only its own domain may be sent the token."""
        if not self._addresses:
            agent = quote(self._settings.agent_identifier, safe="")
            asked = f"https://{host}/copilotstudio/agents/{agent}/conversation-endpoints"
            answer = self._service.send("GET", asked, harmless=True, token=self._token)
            self._addresses = self._service.document(answer)
        step = "executeTurn" if conversation else "createConversation"
        told, slot = str(self._addresses.get(step)), "{conversationId}"
        domain = re.escape(".environment." + host.partition(".environment.")[2])
        is_own = re.fullmatch(rf"https://[\w.-]+{domain}(:443)?/[^\s#\\]*", told, re.ASCII | re.I)
        if not is_own or (slot in told) != bool(conversation):
            raise CannotRun(f'Its environment names no secure address of its own for "{step}".')
        return told.replace(slot, quote(conversation, safe=""))


open = CopilotStudio


def check(endpoint: Endpoint) -> str:
    open(endpoint).close()
    return STARTED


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
