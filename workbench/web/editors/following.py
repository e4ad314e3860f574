"""Keeps an open editor true when someone else saves its file."""

import json

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from workbench.apps.accounts.errors import NotFound
from workbench.core.formats.editing.tree import EditRefused
from workbench.web.editors.drafts import Draft, open_file
from workbench.web.editors.drawing import draw, editor_of
from workbench.web.editors.replies import in_place
from workbench.web.editors.saving import change_since
from workbench.web.named import number
from workbench.web.place import Place


@require_GET
@in_place
def newer(request: HttpRequest, place: Place) -> HttpResponse:
    """The notice that a file has been saved since that revision, or nothing."""
    opened_at = number(request.GET.get("revision"), place.revision)
    if change := change_since(place, request.GET.get("file", ""), opened_at):
        return render(request, "editors/newer.html", {"newer": change})
    return HttpResponse(status=204)


def follow(request: HttpRequest, place: Place, draft: Draft) -> HttpResponse:
    """An editor that holds no edits, at the same place in the newest text."""
    if draft.is_dirty or draft.is_new:
        return HttpResponse(status=204)
    events: dict[str, object] = {}
    change = change_since(place, draft.file, draft.revision)
    if change and not change.is_own:
        events["toast"] = {"message": f"{change.author} {change.verb} {change.name}"}
    if newest := _newest(place, draft):
        response = HttpResponse(draw(request, editor_of(place, newest), inside=True))
    else:
        response, events["reload-work"] = HttpResponse(status=204), True
    response["HX-Trigger"] = json.dumps(events)
    return response


def _newest(place: Place, draft: Draft) -> Draft | None:
    """None if what was open has left that file. The page's address then finds it, or says so."""
    try:
        newest = editor_of(place, draft).reopened(open_file(place, draft.file))
    except (NotFound, EditRefused):
        return None
    return newest if newest.subject is draft.subject else None
