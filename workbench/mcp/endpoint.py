"""/mcp: who may come in. Nothing is kept between requests, so any process can answer any."""

import asyncio
import io
from importlib import import_module
from typing import Any

from asgiref.sync import ThreadSensitiveContext
from channels.db import database_sync_to_async
from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest

from workbench.apps.accounts.services.keys import key_in, recognise_key
from workbench.core.language.codec import to_json
from workbench.infra.origins import Receive, Scope, Send, is_ours

PATHS = ("/mcp", "/mcp/")


async def endpoint(scope: Scope, receive: Receive, send: Send) -> None:
    request = ASGIRequest(scope, io.BytesIO())
    try:
        host = request.get_host()
    except DisallowedHost:
        message = "This is not the server's name. Set CASEWRIGHT_PUBLIC_URL to the address in use."
        return await _refuse(send, 421, "wrong-host", message)
    if (origin := request.headers.get("Origin")) and not is_ours(origin, host):
        return await _refuse(send, 403, "wrong-origin", "Other sites' pages may not call /mcp.")
    # A thread for each request, as Django has it: one call's wait must not hold up the others.
    async with ThreadSensitiveContext():
        actor = await database_sync_to_async(recognise_key)(key_in(request.headers))
        if actor is None:
            message = "Send a valid API key in X-API-KEY, or as Authorization: Bearer."
            return await _refuse(send, 401, "not-authenticated", message)
        if request.method != "POST":
            return await _refuse(send, 405, "method-not-allowed", "MCP messages are sent by POST.")
        # The SDK takes a second to import: neither the server's start nor its pages wait for that.
        protocol = await asyncio.to_thread(import_module, "workbench.mcp.protocol")
        site = settings.PUBLIC_URL or f"{request.scheme}://{host}"
        await protocol.Exchange(actor, site).serve(scope, receive, send)
    return None


async def _refuse(send: Send, status: int, code: str, message: str) -> None:
    extra = {401: [(b"www-authenticate", b"Bearer")], 405: [(b"allow", b"POST")]}.get(status, [])
    headers: list[Any] = [(b"content-type", b"application/json"), *extra]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": to_json({"code": code, "message": message})})
