"""The two legs of a sign-in at the OpenID provider: the code flow, with PKCE, state and nonce.

Authlib checks the state, and the ID token's signature, issuer, audience, azp, nonce and times. It
does not insist that there is an ID token, nor that the provider's addresses are https: this does.
Nothing is kept between requests, so a new signing key works at once. Import it only when needed.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import requests
from authlib.integrations.django_client import OAuth
from django.http import HttpRequest

from workbench.apps.accounts.claims import Claims, Vouched, vouched_for
from workbench.apps.accounts.errors import Forbidden, Invalid, Refusal
from workbench.infra.sign_on import SignOn, is_protected

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
_CLOCK_SKEW_SECONDS = 60
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")


class ProviderDown(Refusal):
    status = 502
    code = "provider-down"


class OpenIdProvider:
    """The provider, for one request."""

    def __init__(self, sign_on: SignOn, request: HttpRequest) -> None:
        self._sign_on, self._request = sign_on, request
        self._client = OAuth().register(
            "provider",
            issuer=sign_on.issuer,
            server_metadata_url=f"{sign_on.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_id=sign_on.client_id,
            client_secret=sign_on.client_secret,
            client_kwargs={
                "scope": sign_on.scope,
                "code_challenge_method": "S256",
                "default_timeout": TIMEOUT_SECONDS,
            },
        )

    def begin(self, callback: str, errand: Mapping[str, object]) -> str:
        """The address to send the browser to. `errand` waits in the session until it is back."""
        with _explained():
            self._discover()
            asked = self._client.create_authorization_url(callback)
        self._client.save_authorize_data(
            self._request, redirect_uri=callback, errand=errand, **asked
        )
        return str(asked["url"])

    def errand(self) -> Mapping[str, Any]:
        """What `begin` was given, if this browser began the sign-in that is coming back."""
        state = self._request.GET.get("state")
        kept = self._client.framework.get_state_data(self._request.session, state)
        if not kept:
            self._pass_on_refusal()  # some providers leave the state out of one
            raise Invalid(
                "That sign-in has been used, has expired, or was begun in another browser or at "
                "another address of this server. Try again."
            )
        return dict(kept["errand"])

    def finish(self) -> Vouched:
        self._pass_on_refusal()
        with _explained():
            metadata = self._discover()
            token = self._client.authorize_access_token(self._request, leeway=_CLOCK_SKEW_SECONDS)
            if "id_token" not in token:
                raise ValueError("The provider sent no ID token.")

            def userinfo() -> Claims:
                has_one = "userinfo_endpoint" in metadata
                return dict(self._client.userinfo(token=token)) if has_one else {}

            return vouched_for(token["userinfo"], userinfo, self._sign_on.groups_claim)

    def _pass_on_refusal(self) -> None:
        """Anyone can write an address, so its words go to the log and never into the page."""
        if error := self._request.GET.get("error"):
            why = self._request.GET.get("error_description", "")
            log.warning("The provider refused a sign-in: %.80r %.400r", error, why)
            raise Forbidden("The provider did not let you in. Ask whoever runs it for access.")

    def _discover(self) -> Mapping[str, Any]:
        metadata: Mapping[str, Any] = self._client.load_server_metadata()
        for name in _ENDPOINTS:
            if name in metadata and not is_protected(metadata[name]):
                raise ValueError(f"The provider's {name} is not an https address.")
        methods = metadata.get("token_endpoint_auth_methods_supported") or ()
        if "client_secret_post" in methods and "client_secret_basic" not in methods:
            self._client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        return metadata


@contextmanager
def _explained() -> Iterator[None]:
    """Whatever a provider sends, the person gets a sentence and the log gets the cause."""
    try:
        yield
    except Refusal:
        raise
    except requests.RequestException as error:
        log.warning("The provider did not answer: %.400r", error)
        raise ProviderDown(
            "The provider is not answering. Try again in a moment, or sign in with a password."
        ) from None
    except Exception as error:
        log.warning(
            "The provider's answer was refused: %s %.400r", type(error).__name__, str(error)
        )
        raise Forbidden(
            "The provider's answer did not pass this server's checks. Whoever runs this server "
            "will find the cause in its log."
        ) from None
