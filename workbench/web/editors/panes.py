"""The Definition and Tests tabs, as their address asks for them."""

from django.core.paginator import Paginator
from django.http import HttpRequest
from django.template.loader import render_to_string

from workbench.apps.accounts.errors import NotFound
from workbench.apps.projects.queries import draft_problems
from workbench.apps.runs.queries.cases import case_named, find_cases, with_verdicts
from workbench.core.model.definitions import Kind
from workbench.core.yaml import documents
from workbench.core.yaml.encoding import open_text
from workbench.core.yaml.tree import EditRefused
from workbench.web.editors import case_files
from workbench.web.editors.drafts import EditorDraft, Subject, View, digest_of, open_file, open_part
from workbench.web.editors.drawing import draw, editor_of, troubled
from workbench.web.editors.editor import Editor
from workbench.web.editors.grid_editor import GridEditor
from workbench.web.editors.named_editor import deletion_question
from workbench.web.editors.review import review_in
from workbench.web.forms import number
from workbench.web.place import Place

CASES_PAGE = 50
_NEW_CASE = 'caseId: ""\n'


def definition_pane(request: HttpRequest, place: Place) -> str:
    return _file_pane(request, place, request.GET.get("file") or place.definition.file)


def tests_pane(request: HttpRequest, place: Place) -> str:
    query = request.GET
    if query.get("new") and place.can_edit:
        file = case_files.suite_file(place, "cases")
        draft = EditorDraft(Subject.CASE, file, place.revision, _NEW_CASE, digest_of(_NEW_CASE))
        try:
            return draw(request, _as_asked(request, place, draft))
        except EditRefused as refusal:
            return _absent(request, place, f"{file}: {refusal}", file)
    if query.get("file"):
        return _file_pane(request, place, query["file"])
    if query.get("case"):
        return _case_pane(request, place, query["case"])
    return _case_list(request, place)


def _as_asked(request: HttpRequest, place: Place, draft: EditorDraft) -> Editor:
    view = View.YAML if request.GET.get("view") == View.YAML else View.FORM
    return editor_of(place, draft.but(view=view, page=number(request.GET.get("page"), 1)))


def _file_pane(request: HttpRequest, place: Place, path: str) -> str:
    try:
        editor = _as_asked(request, place, open_file(place, path))
    except (NotFound, EditRefused) as refusal:
        return _absent(request, place, str(refusal), path if path in place.files else "")
    if line := number(request.GET.get("line")):
        return _at_line(request, editor, line)
    if not editor.obstacle():
        editor.show_asked(request.GET.dict())
    return draw(request, editor)


def _at_line(request: HttpRequest, editor: Editor, line: int) -> str:
    """A grid shows that line's row, and any other file its text."""
    if isinstance(editor, GridEditor):
        editor.show_line(line)
    elif editor.template:
        editor.draft = editor.draft.but(view=View.YAML)
    return draw(request, editor, line=line)


def _case_pane(request: HttpRequest, place: Place, case_id: str) -> str:
    row = next(iter(case_named(place.actor, place.automation, case_id)), None)
    # A case with a problem is not in the index, but it can still be opened and put right.
    for path in [row.file] if row else case_files.test_files(place):
        try:
            whole = open_file(place, path)
        except (NotFound, EditRefused):
            continue
        editor = _as_asked(request, place, whole)
        if row and isinstance(editor, GridEditor):
            return _at_line(request, editor, row.line)
        guess = documents.position_at(open_text(place.files[path]), row.line) if row else None
        position = case_files.position_of(whole.text, case_id, guess)
        if position is not None:
            draft = open_part(whole, position).but(opened=case_id)
            return draw(request, _as_asked(request, place, draft))
        if row:
            return _at_line(request, editor, row.line)
    return _case_list(request, place, f"There is no case named “{case_id}”.")


def _case_list(request: HttpRequest, place: Place, notice: str = "") -> str:
    suite, tag = request.GET.get("suite", ""), request.GET.get("tag", "")
    cases = find_cases(place.actor, place.automation, suite, tag)
    page = Paginator(cases, CASES_PAGE).get_page(request.GET.get("page"))
    page.object_list = with_verdicts(cases[max(page.start_index() - 1, 0) : page.end_index()])
    folder = case_files.tests_folder(place)
    context = {
        "place": place,
        "page": page,
        "suite": suite,
        "tag": tag,
        "notice": notice,
        "converses": place.definition.kind is Kind.ASSISTANT,
        "review": review_in(place, lambda path: path.startswith(folder)),
        "defaults": case_files.defaults_file(place),
        "files": [(path.removeprefix(folder), path) for path in case_files.test_files(place)],
        "troubled": troubled(place, list(draft_problems(place.actor, place.project))),
    }
    return render_to_string("editors/cases.html", context, request)


def _absent(request: HttpRequest, place: Place, message: str, file: str) -> str:
    question = deletion_question(place, file)
    context = {"place": place, "message": message, "file": file, "deletion_question": question}
    return render_to_string("editors/absent.html", context, request)
