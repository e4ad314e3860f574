"""Signing in, by password or by a one-time link, and out again."""

import time
from datetime import datetime

from django.contrib.auth import login, logout
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from workbench.apps.accounts.models import User
from workbench.apps.accounts.names import find_user
from workbench.apps.accounts.services.signin import (
    TooManyAttempts,
    begin_attempt,
    forgive,
    redeem_signin_link,
)
from workbench.infra.logs import note_user
from workbench.infra.proxies import visitor_of

# A one-time link is opened from a terminal, so the page that was asked for waits in a cookie.
WANTED = "casewright_next"
WANTED_SECONDS = 3600
# When this session came in by a link. It lapses, since screens are left open.
BY_LINK = "by_link_at"
BY_LINK_SECONDS = 3600


@never_cache
@require_http_methods(["GET", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":
        return (
            go_on(wanted_page(request))
            if request.user.is_authenticated
            else ask_to_sign_in(request)
        )
    name = request.POST.get("username", "")
    try:
        begin_attempt(name, visitor_of(request))
    except TooManyAttempts as refusal:
        response = ask_to_sign_in(request, refusal.message)
        response.status_code, response["Retry-After"] = refusal.status, refusal.seconds
        return response
    user, entered = find_user(name), request.POST.copy()
    entered["username"] = user.username if user else name
    form = AuthenticationForm(request, entered)
    if not form.is_valid():
        return ask_to_sign_in(request, "That name and password do not match.")
    start_session(request, form.get_user())
    return go_on(wanted_page(request))


@never_cache
@require_GET
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    if user := redeem_signin_link(token):
        start_session(request, user)
        request.session[BY_LINK] = time.time()
    elif not request.user.is_authenticated:
        return ask_to_sign_in(
            request, "That link has been used or has expired. Each link works once."
        )
    return go_on(wanted_page(request))


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return redirect("signin")


def came_by_link(request: HttpRequest) -> bool:
    """Whether the password may be replaced without the old one."""
    return bool(time.time() - request.session.get(BY_LINK, 0) < BY_LINK_SECONDS)


def start_session(request: HttpRequest, user: User, until: datetime | None = None) -> None:
    login(request, user)
    request.session.set_expiry(until)
    forgive(user.username)
    note_user(user.username)


def wanted_page(request: HttpRequest) -> str:
    wanted = request.GET.get("next") or request.COOKIES.get(WANTED, "")
    local = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return wanted if local and wanted.isprintable() else "/"


def ask_to_sign_in(request: HttpRequest, fault: str = "", wanted: str = "") -> HttpResponse:
    wanted = wanted or wanted_page(request)
    context = {"fault": fault, "next": wanted, "name": request.POST.get("username", "")}
    response = render(request, "accounts/signin.html", context)
    if context["next"] != "/" and context["next"].isascii():
        response.set_cookie(WANTED, context["next"], WANTED_SECONDS, httponly=True, samesite="Lax")
    return response


def go_on(wanted: str) -> HttpResponse:
    response = redirect(wanted)
    response.delete_cookie(WANTED)
    return response
