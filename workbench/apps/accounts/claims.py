"""Reads a person out of an OpenID provider's claims, which each provider words in its own way."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from workbench.apps.accounts.errors import Forbidden
from workbench.infra.fields import storable

Claims = Mapping[str, Any]

LONGEST_NAME = 255
_LONGEST_EMAIL = 254


class Vouched(msgspec.Struct, frozen=True):
    """A person whom the provider vouches for. Only `issuer` and `subject` say who it is."""

    issuer: str
    subject: str
    email: str
    groups: tuple[str, ...]


def vouched_for(token: Claims, userinfo: Callable[[], Claims], groups_claim: str) -> Vouched:
    """`token` is a checked ID token. `userinfo` is asked for what it leaves out, as Okta's does."""
    userinfo = cache(userinfo)
    if not _is_name(token["sub"]):
        raise Forbidden("The provider did not say who you are: its claim sub cannot be read.")
    # An address and the word that it is verified count only if they come together.
    email = _verified_email(userinfo() if _verified(token) is None else token)
    groups = _groups(token, groups_claim)
    if groups is None:
        groups = _groups(userinfo(), groups_claim)
    return Vouched(token["iss"], token["sub"], email, groups or ())


def _verified(claims: Claims) -> object:
    # Entra ID never sends email_verified. Its xms_edov says that the domain's owner is verified.
    return claims.get("email_verified", claims.get("xms_edov"))


def _verified_email(claims: Claims) -> str:
    # Some providers send the truth as text.
    if str(_verified(claims)).lower() not in ("true", "1"):
        raise Forbidden(
            "The provider does not say that your e-mail address is verified. Verify it there, "
            "or ask whoever runs the provider to send the claim email_verified."
        )
    email = claims.get("email")
    try:
        validate_email(email if isinstance(email, str) and len(email) <= _LONGEST_EMAIL else "")
    except ValidationError:
        raise Forbidden("The provider sent no e-mail address that can be read.") from None
    return storable(str(email))


def _groups(claims: Claims, name: str) -> tuple[str, ...] | None:
    """None if the claim is not there. A name with dots may lead into a claim, as in Keycloak."""
    found = claims.get(name)
    if found is None:
        found = claims
        for step in name.split("."):
            found = found.get(step) if isinstance(found, Mapping) else None
    if found is None:
        # Entra ID past 200 groups. To take that for no groups would take the person's roles away.
        elsewhere = claims.get("_claim_names")
        if isinstance(elsewhere, Mapping) and name in elsewhere:
            raise Forbidden(
                "You are in too many groups for the provider to list. Ask whoever runs it to send "
                "only the groups that are assigned to Casewright."
            )
        return None
    listed = [found] if isinstance(found, str) else found
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise Forbidden(f"The provider's claim {name} is not a list of names of groups.")
    return tuple(sorted(set(filter(_is_name, listed))))


def _is_name(value: object) -> bool:
    """Whether it is stored as it is, so that two can never become one."""
    return isinstance(value, str) and 0 < len(value) <= LONGEST_NAME and storable(value) == value
