"""The server's variables for single sign-on, and what can be wrong with them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import urlsplit

from workbench.infra.variables import whole_number

_NEEDED = ("CASEWRIGHT_OIDC_ISSUER", "CASEWRIGHT_OIDC_CLIENT_ID", "CASEWRIGHT_OIDC_CLIENT_SECRET")
_CHOICES = ("CASEWRIGHT_OIDC_LABEL", "CASEWRIGHT_OIDC_GROUPS_CLAIM", "CASEWRIGHT_OIDC_SCOPES")
_NUMBERS = ("CASEWRIGHT_OIDC_SESSION_HOURS", "CASEWRIGHT_OIDC_ROLE_DAYS")


@dataclass(frozen=True)
class SignOn:
    """An OpenID provider, this server's client there, and how long the provider's word holds."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    label: str
    groups_claim: str
    scope: str
    session_lasts: timedelta
    role_lasts: timedelta


def read_sign_on() -> SignOn | None:
    """None if it is off, or has faults. A system check reports those."""
    issuer, client_id, secret = map(_given, _NEEDED)
    if not issuer or any(sign_on_faults()):
        return None
    label, claim, scopes = map(_given, _CHOICES)
    hours, days = map(whole_number, _NUMBERS)
    # Without `openid` there would be no ID token and no nonce.
    wanted = ["openid", "email", *(scopes or "profile").replace(",", " ").split()]
    return SignOn(
        issuer,
        client_id,
        secret,
        label=label or "Sign in with single sign-on",
        groups_claim=claim or "groups",
        scope=" ".join(dict.fromkeys(wanted)),
        session_lasts=timedelta(hours=hours or 12),
        role_lasts=timedelta(days=days or 14),
    )


def sign_on_faults() -> Iterator[tuple[str, str]]:
    """Each is what is wrong, and what to do."""
    given = [name for name in (*_NEEDED, *_CHOICES, *_NUMBERS) if _given(name)]
    if given and (missing := [name for name in _NEEDED if name not in given]):
        yield (
            "Single sign-on is only half set up.",
            f"Set {' and '.join(missing)}, or unset {' and '.join(given)}.",
        )
    issuer = _given(_NEEDED[0])
    if issuer and (
        not is_protected(issuer) or any(x in issuer for x in ("?", "#", "/.well-known"))
    ):
        yield (
            f"{_NEEDED[0]} cannot be read.",
            "Set it to the provider's https address, without /.well-known/openid-configuration.",
        )
    for name in _NUMBERS:
        if name in given and whole_number(name) is None:
            yield f"{name} cannot be read.", "Set it to a whole number from 1 to 100000."


def is_protected(address: str) -> bool:
    """Whether nobody on the way can read or change what is sent there."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    return is_local or (parts.scheme == "https" and bool(parts.hostname))


def _given(name: str) -> str:
    return os.environ.get(name, "").strip()
