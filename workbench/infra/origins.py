"""Keeps other sites' pages from opening a socket with a visitor's session."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]


class SameOrigin:
    """Refuses sockets from other origins. Channels' own validator ignores the port, which would let
    in any page on localhost."""

    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        origin, host = (headers.get(name, b"").decode("latin-1") for name in (b"origin", b"host"))
        if is_ours(origin, host):
            await self.application(scope, receive, send)
        else:
            await receive()
            await send({"type": "websocket.close"})


def is_ours(origin: str, host: str) -> bool:
    try:
        return origin in settings.CSRF_TRUSTED_ORIGINS or "" != urlsplit(origin).netloc == host
    except ValueError:
        return False
