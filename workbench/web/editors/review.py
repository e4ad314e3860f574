"""What an AI changed: reading it, and accepting it."""

import json
from collections.abc import Callable, Sequence

import msgspec
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require, rights_in
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import list_automations
from workbench.apps.projects.services.accept_changes import accept_changes
from workbench.apps.projects.unaccepted import Unaccepted, list_unaccepted
from workbench.core.formats.layout import owner_of
from workbench.core.language.wording import count
from workbench.web.access import in_project
from workbench.web.answers import done, go_to
from workbench.web.errors import refusal
from workbench.web.groups import tab_of
from workbench.web.place import Place, bench_url

IN_A_PANE = 4
ON_A_PAGE = 25


class ChangeReview(msgspec.Struct, frozen=True):
    """The `changes` on show, out of `count`. Accept covers those on show, as they were shown."""

    changes: Sequence[Unaccepted]
    count: int = 0

    @property
    def values(self) -> str:
        seen = {change.path: change.digest for change in self.changes}
        return json.dumps({"seen": json.dumps(seen)})


def review_in(place: Place, belongs: Callable[[str], bool]) -> ChangeReview:
    changes = list_unaccepted(place.actor, place.project, place.automation)
    return ChangeReview([each for each in changes if belongs(each.path)][:IN_A_PANE], len(changes))


@in_project
@require_GET
def unaccepted(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    listed = Paginator(list_unaccepted(actor, project), ON_A_PAGE).get_page(request.GET.get("page"))
    names = [automation.name for automation in list_automations(actor, project)]
    context = {
        "project": project,
        "page": listed,
        "whole": ChangeReview(list(listed)),
        "reviews": [
            (ChangeReview([change]), _address(project, names, change)) for change in listed
        ],
        "can_edit": Right.EDIT in rights_in(actor, project),
    }
    return render(request, "editors/unaccepted.html", context)


@in_project
@require_POST
def accept(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    require(actor, project, Right.EDIT)
    try:
        seen = msgspec.json.decode(request.POST.get("seen", ""), type=dict[str, str])
    except msgspec.DecodeError:
        raise Invalid("This page is out of date. Reload it, and review the changes.") from None
    try:
        accept_changes(actor, project, seen)
    except Conflict as conflict:
        response = refusal(request, 409, "It has changed again", conflict.message)
        response["HX-Trigger"] = "reload-work"
        return response
    message = f"Accepted {count(len(seen), 'file')}"
    if request.GET.get("then") == "list":
        messages.success(request, message)
        return go_to(request, reverse("unaccepted", args=[project.name]))
    # Unlike a 204, an empty 200 is swapped in, which takes the notice away.
    return HttpResponse(headers={"HX-Trigger": done(message)["HX-Trigger"]})


def _address(project: Project, automations: list[str], change: Unaccepted) -> str:
    """A file that the project shares opens in any automation's editor."""
    owner = owner_of(change.path) or next(iter(automations), "")
    if not change.digest or owner not in automations:
        return ""
    return bench_url(project, owner, tab=tab_of(change.path), file=change.path)
