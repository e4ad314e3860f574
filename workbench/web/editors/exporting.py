"""Downloads: an assistant's cases as Copilot Studio's evaluation CSV, or a rule set's tables."""

from pathlib import PurePosixPath

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET

from workbench.apps.accounts.errors import Conflict, Invalid, NotFound
from workbench.core.faults import BadValue
from workbench.core.formats.cases import read_cases
from workbench.core.formats.copilot_export import export_cases
from workbench.core.formats.table_books import export_tables
from workbench.core.model.definitions import Kind, RuleSet
from workbench.core.model.problems import Problem
from workbench.core.sheets.writing import XLSX
from workbench.web.forms import number
from workbench.web.place import Place, in_place


@require_GET
@in_place
def export(request: HttpRequest, place: Place) -> HttpResponse:
    """A dialog that says what is left out or, with `?part=`, one of the files."""
    name = place.definition.name
    if request.GET.get("format") == "xlsx":
        return _tables(place, request.GET.getlist("table"))
    if place.definition.kind is not Kind.ASSISTANT:
        raise Invalid(f"Only an assistant’s cases can be exported, and {name} is not one.")
    problems: list[Problem] = []
    made = export_cases(read_cases(place.loaded, place.files, name, problems))
    names = [f"{name}-{at}.csv" for at, _ in enumerate(made.files, 1)]
    names = [f"{name}.csv"] if len(names) == 1 else names
    if "part" not in request.GET:
        context = {"place": place, "names": names, "notes": made.notes, "problems": problems}
        return render(request, "editors/export.html", context)
    # The files of two revisions could overlap, or miss a case between them.
    if number(request.GET.get("revision"), place.revision) != place.revision:
        raise Conflict("The project has changed since you chose Export. Choose it again.")
    if not 0 <= (at := number(request.GET["part"]) - 1) < len(names):
        raise NotFound("The export has no such file.")
    headers = {"Content-Disposition": content_disposition_header(True, names[at])}
    return HttpResponse(made.files[at], content_type="text/csv; charset=utf-8", headers=headers)


def _tables(place: Place, only: list[str]) -> HttpResponse:
    """All of them, or those with the paths in `only`."""
    if not isinstance(ruleset := place.definition, RuleSet):
        raise Invalid(f"Only a rule set has tables, and {ruleset.name} is not one.")
    try:
        data = export_tables(place.loaded, place.files, ruleset, only)
    except BadValue as fault:
        raise Invalid(f"{fault}.") from None
    name = PurePosixPath(only[0]).stem if len(only) == 1 else ruleset.name
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.xlsx")}
    return HttpResponse(data, content_type=XLSX, headers=headers)
