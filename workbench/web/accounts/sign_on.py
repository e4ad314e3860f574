"""Single sign-on: off to the OpenID provider and back, to sign in or to link an account."""

from typing import TYPE_CHECKING

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import Resolver404, resolve, reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.errors import Forbidden, NotFound, Refusal
from workbench.apps.projects.services import sign_on
from workbench.infra.sign_on import SignOn
from workbench.web.access import actor_of, address_of, page
from workbench.web.accounts.signin import ask_to_sign_in, go_on, start_session, wanted_page
from workbench.web.answers import go_to
from workbench.web.errors import refusal

if TYPE_CHECKING:
    from workbench.apps.accounts.provider import OpenIdProvider

_VISIT_SECONDS = 3600


@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """A link leads here and not a form, which the content security policy keeps on this site."""
    wanted = wanted_page(request)
    if request.user.is_authenticated:
        return go_on(wanted)
    try:
        address = _provider(request).begin(_callback(request), {"wanted": wanted})
    except Refusal as error:
        return _refuse(request, error, wanted)
    # Anyone can begin, so what that stores must not pile up.
    request.session.set_expiry(_VISIT_SECONDS)
    request.session.clear_expired()
    return redirect(address)


@page
@require_POST
def link(request: HttpRequest) -> HttpResponse:
    errand = {"wanted": reverse("account"), "links": request.user.pk}
    return go_to(request, _provider(request).begin(_callback(request), errand))


@page
@require_POST
def unlink(request: HttpRequest) -> HttpResponse:
    sign_on.unlink(actor_of(request))
    messages.success(request, "Account unlinked")
    return go_to(request, reverse("account"))


@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    wanted = wanted_page(request)
    try:
        provider = _provider(request)
        errand = provider.errand()
        wanted = errand["wanted"]
        if "links" not in errand:
            return _sign_in(request, provider, wanted)
        if errand["links"] != request.user.pk:
            raise Forbidden("You are no longer signed in as the user who began to link.")
        sign_on.link(actor_of(request), provider.finish(), _configured().role_lasts)
    except Refusal as error:
        return _refuse(request, error, wanted)
    messages.success(request, "Account linked")
    return redirect(wanted)


def _sign_in(request: HttpRequest, provider: "OpenIdProvider", wanted: str) -> HttpResponse:
    configured = _configured()
    user, joined = sign_on.admit(provider.finish(), configured.role_lasts, _invitation_in(wanted))
    # A moment and not a span, which every change to the session would begin again.
    start_session(request, user, until=timezone.now() + configured.session_lasts)
    if joined:
        messages.success(request, f"You are now {joined.role} of {joined.project.name}")
        wanted = reverse("project", args=[joined.project.name])
    return go_on(wanted)


def _configured() -> SignOn:
    if settings.SIGN_ON is None:
        raise NotFound("Single sign-on is not set up on this server.")
    return settings.SIGN_ON


def _provider(request: HttpRequest) -> "OpenIdProvider":
    configured = _configured()
    # Here, so that a server without single sign-on never loads Authlib.
    from workbench.apps.accounts.provider import OpenIdProvider

    return OpenIdProvider(configured, request)


def _callback(request: HttpRequest) -> str:
    return address_of(request) + reverse("sso-callback")


def _invitation_in(wanted: str) -> str:
    try:
        found = resolve(wanted)
    except Resolver404:
        return ""
    return str(found.kwargs["token"]) if found.url_name == "invitation" else ""


def _refuse(request: HttpRequest, error: Refusal, wanted: str) -> HttpResponse:
    if request.user.is_authenticated:
        return refusal(request, error.status, "That did not work", error.message)
    # The next try must not carry the same dead invitation.
    wanted = "/" if error.code == "invitation-spent" else wanted
    response = ask_to_sign_in(request, error.message, wanted)
    response.status_code = error.status
    return response
