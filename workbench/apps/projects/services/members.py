"""Who belongs to a project. A project always keeps an owner whom no group can take away."""

from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid, NotFound
from workbench.apps.accounts.names import find_user
from workbench.apps.accounts.rights import Right, Role
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Member, Project
from workbench.infra.fields import storable


@transaction.atomic
def add_member(actor: Actor, project: Project, username: str, role: str) -> Member:
    _begin(actor, project)
    user = find_user(username)
    if user is None or not user.is_active:
        raise Invalid(f"There is no user named {username}.")
    member, is_new = project.members.get_or_create(user=user, defaults={"role": role_named(role)})
    if member.group:
        return change_role(actor, project, user.username, role)
    if not is_new:
        raise Conflict(f"{user.username} is already {member.role} of {project.name}.")
    _finish(actor, project, "member.add", f"{user.username} as {role}")
    return member


@transaction.atomic
def change_role(actor: Actor, project: Project, username: str, role: str) -> Member:
    _begin(actor, project)
    member = _member(project, username)
    # It is now given by hand, so the person's groups no longer change it.
    member.role, member.group, member.lapses_at = role_named(role), "", None
    member.save(update_fields=["role", "group", "lapses_at"])
    _finish(actor, project, "member.change", f"{username} to {role}")
    return member


@transaction.atomic
def remove_member(actor: Actor, project: Project, username: str) -> None:
    _begin(actor, project)
    _member(project, username).delete()
    _finish(actor, project, "member.remove", username)


def _begin(actor: Actor, project: Project) -> None:
    # Locked first, or two owners could remove each other at the same moment.
    lock(project)
    require(actor, project, Right.ADMINISTER)


def _finish(actor: Actor, project: Project, action: str, subject: str) -> None:
    owners = project.members.filter(role=Role.OWNER)
    if not owners.exists():
        raise Conflict("A project needs an owner. Make someone else an owner first.")
    if not owners.filter(group="").exists():
        raise Conflict(
            "A project needs an owner whose role does not come from a group. "
            "Make someone else an owner by hand first."
        )
    record_change(actor, project.pk, Topic.MEMBERS, action, subject)


def _member(project: Project, username: str) -> Member:
    member = project.members.filter(user__username=storable(username)).first()
    if member is None:
        raise NotFound(f"{username} is not a member of {project.name}.")
    return member


def role_named(role: str) -> Role:
    if role not in Role.values:
        raise Invalid(f"{role} is not a role. The roles are {', '.join(Role.values)}.")
    return Role(role)
