"""Adding a table or another file to an automation, and deleting one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect
from msgspec import Struct

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.queries.cases import list_cases
from workbench.core.actions.tiers import TIER_MEANINGS
from workbench.core.model.definitions import Kind, Tier
from workbench.core.sheets.grid import Grid
from workbench.core.yaml import documents, edits, rendering
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.tree import EditRefused, Tree
from workbench.web.access import in_project
from workbench.web.editors import assistant_starters, case_files
from workbench.web.editors.action_starters import first_text, http_connections, starter_files
from workbench.web.editors.case_files import checked_name, tests_folder
from workbench.web.editors.drafts import files_at, unpack
from workbench.web.editors.drawing import tab_of
from workbench.web.editors.editor import unused
from workbench.web.editors.forms.action import WAYS
from workbench.web.editors.replies import announce, done, in_place
from workbench.web.forms import number
from workbench.web.place import Place


class Shelf(Struct, frozen=True):
    """A kind of file in an automation's folder."""

    noun: str
    example: str
    note: str
    folder: str = ""
    suffix: str = ""


_OWN = Shelf(
    "file", "main.py", "A script, or a file that it reads. It may be in a folder: lib/tax.py."
)
_SHELVES = {
    "knowledge": Shelf(
        "document", "returns", "Markdown, searched section by section.", "knowledge/", ".md"
    ),
    "evidence": Shelf(
        "evidence",
        "ask-before-refunding",
        "It reaches the model once a reviewer promotes it.",
        "evidence/",
        ".json",
    ),
}


@require_http_methods(["GET", "POST"])
@in_place
def new_file(request: HttpRequest, place: Place) -> HttpResponse:
    require(place.actor, place.project, Right.EDIT, place.automation)
    is_assistant = place.definition.kind is Kind.ASSISTANT
    shelf = _SHELVES.get(request.GET.get("in", "") if is_assistant else "", _OWN)
    if request.method == "GET":
        context = {"name": request.GET.get("name", ""), "shelf": shelf}
        return render(request, "editors/new_file.html", context)
    name = request.POST.get("name", "").strip()
    inside = shelf.folder + name + ("" if name.lower().endswith(shelf.suffix) else shelf.suffix)
    path = f"{place.definition.folder}/{inside}"
    start = assistant_starters.first_text if is_assistant else first_text

    def create(newest: Snapshot) -> dict[str, bytes | None]:
        if not name:
            raise EditRefused(f"Give the {shelf.noun} a name, such as {shelf.example}.")
        if _is_taken(newest, path):
            raise EditRefused(f"There is already a file named {name}.")
        return {path: start(inside).encode()}

    try:
        edit_files(place.actor, place.project, create)
    except (EditRefused, Invalid) as refusal:
        context = {"name": name, "shelf": shelf, "fault": str(refusal)}
        return render(request, "editors/new_file.html", context, status=422)
    return done(f"Added {name}", place.url(tab=tab_of(place, path), file=path))


@require_http_methods(["GET", "POST"])
@in_place
def new_table(request: HttpRequest, place: Place) -> HttpResponse:
    """A table to look things up in or, with `?of=cases`, a table of cases.

    With `?for=`, that field of the open form chooses it, and the page stays where it is.
    """
    require(place.actor, place.project, Right.EDIT, place.automation)
    of_cases = request.GET.get("of") == "cases"
    inputs = list(place.definition.inputs)
    usual = ["caseId", *inputs, "expected.result"] if of_cases else [*inputs[:1], "set.result"]
    if of_cases and place.definition.kind is Kind.ASSISTANT:
        usual = ["caseId", "message", "expected.contains"]
    name = request.POST.get("name", "").strip().removesuffix(".csv")
    columns = request.POST.get("columns", ", ".join(usual))
    context = {"name": name, "columns": columns, "of_cases": of_cases}
    if request.method == "GET":
        return render(request, "editors/new_table.html", context)
    path = f"{tests_folder(place) if of_cases else place.definition.folder + '/'}{name}.csv"

    def create(newest: Snapshot) -> dict[str, bytes | None]:
        checked_name(name)
        if _is_taken(newest, path):
            raise EditRefused(f"There is already a table named {name}.csv.")
        names = [column.strip() for column in columns.split(",") if column.strip()]
        if len(names) < 2:
            raise EditRefused("Name at least two columns, with commas between them.")
        return {path: Grid.start(names).encode()}

    try:
        edit_files(place.actor, place.project, create)
    except EditRefused as refusal:
        return render(request, "editors/new_table.html", {**context, "fault": refusal}, status=422)
    if field := request.GET.get("for"):
        made = {"close-dialog": True, "file-made": {"field": field, "name": f"{name}.csv"}}
        return announce(HttpResponse(status=204), f"Added {name}.csv", also=made)
    return done(f"Added {name}.csv", place.url(tab=tab_of(place, path), file=path))


