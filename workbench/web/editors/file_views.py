"""Making and deleting what the editors open: files, tables, rule sets, actions and cases."""

from collections.abc import Mapping

from django.forms import Textarea
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect
from msgspec import Struct

from workbench.apps.accounts.actor import Actor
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
from workbench.core.model.project import SIMULATORS_FOLDER
from workbench.core.sheets.grid import Grid
from workbench.core.yaml import documents, edits, rendering
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.tree import EditRefused, Tree
from workbench.web.access import in_project
from workbench.web.answers import announce, done
from workbench.web.editors import case_files, starters
from workbench.web.editors.action_editor import WAYS
from workbench.web.editors.case_files import checked_name, tests_folder
from workbench.web.editors.drafts import files_at, part_of, unpack
from workbench.web.editors.drawing import tab_of
from workbench.web.editors.editor import unused
from workbench.web.forms import OneOf, PlainForm, TextField, form_dialog, number
from workbench.web.place import Place, bench_url, in_place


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
_SIMULATOR = Shelf(
    "shared simulator",
    "simulator.py",
    "Any action can name it under simulate.",
    f"{SIMULATORS_FOLDER}/",
)
_UNCHOSEN = "Choose what it runs, and its tier."


class NameForm(PlainForm):
    name = TextField()


class NewTableForm(NameForm):
    columns = TextField(widget=Textarea({"rows": False, "cols": False}))


class NewRulesetForm(NameForm):
    description = TextField()


class NewActionForm(NewRulesetForm):
    tier = OneOf(Tier, _UNCHOSEN, coerce=Tier)
    way = OneOf(WAYS, _UNCHOSEN)
    connection = TextField()


@require_http_methods(["GET", "POST"])
@in_place
def new_file(request: HttpRequest, place: Place) -> HttpResponse:
    require(place.actor, place.project, Right.EDIT, place.automation)
    is_assistant = place.definition.kind is Kind.ASSISTANT
    shelf = _SHELVES.get(request.GET.get("in", "") if is_assistant else "", _OWN)
    if is_shared := request.GET.get("in") == SIMULATORS_FOLDER:
        shelf = _SIMULATOR

    def create(name: str) -> HttpResponse:
        if not name:
            raise EditRefused(f"Give the {shelf.noun} a name, such as {shelf.example}.")
        inside = shelf.folder + name + ("" if name.lower().endswith(shelf.suffix) else shelf.suffix)
        path = inside if is_shared else f"{place.definition.folder}/{inside}"
        _add_file(place, path, starters.first_text(inside, is_assistant), f"a file named {name}")
        return done(f"Added {name}", place.url(tab=tab_of(place, path), file=path))

    context, asked = {"shelf": shelf}, request.GET.get("name", "")
    return form_dialog(request, "editors/new_file.html", NameForm, create, context, name=asked)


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

    def create(name: str, columns: str) -> HttpResponse:
        name = checked_name(name.removesuffix(".csv")) + ".csv"
        headings = [column.strip() for column in columns.split(",") if column.strip()]
        if len(headings) < 2:
            raise EditRefused("Name at least two columns, with commas between them.")
        path = (tests_folder(place) if of_cases else f"{place.definition.folder}/") + name
        _add_file(place, path, Grid.start(headings), f"a table named {name}")
        if field := request.GET.get("for"):
            made = {"close-dialog": True, "file-made": {"field": field, "name": name}}
            return announce(HttpResponse(status=204), f"Added {name}", also=made)
        return done(f"Added {name}", place.url(tab=tab_of(place, path), file=path))

    template, context = "editors/new_table.html", {"of_cases": of_cases}
    return form_dialog(request, template, NewTableForm, create, context, columns=", ".join(usual))


@require_POST
@in_place
def delete_file(request: HttpRequest, place: Place) -> HttpResponse:
    path, base = request.POST.get("file", ""), number(request.POST.get("revision"), place.revision)
    if path not in place.files:
        raise EditRefused("That file is no longer there.")
    save_files(place.actor, place.project, base, {path: None})
    return done(f"Deleted {path.rpartition('/')[2]}", place.url(tab=tab_of(place, path)))


def _add_file(place: Place, path: str, text: str, called: str) -> None:
    def add(newest: Snapshot) -> dict[str, bytes | None]:
        # In any letter case: on macOS and Windows the two would be one file once downloaded.
        if path.lower() in map(str.lower, newest.files):
            raise EditRefused(f"There is already {called}.")
        return {path: text.encode()}

    edit_files(place.actor, place.project, add)


@in_project
@require_http_methods(["GET", "POST"])
def new_ruleset(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    require(actor, project, Right.EDIT)

    def create(name: str, description: str) -> HttpResponse:
        start: dict[str, Tree] = {"description": description} if description else {}
        text = rendering.block({**start, "rules": []}, 0) + "\n"
        return _add_automation(actor, project, "rulesets", name, {"ruleset.yaml": text})

    return form_dialog(request, "editors/new_ruleset.html", NewRulesetForm, create, {})


@in_project
@require_http_methods(["GET", "POST"])
def new_action(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    require(actor, project, Right.EDIT)
    connections = starters.http_connections(open_draft(actor, project).definitions)

    def create(name: str, description: str, tier: Tier, way: str, connection: str) -> HttpResponse:
        if way == "http" and connection not in connections:
            raise EditRefused("Choose one of the project’s http connections.")
        files = starters.action_files(description, tier, way, connection)
        return _add_automation(actor, project, "actions", name, files)

    tiers = [(tier.value, TIER_MEANINGS[tier]) for tier in Tier]
    context = {"connections": connections, "tiers": tiers}
    return form_dialog(request, "editors/new_action.html", NewActionForm, create, context)


def _add_automation(
    actor: Actor, project: Project, parent: str, name: str, files: Mapping[str, str]
) -> HttpResponse:
    folder = f"{parent}/{checked_name(name)}"

    def add(newest: Snapshot) -> dict[str, bytes | None]:
        if name.lower() in map(str.lower, newest.definitions.automations):
            raise EditRefused(f"This project already has an automation named {name}.")
        return {f"{folder}/{path}": text.encode() for path, text in files.items()}

    edit_files(actor, project, add)
    return HttpResponseClientRedirect(bench_url(project, name, tab="definition"))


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
        copy = edits.set_value(part_of(text, position), ("caseId",), name)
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
