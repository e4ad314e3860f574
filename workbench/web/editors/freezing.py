"""Save as test, on the result of a case whose user a model played."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.runs.queries.runs import get_run
from workbench.apps.runs.services.freeze_result import freeze_result
from workbench.web.bench.save_test import show_saved
from workbench.web.place import Place, in_place


@require_POST
@in_place
def freeze_case(request: HttpRequest, place: Place) -> HttpResponse:
    place.require(Right.EDIT)
    form = request.POST
    run = get_run(place.actor, form.get("run", ""))
    if run.project_id != place.project.pk:
        raise NotFound("This project has no such run.")
    names = form.get("case", ""), form.get("case-id", ""), place.automation.name
    return show_saved(place, freeze_result(place.actor, run, *names))
