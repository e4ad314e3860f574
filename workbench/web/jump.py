"""What Ctrl+K offers: projects, their pages, automations and cases whose names match."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET

from workbench.apps.projects.queries import get_project, list_automations, list_projects
from workbench.apps.runs.queries.cases import search_cases
from workbench.web.access import actor_of, page
from workbench.web.groups import KINDS
from workbench.web.place import bench_url
from workbench.web.project_pages import pages_of

EACH = 12
_PERSONAL = (
    ("inbox", "list-checks", "Inbox", "reviews waiting"),
    ("account", "key-round", "Account and API keys", "password"),
)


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
            url = bench_url(project, each.name)
            found.append(Destination(icon, each.name, title.removesuffix("s"), url))
        for case in search_cases(actor, project, wanted)[: EACH if wanted else 0]:
            url = bench_url(project, case.automation.name, tab="tests", case=case.case_id)
            found.append(Destination("flask-conical", case.case_id, case.automation.name, url))
        found += [
            Destination(each.icon, each.title, name, reverse(each.route, args=[name]))
            for each in pages_of(actor, project)
            if _begins_a_word(wanted, each.title, each.words)
        ]
    for project in [each for each in list_projects(actor) if wanted in each.name.lower()][:EACH]:
        url = reverse("project", args=[project.name])
        found.append(Destination("folder", project.name, "Project", url))
    for route, icon, title, words in _PERSONAL:
        if _begins_a_word(wanted, title, words):
            found.append(Destination(icon, title, "", reverse(route)))
    return render(request, "ui/jump.html", {"found": found})


def _begins_a_word(wanted: str, title: str, words: str) -> bool:
    return f" {wanted}" in f" {title.lower()} {words}"
