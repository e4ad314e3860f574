"""Who is asking the API: a key, or a browser's session that only reads."""

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.models import User
from workbench.apps.accounts.services.keys import key_in, recognise_key


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Actor] | None:
        if not (secret := key_in(request.headers)):
            return None
        if actor := recognise_key(secret):
            return actor.user, actor
        raise AuthenticationFailed("That key is not valid. It may be mistyped, or revoked.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class ReadingSession(BaseAuthentication):
    """A browser's session, for reading only. Lets pages link to downloads. It never authorises a
    write, so it needs no CSRF token."""

    def authenticate(self, request: Request) -> tuple[User, Actor] | None:
        user = request._request.user
        if request.method in SAFE_METHODS and isinstance(user, User):
            return user, Actor(user)
        return None
