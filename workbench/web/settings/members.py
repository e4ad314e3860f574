"""Settings: who is in the project, and the links that let more people in."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Role
from workbench.apps.projects.queries import list_members
from workbench.apps.projects.services import invitations
from workbench.web.access import address_of
from workbench.web.settings.access import Owned, changed, for_owners


def section(owned: Owned) -> dict[str, object]:
    return {
        "members": list_members(owned.actor, owned.project),
        "roles": Role.values,
        "invitations": invitations.list_invitations(owned.actor, owned.project),
        "days": invitations.LIFETIME.days,
    }


@require_POST
@for_owners
def invite(request: HttpRequest, owned: Owned) -> HttpResponse:
    form = request.POST
    issued = invitations.invite(
        owned.actor, owned.project, form.get("role", ""), form.get("note", "")
    )
    link = address_of(request) + reverse("invitation", args=[issued.token])
    response = render(request, "settings/invited.html", {"link": link, "issued": issued})
    response["HX-Trigger"] = "refresh"
    return response


@require_POST
@for_owners
def revoke_invitation(request: HttpRequest, owned: Owned) -> HttpResponse:
    number = request.POST.get("invitation", "")
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        raise Invalid("Choose an invitation to revoke.")
    invitations.revoke_invitation(owned.actor, owned.project, int(number))
    return changed("The invitation was revoked")
