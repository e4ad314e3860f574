"""Ties users to who they are at the OpenID provider. No name or address ever finds a user here."""

import itertools
import re

from django.db import IntegrityError

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.claims import Vouched
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.models import Identity, User
from workbench.apps.accounts.names import namesakes


def find_identity(person: Vouched) -> Identity | None:
    known = Identity.objects.filter(issuer=person.issuer, subject=person.subject)
    return known.select_related("user").first()


def create_user_for(person: Vouched) -> Identity:
    """A user with no password. The caller has checked that they may come in."""
    # From the verified address: a `preferred_username` is often the person's own to choose.
    local = User.normalize_username(person.email.rpartition("@")[0].lower())
    stem = re.sub(r"[^\w.+-]", "", local)[:100] or "user"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    try:
        user = User.objects.create_user(next(name for name in names if not namesakes(name)))
    except IntegrityError:
        raise _raced() from None
    audit.record(Actor(user), "user.create")
    return attach_identity(user, person, made_user=True)


def attach_identity(user: User, person: Vouched, *, made_user: bool) -> Identity:
    try:
        return Identity.objects.create(
            user=user, issuer=person.issuer, subject=person.subject, made_user=made_user
        )
    except IntegrityError:
        raise _raced() from None


def note_claims(identity: Identity, person: Vouched) -> None:
    """The user's address follows the provider's, unless they have changed it here."""
    user = identity.user
    if user.email == identity.email:
        user.email = person.email
        user.save(update_fields=["email"])
    identity.email, identity.groups = person.email, list(person.groups)
    identity.save(update_fields=["email", "groups"])


def _raced() -> Conflict:
    return Conflict("Another sign-in came at the same moment. Try again.")
