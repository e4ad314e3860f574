"""The import dialog: files are dropped or picked, previewed, and saved as one revision.

The preview draws each file as a grid, its text, or a diff.
"""

import difflib
from itertools import islice

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.converting import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES, check_upload
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import list_automations
from workbench.apps.projects.services.import_sources import Import, import_sources
from workbench.core.formats.table_books import policy_text
from workbench.core.importing import importable
from workbench.core.importing.records import FileEffect, SheetHints, SheetsHold
from workbench.core.importing.sources import automations_in
from workbench.core.language.wording import count
from workbench.core.model.problems import ProblemsError
from workbench.core.model.steps import Aggregate, Hit
from workbench.core.sheets.reader import delimiter_of, raw_rows
from workbench.web.access import in_project
from workbench.web.answers import go_to
from workbench.web.forms import whole
from workbench.web.groups import tab_of
from workbench.web.place import bench_url

_PREVIEW = "importing/preview.html"
MOST_FILES = 100
_OPEN_FILES = 4
_MOST_BYTES = 48 * 1024
_MOST_LINES = 200
_MOST_ROWS = 30
_MOST_COLUMNS = 40
_MOST_DIFFED = 2000
_ORDER = [FileEffect.REPLACED, FileEffect.ADDED, FileEffect.SAME]


class Shown(msgspec.Struct, frozen=True):
    """A file, as the preview shows it. `cut` says that only the start is shown."""

    path: str
    effect: FileEffect
    is_open: bool
    grid: list[list[str]] = []
    text: str = ""
    diff: str = ""
    cut: bool = False


def shown_files(done: Import) -> list[Shown]:
    """What would be replaced comes first, then tables and definitions, then cases."""
    paths = sorted(
        done.effects,
        key=lambda p: (_ORDER.index(done.effects[p]), "/tests/" in p, not p.endswith(".csv")),
    )
    return [_shown(done, path, at < _OPEN_FILES) for at, path in enumerate(paths[:MOST_FILES])]


def _shown(done: Import, path: str, is_open: bool) -> Shown:
    data, effect = done.imported.files[path], done.effects[path]
    is_open = is_open and effect is not FileEffect.SAME
    if effect is FileEffect.REPLACED and (diff := _diff(done.replaced[path], data)):
        return Shown(path, effect, is_open, diff=diff)
    if b"\0" in data[:_MOST_BYTES]:
        return Shown(path, effect, is_open, text=f"{len(data):,} bytes that are not text.")
    cut = len(data) > _MOST_BYTES
    lines = _lines(data[:_MOST_BYTES])
    if path.endswith(".csv") and (rows := _rows(lines[:-1] if cut else lines)):
        grid = [row[:_MOST_COLUMNS] for row in rows[: _MOST_ROWS + 1]]
        return Shown(path, effect, is_open, grid=grid, cut=cut or grid != rows)
    text = "\n".join(lines[:_MOST_LINES])
    return Shown(path, effect, is_open, text=text, cut=cut or len(lines) > _MOST_LINES)


def _diff(old: bytes, new: bytes) -> str:
    """Nothing for large files: comparing takes time by the square of their lines."""
    if any(len(d) > 4 * _MOST_BYTES or len(d.splitlines()) > _MOST_DIFFED for d in (old, new)):
        return ""
    return "\n".join(difflib.unified_diff(_lines(old), _lines(new), lineterm=""))


def _rows(lines: list[str]) -> list[list[str]]:
    text = "\n".join(lines)
    rows = (row.cells for row in raw_rows(text, delimiter_of(text)) if row.cells)
    return list(islice(rows, _MOST_ROWS + 2))


def _lines(data: bytes) -> list[str]:
    return [line.decode("utf-8-sig", errors="replace") for line in data.splitlines()]


@in_project
@require_http_methods(["GET", "POST"])
def import_files(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    require(actor, project, Right.EDIT)
    if request.method == "GET":
        context = {
            "automations": [each.name for each in list_automations(actor, project)],
            "importable": importable(),
            "policies": [*Hit, *(policy_text((Hit.COLLECT, each)) for each in Aggregate)],
            "most_bytes": MAX_UPLOAD_BYTES,
            "most_files": MAX_UPLOAD_FILES,
        }
        return render(request, "importing/dialog.html", context)
    # Only the preview's own button sends the revision that it was drawn from.
    base = whole(request.POST.get("revision"))
    automation = request.POST.get("automation") or None
    try:
        sources = _sources(request)
        done = import_sources(
            actor,
            project,
            sources,
            automation,
            hints=_hints(request),
            base=base,
            dry_run=base is None,
            force=True,
        )
    except ProblemsError as error:
        return render(request, _PREVIEW, {"problems": error.problems}, status=422)
    except (Invalid, Conflict, Forbidden) as error:
        refused = {"fault": error.message, "again": isinstance(error, Conflict)}
        return render(request, _PREVIEW, refused, status=422)
    if base is None:
        return render(request, _PREVIEW, _preview(done))
    messages.success(request, f"Imported {count(_changing(done), 'file')}")
    return go_to(request, bench_url(project, _landing(done)))


def _hints(request: HttpRequest) -> SheetHints:
    hold = next((each for each in SheetsHold if each == request.POST.get("as")), None)
    outputs = map(str.strip, request.POST.get("outputs", "").split(","))
    return SheetHints(hold, request.POST.get("hit", ""), tuple(filter(None, outputs)))


def _preview(done: Import) -> dict[str, object]:
    return {
        "done": done,
        "problems": done.imported.problems,
        "files": shown_files(done),
        "more_files": max(len(done.effects) - MOST_FILES, 0),
        "changing": _changing(done),
    }


def _changing(done: Import) -> int:
    return sum(effect is not FileEffect.SAME for effect in done.effects.values())


def _landing(done: Import) -> str:
    """An automation that got cases, if one did: it is one click from a run."""
    files = done.imported.files
    cases = {path: data for path, data in files.items() if tab_of(path) == "tests"}
    return automations_in(cases or files)[0]


def _sources(request: HttpRequest) -> dict[str, bytes]:
    """An upload's name loses its folders on the way, so the page sends them beside it."""
    uploads = request.FILES.getlist("files")
    check_upload(len(uploads), sum(each.size or 0 for each in uploads))
    try:
        paths = msgspec.json.decode(request.POST.get("paths") or "[]", type=list[str])
    except msgspec.DecodeError:
        paths = []
    if len(paths) != len(uploads):
        paths = [each.name or "file" for each in uploads]
    if len(set(paths)) < len(paths):
        raise Invalid("Two of these files have the same name. Import them one after the other.")
    return {path: each.read() for path, each in zip(paths, uploads, strict=True)}
