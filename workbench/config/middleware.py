"""What wraps every request: a size limit, draining at shutdown, a log line, and taking turns."""

import asyncio
import json
import logging
import re
import signal
import time
import uuid
from collections.abc import Callable, Coroutine
from typing import Any

from daphne import http_protocol
from daphne.server import Server, reactor
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from twisted.internet import defer, tcp

from workbench.infra.logs import note_user, request_fields
from workbench.infra.origins import Application, Receive, Scope, Send

log = logging.getLogger(__name__)

# A client that is cut off while it sends never reads the answer, so the rest is drained for a time.
_DRAIN_SECONDS = 10


def limit_bodies() -> None:
    """Refuse a request that is too large while it arrives.

    Daphne writes a whole body to disk before any application sees it, so this sits inside Daphne.
    """
    http_protocol.WebRequest = _LimitedRequest


class _LimitedRequest(http_protocol.WebRequest):  # type: ignore[misc]
    _received = 0
    _is_refused = False

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        if length and length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            self.requestHeaders.removeHeader(b"expect")
            self._refuse()

    def handleContentChunk(self, data: bytes) -> None:
        self._received += len(data)
        if self._is_refused:
            return
        if self._received > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            self._refuse()
        else:
            super().handleContentChunk(data)

    def requestReceived(self, *line: bytes) -> None:
        if self._is_refused:
            self.channel.transport.loseConnection()
        else:
            super().requestReceived(*line)

    def _refuse(self) -> None:
        self._is_refused = True
        self.content.truncate(0)
        message = (
            f"The request is over the limit of {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB. "
            "Send less, or ask whoever runs the server to raise CASEWRIGHT_MAX_REQUEST_MB."
        )
        log.warning("Refused a request that is too large", extra={"fields": {"status": 413}})
        kind, body = "application/json", json.dumps({"code": "too-large", "message": message})
        accepted = self.getHeader(b"accept") or b""
        if self.getHeader(b"hx-request") or b"text/html" in accepted:
            kind, body = "text/plain; charset=utf-8", message
        head = f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\nConnection: close"
        transport = self.channel.transport
        transport.write(f"HTTP/1.1 413 Content Too Large\r\n{head}\r\n\r\n{body}".encode())
        reactor.callLater(_DRAIN_SECONDS, transport.loseConnection)


# A live execution is waited for to its end, since each of its effects has a time limit of its own.
_LIVE = re.compile(r".*/executions(/[^/]+/(answer|resume))?")
_OTHERS_SECONDS = 10
_POLL_SECONDS = 0.05
_CLOSE = (b"connection", b"close")
_REFUSAL = json.dumps(
    {"code": "stopping", "message": "The server is stopping, so nothing was done. Send it again."}
).encode()


class Draining:
    """Lets the requests that are under way finish when the server is told to stop.

    Daphne cancels them all at once, so a caller would never hear of effects that had run.
    """

    def __init__(self, application: Application) -> None:
        self._application = application
        self._live = self._others = 0
        self._is_stopping = self._is_forced = False
        kill_all = Server.kill_all_applications

        def drain_first(server: Server) -> Any:
            drained = defer.Deferred.fromFuture(asyncio.ensure_future(self._drain()))
            return drained.addBoth(lambda _: kill_all(server))

        Server.kill_all_applications = drain_first

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._is_stopping:  # on a connection that was kept alive
            headers = [(b"content-type", b"application/json"), (b"retry-after", b"5"), _CLOSE]
            await send({"type": "http.response.start", "status": 503, "headers": headers})
            await send({"type": "http.response.body", "body": _REFUSAL})
            return

        async def answer(message: dict[str, Any]) -> None:
            if self._is_stopping and message["type"] == "http.response.start":
                message = {**message, "headers": [*message.get("headers", ()), _CLOSE]}
            await send(message)

        is_live = scope["method"] == "POST" and _LIVE.fullmatch(scope["path"]) is not None
        self._live += is_live
        self._others += not is_live
        try:
            await self._application(scope, receive, answer)
        finally:
            self._live -= is_live
            self._others -= not is_live

    async def _drain(self) -> None:
        self._is_stopping = True
        ports: list[Any] = [each for each in reactor.getReaders() if isinstance(each, tcp.Port)]
        for port in ports:
            port.stopListening()
        signal.signal(signal.SIGINT, self._force)
        if self._live:
            log.warning("Stopping after %s live call(s). Ctrl-C cuts them off.", self._live)
        while self._live and not self._is_forced:
            await asyncio.sleep(_POLL_SECONDS)
        # A writer is a connection whose answer has not all been sent.
        deadline = time.monotonic() + _OTHERS_SECONDS
        while (self._others or reactor.getWriters()) and not self._is_forced:
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_POLL_SECONDS)

    def _force(self, *_: object) -> None:
        self._is_forced = True


_request_log = logging.getLogger("casewright.requests")

_GIVEN_ID = re.compile(rb"[\w-]{8,64}")
_CLIENT_LEFT = 499


def logged(application: Application) -> Application:
    """Gives each request an id, and one line in the log."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = given.decode() if _GIVEN_ID.fullmatch(given) else uuid.uuid4().hex
        started, status = time.monotonic(), _CLIENT_LEFT

        async def answer(message: dict[str, Any]) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                message = {**message, "headers": headers}
            await send(message)

        token = request_fields.set({"requestId": request_id, "user": None})
        try:
            await application(scope, receive, answer)
        except Exception:
            status = 500
            raise
        finally:
            _write(scope, status, time.monotonic() - started)
            request_fields.reset(token)

    return serve


def _write(scope: Scope, status: int, seconds: float) -> None:
    # The query is left out: it holds what people searched for, and whatever a client put there.
    method, path = scope["method"], scope["path"]
    if _request_log.isEnabledFor(logging.INFO) and (path, status) != ("/healthz", 200):
        fields = {
            "method": method,
            "path": path,
            "status": status,
            "durationMs": round(seconds * 1000, 1),
            "address": (scope.get("client") or [None])[0],
        }
        _request_log.info("%s %s %s", method, path, status, extra={"fields": fields})


class SessionUser:
    """Names the signed-in user in the request's log line. It never asks the database itself."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if hasattr(request, "_cached_user") and (user := request.user) and user.is_authenticated:
            note_user(user.get_username())
        return response


AT_ONCE = 8
# One that waits for something slow gives up its turn, so that it cannot hold up every page.
_LONGEST_TURN_SECONDS = 5


class RefetchesTakeTurns:
    """A queue that lets a few refetches through at a time. Nothing else waits behind them.

    Open pages all refetch at the same moment, and each request takes a connection to PostgreSQL.
    """

    def __init__(self, inner: Callable[[Scope, Receive, Send], Coroutine[Any, Any, None]]) -> None:
        self._inner = inner
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "GET" or (b"hx-request", b"true") not in scope["headers"]:
            return await self._inner(scope, receive, send)
        async with asyncio.TaskGroup() as group, self._turns:
            answering = group.create_task(self._inner(scope, receive, send))
            await asyncio.wait([answering], timeout=_LONGEST_TURN_SECONDS)
        return None
