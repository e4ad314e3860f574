"""What if, for an assistant: a saved case's conversation beside a changed one."""

import msgspec
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_POST
from msgspec.structs import replace

from workbench.apps.accounts.rights import Right
from workbench.apps.projects.queries import get_case
from workbench.apps.runs.runnable import choose_environment
from workbench.apps.runs.services.sandbox_run import draft_case
from workbench.apps.runs.services.save_as_test import add_test, case_name
from workbench.apps.runs.services.save_variant import save_variant
from workbench.apps.runs.services.what_if import what_if
from workbench.core.formats.documents import case_document, mock_document
from workbench.core.language.codec import pack
from workbench.core.language.values import same
from workbench.core.model.cases import Actor, Case, Input
from workbench.core.model.definitions import Assistant
from workbench.core.model.problems import ProblemsError
from workbench.core.model.results import CaseResult, Verdict
from workbench.core.testing.varying import saying, takes_instructions
from workbench.core.testing.whatif import conversation_as_test
from workbench.web.answers import events
from workbench.web.chat.setup import chat_scenario, known_roles, read_speaker, require_assistant
from workbench.web.flips import expectation_flips
from workbench.web.place import Place, in_place
from workbench.web.scenario.form import ScenarioForm, read_scenario
from workbench.web.scenario.sheet import carried

PREFIX = "whatif"


class TalkForm(msgspec.Struct, frozen=True):
    """`scenario` and `speaker` are those of the first step."""

    case: Case
    scenario: ScenarioForm
    speaker: Actor
    known_roles: list[str]
    has_instructions: bool


def seed(request: HttpRequest, place: Place, keeps_edits: bool) -> HttpResponse:
    case = get_case(place.actor, place.automation, request.GET.get("case", ""))
    document = case_document(case)
    document |= document.get("steps", [{}])[0]
    project, name = place.loaded, place.automation.name
    form = TalkForm(
        case,
        chat_scenario(place, document, PREFIX),
        _first(case).actor or Actor(),
        known_roles(place),
        any(takes_instructions(project, name, each) for each in project.environments),
    )
    context = {"place": place, "form": form, "keeps_edits": keeps_edits}
    return render(request, "chat/whatif.html", context)


def compare(request: HttpRequest, place: Place, keeps_edits: bool) -> HttpResponse:
    form = request.POST
    baseline = get_case(place.actor, place.automation, form.get("case", ""))
    modified = _modified(place, baseline, form)
    assert isinstance(place.definition, Assistant)
    variant = form.get("variant") or None
    instructions = _edited(form.get("instructions"), place.definition.instructions)
    setup = form.get("env") or None, variant, instructions
    found = what_if(place.actor, place.automation, baseline, modified, *setup)
    context = {
        "place": place,
        "comparison": found,
        "sides": {"baseline": found.baseline, "modified side": found.modified},
        "flips": list(expectation_flips(found)),
        "case_id": baseline.case_id,
        "variant": variant,
        "instructions": instructions,
        "keeps_edits": keeps_edits,
    }
    return render(request, "chat/compared.html", context | _test(place, modified, found.modified))


def _first(case: Case) -> Input:
    return case.steps[0].input if case.steps else Input()


def _edited(typed: str | None, shown: str) -> str | None:
    """None if it is as it was shown. A browser sends every line break as CRLF."""
    if typed is None or typed.splitlines() == shown.splitlines():
        return None
    return typed.replace("\r\n", "\n")


def _modified(place: Place, case: Case, form: QueryDict) -> Case:
    """What was changed of the first step's context and speaker is changed in every step."""
    scenario = read_scenario(form, PREFIX)
    if speaker := read_speaker(form):
        scenario["input"] = scenario.get("input", {}) | {"actor": speaker}
    typed = draft_case(place.actor, place.automation, scenario)
    was, now = _first(case), _first(typed)
    gone = was.context.keys() - now.context.keys()
    values = {key: v for key, v in now.context.items() if not same(was.context.get(key), v)}

    def varied(given: Input) -> Input:
        context = {key: value for key, value in given.context.items() if key not in gone} | values
        return replace(given, context=context, actor=given.actor if is_same else now.actor)

    speakers = [(a.id, a.roles or ()) for a in (was.actor or Actor(), now.actor or Actor())]
    is_same = speakers[0] == speakers[1]
    mocks = [list(map(mock_document, side.mocks)) for side in (case, typed)]
    modified = replace(
        case,
        steps=tuple(replace(step, input=varied(step.input)) for step in case.steps),
        mocks=case.mocks if mocks[0] == mocks[1] else typed.mocks,
        as_of=typed.as_of,
    )
    for at, step in enumerate(case.steps, 1):
        if (message := _edited(form.get(f"message.{at}"), step.input.message or "")) is not None:
            modified = saying(modified, message, at)
    return modified


def _test(place: Place, case: Case, result: CaseResult) -> dict[str, str]:
    """The test that the conversation would make, or why it makes none. Nothing is said again."""
    if not place.can_edit or result.verdict in (Verdict.ERROR, Verdict.SKIPPED):
        return {}
    try:
        test = conversation_as_test(place.loaded, case, result, case.case_id)
    except ProblemsError as refusal:
        return {"no_test": refusal.problems[0].message}
    return {"test": pack(case_document(test))}


@in_place
@require_POST
def keep_test(request: HttpRequest, place: Place) -> HttpResponse:
    require_assistant(place)
    form = request.POST
    place.require(Right.EDIT)
    source = get_case(place.actor, place.automation, form.get("case", ""))
    document = carried(form.get("document", ""), dict) | {"caseId": case_name(form.get("name", ""))}
    test = draft_case(place.actor, place.automation, document)
    saved = add_test(place.actor, place.automation, test, "saved", [source.file])
    return _kept(f"Saved {saved.case_id} in {saved.path}")


@in_place
@require_POST
def keep_variant(request: HttpRequest, place: Place) -> HttpResponse:
    require_assistant(place)
    form = request.POST
    place.require(Right.EDIT)
    name, text = form.get("name", "").strip(), form.get("instructions", "").replace("\r\n", "\n")
    environment = choose_environment(place.loaded, form.get("env"))
    save_variant(place.actor, place.automation, name, text, form.get("like"), environment)
    return _kept(f"Saved the variant {name}")


def _kept(message: str) -> HttpResponse:
    """The comparison stays, since there may be more of it to keep."""
    return events({"close-dialog": True, "refresh": True, "toast": {"message": message}})
