"""Responses that tell the page what to do next."""

import json
from collections.abc import Mapping

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


def events(named: Mapping[str, object], response: HttpResponse | None = None) -> HttpResponse:
    """Raise these events on the page. Without a `response`, nothing is swapped."""
    response = HttpResponse(status=204) if response is None else response
    response["HX-Trigger"] = json.dumps(named)
    return response


def refresh(message: str = "") -> HttpResponse:
    return events({"refresh": True} | ({"toast": {"message": message}} if message else {}))


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    if request.headers.get("HX-Request"):
        return HttpResponse(status=204, headers={"HX-Redirect": url})
    return redirect(url)


def announce(
    response: HttpResponse, message: str, tone: str = "good", also: Mapping[str, object] = {}
) -> HttpResponse:
    """Tell the page that the project's files have changed."""
    named = {"toast": {"message": message, "tone": tone}, **also, "draft-changed": True}
    # After the swap, by when a renamed case is in the address that the page refreshes from.
    header = "HX-Trigger" if response.status_code == 204 else "HX-Trigger-After-Settle"
    response[header] = json.dumps(named)
    return response


def done(message: str, url: str = "") -> HttpResponse:
    """`announce` with nothing to swap. The workbench goes to `url`, if there is one."""
    moving = {"close-dialog": True, "navigate": {"url": url}} if url else {}
    return announce(HttpResponse(status=204), message, also=moving)
