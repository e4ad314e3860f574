"""The list of live executions, and an automation's History tab."""

from django.core.paginator import Paginator
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.executions.models import Status
from workbench.apps.executions.queries import list_executions, monthly_count
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Project
from workbench.apps.releases.queries import list_versions
from workbench.apps.runs.queries.runs import list_runs
from workbench.core.model.definitions import Kind
from workbench.infra.fields import storable
from workbench.web.access import in_project
from workbench.web.history.lines import lines_of, waiting_first
from workbench.web.place import Place

PAGE_SIZE = 50
IN_A_TAB = 8
FILTER_ORDER = (Status.WAITING, *(each for each in Status if each is not Status.WAITING))


@in_project
@require_GET
def history(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    query = request.GET
    every = list_executions(actor, project)
    chosen = list_executions(actor, project, environment=query.get("env"))
    if (reference := storable(query.get("reference", ""))).strip():
        chosen = chosen.filter(reference__in={reference, reference.strip()})  # it may be pasted
    if name := query.get("automation"):  # also one that has since been removed from the draft
        chosen = chosen.filter(automation__name=name)
    counts = dict(chosen.order_by().values_list("status").annotate(Count("pk")))
    status = query.get("status", "") if query.get("status") in Status.values else ""
    listed = waiting_first(chosen.filter(status=status) if status else chosen)
    shown = Paginator(listed, PAGE_SIZE).get_page(query.get("page"))
    places = list(every.order_by().values_list("automation__name", "environment").distinct())
    can_edit = Right.EDIT in rights_in(actor, project)
    alike = every.filter(reference__in={reference, reference.strip()}).order_by("reference")
    erasable = alike.values_list("reference").annotate(Count("pk"))
    context = {
        "project": project,
        "erasable": erasable if can_edit and reference.strip() else (),
        "this_month": monthly_count(actor, project),
        "total": sum(counts.values()),
        "status": status,
        "filters": [(each.value, counts.get(each, 0)) for each in FILTER_ORDER],
        "rulesets": sorted({each for each, _ in places} | ({name} if name else set())),
        "environments": sorted({each for _, each in places}),
        "is_filtered": bool(places),
        "page": shown,
        "lines": lines_of(list(shown), can_edit),
    }
    return render(request, "history/page.html", context)


def history_pane(request: HttpRequest, place: Place) -> str:
    actor, project, automation = place.actor, place.project, place.automation
    runs = list_runs(actor, project, automation)
    # A run of the whole project says here how this automation fared in it.
    ran = automation.targets.filter(run__in=runs, planned__gt=0)
    once_each = ran.values("run").annotate(first=Min("pk")).values("first")  # a comparison has many
    targets = automation.targets.filter(pk__in=once_each).order_by("-run__created_at")
    context: dict[str, object] = {
        "place": place,
        "targets": targets.select_related("run__automation", "run__started_by")[:IN_A_TAB],
        "versions": list_versions(actor, automation)[:IN_A_TAB],
    }
    if automation.kind == Kind.RULESET:
        executions = waiting_first(list_executions(actor, project, automation))
        context["lines"] = lines_of(list(executions[:IN_A_TAB]), place.can_edit)
    return render_to_string("history/tab.html", context, request)
