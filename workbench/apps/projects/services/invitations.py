"""An invitation's life: a link that is shown once, and then used once, revoked or left to lapse."""

import secrets
from datetime import timedelta

import msgspec
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, NotFound
from workbench.apps.accounts.models import User
from workbench.apps.accounts.rights import Right, Role
from workbench.apps.accounts.services.addresses import checked_address, set_address
from workbench.apps.accounts.services.users import create_user
from workbench.apps.accounts.tokens import digest_of
from workbench.apps.projects.access import members_in_force, require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Invitation, Member, Project
from workbench.apps.projects.services.members import role_named

LIFETIME = timedelta(days=7)
_LONGEST_NOTE = 100


class Issued(msgspec.Struct, frozen=True):
    invitation: Invitation
    token: str


@transaction.atomic
def invite(actor: Actor, project: Project, role: str, note: str = "", email: str = "") -> Issued:
    require(actor, project, Right.ADMINISTER)
    # The link can make a user with a password, which a key must not be able to do.
    actor.require_in_person("invite people")
    now, token = timezone.now(), secrets.token_hex(24)
    project.invitations.filter(expires_at__lte=now).delete()
    invitation = project.invitations.create(
        role=role_named(role),
        note=note.strip()[:_LONGEST_NOTE],
        email=checked_address(email),
        digest=digest_of(token),
        invited_by=actor.user,
        expires_at=now + LIFETIME,
    )
    _tell(actor, "invitation.create", invitation)
    return Issued(invitation, token)


def list_invitations(actor: Actor, project: Project) -> QuerySet[Invitation]:
    require(actor, project, Right.ADMINISTER)
    return _usable().filter(project=project).order_by("-pk")


@transaction.atomic
def revoke_invitation(actor: Actor, project: Project, number: int) -> None:
    require(actor, project, Right.ADMINISTER)
    invitation = project.invitations.filter(pk=number).first()
    if invitation is None or not project.invitations.filter(pk=number).delete()[0]:
        raise NotFound("That invitation has already been used or revoked. Check the members.")
    _tell(actor, "invitation.revoke", invitation)


def find_invitation(token: str) -> Invitation:
    """Looking uses nothing up, so a chat program's preview of the link does no harm."""
    invitation = _usable().filter(digest=digest_of(token)).first()
    if invitation is None:
        raise _spent()
    return invitation


@transaction.atomic
def join(user: User, token: str) -> Member:
    invitation = find_invitation(token)
    project = invitation.project
    # Of two requests that race, only the one whose delete finds the row gets in.
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise _spent()
    project.members.filter(user=user, lapses_at__lte=timezone.now()).delete()  # a paused role
    member, is_new = project.members.get_or_create(user=user, defaults={"role": invitation.role})
    if not is_new:
        raise Conflict(f"You are already {member.role} of {project.name}. The link is unused.")
    _tell(Actor(user), "invitation.accept", invitation, f", from {invitation.invited_by.username}")
    return member


@transaction.atomic
def join_as_new_user(token: str, name: str, password: str, email: str = "") -> Member:
    """Without a good link nobody is made, and nobody learns which names are taken."""
    find_invitation(token)
    user = create_user(name, password)
    set_address(Actor(user), email)
    return join(user, token)


def _usable() -> QuerySet[Invitation]:
    """An owner who has been removed or paused cannot come back by a link that they kept."""
    inviter = members_in_force().filter(
        project=OuterRef("project"), user=OuterRef("invited_by"), role=Role.OWNER
    )
    usable = Invitation.objects.filter(Exists(inviter), expires_at__gt=timezone.now())
    return usable.select_related("project", "invited_by")


def _spent() -> NotFound:
    return NotFound(
        "This invitation has been used, was revoked or has expired. Ask for a new link.",
        code="invitation-spent",
    )


def _tell(actor: Actor, action: str, invitation: Invitation, more: str = "") -> None:
    whom = f" for {invitation.note}" if invitation.note else ""
    subject = f"{invitation.role}{whom}{more}"
    record_change(actor, invitation.project_id, Topic.MEMBERS, action, subject)
