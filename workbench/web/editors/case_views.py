"""Duplicating and deleting a case."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.queries.cases import list_cases
from workbench.core.formats.editing import documents, edits
from workbench.core.formats.editing.encoding import close_text, open_text
from workbench.core.formats.editing.tree import EditRefused
from workbench.web.editors import case_files
from workbench.web.editors.drafts import files_at, unpack
from workbench.web.editors.editor import unused
from workbench.web.editors.replies import done, in_place
from workbench.web.place import Place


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
