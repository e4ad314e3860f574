"""Refuses a request that is too large while it arrives.

Daphne writes a whole body to disk before any application sees it, so this has to sit inside Daphne.
"""

import json
import logging

from daphne import http_protocol
from daphne.server import reactor
from django.conf import settings

log = logging.getLogger(__name__)

# A client that is cut off while it sends never reads the answer, so the rest is drained for a time.
_DRAIN_SECONDS = 10


def limit_bodies() -> None:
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
