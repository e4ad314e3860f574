"""The list of live executions, and what a draft would make of them."""

import msgspec
from django.core.paginator import Paginator
from django.db.models import Case, Count, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from workbench.apps.accounts.errors import Invalid
from workbench.apps.executions.impact import impact
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.queries import list_executions, monthly_count
from workbench.apps.projects.queries import get_automation, get_project
from workbench.core.language.values import Context, flatten, show
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.impact import Ending
from workbench.web.access import actor_of, page, summarise
from workbench.web.flips import FlipGroup, flips_in_replay
from workbench.web.outcome import key_values

PAGE_SIZE = 50
SHIFTS_AT_FIRST = 5
KEYS_IN_A_LINE = 6
FILTER_ORDER = (Status.WAITING, *(each for each in Status if each is not Status.WAITING))


class Shift(msgspec.Struct, frozen=True):
    execution: Execution
    given: str
    groups: list[FlipGroup]


@page
@require_GET
def history(request: HttpRequest, project: str) -> HttpResponse:
    actor, query = actor_of(request), request.GET
    row = get_project(actor, project)
    every = list_executions(actor, row)
    chosen = list_executions(actor, row, environment=query.get("env"))
    if name := query.get("automation"):  # also one that has since been removed from the draft
        chosen = chosen.filter(automation__name=name)
    counts = dict(chosen.order_by().values_list("status").annotate(Count("pk")))
    status = query.get("status", "") if query.get("status") in Status.values else ""
    waiting_first = Case(When(status=Status.WAITING, then=0), default=1)
    listed = chosen.filter(status=status) if status else chosen
    listed = listed.order_by(waiting_first, "-created_at", "pk")
    shown = Paginator(listed, PAGE_SIZE).get_page(query.get("page"))
    places = list(every.order_by().values_list("automation__name", "environment").distinct())
    context = {
        "project": row,
        "this_month": monthly_count(actor, row),
        "total": sum(counts.values()),
        "status": status,
        "filters": [(each.value, counts.get(each, 0)) for each in FILTER_ORDER],
        "rulesets": sorted({each for each, _ in places} | ({name} if name else set())),
        "environments": sorted({each for _, each in places}),
        "is_filtered": bool(places),
        "page": shown,
        "lines": [(each, _gist(each)) for each in shown],
    }
    return render(request, "history/page.html", context)


@page
@require_GET
def impact_fragment(request: HttpRequest, project: str, automation: str) -> HttpResponse:
    actor = actor_of(request)
    row = get_project(actor, project)
    target = get_automation(actor, row, automation)
    context: dict[str, object] = {"project": row, "automation": target}
    try:
        found = impact(actor, target, whole(request.GET.get("revision")))
    except ProblemsError as error:
        context["refusal"] = f"It cannot be replayed yet. {summarise(error)}"
        return render(request, "history/impact.html", context)
    same, different = found.ending(Ending.SAME), found.ending(Ending.DIFFERENT)
    context |= {
        "impact": found,
        "same": len(same),
        "by_other_rules": sum(bool(each.replayed.changes) for each in same),
        "different": len(different),
        "unknown": found.ending(Ending.CANNOT_TELL),
        "shifts": [
            Shift(each.execution, _line(flatten(seen.input)), flips_in_replay(seen, each.replayed))
            for each in different[: None if "all" in request.GET else SHIFTS_AT_FIRST]
            if (seen := each.execution.observed)
        ],
    }
    return render(request, "history/impact.html", context)


def whole(text: str | None) -> int | None:
    if text and not (text.isascii() and text.isdigit() and len(text) < 10):
        raise Invalid("The address or the form has a number that is none. Reload the page.")
    return int(text) if text else None


def _gist(execution: Execution) -> str:
    if execution.status == Status.WAITING:
        return execution.waiting_prompt or execution.waiting_name
    if execution.errors:
        return execution.errors[0][:240]
    values = key_values(execution.observed) if execution.observed else []
    return _line({each.key: each.value for each in values if each.writer})


def _line(values: Context) -> str:
    first = list(values.items())[:KEYS_IN_A_LINE]
    return " · ".join(f"{key} {show(value, 40)}" for key, value in first)
