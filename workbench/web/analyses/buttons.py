"""The buttons of the Verify and Safety tabs, and those that confirm generated cases."""

from django.http import HttpRequest, HttpResponse, QueryDict
from django.views.decorators.http import require_POST

from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.queries import get_analysis
from workbench.apps.analyses.services.cancel_analysis import cancel_analysis
from workbench.apps.analyses.services.save_counterexample import save_counterexample
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.suggestions.services.save_suggested_case import save_suggested_cases
from workbench.core.language.wording import count
from workbench.web.answers import events, refresh
from workbench.web.place import Place, find_place, in_place


@in_place
@require_POST
def start(request: HttpRequest, place: Place) -> HttpResponse:
    start_analysis(place.actor, place.automation, request.POST.get("kind", ""))
    return refresh()


@in_place
@require_POST
def cancel(request: HttpRequest, place: Place) -> HttpResponse:
    cancel_analysis(place.actor, _named(place, request.POST, Right.TEST))
    return refresh()


@in_place
@require_POST
def save_breaking_case(request: HttpRequest, place: Place) -> HttpResponse:
    """Saves it, runs it and goes there, so that the next thing on show is why it fails."""
    form = request.POST
    analysis = _named(place, form, Right.EDIT)
    owner = form.get("of") or place.automation.name
    case_id = save_counterexample(place.actor, analysis, form.get("check", ""), owner)
    saved = find_place(place.actor, place.project.name, owner)
    # Only a rule set's case is sure to stay in the sandbox, so any other waits for Run case.
    if saved.has_sandbox and not saved.automation.problems:
        saved.run_case(case_id, form.get("env"))
    url = saved.url(tab="tests", case=case_id, panel="result")
    return events({"toast": {"message": f"Saved {case_id}"}, "navigate": {"url": url}})


@in_place
@require_POST
def save_generated(request: HttpRequest, place: Place) -> HttpResponse:
    saved = save_suggested_cases(place.actor, place.automation)
    return cases_saved(request, f"Saved {count(len(saved), 'case')} of {place.automation.name}")


def cases_saved(request: HttpRequest, message: str) -> HttpResponse:
    """Only the Tests tab is drawn again: the Runner would lose what was typed in it."""
    lists_cases = "tab=tests" in request.headers.get("HX-Current-URL", "")
    redraw = {"reload-work": True} if lists_cases else {}
    return events({"toast": {"message": message}, "refresh": True, **redraw})


def _named(place: Place, given: QueryDict, right: Right) -> Analysis:
    place.require(right)
    return place.named(get_analysis, given, "analysis", "analysis")
