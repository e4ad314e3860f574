"""Making a rule set or an action, and deleting an automation."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect

from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.queries import get_project, open_draft
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.snapshots import Snapshot
from workbench.core.actions.tiers import TIER_MEANINGS
from workbench.core.formats.editing import rendering
from workbench.core.formats.editing.tree import EditRefused, Tree
from workbench.core.model.definitions import Tier
from workbench.web.access import actor_of, page
from workbench.web.editors.action_starters import http_connections, starter_files
from workbench.web.editors.case_files import checked_name
from workbench.web.editors.drafts import files_at
from workbench.web.editors.forms.action import WAYS
from workbench.web.editors.replies import in_place
from workbench.web.named import number
from workbench.web.place import Place


@require_http_methods(["GET", "POST"])
@page
def new_ruleset(request: HttpRequest, project: str) -> HttpResponse:
    actor = actor_of(request)
    row = get_project(actor, project)
    require(actor, row, Right.EDIT)
    name, description = (request.POST.get(key, "").strip() for key in ("name", "description"))
    context = {"name": name, "description": description}
    if request.method == "GET":
        return render(request, "editors/new_ruleset.html", context)

    def create(newest: Snapshot) -> dict[str, bytes | None]:
        _require_unused(newest, name)
        start: dict[str, Tree] = {"description": description} if description else {}
        text = rendering.block({**start, "rules": []}, 0) + "\n"
        return {f"rulesets/{checked_name(name)}/ruleset.yaml": text.encode()}

    try:
        edit_files(actor, row, create)
    except EditRefused as refusal:
        return render(
            request, "editors/new_ruleset.html", {**context, "fault": refusal}, status=422
        )
    return HttpResponseClientRedirect(
        reverse("workbench", args=[project, name]) + "?tab=definition"
    )


@require_http_methods(["GET", "POST"])
@page
def new_action(request: HttpRequest, project: str) -> HttpResponse:
    actor = actor_of(request)
    row = get_project(actor, project)
    require(actor, row, Right.EDIT)
    keys = ("name", "description", "tier", "way", "connection")
    entered = {key: request.POST.get(key, "").strip() for key in keys}
    connections = http_connections(open_draft(actor, row).definitions)
    tiers = [(tier.value, TIER_MEANINGS[tier]) for tier in Tier]
    context = {**entered, "connections": connections, "tiers": tiers}
    if request.method == "GET":
        return render(request, "editors/new_action.html", context)
    name, description, tier, way, connection = entered.values()

    def create(newest: Snapshot) -> dict[str, bytes | None]:
        _require_unused(newest, checked_name(name))
        if way not in WAYS or tier not in list(Tier):
            raise EditRefused("Choose what it runs, and its tier.")
        if way == "http" and connection not in connections:
            raise EditRefused("Choose one of the project’s http connections.")
        files = starter_files(description, Tier(tier), way, connection)
        return {f"actions/{name}/{path}": text.encode() for path, text in files.items()}

    try:
        edit_files(actor, row, create)
    except EditRefused as refusal:
        return render(request, "editors/new_action.html", {**context, "fault": refusal}, status=422)
    address = reverse("workbench", args=[project, name])
    return HttpResponseClientRedirect(f"{address}?tab=definition")


@require_POST
@in_place
def delete_automation(request: HttpRequest, place: Place) -> HttpResponse:
    name, base = place.definition.name, number(request.POST.get("revision"), place.revision)
    if users := [other for other in place.loaded.automations if name in place.loaded.uses(other)]:
        raise EditRefused(f"{name} is used by {', '.join(users)}. Take it out of those first.")
    # A file that someone added meanwhile is among them, so the save conflicts rather than drops it.
    paths = {*files_at(place, base), *place.files}
    doomed = [path for path in paths if path.startswith(f"{place.definition.folder}/")]
    save_files(place.actor, place.project, base, dict.fromkeys(doomed))
    return HttpResponseClientRedirect(reverse("project", args=[place.project.name]))


def _require_unused(draft: Snapshot, name: str) -> None:
    if name.lower() in map(str.lower, draft.definitions.automations):
        raise EditRefused(f"This project already has an automation named {name}.")
