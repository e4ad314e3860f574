"""The plumbing that the editors' views share."""

import json
from collections.abc import Callable, Mapping
from functools import wraps

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from workbench.core.yaml.tree import EditRefused
from workbench.web.access import page
from workbench.web.errors import refusal
from workbench.web.place import Place, find_place


def in_place(view: Callable[[HttpRequest, Place], HttpResponse]) -> Callable[..., HttpResponseBase]:
    """A view of one automation. A refused edit is a message, and the page stays as it is."""

    @page
    @wraps(view)
    def placed(request: HttpRequest, project: str, automation: str) -> HttpResponse:
        try:
            return view(request, find_place(request, project, automation))
        except EditRefused as refused:
            return refusal(request, 400, "That could not be changed", str(refused))

    return placed


def announce(
    response: HttpResponse,
    message: str,
    *,
    go_to: str = "",
    tone: str = "good",
    also: Mapping[str, object] | None = None,
) -> HttpResponse:
    """Tell the page that the project's files have changed."""
    events: dict[str, object] = {"toast": {"message": message, "tone": tone}, **(also or {})}
    if go_to:
        events |= {"close-dialog": True, "navigate": {"url": go_to}}
    # After the swap, by when a renamed case is in the address that the page refreshes from.
    header = "HX-Trigger" if response.status_code == 204 else "HX-Trigger-After-Settle"
    response[header] = json.dumps({**events, "draft-changed": True})
    return response


def done(message: str, go_to: str = "") -> HttpResponse:
    return announce(HttpResponse(status=204), message, go_to=go_to)
