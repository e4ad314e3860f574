"""The test dialog. Opening it runs nothing: `run` is the one view here that executes.

It has a field for each input, with text as it is and other values as JSON.
"""

from collections.abc import Iterator, Mapping

import msgspec
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.projects.unaccepted import list_unaccepted
from workbench.apps.runs.held_tiers import with_held_tier
from workbench.apps.runs.models import ActionRun
from workbench.apps.runs.queries.action_runs import get_action_run, is_rehearsed
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.sandbox_run import draft_case, sandbox_run
from workbench.apps.suggestions.models import Suggestion
from workbench.apps.suggestions.queries import get_suggestion, item_of
from workbench.apps.suggestions.services.run_suggestion import chat_from_suggestion, run_suggestion
from workbench.core.actions.tiers import TIER_MEANINGS, dry_by_default, needs_rehearsal
from workbench.core.language.codec import pack, to_json
from workbench.core.language.values import Context, Value, ValueType
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Action, Assistant
from workbench.core.model.fields import Field, Fields
from workbench.core.model.results import CaseResult, Verdict
from workbench.web.answers import events, go_to
from workbench.web.bench.runner import remember
from workbench.web.bench.save_test import ran_context
from workbench.web.forms import named_id
from workbench.web.place import Place, in_place
from workbench.web.scenario.sheet import (
    Control,
    Kept,
    Path,
    Sheet,
    SheetEntry,
    example_of,
    read_sheet,
)

SHEET = "test.input"
MESSAGE = {"message": Field(ValueType.STRING, required=True)}
REDRAWN_FOR = ("unaccepted", "changed-since")
_EXAMPLES = {
    ValueType.NUMBER: "a number",
    ValueType.DATE: "2026-01-31",
    ValueType.DATE_TIME: "2026-01-31T09:00:00Z",
    ValueType.LIST: '["first", "second"]',
    ValueType.OBJECT: '{"name": "value"}',
}


def dialog_sheet(name: str, fields: Fields, given: Context) -> Sheet:
    """Every value that is given has a field in plain view: a person is to review them all."""
    declared = {key: _entry(key, field, None) for key, field in fields.items()}
    others = []
    for path, value in _leaves(given, fields, ()):
        key, kept = ".".join(path), Kept(path, value, _text(value))
        if key in fields and not declared[key].kept:
            declared[key] = _entry(key, fields[key], kept)
        else:
            others.append(SheetEntry(key, kept.text, pack(kept)))
    return Sheet(name, tuple(declared.values()), tuple(others))


def _leaves(given: Context, fields: Fields, above: Path) -> Iterator[tuple[Path, Value]]:
    for key, value in given.items():
        path = (*above, key)
        inside = ".".join(path) + "."
        if value and isinstance(value, Mapping) and any(k.startswith(inside) for k in fields):
            yield from _leaves(dict(value), fields, path)
        else:
            yield path, value


def _text(value: Value) -> str:
    return value if isinstance(value, str) else to_json(value).decode()


def _entry(key: str, field: Field, kept: Kept | None) -> SheetEntry:
    text, packed = (kept.text, pack(kept)) if kept else ("", "")
    allowed = [True, False] if field.type is ValueType.BOOLEAN else field.values or ()
    choices = tuple(map(_text, allowed))
    if choices and field.type is not ValueType.LIST and (kept is None or text in choices):
        return SheetEntry(key, text, packed, field, Control.CHOICE, choices)
    example = "a whole number" if field.whole else _EXAMPLES.get(field.type, "")
    return SheetEntry(
        key, text, packed, field, example=example_of(field) if field.each else example
    )


@in_place
@require_GET
def dialog(request: HttpRequest, place: Place) -> HttpResponse:
    _require_testable(place)
    inputs = {}
    if suggestion := _suggestion(place, request.GET):
        inputs = suggestion.inputs
    elif "run" in request.GET:
        inputs = place.named(get_action_run, request.GET, "run", "run").inputs
    return _draw(request, place, request.GET, inputs)


@in_place
@require_POST
def run(request: HttpRequest, place: Place) -> HttpResponse:
    _require_testable(place)
    form, inputs, action = request.POST, read_sheet(request.POST, SHEET), place.definition
    if isinstance(action, Assistant):
        return _in_chat(request, place, inputs)
    if not isinstance(action, Action):
        return _in_sandbox(request, place, inputs)
    written, action = action, _held(place, action)
    if form.get("tier") != action.tier:
        # What the person chose about a dry run was chosen for another tier.
        fault = f"{action.name} has become {action.tier} since you opened this. Nothing ran."
        return _draw(request, place, form, inputs, fault)
    dry = "for-real" not in form if needs_rehearsal(action) else "dry" in form
    try:
        started = _start(place, form, inputs, dry)
    except Conflict as conflict:
        return _redrawn(request, place, inputs, conflict)
    accepted: dict[str, object] = {"reload-work": True} if "accept-path" in form else {}
    if not (dry and needs_rehearsal(written)):
        return events({"refresh": True, "close-dialog": True} | accepted)
    response = render(request, "test_dialog/rehearsal.html", {"place": place, "run": started})
    return events({"refresh": True} | accepted, response)


