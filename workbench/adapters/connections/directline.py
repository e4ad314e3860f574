"""Direct Line 3.0, by polling."""

import base64
import hashlib
import time
from collections.abc import Callable
from decimal import Decimal
from itertools import takewhile
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, quote, urlencode, urlsplit
from uuid import uuid4

import msgspec

from workbench.adapters.connections.service import Refused, Service
from workbench.adapters.connections.turns import (
    STARTED,
    changed_connection,
    is_answer,
    is_farewell,
    resumed,
    run_error,
    turn_of,
)
from workbench.adapters.endpoints import Endpoint
from workbench.adapters.outgoing import HttpAnswer
from workbench.core.assistants.activity import Shown, is_from_bot, is_message, names_of, text_in
from workbench.core.assistants.attribution import asks_for_consent, attribute
from workbench.core.assistants.steps import Phase, Step, steps_in
from workbench.core.language.values import Context, Value
from workbench.core.model.cases import Actor
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import IsEnough, RemoteTurn

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_USUAL_LIFE = 1800


class Pass(msgspec.Struct, frozen=True):
    """A Direct Line conversation's token. Halfway through its life it is due: an expired token
    cannot be refreshed."""

    token: str
    due: float

    @classmethod
    def given(cls, grant: dict[str, Any], source: str) -> "Pass":
        token, life = grant.get("token"), grant.get("expires_in")
        if not (isinstance(token, str) and token.strip()):
            raise CannotRun(f'{source} gave no "token".')
        seconds = min(life, 86400) if isinstance(life, int | Decimal) else _USUAL_LIFE
        return cls(token.strip(), time.time() + float(seconds) / 2)

    def sealed(self, service: Service) -> str:
        """For `resume`, which is stored and passed around."""
        return _seal(service).encrypt(msgspec.json.encode(self)).decode()

    @classmethod
    def unsealed(cls, text: str, service: Service) -> "Pass":
        from cryptography.fernet import InvalidToken

        try:
            return msgspec.json.decode(_seal(service).decrypt(text), type=cls)
        except (InvalidToken, ValueError):
            raise changed_connection() from None


def _seal(service: Service) -> "Fernet":
    """Only what could fetch a token itself can read one."""
    from cryptography.fernet import Fernet

    settings = service.endpoint.settings
    known = msgspec.json.encode([settings.get("tokenUrl"), settings.get("headers")], order="sorted")
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(known).digest()))


MICROSOFT = "https://directline.botframework.com/v3/directline"
_LONG_QUIET = 20.0  # after this much silence, a bot is taken to have said all
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 0.5


class _DirectLinePosition(msgspec.Struct):
    conversation: str
    user: str
    watermark: str = ""
    seen: set[str] = set()
    is_greeted: bool = False
    sealed_pass: str = ""


class _Turn:
    """The bot's part in what follows one message, or the greeting if there is none."""

    def __init__(self, speaker: str, message_id: Value = None, mark: str = "") -> None:
        self.speaker = speaker
        self.message_id = message_id
        self.mark = mark
        self.activities: list[Context] = []
        self.strays: list[Context] = []
        self.began = self.heard_at = time.monotonic()
        self._ids = [message_id] if message_id else []

    def so_far(self, cut: str) -> RemoteTurn:
        heard = turn_of(self.activities, self.strays, cut)
        return msgspec.structs.replace(heard, seconds=self.heard_at - self.began)

    def hear(self, activity: Context) -> None:
        data, own_id = activity.get("channelData"), activity.get("id")
        is_marked = isinstance(data, dict) and data.get("clientActivityID") == self.mark
        is_echo = (own_id and own_id == self.message_id) or (
            is_marked and not activity.get("replyToId")
        )
        if not is_echo and is_from_bot(activity, self.speaker):
            # A greeting may be set off by the first message, and an earlier reply may be late.
            if self._ids and activity.get("replyToId") not in (None, "", *self._ids):
                self.strays.append(activity)
                return
            self.activities.append(activity)
        if self._ids and own_id:
            self._ids.append(own_id)

    @property
    def is_answered(self) -> bool:
        return any(map(is_answer, self.activities))

    @property
    def is_over(self) -> bool:
        last = next(filter(is_answer, reversed(self.activities)), {})
        is_complete = bool(last) and any("turn.complete" in names_of(a) for a in self.activities)
        return is_complete or last.get("inputHint") == "expectingInput" or is_farewell(last)

    @property
    def has_more(self) -> bool:
        """Whether the bot types, or has yet to say what came of a tool."""
        since = list(takewhile(lambda a: not _is_last_word(a), reversed(self.activities)))
        if typing := next((a for a in since if a.get("type") == "typing"), None):
            return text_in(typing, "channelData", "streamType") != "final"
        return any(step.is_call and step.has_ended for step in steps_in(since[::-1]))

    @property
    def running(self) -> Step | None:
        """A step also stays open while it waits for the user, and a search's end may go untold."""
        closed = self._last(lambda a: asks_for_consent(a) or "DynamicPlanFinished" in names_of(a))
        said = self._last(is_message)
        has_asked = said >= 0 and _asks(self.activities[said])
        for step in steps_in(self.activities):
            is_open = step.phase in (Phase.STARTED, Phase.UPDATED) and closed < step.began
            if is_open and (said < step.began or (step.is_call and not has_asked)):
                return step
        return None

    def _last(self, fits: Callable[[Context], bool]) -> int:
        return max((at for at, each in enumerate(self.activities) if fits(each)), default=-1)


