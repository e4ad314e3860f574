"""Adding a table or another file to an automation, and deleting one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST
from msgspec import Struct

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.snapshots import Snapshot
from workbench.core.formats.editing.grid import Grid
from workbench.core.formats.editing.tree import EditRefused
from workbench.core.model.definitions import Kind
from workbench.web.editors import assistant_starters
from workbench.web.editors.action_starters import first_text
from workbench.web.editors.case_files import checked_name, tests_folder
from workbench.web.editors.drawing import tab_of
from workbench.web.editors.replies import announce, done, in_place
from workbench.web.named import number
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
