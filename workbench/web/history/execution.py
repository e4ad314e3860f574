"""One live execution: what happened, the form that answers its human step, and Save as test."""

import re
from datetime import tzinfo

import msgspec
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.executions.models import DECIDED, Execution, Status
from workbench.apps.executions.queries import waiting_step
from workbench.apps.executions.references import case_id_of
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.cancel_execution import cancel_execution
from workbench.apps.executions.services.copy_case import copy_case
from workbench.apps.executions.services.resume_execution import resume_execution
from workbench.apps.projects.access import require, rights_in
from workbench.apps.projects.erasure import copies_of
from workbench.apps.projects.snapshots import snapshot_of
from workbench.core.faults import BadValue
from workbench.core.language.keys import read, write
from workbench.core.language.values import Context, Value, ValueType, as_text, flatten, show
from workbench.core.model.fields import Field, conform
from workbench.core.model.project import ParsedProject
from workbench.core.rules.questions import AskedValue, questions_of
from workbench.core.yaml.nodes import parse_value
from workbench.web.access import of_execution
from workbench.web.answers import go_to
from workbench.web.bench.save_test import run_saved
from workbench.web.forms import whole
from workbench.web.history.lines import case_url, lines_of
from workbench.web.outcome import KeyValue, Presented, key_values, present_unjudged

_CONTROLS: dict[ValueType | None, str] = {
    ValueType.NUMBER: "number",
    ValueType.DATE: "date",
    ValueType.DATE_TIME: "datetime-local",
}
_WRITTEN_AS: dict[ValueType | None, str] = {
    ValueType.LIST: "A list, such as [a, b].",
    ValueType.OBJECT: "Names and values, such as {a: 1}.",
    None: "A number, true, false or text.",
}


class AnswerField(msgspec.Struct, frozen=True):
    name: str
    label: str
    hint: str
    control: str
    choices: tuple[tuple[str, str], ...]
    options: tuple[str, ...]
    suggested: tuple[Value, ...]
    is_required: bool


def _limit_of(field: Field | None) -> str:
    if field and field.each:
        among = f", one of {show(field.each.values)[1:-1]}" if field.each.values else ""
        return f"Each item is of the type {field.each.type_name}{among}."
    return "A whole number." if field and field.whole else ""


def answer_field(question: AskedValue) -> AnswerField:
    field = question.field
    kind = field.type if field else None
    now = "" if question.held is None else f"Now {show(question.held, 80)}."
    hints = (field.description if field else "", now, _WRITTEN_AS.get(kind, ""), _limit_of(field))
    allowed = field.values if field and kind is not ValueType.LIST else None
    return AnswerField(
        _name(question),
        _label(question.key),
        " ".join(filter(None, hints)),
        _CONTROLS.get(kind, "text"),
        (("true", "Yes"), ("false", "No")) if kind is ValueType.BOOLEAN else (),
        tuple(map(as_text, allowed or ())),
        question.compared_with,
        _is_required(question),
    )


def read_answer(form: QueryDict, questions: list[AskedValue], zone: tzinfo) -> Context:
    """A field that is left empty is left out, so its key stays as it was."""
    outputs: Context = {}
    for question in questions:
        if text := form.get(_name(question), "").strip():
            try:
                write(outputs, question.key, _value(question, text, zone))
            except BadValue as fault:
                raise Invalid(f"{_label(question.key)}: {fault}.") from None
    blank = [each for each in questions if each.is_open and read(outputs, each.key) is None]
    says_nothing = len(blank) == sum(each.is_open for each in questions)
    wanted = [
        _label(each.key)
        for each in blank
        if _is_required(each) or (says_nothing and not each.is_declared)
    ]
    if wanted:
        raise Invalid(f"The rules need an answer to go on. Fill in: {', '.join(wanted)}.")
    return outputs


def _is_required(question: AskedValue) -> bool:
    """Rules take a blank yes or no, or a blank verdict, for a refusal that nobody gave."""
    field = question.field
    if not question.is_open or field is None:
        return False
    if question.is_declared:
        return field.required or field.type is ValueType.BOOLEAN
    return field.type is ValueType.BOOLEAN or bool(field.values or question.compared_with)


def _value(question: AskedValue, text: str, zone: tzinfo) -> Value:
    field = question.field
    held = {"answer": parse_value(text) if (field and field.type) in _WRITTEN_AS else text}
    if field and (faults := conform(held, {"answer": field}, zone)):
        raise BadValue(faults[0].removeprefix("answer: "))
    return held["answer"]


def _name(question: AskedValue) -> str:
    return f"answer.{question.key}"


def _label(key: str) -> str:
    """`managerApproved` reads as "Manager approved"."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[._-]+", " ", key).strip().capitalize()


@of_execution
@require_GET
def execution_page(request: HttpRequest, actor: Actor, execution: Execution) -> HttpResponse:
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
        "can_erase": Right.EDIT in rights and not execution.is_erased,
        "copies": copies_of(execution.project, [execution.pk]) if execution.is_erased else [],
        "can_save": line.can_save,
        "saved": line.saved,
    }
    return render(request, "history/execution.html", context)


@of_execution
@require_POST
def answer(request: HttpRequest, actor: Actor, execution: Execution) -> HttpResponse:
    require(actor, execution.project, Right.ANSWER, execution.automation)
    step = whole(request.POST.get("step")) or 0
    # An answer to an earlier question is for the service to refuse, whatever is in it.
    questions = _questions(execution) if step == execution.waiting_step else []
    outputs = read_answer(request.POST, questions, _released(execution).zone)
    return go_to(request, answer_step(actor, execution, outputs, step).path)


@of_execution
@require_POST
def cancel(request: HttpRequest, actor: Actor, execution: Execution) -> HttpResponse:
    return go_to(request, cancel_execution(actor, execution).path)


@of_execution
@require_POST
def resume(request: HttpRequest, actor: Actor, execution: Execution) -> HttpResponse:
    return go_to(request, resume_execution(actor, execution).path)


@of_execution
@require_POST
def save(request: HttpRequest, actor: Actor, execution: Execution) -> HttpResponse:
    """A second click leads to the case that the first one made."""
    project, automation, case_id = execution.project, execution.automation, case_id_of(execution)
    require(actor, project, Right.EDIT, automation)
    if automation.cases.filter(case_id=case_id).exists():
        return go_to(request, case_url(execution))
    path = copy_case(actor, project, str(execution.pk)).path
    return run_saved(request, actor, automation, case_id, path)


def _released(execution: Execution) -> ParsedProject:
    return snapshot_of(execution.release.revision).definitions


def _questions(execution: Execution) -> list[AskedValue]:
    if (waiting := waiting_step(execution)) is None:
        return []
    context = execution.observed.context if execution.observed else execution.input
    return questions_of(_released(execution), execution.name, waiting.name, context)


def _outcome(execution: Execution) -> Presented:
    return present_unjudged(_released(execution), execution.name, execution.observed)
