"""What Ctrl+K offers: projects, their pages, automations and cases whose names match."""

from urllib.parse import urlencode

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET

from workbench.apps.projects.queries import get_project, list_automations, list_projects
from workbench.apps.runs.queries.cases import search_cases
from workbench.web.access import actor_of, page
from workbench.web.groups import KINDS

EACH = 12
# A page of the project: its route, its icon, and other words that find it.
PAGES = {
    "Releases": ("releases", "tag", "publish promote gate roll back"),
    "History": ("history", "zap", "live executions"),
}


class Destination(msgspec.Struct, frozen=True):
    icon: str
    name: str
    note: str
    url: str


@page
@require_GET
def jump(request: HttpRequest) -> HttpResponse:
    actor, wanted = actor_of(request), request.GET.get("q", "").strip().lower()
    found: list[Destination] = []
    if name := request.GET.get("project"):
        project = get_project(actor, name)
        named = [each for each in list_automations(actor, project) if wanted in each.name.lower()]
        for each in sorted(named, key=lambda each: each.kind != "ruleset")[:EACH]:
            title, icon = KINDS[each.kind]
            url = reverse("workbench", args=[name, each.name])
            found.append(Destination(icon, each.name, title.removesuffix("s"), url))
        for case in search_cases(actor, project, wanted)[: EACH if wanted else 0]:
            url = reverse("workbench", args=[name, case.automation.name])
            url += "?" + urlencode({"tab": "tests", "case": case.case_id})
            found.append(Destination("flask-conical", case.case_id, case.automation.name, url))
        for title, (route, icon, words) in PAGES.items():
            if any(each.startswith(wanted) for each in (title.lower(), *words.split())):
                found.append(Destination(icon, title, name, reverse(route, args=[name])))
    for project in [each for each in list_projects(actor) if wanted in each.name.lower()][:EACH]:
        url = reverse("project", args=[project.name])
        found.append(Destination("folder", project.name, "Project", url))
    if wanted in "account password api keys":
        found.append(Destination("key-round", "Account and API keys", "", reverse("account")))
    return render(request, "ui/jump.html", {"found": found})
