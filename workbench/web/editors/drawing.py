"""Draws an editor: its toolbar, its problems, and its form or its text."""

import json

from django.http import HttpRequest
from django.template.loader import render_to_string
from msgspec import Struct

from workbench.apps.projects.access import may_edit
from workbench.apps.projects.queries import draft_problems
from workbench.core.formats.layout import SHARED_FILES
from workbench.core.model.definitions import Kind
from workbench.core.model.problems import Problem
from workbench.web.editors.action_editor import ActionEditor
from workbench.web.editors.assistant_editor import AssistantEditor
from workbench.web.editors.case_editor import CaseEditor, ConversationEditor
from workbench.web.editors.case_files import is_test_list, tests_folder
from workbench.web.editors.drafts import Clash, EditorDraft, Subject, View, change_since, whole_text
from workbench.web.editors.editor import Editor
from workbench.web.editors.evidence import EvidenceEditor
from workbench.web.editors.grid_editor import GridEditor
from workbench.web.editors.languages import language_of
from workbench.web.editors.named_editor import ActionSetsEditor, ConditionsEditor, deletion_question
from workbench.web.editors.project_editor import ProjectEditor
from workbench.web.editors.review import review_in
from workbench.web.editors.rules_editor import RulesEditor
from workbench.web.editors.scenario_editor import DefaultsEditor
from workbench.web.place import Place

_EDITORS: dict[Subject, type[Editor]] = {
    Subject.RULES: RulesEditor,
    Subject.ACTION: ActionEditor,
    Subject.ASSISTANT: AssistantEditor,
    Subject.CASE: CaseEditor,
    Subject.DEFAULTS: DefaultsEditor,
    Subject.GRID: GridEditor,
    Subject.EVIDENCE: EvidenceEditor,
    Subject.CONDITIONS: ConditionsEditor,
    Subject.ACTION_SETS: ActionSetsEditor,
    Subject.PROJECT: ProjectEditor,
}


class Troubled(Struct, frozen=True):
    """A file that keeps the automation from running."""

    file: str
    tab: str
    count: int
    first: Problem


def editor_of(place: Place, draft: EditorDraft) -> Editor:
    if draft.subject is Subject.CASE and place.definition.kind is Kind.ASSISTANT:
        return ConversationEditor(place, draft)
    return _EDITORS.get(draft.subject, Editor)(place, draft)


def shows_form(editor: Editor) -> bool:
    return bool(editor.template) and editor.draft.view is View.FORM and not editor.obstacle()


def draw(
    request: HttpRequest,
    editor: Editor,
    *,
    inside: bool = False,
    clash: Clash | None = None,
    line: int = 0,
) -> str:
    """With `inside`, only what goes in the form element, which stays on the page.

    `line` is the one to point at in the text.
    """
    place, draft = editor.place, editor.draft
    above = whole_text(place, draft)[1]
    stored = list(draft_problems(place.actor, place.project))
    # The lines of a saved file's problems say nothing about text that has changed since.
    is_current = not draft.is_dirty and not draft.is_new and draft.revision == place.revision
    problems = within(draft, above, stored) if is_current else []
    shown = set(problems)
    elsewhere = [p for p in stored if p not in shown and (is_current or p.file != draft.file)]
    is_form = shows_form(editor)
    wants_yaml = draft.view is View.YAML
    name = draft.file.rpartition("/")[2]
    is_definition = draft.file == place.definition.file
    own = place.own_files().items()
    address = {**editor.address(), "view": "yaml" if wants_yaml else "", "line": ""}
    context = {
        "place": place,
        "editor": editor,
        "draft": draft,
        "name": name,
        "tab": tab_of(place, draft.file),
        "is_definition": is_definition,
        "review": review_in(place, lambda path: is_definition or path == draft.file),
        "is_shared": draft.file in SHARED_FILES,
        "is_stored": is_definition or draft.file in place.files,
        "shared_files": SHARED_FILES,
        "beside": [each for each in own if tab_of(place, each[1]) == "definition"],
        "can_edit": may_edit(place.actor, place.project, draft.file),
        "is_form": is_form,
        "language": language_of(name),
        "obstacle": editor.obstacle() if editor.template and not wants_yaml else "",
        "is_test_list": tab_of(place, draft.file) == "tests" and is_test_list(draft.text),
        "first_line": above + 1,
        "problems": problems,
        "problems_json": json.dumps(marks(problems)),
        "troubled": troubled(place, elsewhere),
        "clash": clash,
        "newer": not (clash or draft.is_new) and change_since(place, draft.file, draft.revision),
        "deletion_question": deletion_question(place, draft.file),
        "line": line,
        "address": json.dumps(address),
        **(editor.context(problems) if is_form else {}),
    }
    return render_to_string(
        "editors/inside.html" if inside else "editors/editor.html", context, request
    )


def within(draft: EditorDraft, above: int, problems: list[Problem]) -> list[Problem]:
    """The problems that stand in the draft's own lines."""
    own = [problem for problem in problems if problem.file == draft.file]
    if draft.subject is not Subject.CASE:
        return own
    return [problem for problem in own if 0 < problem.line - above <= draft.text.count("\n") + 1]


def marks(problems: list[Problem]) -> list[dict[str, object]]:
    return [{"line": problem.line, "message": problem.message} for problem in problems[:200]]


def tab_of(place: Place, file: str) -> str:
    return "tests" if file.startswith(tests_folder(place)) else "definition"


def troubled(place: Place, problems: list[Problem]) -> list[Troubled]:
    by_file: dict[str, list[Problem]] = {}
    for problem in problems:
        if place.loaded.touches(place.definition.name, problem.file):
            by_file.setdefault(problem.file, []).append(problem)
    return [Troubled(f, tab_of(place, f), len(found), found[0]) for f, found in by_file.items()]
