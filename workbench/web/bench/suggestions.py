"""What a person does with suggestions in the strip. None of it executes anything."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require, unseen
from workbench.apps.projects.models import Project
from workbench.apps.suggestions.models import Suggestion
from workbench.apps.suggestions.queries import get_suggestion, item_of
from workbench.apps.suggestions.services import triage
from workbench.apps.suggestions.services.ask_for_tests import ask_for_tests
from workbench.apps.suggestions.services.save_suggested_case import save_suggested_case
from workbench.web.access import in_project
from workbench.web.analyses.buttons import cases_saved
from workbench.web.answers import events, refresh
from workbench.web.forms import named_id
from workbench.web.place import Place, bench_url, in_place


@in_project
@require_GET
def open_suggestion(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    """Sends the page to the item, where it opens the dialog; or says that the item is gone."""
    suggestion = _named(actor, project, request.GET)
    try:
        item = item_of(actor, suggestion)
    except NotFound as gone:
        return events({"toast": {"message": gone.message, "tone": "bad"}})
    url = bench_url(project, item.name)
    return events({"open-suggestion": {"url": url, "id": str(suggestion.pk)}})


@in_project
@require_POST
def dismiss(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    triage.dismiss_suggestion(actor, _named(actor, project, request.POST))
    return refresh()


@in_project
@require_POST
def save(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    case_id = save_suggested_case(actor, _named(actor, project, request.POST))
    return cases_saved(request, f"Saved {case_id}")


@in_project
@require_POST
def dismiss_asking(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    triage.dismiss_asking(actor, project, named_id(request.POST, "asking", "request"))
    return refresh()


@in_project
@require_POST
def seen(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    try:
        ids = [UUID(each) for each in request.POST.getlist("suggestion")]
    except ValueError:
        raise unseen("suggestion") from None
    triage.mark_seen(actor, project, ids)
    return HttpResponse(status=204)


@in_place
@require_POST
def suggest_tests(request: HttpRequest, place: Place) -> HttpResponse:
    try:
        ask_for_tests(place.actor, place.automation, request.POST.get("env") or None)
    except Invalid as refusal:
        if refusal.code != "no-ai-connection":
            raise
        return render(request, "test_dialog/no_connection.html", {"place": place})
    return refresh()


def _named(actor: Actor, project: Project, given: QueryDict) -> Suggestion:
    require(actor, project, Right.TEST)
    suggestion = get_suggestion(actor, named_id(given, "suggestion", "suggestion"))
    if suggestion.project_id != project.pk:
        raise unseen("suggestion")
    return suggestion
