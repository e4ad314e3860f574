"""Gives each request an id, and one line in the log."""

import logging
import re
import time
import uuid
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from workbench.config.logs import note_user, request_fields
from workbench.config.origins import Application, Receive, Scope, Send

log = logging.getLogger("casewright.requests")

_GIVEN_ID = re.compile(rb"[\w-]{8,64}")
_CLIENT_LEFT = 499


def logged(application: Application) -> Application:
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
    if log.isEnabledFor(logging.INFO) and (path, status) != ("/healthz", 200):
        fields = {
            "method": method,
            "path": path,
            "status": status,
            "durationMs": round(seconds * 1000, 1),
            "address": (scope.get("client") or [None])[0],
        }
        log.info("%s %s %s", method, path, status, extra={"fields": fields})


class SessionUser:
    """Names whoever a view found signed in. It never asks the database itself."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if hasattr(request, "_cached_user") and (user := request.user) and user.is_authenticated:
            note_user(user.get_username())
        return response
