"""An open editor's requests: each sends its draft and its fields, and says what to do next."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.errors import NotFound
from workbench.apps.projects.errors import EditConflict
from workbench.apps.projects.services.edit_files import check_files
from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.wording import count
from workbench.core.yaml.encoding import close_text, with_line_feeds
from workbench.core.yaml.tree import EditRefused
from workbench.web.answers import announce, events
from workbench.web.editors import drafts
from workbench.web.editors.drafts import EditorDraft, View, change_since, open_file, unpack
from workbench.web.editors.drawing import draw, editor_of, marks, shows_form, within
from workbench.web.editors.editor import Editor
from workbench.web.forms import number
from workbench.web.place import Place, find_place, in_place


@require_GET
@in_place
def functions(request: HttpRequest, place: Place) -> HttpResponse:
    """A dialog that lists what a formula can call."""
    rows = [(each.signature(name), each) for name, each in sorted(FUNCTIONS.items())]
    return render(request, "editors/functions.html", {"rows": rows})


@require_GET
@in_place
def newer(request: HttpRequest, place: Place) -> HttpResponse:
    """The notice that a file has been saved since that revision, or nothing."""
    opened_at = number(request.GET.get("revision"), place.revision)
    if change := change_since(place, request.GET.get("file", ""), opened_at):
        return render(request, "editors/newer.html", {"newer": change})
    return HttpResponse(status=204)


def follow(request: HttpRequest, place: Place, draft: EditorDraft) -> HttpResponse:
    """An editor that holds no edits, at the same place in the newest text."""
    if draft.is_dirty or draft.is_new:
        return HttpResponse(status=204)
    told: dict[str, object] = {}
    change = change_since(place, draft.file, draft.revision)
    if change and not change.is_own:
        told["toast"] = {"message": f"{change.author} {change.verb} {change.name}"}
    if newest := _newest(place, draft):
        return events(told, HttpResponse(draw(request, editor_of(place, newest), inside=True)))
    return events(told | {"reload-work": True})


def _newest(place: Place, draft: EditorDraft) -> EditorDraft | None:
    """None if what was open has left that file. The page's address then finds it, or says so."""
    try:
        newest = editor_of(place, draft).reopened(open_file(place, draft.file))
    except (NotFound, EditRefused):
        return None
    return newest if newest.subject is draft.subject else None


@require_POST
@in_place
def edit(request: HttpRequest, place: Place) -> HttpResponse:
    verb, _, which = (command := request.POST.get("do", "")).partition(" ")
    if verb == "follow":
        return follow(request, place, unpack(request.POST.get("draft", "")))
    editor = _filled(request, place)
    if editor.refused:
        return HttpResponse(draw(request, editor, inside=True), status=422)
    if verb in ("save", "keep-both", "keep-mine"):
        return _save(request, editor, verb, number(which))
    if verb == "view":
        editor.draft = editor.draft.but(view=View.YAML if which == View.YAML else View.FORM)
    elif command and shows_form(editor):
        editor.press(command)
    return HttpResponse(draw(request, editor, inside=True))


@require_POST
@in_place
def check(request: HttpRequest, place: Place) -> HttpResponse:
    """The problems of the text as it is being typed."""
    draft = _filled(request, place).draft
    text, above = drafts.whole_text(place, draft)
    data = close_text(place.files.get(draft.file, b""), text)
    problems = check_files(place.actor, place.project, {draft.file: data})
    return JsonResponse({"problems": marks(within(draft, above, list(problems)))})


def _filled(request: HttpRequest, place: Place) -> Editor:
    editor = editor_of(place, unpack(request.POST.get("draft", "")))
    if "source" in request.POST:
        editor.write(with_line_feeds(request.POST.get("source", "")))
    elif shows_form(editor):
        editor.fill(request.POST)
    return editor


def _save(request: HttpRequest, editor: Editor, verb: str, seen: int) -> HttpResponse:
    place = editor.place
    if not editor.draft.is_dirty and not editor.draft.is_new:
        return HttpResponse(draw(request, editor, inside=True))
    editor.before_saving()
    try:
        if verb == "save":
            saved = drafts.save(place, editor.draft)
        else:
            saved = drafts.save_over(place, editor.draft, seen, keep_theirs=verb == "keep-both")
    except EditConflict as conflict:
        clash = drafts.describe(place, editor.draft, conflict)
        return HttpResponse(draw(request, editor, inside=True, clash=clash), status=409)
    now = find_place(place.actor, place.project.name, place.automation.name)
    try:
        draft = editor.reopened(open_file(now, editor.draft.file))
    except EditRefused:
        draft = editor.draft
    response = HttpResponse(draw(request, editor_of(now, draft), inside=True))
    if saved.problems:
        return announce(response, f"Saved, with {count(len(saved.problems), 'problem')}", "bad")
    return announce(response, "Saved")
