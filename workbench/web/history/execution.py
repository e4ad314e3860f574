"""One live execution: what happened, the answer that it waits for, and Save as test."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.rights import Right
from workbench.apps.executions.impact import DECIDED
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.queries import get_execution, waiting_step
from workbench.apps.executions.references import case_id_of
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.cancel_execution import cancel_execution
from workbench.apps.executions.services.copy_case import copy_case
from workbench.apps.executions.services.resume_execution import resume_execution
from workbench.apps.projects.access import require, rights_in
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import start_run
from workbench.core.language.values import flatten
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import Project as Definitions
from workbench.core.model.results import CaseResult, Verdict
from workbench.core.rules.questions import Question, questions_of
from workbench.web.access import actor_of, page
from workbench.web.answers import go_to
from workbench.web.history.answer_form import answer_field, read_answer
from workbench.web.history.lines import case_url, lines_of
from workbench.web.named import whole
from workbench.web.outcome import KeyValue, Presented, key_values, present


@page
@require_GET
def execution_page(request: HttpRequest, execution_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    execution = get_execution(actor, execution_id)
    rights = rights_in(actor, execution.project)
    [line] = lines_of([execution], Right.EDIT in rights)
    questions, observed = _questions(execution), execution.observed
    context = {
        "project": execution.project,
        "execution": execution,
        "outcome": _outcome(execution) if execution.status in DECIDED else None,
        "given": [KeyValue(key, value, "") for key, value in flatten(execution.input).items()],
        "so_far": [each for each in key_values(observed) if each.writer] if observed else [],
        "effects": list(execution.effects.select_related("answered_by").order_by("step")),
        "waiting": waiting_step(execution),
        "fields": [answer_field(each) for each in questions if each.is_open],
        "other_fields": [answer_field(each) for each in questions if not each.is_open],
        "can_execute": Right.EXECUTE in rights,
        "can_cancel": execution.status in (Status.WAITING, Status.STALLED),
        "can_save": line.can_save,
        "saved": line.saved,
    }
    return render(request, "history/execution.html", context)


@page
@require_POST
def answer(request: HttpRequest, execution_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    execution = get_execution(actor, execution_id)
    require(actor, execution.project, Right.ANSWER, execution.automation)
    step = whole(request.POST.get("step")) or 0
    # An answer to an earlier question is for the service to refuse, whatever is in it.
    questions = _questions(execution) if step == execution.waiting_step else []
    outputs = read_answer(request.POST, questions, _released(execution).zone)
    return go_to(request, answer_step(actor, execution, outputs, step).path)


@page
@require_POST
def cancel(request: HttpRequest, execution_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    return go_to(request, cancel_execution(actor, get_execution(actor, execution_id)).path)


@page
@require_POST
def resume(request: HttpRequest, execution_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    return go_to(request, resume_execution(actor, get_execution(actor, execution_id)).path)


@page
@require_POST
def save(request: HttpRequest, execution_id: UUID) -> HttpResponse:
    """A second click leads to the case that the first one made."""
    actor = actor_of(request)
    execution = get_execution(actor, execution_id)
    project, automation, case_id = execution.project, execution.automation, case_id_of(execution)
    require(actor, project, Right.EDIT, automation)
    if not automation.cases.filter(case_id=case_id).exists():
        said = f"Saved {case_id} in {copy_case(actor, project, str(execution.pk)).path}"
        try:
            start_run(actor, project, automation, RunRequest(cases=(case_id,)))
        except ProblemsError:
            said += ". It can run once the problems in the other cases are fixed."
        messages.success(request, said)
    return go_to(request, case_url(execution))


def _released(execution: Execution) -> Definitions:
    return snapshot_of(execution.release.revision).definitions


def _questions(execution: Execution) -> list[Question]:
    if (waiting := waiting_step(execution)) is None:
        return []
    context = execution.observed.context if execution.observed else execution.input
    return questions_of(_released(execution), execution.automation.name, waiting.name, context)


def _outcome(execution: Execution) -> Presented:
    """It was judged against nothing, so the page shows no verdict, as for a sandbox run."""
    result = CaseResult(
        automation=execution.automation.name,
        suite="",
        case_id="",
        tags=(),
        file="",
        line=0,
        verdict=Verdict.INCOMPLETE,
        message="",
        observed=execution.observed,
    )
    return present(_released(execution), result)
