"""The door to every view of Settings, and the answer that most of them give."""

from collections.abc import Callable
from functools import wraps

from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from msgspec import Struct, field

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Project
from workbench.web.access import address_of, in_project
from workbench.web.answers import events


class Owned(Struct, frozen=True):
    actor: Actor
    project: Project
    address: str = ""
    query: QueryDict = field(default_factory=QueryDict)


def for_owners(
    view: Callable[[HttpRequest, Owned], HttpResponse],
) -> Callable[..., HttpResponseBase]:
    """A refusal is a message and never the form again, so a typed secret is not sent back."""

    @in_project
    @wraps(view)
    def guarded(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
        require(actor, project, Right.ADMINISTER)
        return view(request, Owned(actor, project, address_of(request), request.GET))

    return guarded


def changed(message: str) -> HttpResponse:
    return events({"close-dialog": True, "refresh": True, "toast": {"message": message}})
