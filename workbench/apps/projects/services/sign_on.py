"""Who comes in by single sign-on. The provider may vouch for the whole world, so its word is not
enough: a person also needs a group with a role, an invitation, a membership or a linked account."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.claims import Vouched
from workbench.apps.accounts.errors import Conflict, Forbidden
from workbench.apps.accounts.models import Identity, User
from workbench.apps.accounts.services.identities import (
    attach_identity,
    create_user_for,
    find_identity,
    note_claims,
)
from workbench.apps.projects.models import Member
from workbench.apps.projects.services.group_roles import apply_groups, has_group_role
from workbench.apps.projects.services.invitations import find_invitation, join


def admit(person: Vouched, lasts: timedelta, invitation: str = "") -> tuple[User, Member | None]:
    """The user, and the membership that the invitation gave, if it took one to get in."""
    with transaction.atomic():
        identity, joined = find_identity(person), None
        if identity and not identity.user.is_active:
            raise Forbidden("Your account here has been deactivated.")
        is_welcome = _is_welcome(identity, person)
        if invitation and not (identity and is_welcome):
            find_invitation(invitation)
            identity, is_welcome = identity or create_user_for(person), True
            # Roles of groups that are gone go first, or they would stand in the invitation's way.
            apply_groups(identity.user, ())
            joined = join(identity.user, invitation)
        elif is_welcome:
            identity = identity or create_user_for(person)
        if identity:
            _take_word(identity, person, lasts)
        if identity and is_welcome:
            audit.record(Actor(identity.user), "identity.sign-in")
            return identity.user, joined
    # Outside the transaction, so that the roles which have just gone stay gone.
    raise Forbidden(
        f"The provider knows you as {person.email}, but none of your groups has a role here. Ask "
        "an owner of a project for an invitation. If you already have an account, sign in to it "
        "and link it under Account."
    )


@transaction.atomic
def link(actor: Actor, person: Vouched, lasts: timedelta) -> None:
    """Let this person at the provider sign in as the user who is asking."""
    actor.require_in_person("link an account")
    identity = find_identity(person)
    if identity and identity.user != actor.user:
        raise Conflict(f"{person.email} already signs in here as another user.")
    if identity is None:
        former = Identity.objects.filter(user=actor.user).first()
        if former and former.issuer == person.issuer:
            raise Conflict(f"Your account is already linked to {former.email}.")
        if former:  # at a provider that the server has left
            former.delete()
        identity = attach_identity(actor.user, person, made_user=bool(former and former.made_user))
        audit.record(actor, "identity.link", person.issuer)
    _take_word(identity, person, lasts)


@transaction.atomic
def unlink(actor: Actor) -> None:
    actor.require_in_person("unlink an account")
    identity = Identity.objects.filter(user=actor.user, made_user=False).first()
    if identity is None:
        raise Conflict("Only an account that you linked yourself can be unlinked.")
    identity.delete()
    apply_groups(actor.user, ())
    audit.record(actor, "identity.unlink", identity.issuer)


def _is_welcome(identity: Identity | None, person: Vouched) -> bool:
    if identity and (not identity.made_user or identity.user.memberships.filter(group="").exists()):
        return True
    return has_group_role(person.groups)


def _take_word(identity: Identity, person: Vouched, lasts: timedelta) -> None:
    note_claims(identity, person)
    apply_groups(identity.user, person.groups, timezone.now() + lasts)
