"""The buttons of the Releases page: publish, release, run, promote and roll back."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import get_automation, get_project
from workbench.apps.releases.links import releases_of
from workbench.apps.releases.services.make_release import make_release
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.run_release import run_release
from workbench.web.access import actor_of, page
from workbench.web.answers import events, go_to
from workbench.web.releases.page import release_numbered


@page
@require_POST
def publish_one(request: HttpRequest, project: str, automation: str) -> HttpResponse:
    actor = actor_of(request)
    row = get_automation(actor, get_project(actor, project), automation)
    seal, note = request.POST.get("seal"), request.POST.get("note", "")
    version = publish(actor, row, seal=seal, note=note, confirm_red="confirm_red" in request.POST)
    messages.success(request, f"Published {row.name} as version {version.number}")
    return go_to(request, releases_of(row))


@page
@require_POST
def publish_ready(request: HttpRequest, project: str) -> HttpResponse:
    """All that the page showed as ready, or none of them if one no longer is."""
    actor = actor_of(request)
    row = get_project(actor, project)
    require(actor, row, Right.PUBLISH)
    shown = [each.partition(" ") for each in request.POST.getlist("ready")]
    if not shown:
        raise Invalid("Nothing is ready to publish.")
    _publish_all(actor, row, shown)
    return _done(f"Published {shown[0][2] if len(shown) == 1 else f'{len(shown)} automations'}")


@atomic_on_draft
def _publish_all(actor: Actor, project: Project, shown: list[tuple[str, str, str]]) -> None:
    for seal, _, name in shown:
        publish(actor, get_automation(actor, project, name), seal=seal)


@page
@require_POST
def release(request: HttpRequest, project: str) -> HttpResponse:
    actor = actor_of(request)
    made = make_release(actor, get_project(actor, project), request.POST.get("note", ""))
    without = f", without {', '.join(made.left_out)}" if made.left_out else ""
    messages.success(request, f"Made release {made.number}{without}")
    return go_to(request, reverse("releases", args=[project]))


@page
@require_POST
def run(request: HttpRequest, project: str) -> HttpResponse:
    actor = actor_of(request)
    chosen = release_numbered(actor, get_project(actor, project), request.POST.get("release", ""))
    run_release(actor, chosen, request.POST.get("env", ""))
    return events({"refresh": True})


@page
@require_POST
def promote_to(request: HttpRequest, project: str) -> HttpResponse:
    actor = actor_of(request)
    chosen = release_numbered(actor, get_project(actor, project), request.POST.get("release", ""))
    promotion = promote(actor, chosen, request.POST.get("env", ""))
    return _done(f"{promotion.environment} now serves release {chosen.number}")


def _done(message: str) -> HttpResponse:
    return events({"refresh": True, "toast": {"message": message}})
