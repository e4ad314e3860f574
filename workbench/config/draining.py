"""Lets the requests that are under way finish when the server is told to stop.

Daphne cancels them all at once, so a caller would never hear of effects that had run.
"""

import asyncio
import json
import logging
import re
import signal
import time
from typing import Any

from daphne.server import Server, reactor
from twisted.internet import defer, tcp

from workbench.config.origins import Application, Receive, Scope, Send

log = logging.getLogger(__name__)

# A live execution is waited for to its end, since each of its effects has a time limit of its own.
_LIVE = re.compile(r".*/executions(/[^/]+/(answer|resume))?")
_OTHERS_SECONDS = 10
_POLL_SECONDS = 0.05
_CLOSE = (b"connection", b"close")
_REFUSAL = json.dumps(
    {"code": "stopping", "message": "The server is stopping, so nothing was done. Send it again."}
).encode()


class Draining:
    """Wraps the application, and makes Daphne's shutdown wait for it."""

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
