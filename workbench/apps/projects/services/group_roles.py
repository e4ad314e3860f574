"""Roles that come from groups at the OpenID provider.

Memberships given by hand are never touched here. A project always has an owner of that kind, so no
change of groups can leave it without one.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.claims import LONGEST_NAME
from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.accounts.models import Identity, User
from workbench.apps.accounts.rights import Right, Role
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import GroupRole, Member, Project
from workbench.apps.projects.services.members import role_named

MOST_GROUPS = 200


def list_group_roles(actor: Actor, project: Project) -> dict[str, str]:
    require(actor, project, Right.ADMINISTER)
    return _mapping(project)


@transaction.atomic
def map_group(actor: Actor, project: Project, group: str, role: str) -> None:
    lock(project)
    set_group_roles(actor, project, list_group_roles(actor, project) | {group: role})


@transaction.atomic
def unmap_group(actor: Actor, project: Project, group: str) -> None:
    lock(project)
    mapping = list_group_roles(actor, project)
    if mapping.pop(group, None) is None:
        raise NotFound(f"The group {group} has no role in {project.name}.")
    set_group_roles(actor, project, mapping)


@transaction.atomic
def set_group_roles(actor: Actor, project: Project, mapping: Mapping[str, str]) -> None:
    """Those who are members through a group follow at once. Others join at their next sign-in."""
    lock(project)
    before = list_group_roles(actor, project)
    _check(mapping)
    for group in sorted(before.keys() - mapping.keys()):
        project.group_roles.filter(group=group).delete()
        _tell(actor, project, "group.unmap", group)
    for group, role in mapping.items():
        if before.get(group) != role:
            project.group_roles.update_or_create(group=group, defaults={"role": role})
            _tell(actor, project, "group.map", f"{group} the role {role}")
    members = project.members.exclude(group="").select_related("user")
    identities = Identity.objects.filter(user__in=members.values("user"))
    groups = dict(identities.values_list("user", "groups"))
    for member in members:
        _follow(actor, project, member, _highest(mapping, groups.get(member.user_id, ())))


def has_group_role(groups: Collection[str]) -> bool:
    return GroupRole.objects.filter(group__in=groups).exists()


@transaction.atomic
def apply_groups(user: User, groups: Collection[str], until: datetime | None = None) -> None:
    """Give the user the roles of these groups in every project, and take away those of others."""
    mapped = GroupRole.objects.filter(group__in=groups).values("project")
    held = user.memberships.exclude(group="").values("project")
    # In one order, so that two sign-ins cannot each wait for the other's lock.
    for project in Project.objects.filter(Q(pk__in=mapped) | Q(pk__in=held)).order_by("pk"):
        lock(project)
        member = project.members.filter(user=user).first()
        if member is None or member.group:
            member = member or Member(project=project, user=user)
            member.lapses_at = until
            _follow(Actor(user), project, member, _highest(_mapping(project), groups))


def _follow(actor: Actor, project: Project, member: Member, due: tuple[str, str] | None) -> None:
    name = member.user.username
    if due:
        had = member.role
        member.group, member.role = due
        member.save()
        if had != member.role:
            subject = f"{name} the role {member.role}, through the group {member.group}"
            _tell(actor, project, "group.grant", subject)
    elif member.pk:
        member.delete()
        subject = f"{name} the role {member.role}, which came from the group {member.group}"
        _tell(actor, project, "group.withdraw", subject)


def _highest(mapping: Mapping[str, str], groups: Iterable[str]) -> tuple[str, str] | None:
    """The group with the highest role, and that role."""
    mapped = [(group, mapping[group]) for group in groups if group in mapping]
    return max(mapped, key=lambda each: Role.values.index(each[1]), default=None)


def _mapping(project: Project) -> dict[str, str]:
    return dict(project.group_roles.order_by("group").values_list("group", "role"))


def _check(mapping: Mapping[str, str]) -> None:
    if len(mapping) > MOST_GROUPS:
        raise Invalid(f"A project gives roles to at most {MOST_GROUPS} groups.")
    for group, role in mapping.items():
        if not (0 < len(group) <= LONGEST_NAME and group.isprintable() and group == group.strip()):
            raise Invalid(
                f"Name a group as the provider does: 1 to {LONGEST_NAME} characters on one line, "
                "with no space at either end."
            )
        role_named(role)


def _tell(actor: Actor, project: Project, action: str, subject: str) -> None:
    record_change(actor, project.pk, Topic.MEMBERS, action, subject)
