"""Settings: who is in the project, and the links that let more people in."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Role
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.queries import list_members
from workbench.apps.projects.services import group_roles, invitations, members
from workbench.web.access import address_of
from workbench.web.answers import go_to
from workbench.web.forms import OneOf, PlainForm, TextField, whole
from workbench.web.settings.access import Owned, changed, for_owners


class MemberForm(PlainForm):
    username = TextField()


class RoleForm(MemberForm):
    role = OneOf(Role.values, f"Choose a role: {', '.join(Role.values)}.", coerce=Role)


class GroupForm(PlainForm):
    group = TextField()
    role = RoleForm.base_fields["role"]


def section(owned: Owned) -> dict[str, object]:
    return {
        "members": list_members(owned.actor, owned.project),
        "form": MemberForm(),
        "roles": Role.values,
        "invitations": invitations.list_invitations(owned.actor, owned.project),
        "group_roles": group_roles.list_group_roles(owned.actor, owned.project).items(),
        "now": timezone.now(),
        "days": invitations.LIFETIME.days,
        "sends_mail": bool(settings.EMAIL_HOST),
    }


@require_POST
@for_owners
def add(request: HttpRequest, owned: Owned) -> HttpResponse:
    name, role = RoleForm(request.POST).cleaned().values()
    members.add_member(owned.actor, owned.project, name, role)
    return changed(f"{name} is now {role}")


@require_POST
@for_owners
def change_role(request: HttpRequest, owned: Owned) -> HttpResponse:
    name, role = RoleForm(request.POST).cleaned().values()
    members.change_role(owned.actor, owned.project, name, role)
    return changed(f"{name} is now {role}")


@require_POST
@for_owners
def remove(request: HttpRequest, owned: Owned) -> HttpResponse:
    name = MemberForm(request.POST).cleaned()["username"]
    members.remove_member(owned.actor, owned.project, name)
    if name == owned.actor.name:
        return go_to(request, reverse("home"))
    return changed(f"{name} was removed")


@require_POST
@for_owners
def map_group(request: HttpRequest, owned: Owned) -> HttpResponse:
    group, role = GroupForm(request.POST).cleaned().values()
    group_roles.map_group(owned.actor, owned.project, group, role)
    return changed(f"People in {group} get the role {role} when they sign in")


@require_POST
@for_owners
def unmap_group(request: HttpRequest, owned: Owned) -> HttpResponse:
    group = request.POST.get("group", "")
    group_roles.unmap_group(owned.actor, owned.project, group)
    if not rights_in(owned.actor, owned.project):
        return go_to(request, reverse("home"))
    return changed(f"{group} no longer has a role")


@require_POST
@for_owners
def invite(request: HttpRequest, owned: Owned) -> HttpResponse:
    form = request.POST
    issued = invitations.invite(
        owned.actor,
        owned.project,
        form.get("role", ""),
        form.get("note", ""),
        form.get("email", ""),
    )
    link = address_of(request) + reverse("invitation", args=[issued.token])
    response = render(request, "settings/invited.html", {"link": link, "issued": issued})
    response["HX-Trigger"] = "refresh"
    return response


@require_POST
@for_owners
def revoke_invitation(request: HttpRequest, owned: Owned) -> HttpResponse:
    if (chosen := whole(request.POST.get("invitation"))) is None:
        raise Invalid("Choose an invitation to revoke.")
    invitations.revoke_invitation(owned.actor, owned.project, chosen)
    return changed("The invitation was revoked")
