"""Every write from a page acts once, however often it is sent, and a repeat gets the same reply.

Scripts name each write in a header. A plain form needs nothing added: its CSRF field is masked
afresh each time that it is drawn, so that field and the form's values name the write.
"""

import asyncio
import hashlib
import logging
import re
import time
from collections.abc import Callable
from typing import Any

import msgspec
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views.decorators.http import require_POST

from workbench.apps.accounts.errors import Conflict
from workbench.apps.operations.receipts import Missing, Write
from workbench.infra.origins import Application, Receive, Scope, Send
from workbench.web.access import page
from workbench.web.errors import refusal

log = logging.getLogger(__name__)

TOKEN, OUTCOME = "X-Write-Token", "X-Write-Outcome"
_API = "/api/"
_SCRIPTS_TOKEN = re.compile(r"[0-9a-f]{32}")
_FORMS_TOKEN = re.compile(r"[0-9A-Za-z]{64}")
# Less than a proxy's patience.
WAIT_SECONDS = 20
_LOOK_EVERY_SECONDS = 0.1

_WITHOUT_A_REPLY = {
    Missing.UNDER_WAY: (
        503,
        "pending",
        "Still at work",
        "The server is still working on that. Reload in a moment; it will not be done twice.",
    ),
    Missing.CUT_SHORT: (
        409,
        "unknown",
        "That was cut short",
        "The server stopped while it was working on that, so it may have been done. "
        "Check before you do it again.",
    ),
    Missing.NOT_KEPT: (
        409,
        "unknown",
        "That was sent before",
        "The server has already dealt with that, and no longer has its reply. "
        "Check before you do it again.",
    ),
}


class _Reply(msgspec.Struct, frozen=True):
    status: int
    headers: dict[str, str]
    cookies: list[str]
    body: bytes


class WriteOnce:
    """Middleware that makes each write act once. It stands outside the session's middleware, so
    that a repeat gets the cookies too."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if (token := _token_of(request)) is None:
            return self.get_response(request)
        write, until = Write(token), time.monotonic() + WAIT_SECONDS
        while True:
            found = write.reply()
            if isinstance(found, bytes):
                return _unpacked(found)
            if found is Missing.NOT_BEGUN:
                if write.begin():
                    return self._first(request, write)
            elif found is Missing.UNDER_WAY and time.monotonic() < until:
                time.sleep(_LOOK_EVERY_SECONDS)
            else:
                status, outcome, title, message = _WITHOUT_A_REPLY[found]
                response = refusal(request, status, title, message)
                response[OUTCOME] = outcome
                return response

    def _first(self, request: HttpRequest, write: Write) -> HttpResponseBase:
        with write.kept_alive():
            response = self.get_response(request)
            response[OUTCOME] = "unknown" if response.status_code == 500 else "known"
            try:
                if hasattr(request, "user") and request.user.is_authenticated:
                    write.finish(_packed(response))
                else:
                    # A stranger changes nothing, and may not fill the table.
                    write.forget()
            except DatabaseError as error:
                log.warning("Could not keep the reply to a write: %s", error)
        return response


@page
@require_POST
def what_happened(request: HttpRequest) -> HttpResponse:
    """Asked with the token of a write whose reply was lost. If it came, `WriteOnce` answers.

    Otherwise this becomes the token's reply, so it stays true if the write turns up later.
    """
    raise Conflict("That did not reach the server. Nothing was changed; try again.")


def finishing_writes(application: Application) -> Application:
    """Django and Daphne cancel a request whose client has gone, and its reply would not be kept."""
    under_way: set[asyncio.Future[None]] = set()

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST" or scope["path"].startswith(_API):
            return await application(scope, receive, send)
        is_whole = False

        async def body_only() -> Any:
            nonlocal is_whole
            if is_whole:
                await asyncio.Event().wait()
            message = await receive()
            is_whole = message["type"] == "http.request" and not message.get("more_body")
            return message

        task = asyncio.ensure_future(application(scope, body_only, send))
        under_way.add(task)
        task.add_done_callback(under_way.discard)
        return await asyncio.shield(task)

    return serve


def _token_of(request: HttpRequest) -> bytes | None:
    if request.method != "POST" or request.path.startswith(_API):
        return None
    if _SCRIPTS_TOKEN.fullmatch(token := request.headers.get(TOKEN, "")):
        return token.encode()
    if not _FORMS_TOKEN.fullmatch(request.POST.get("csrfmiddlewaretoken", "")):
        return None
    named = hashlib.sha256(ascii((request.get_full_path(), [*request.POST.lists()])).encode())
    for field, files in request.FILES.lists():
        for file in files:
            named.update(ascii((field, file.name, file.size)).encode())
            for chunk in file.chunks():
                named.update(chunk)
            file.seek(0)
    return named.digest()


def _packed(response: HttpResponseBase) -> bytes | None:
    if not isinstance(response, HttpResponse):
        return None
    cookies = [each.OutputString() for each in response.cookies.values()]
    reply = _Reply(response.status_code, dict(response.items()), cookies, response.content)
    return msgspec.msgpack.encode(reply)


def _unpacked(packed: bytes) -> HttpResponse:
    reply = msgspec.msgpack.decode(packed, type=_Reply)
    response = HttpResponse(reply.body, status=reply.status, headers=reply.headers)
    for cookie in reply.cookies:
        response.cookies.load(cookie)
    return response
