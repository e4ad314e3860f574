"""What a person sees when a request fails: a page, or one sentence for a script to show."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from workbench.infra import full_disk


def refusal(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    if request.headers.get("HX-Request"):
        return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
    # Rendered without the request, so that it still works when the database is what failed.
    context = {"title": title, "message": message, "theme": request.COOKIES.get("theme")}
    return HttpResponse(render_to_string("error.html", context), status=status)


def forbidden(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    message = "Your role in this project does not allow that. An owner can change it."
    return refusal(request, 403, "Not allowed", message)


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    message = "It may have been renamed or deleted, or you may not be a member of its project."
    return refusal(request, 404, "Not found", f"That was not found. {message}")


def server_error(request: HttpRequest) -> HttpResponse:
    if full_disk.is_the_cause(sys.exception()):
        return refusal(request, full_disk.STATUS, "The disk is full", full_disk.MESSAGE)
    advice = "Check what was done before you try again" if request.method == "POST" else "Try again"
    message = f"The server could not finish that. {advice}; the server's log has the details."
    return refusal(request, 500, "Something went wrong", message)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "This page is older than your sign-in, or cookies are blocked. Reload and try again."
    return refusal(request, 403, "This page has expired", message)
