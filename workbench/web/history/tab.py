"""The History tab: what one automation did for real, how its tests went, and its versions."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from workbench.apps.executions.queries import list_executions
from workbench.apps.releases.queries import list_versions
from workbench.apps.runs.queries.runs import list_runs
from workbench.core.model.definitions import Kind
from workbench.web.history.lines import lines_of, waiting_first
from workbench.web.place import Place

LISTED = 8


def history_pane(request: HttpRequest, place: Place) -> str:
    actor, project, automation = place.actor, place.project, place.automation
    runs = list_runs(actor, project, automation)
    # A run of the whole project says here how this automation fared in it.
    targets = automation.targets.filter(run__in=runs, planned__gt=0).order_by("-run__created_at")
    context: dict[str, object] = {
        "place": place,
        "targets": targets.select_related("run__automation", "run__started_by")[:LISTED],
        "versions": list_versions(actor, automation)[:LISTED],
    }
    if automation.kind == Kind.RULESET:
        executions = waiting_first(list_executions(actor, project, automation))
        context["lines"] = lines_of(list(executions[:LISTED]), place.can_edit)
    return render_to_string("history/tab.html", context, request)
