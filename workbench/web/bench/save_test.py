"""Save as test: tick what matters in a sandbox run, and it becomes a case."""

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.models import Automation
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.sandbox_run import draft_case
from workbench.apps.runs.services.save_as_test import SavedCase, save_as_test
from workbench.apps.runs.services.start_run import start_run
from workbench.core.formats.documents import case_document
from workbench.core.language.codec import pack
from workbench.core.model.cases import AiMock, Case
from workbench.core.model.problems import ProblemsError
from workbench.core.model.results import CaseResult, Verdict
from workbench.core.testing.capture import Picks, default_picks
from workbench.web.answers import events, go_to
from workbench.web.outcome import KeyValue, key_values, live_answers, present
from workbench.web.place import Place, in_place, require_sandbox, result_url
from workbench.web.scenario.sheet import carried


class SaveForm(msgspec.Struct, frozen=True):
    document: str
    revision: int
    values: list[KeyValue]
    rules: list[str]
    calls: list[str]
    idle_rules: list[str]
    idle_actions: list[str]
    ticked: Picks
    errors: list[str]


def ran_context(place: Place, case: Case, result: CaseResult, revision: int) -> dict[str, object]:
    """What a page shows of a sandbox run: how it went, and the form that saves it."""
    outcome, save = present(place.loaded, result), _save_form(place, case, result, revision)
    return {"place": place, "project": place.project, "outcome": outcome, "save": save}


def _save_form(place: Place, case: Case, result: CaseResult, revision: int) -> SaveForm | None:
    observed = result.observed
    if observed is None or result.verdict is Verdict.ERROR or not place.can_edit:
        return None
    reach = place.loaded.reach(case.automation)
    calls = list(dict.fromkeys(call.name for call in observed.calls))
    return SaveForm(
        document=pack(case_document(_as_answered(case, result))),
        revision=revision,
        values=sorted(key_values(observed), key=lambda each: not each.writer),
        rules=list(dict.fromkeys(observed.rules)),
        calls=calls,
        idle_rules=[name for name in reach.rules if name not in observed.rules],
        idle_actions=[n for n in reach.automations if n in place.loaded.actions and n not in calls],
        ticked=default_picks(observed),
        errors=observed.errors,
    )


def _as_answered(case: Case, result: CaseResult) -> Case:
    """Live answers become mocks: asked again, the AI might not say what the person saw."""
    said = (AiMock(e.key, e.matches, e.question, times=1) for e in live_answers(result))
    return msgspec.structs.replace(case, mocks=(*case.mocks, *said), allow_live_ai=False)


@in_place
@require_POST
def save_test(request: HttpRequest, place: Place) -> HttpResponse:
    require_sandbox(place)
    form = request.POST
    place.require(Right.EDIT)
    case = draft_case(place.actor, place.automation, carried(form.get("document", ""), dict))
    keys, rules, calls = (tuple(form.getlist(name)) for name in ("key", "rule", "call"))
    if not (keys or rules or calls or "failed" in form):
        raise Invalid("Tick at least one thing to check. A test that checks nothing never passes.")
    saved = save_as_test(
        place.actor,
        place.automation,
        case,
        form.get("case-id", "").strip(),
        Picks(keys=keys, rules=rules, calls=calls),
        carried(form.get("revision", ""), int),
    )
    place.run_case(saved.case_id, form.get("env"))
    return show_saved(place, saved)


def run_saved(
    request: HttpRequest, actor: Actor, automation: Automation, case_id: str, path: str
) -> HttpResponse:
    """From a page outside the workbench: run a case that was just saved, and go to its result."""
    said = f"Saved {case_id} in {path}"
    try:
        start_run(actor, automation.project, automation, RunRequest(cases=(case_id,)))
    except ProblemsError:
        said += ". It can run once the problems in the other cases are fixed."
    messages.success(request, said)
    return go_to(request, result_url(automation.project, automation.name, case_id))


def show_saved(place: Place, saved: SavedCase) -> HttpResponse:
    return events(
        {
            "close-dialog": True,
            "toast": {"message": f"Saved {saved.case_id} in {saved.path}"},
            "navigate": {"url": place.url(tab="tests", case=saved.case_id, panel="result")},
        }
    )