@in_place
@require_GET
def rehearsal(request: HttpRequest, place: Place) -> HttpResponse:
    """How an irreversible action's dry run went and, if well, the way to the real one."""
    _require_testable(place)
    dry = place.named(get_action_run, request.GET, "run", "run")
    ready = dry.succeeded and is_rehearsed(
        place.actor, place.automation, dry.inputs, dry.environment
    )
    return render(
        request, "test_dialog/rehearsal.html", {"place": place, "run": dry, "ready": ready}
    )


def _require_testable(place: Place) -> None:
    place.require(Right.ACT if isinstance(place.definition, Action) else Right.TEST)


def _held(place: Place, action: Action) -> Action:
    return with_held_tier(place.project, newest_snapshot(place.project), action)


def _suggestion(place: Place, given: QueryDict) -> Suggestion | None:
    if not given.get("suggestion"):
        return None
    suggestion = get_suggestion(place.actor, named_id(given, "suggestion", "suggestion"))
    if item_of(place.actor, suggestion) != place.automation:
        raise Invalid(f"That suggestion is for {suggestion.name}.")
    return suggestion


def _draw(
    request: HttpRequest, place: Place, given: QueryDict, inputs: Context, fault: str = ""
) -> HttpResponse:
    definition = place.definition
    fields = place.loaded.reach(definition.name).declared
    context: dict[str, object] = {}
    if isinstance(definition, Action):
        fields, action = definition.inputs, _held(place, definition)
        context = {
            "action": action,
            "lowered_to": definition.tier if definition.tier is not action.tier else "",
            "meaning": TIER_MEANINGS[action.tier],
            "dry": dry_by_default(action) or "dry" in given,
            "rehearses": needs_rehearsal(action),
            "changes": list_unaccepted(place.actor, place.project, place.automation),
        }
    elif isinstance(definition, Assistant):
        fields = MESSAGE
        context = {"changes": list_unaccepted(place.actor, place.project, place.automation)}
    context |= {
        "place": place,
        "project": place.project,
        "sheet": dialog_sheet(SHEET, fields, inputs),
        "suggestion": _suggestion(place, given),
        "environment": given.get("env", ""),
        "problems": place.automation.problems,
        "fault": fault,
    }
    response = render(request, "test_dialog/dialog.html", context, status=409 if fault else 200)
    response["HX-Retarget"] = "#modal"
    return response


def _redrawn(
    request: HttpRequest, place: Place, inputs: Context, conflict: Conflict
) -> HttpResponse:
    if conflict.code not in REDRAWN_FOR:
        raise conflict
    fault = "An AI has changed this since you opened it, so nothing ran. Read the new diff."
    return _draw(request, place, request.POST, inputs, fault)


def _seen(form: QueryDict) -> dict[str, str]:
    return dict(zip(form.getlist("accept-path"), form.getlist("accept-digest"), strict=False))


def _in_chat(request: HttpRequest, place: Place, inputs: Context) -> HttpResponse:
    form = request.POST
    if not (suggestion := _suggestion(place, form)):
        raise Invalid(f"{place.automation.name} is an assistant. Talk to it in the Runner.")
    try:
        chat = chat_from_suggestion(
            place.actor, suggestion, inputs, form.get("env") or None, _seen(form)
        )
    except Conflict as conflict:
        return _redrawn(request, place, inputs, conflict)
    return go_to(request, place.url(tab="runner", chat=chat.pk, env=chat.environment))


def _start(place: Place, form: QueryDict, inputs: Context, dry: bool) -> ActionRun:
    seen = _seen(form)
    environment, typed = form.get("env") or None, form.get("typed-name", "").strip()
    if suggestion := _suggestion(place, form):
        return run_suggestion(place.actor, suggestion, inputs, dry, environment, typed, seen)
    return run_action(place.actor, place.automation, inputs, dry, environment, typed, seen)


def _in_sandbox(request: HttpRequest, place: Place, inputs: Context) -> HttpResponse:
    document: Context = {"input": {"context": inputs}}
    case = draft_case(place.actor, place.automation, document)
    environment = request.POST.get("env") or None
    if suggestion := _suggestion(place, request.POST):
        # This run is stored, so that whoever suggested it can read what happened.
        stored = run_suggestion(place.actor, suggestion, inputs, environment=environment)
        result, revision = _as_result(case, stored), stored.revision.number
        case = msgspec.structs.replace(case, as_of=stored.observed and stored.observed.as_of)
    else:
        ran = sandbox_run(place.actor, place.automation, case, environment)
        case, result, revision = ran.case, ran.result, ran.revision
    if result.verdict is Verdict.ERROR:
        remember(request, place, document)
    return render(request, "test_dialog/sandboxed.html", ran_context(place, case, result, revision))


def _as_result(case: Case, run: ActionRun) -> CaseResult:
    verdict = Verdict.INCOMPLETE if run.status == "finished" else Verdict.ERROR
    place = (case.automation, case.suite, case.case_id, case.tags, case.file, case.line)
    return CaseResult(*place, verdict, run.message, observed=run.observed)