@require_POST
@in_place
def delete_file(request: HttpRequest, place: Place) -> HttpResponse:
    path, base = request.POST.get("file", ""), number(request.POST.get("revision"), place.revision)
    if path not in place.files:
        raise EditRefused("That file is no longer there.")
    save_files(place.actor, place.project, base, {path: None})
    return done(f"Deleted {path.rpartition('/')[2]}", place.url(tab=tab_of(place, path)))


def _is_taken(draft: Snapshot, path: str) -> bool:
    """In any letter case: on macOS and Windows the two would be one file once downloaded."""
    return path.lower() in map(str.lower, draft.files)


# Making a rule set or an action, and deleting an automation.


@in_project
@require_http_methods(["GET", "POST"])
def new_ruleset(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    require(actor, project, Right.EDIT)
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
        edit_files(actor, project, create)
    except EditRefused as refusal:
        return render(
            request, "editors/new_ruleset.html", {**context, "fault": refusal}, status=422
        )
    return HttpResponseClientRedirect(
        reverse("workbench", args=[project.name, name]) + "?tab=definition"
    )


@in_project
@require_http_methods(["GET", "POST"])
def new_action(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    require(actor, project, Right.EDIT)
    keys = ("name", "description", "tier", "way", "connection")
    entered = {key: request.POST.get(key, "").strip() for key in keys}
    connections = http_connections(open_draft(actor, project).definitions)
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
        edit_files(actor, project, create)
    except EditRefused as refusal:
        return render(request, "editors/new_action.html", {**context, "fault": refusal}, status=422)
    address = reverse("workbench", args=[project.name, name])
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


# Duplicating and deleting a case.


@require_POST
@in_place
def duplicate_case(request: HttpRequest, place: Place) -> HttpResponse:
    draft = unpack(request.POST.get("draft", ""))
    if draft.part is None:
        raise EditRefused("Open a saved case to duplicate it.")
    alike = list_cases(place.actor, place.automation).filter(case_id__startswith=draft.opened)
    name = unused(f"{draft.opened}-copy", set(alike.values_list("case_id", flat=True)))

    def add(newest: Snapshot) -> dict[str, bytes | None]:
        data = newest.files.get(draft.file, b"")
        text = open_text(data)
        position = case_files.position_of(text, draft.opened, draft.part)
        if position is None:
            raise EditRefused(f"The case {draft.opened} is no longer in {draft.file}.")
        original = documents.locate(text, position)
        copy = edits.set_value(text[original.start : original.end], ("caseId",), name)
        return {draft.file: close_text(data, documents.add(text, copy, after=position))}

    edit_files(place.actor, place.project, add)
    return done(f"Duplicated as {name}", place.url(tab="tests", case=name))


@require_POST
@in_place
def delete_case(request: HttpRequest, place: Place) -> HttpResponse:
    draft = unpack(request.POST.get("draft", ""))
    data = files_at(place, draft.revision).get(draft.file, b"")
    rest = documents.remove(open_text(data), -1 if draft.part is None else draft.part)
    changes = {draft.file: close_text(data, rest) if rest.strip() else None}
    save_files(place.actor, place.project, draft.revision, changes)
    return done(f"Deleted {draft.opened}", place.url(tab="tests"))