def _is_last_word(activity: Context) -> bool:
    return is_answer(activity) or "DynamicPlanFinished" in names_of(activity)


def _asks(message: Context) -> bool:
    shown = Shown(message)
    return bool(shown.buttons) or "".join(shown.words).rstrip().endswith(("?", "\uff1f"))


class DirectLine:
    def __init__(self, endpoint: Endpoint, resume: Value = None) -> None:
        self._service = Service(endpoint)
        self._endpoint = endpoint
        self._secret = endpoint.settings.get("secret", "").strip()
        self._quiet = float(endpoint.settings["quiet"])
        self._pass: Pass | None = None
        self._region = self._find_region()
        self._place = self._start() if resume is None else resumed(resume, _DirectLinePosition)
        if self._place.sealed_pass:
            self._pass = Pass.unsealed(self._place.sealed_pass, self._service)

    @property
    def resume(self) -> Value:
        self._place.sealed_pass = self._pass.sealed(self._service) if self._pass else ""
        return msgspec.to_builtins(self._place, order="deterministic")

    def say(
        self, message: str, actor: Actor | None, is_enough: IsEnough | None = None
    ) -> RemoteTurn:
        if self._quiet >= self._endpoint.timeout:
            raise CannotRun(f"Its quiet ({self._quiet:g} s) must be shorter than its timeout.")
        self._service.start_clock()
        speaker = (actor and actor.id) or self._place.user
        # What came after the last turn had ended is no part of this one.
        late = self._poll() if self._place.is_greeted else None
        if late is None:
            self._greet(speaker)
            self._service.start_clock()

        mark, began = uuid4().hex, time.monotonic()
        posted = self._post(
            speaker, {"type": "message", "text": message, "channelData": {"clientActivityID": mark}}
        )
        turn = _Turn(speaker, posted.get("id"), mark)
        turn.began = began
        heard = turn.so_far(self._listen(turn, is_enough, needs_answer=True))
        # But an error in it must not go untold, only because that turn was not heard to its end.
        missed = () if late is None else attribute([*late, *turn.strays]).errors
        errors = (run_error(f"It came late, after an earlier message: {each}") for each in missed)
        return msgspec.structs.replace(heard, errors=(*heard.errors, *errors))

    def close(self) -> None:
        """Nothing is held open, and the service drops a conversation that stays idle."""

    def _find_region(self) -> str:
        """A token from Copilot Studio works only in its environment's region."""
        settings, service = self._endpoint.settings, self._service
        source = urlsplit(settings.get("tokenUrl", "").strip())
        before, is_copilots, _ = source.path.partition("/powervirtualagents/")
        if settings.get("url") or not is_copilots:
            return MICROSOFT
        version = urlencode({"api-version": parse_qs(source.query).get("api-version", [])}, True)
        path = f"{before}/powervirtualagents/regionalchannelsettings"
        try:
            url = source._replace(path=path, query=version).geturl()
            told = service.document(service.send("GET", url, harmless=True))
        except Refused as refused:
            raise CannotRun(f'Its region was not found, so it needs "url". {refused}') from None
        host = text_in(told, "channelUrlsById", "directline")
        if not host.startswith(("https://", f"{source.scheme}://")):
            raise CannotRun('Its environment names no secure Direct Line host, so it needs "url".')
        return f"{host.rstrip('/')}/v3/directline"

    def _start(self) -> _DirectLinePosition:
        settings, service = self._endpoint.settings, self._service
        if not any(map(settings.get, ("secret", "tokenUrl", "url"))):
            raise CannotRun('It needs "secret" or "tokenUrl".')
        if settings.get("tokenUrl") and not self._secret:
            answer = service.send("GET", settings["tokenUrl"].strip(), harmless=True)
            self._pass = Pass.given(service.grant(answer), "Its tokenUrl")
        user = f"dl_casewright-{uuid4().hex}"
        answer = service.send(
            "POST",
            self._url("conversations"),
            {"user": {"id": user}},
            harmless=True,
            token=self._token(),
        )
        started = service.grant(answer)
        if self._pass and started.get("token"):
            self._pass = Pass.given(started, "The server")
        conversation = started.get("conversationId")
        if not (conversation and isinstance(conversation, str)):
            raise CannotRun("The server started no conversation. Check the connection's url.")
        return _DirectLinePosition(conversation, user)

    def _greet(self, speaker: str) -> None:
        """Copilot Studio runs its Conversation Start topic only on this event."""
        try:
            self._post(speaker, {"type": "event", "name": "startConversation"})
        except Refused as refused:
            if refused.status < 500:  # another kind of bot may fail on an event it does not know
                raise
        self._listen(_Turn(speaker), None, needs_answer=False)
        self._place.is_greeted = True

    def _post(self, speaker: str, activity: Context) -> Context:
        ends = {"from": {"id": speaker, "role": "user"}, "recipient": {"id": "bot", "role": "bot"}}
        return self._service.document(self._activities("POST", document=activity | ends))

    def _listen(self, turn: _Turn, is_enough: IsEnough | None, *, needs_answer: bool) -> str:
        """Gives the reason why the turn may not be over, or nothing if it is.

        Silence ends a turn only once it has an answer: until then the bot may be thinking.
        """
        pause, timeout = _FIRST_PAUSE, self._endpoint.timeout
        while True:
            asked_at, before = time.monotonic(), len(turn.activities)
            for activity in self._poll():
                turn.hear(activity)
            if len(turn.activities) > before:
                turn.heard_at, pause = time.monotonic(), _FIRST_PAUSE
            if turn.is_over:
                return ""
            silence, cut = asked_at - turn.heard_at, ""
            if silence >= self._quiet and (turn.is_answered or not needs_answer):
                if step := turn.running:
                    cut = f"{step.name or 'a step'} was still running after {timeout:g} s"
                elif silence >= _LONG_QUIET:
                    return ""
                else:
                    cut = f"the bot may say more: it was silent for under {_LONG_QUIET:g} s"
                    if not turn.has_more and (is_enough is None or is_enough(turn.so_far(cut))):
                        return cut
                    cut += f" when the timeout of {timeout:g} s ended the turn"
            wait, pause = min(pause, self._quiet), min(pause * 2, _LONGEST_PAUSE)
            if cut and self._service.time_left <= 2 * _LONGEST_PAUSE:
                return cut
            if self._service.time_left <= 2 * wait:
                what = "was still talking" if turn.is_answered else "had not answered"
                raise CannotRun(f"It timed out: the bot {what} after {timeout:g} s.")
            time.sleep(wait)

    def _poll(self) -> list[Context]:
        place = self._place
        query = f"?watermark={quote(place.watermark, safe='')}" if place.watermark else ""
        page = self._service.document(self._activities("GET", query))
        activities = page.get("activities")
        if not (isinstance(activities, list) and all(isinstance(a, dict) for a in activities)):
            raise CannotRun('The reply has no list of "activities".')
        if page.get("watermark") not in (None, ""):
            place.watermark = str(page["watermark"])
        fresh = []
        for activity in activities:
            own_id = str(activity.get("id") or "")
            if own_id not in place.seen:
                fresh.append(activity)
            if own_id:
                place.seen.add(own_id)
        return fresh

    def _activities(self, method: str, query: str = "", document: Value = None) -> HttpAnswer:
        path = f"conversations/{quote(self._place.conversation, safe='')}/activities{query}"
        try:
            return self._service.send(
                method, self._url(path), document, harmless=method == "GET", token=self._token()
            )
        except Refused as refused:
            if refused.status == 404 or "TokenExpired" in str(refused):
                raise CannotRun(
                    f"The conversation is gone, as an idle one soon is. Start a new one. {refused}"
                ) from None
            raise

    def _token(self) -> str:
        """A secret never expires, so it serves throughout."""
        if self._pass and time.time() >= self._pass.due:
            answer = self._service.send(
                "POST", self._url("tokens/refresh"), harmless=True, token=self._pass.token
            )
            self._pass = Pass.given(self._service.grant(answer), "The refresh")
        return self._pass.token if self._pass else self._secret

    def _url(self, target: str) -> str:
        return self._endpoint.url(target, self._region)


open = DirectLine


def check(endpoint: Endpoint) -> str:
    open(endpoint).close()
    return STARTED
