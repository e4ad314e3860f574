"""Live executions of released rule sets, and cases copied from them."""

from collections import Counter
from datetime import datetime
from typing import Any
from uuid import UUID

from drf_spectacular.utils import OpenApiParameter
from msgspec import UNSET, UnsetType
from rest_framework.response import Response

from workbench.api.execution_bodies import LiveCall, LiveCallById, read_call
from workbench.api.openapi import EitherShape
from workbench.api.views import PAGING, ApiView, operation
from workbench.api.wire import Wire
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.executions import models, queries
from workbench.apps.executions.inputs import LiveInput
from workbench.apps.executions.references import Referent
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.cancel_execution import cancel_execution
from workbench.apps.executions.services.copy_case import copy_case
from workbench.apps.executions.services.execute import execute, execute_all
from workbench.apps.executions.services.resume_execution import resume_execution
from workbench.apps.operations.services.erase_executions import erase_by_reference, erase_execution
from workbench.apps.projects.erasure import Erasure
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_automation, once_called
from workbench.apps.projects.snapshots import snapshot_of
from workbench.core.formats.documents import case_document
from workbench.core.model.project import ParsedProject
from workbench.core.yaml.writing import dump_yaml
from workbench.infra.fields import storable

_KEY = OpenApiParameter(
    "Idempotency-Key", str, "header", description="A retry with it does no effect twice."
)
_FILTERS = [OpenApiParameter(name, str) for name in ("automation", "environment", "status")]
_REFERENCE = OpenApiParameter("reference", str, description="The whole of it, exactly.")
_REFUSED = "refused"
# Any other is a 500. Not 502 or 503: proxies send those requests again, and replace the body.
_HTTP_STATUS: dict[str, int] = {
    models.Status.COMPLETED: 200,
    models.Status.WAITING: 202,
    models.Status.RUNNING: 202,
    models.Status.FAILED: 422,
    models.Status.ERASED: 410,
    _REFUSED: 422,
}
_OUTCOMES = {
    200: "Its status is `completed`.",
    202: "It is `waiting` or `running`, so nothing is decided yet.",
    410: "It has been `erased`, and nothing was done again.",
    422: "It `failed`. See `errors`.",
    500: "The rules came to no end, and effects may have happened. See `status` and `errors`.",
}


class StepAnswer(Wire, frozen=True):
    """A person's answer to a human step. `step` is that of the execution's `waiting`. The outputs
    are merged into the context."""

    step: int
    outputs: dict[str, Any] = {}


class Output(Wire, frozen=True):
    type: str
    description: str
    required: bool
    values: list[Any] | None
    min: Any
    max: Any


class HumanStep(Wire, frozen=True):
    """The question that an execution waits on. If it declares `outputs`, an answer must keep to
    them. None counts after `expiresAt`."""

    step: int
    name: str
    prompt: str
    outputs: dict[str, Output] | UnsetType = UNSET
    expires_at: datetime | UnsetType = UNSET

    @classmethod
    def of(cls, execution: models.Execution) -> "HumanStep | None":
        if (step := queries.waiting_step(execution)) is None:
            return None
        released = snapshot_of(execution.release.revision).definitions
        declared = released.reach(execution.name).answers.get(step.name, {})
        outputs = {key: Output.copy_of(each) for key, each in declared.items()}
        return cls(step.step, step.name, step.prompt, outputs or UNSET, execution.due_at or UNSET)


class Execution(Wire, frozen=True):
    """A live execution. Unless the status is `completed`, the context is only as far as it got.
    If the rule set declares outputs, the context holds only those."""

    id: UUID
    reference: str | None
    status: models.Status
    context: dict[str, Any]
    errors: list[str]
    warnings: list[str]
    waiting: HumanStep | None
    rules: list[str]
    automation: str
    environment: str
    release: int
    started_by: str
    started_at: datetime
    finished_at: datetime | None
    url: str

    @classmethod
    def of(cls, view: ApiView, execution: models.Execution) -> "Execution":
        return _Shown(view)(execution)


class _Shown:
    """Makes executions into answers, and works out once what those of one request share."""

    def __init__(self, view: ApiView) -> None:
        self._site = view.link("/").removesuffix("/")
        self._may_read = Right.READ in view.actor.ceiling
        self._released: dict[int, ParsedProject] = {}

    def __call__(self, execution: models.Execution) -> Execution:
        observed = execution.observed
        return Execution(
            id=execution.id,
            reference=execution.reference,
            status=models.Status(execution.status),
            context=self._answer(execution, observed.context if observed else execution.input),
            errors=execution.errors,
            warnings=observed.warnings if observed else [],
            waiting=HumanStep.of(execution),
            rules=observed.rules if observed else [],
            automation=execution.name,
            environment=execution.environment,
            release=execution.release.number,
            started_by=execution.started_by.username,
            started_at=execution.created_at,
            finished_at=execution.finished_at,
            url=self._site + execution.path,
        )

    def _answer(self, execution: models.Execution, context: dict[str, Any]) -> dict[str, Any]:
        if (release := execution.release_id) not in self._released:
            self._released[release] = snapshot_of(execution.release.revision).definitions
        if ruleset := self._released[release].rulesets.get(execution.name):
            return ruleset.answer(context)
        # It can no longer be read, so there is no telling which keys were meant for callers.
        return context if self._may_read else {}


class RefusedInput(Wire, frozen=True):
    """An item of a list that could not become an execution. Nothing of it is stored or counted."""

    id: None
    status: str
    errors: list[str]


class ExecutionList(Wire, frozen=True):
    """A result for each input, in their order. One that could not become an execution has only a
    null `id`, the status `refused` and its `errors`. `counts` has each status that occurs. The
    HTTP status is the highest that any would have had alone, with 422 for a refused one."""

    total: int
    counts: dict[str, int]
    results: list[Execution]


_ONE_OR_LIST = EitherShape(Execution, ExecutionList)


class ExecutionPage(Wire, frozen=True):
    """A page of live executions. `monthlyCount` is of this calendar month in UTC, whatever the
    filters."""

    results: list[Execution]
    next: str | None
    monthly_count: int


class ReferenceToErase(Wire, frozen=True):
    reference: str | None = None


class ExecuteView(ApiView):
    @operation(
        "execute", body=LiveCallById, answer=_ONE_OR_LIST, outcomes=_OUTCOMES, parameters=[_KEY]
    )
    def post(self, automation: Automation) -> Response:
        """Run what is released in an environment, for real. 200 only if all of it completed."""
        call, inputs = read_call(self.request, LiveCallById)
        return _execute(self, automation, call.environment, inputs)


class ExecuteByNameView(ApiView):
    @operation(
        "executeByName", body=LiveCall, answer=_ONE_OR_LIST, outcomes=_OUTCOMES, parameters=[_KEY]
    )
    def post(self, automation: Automation) -> Response:
        """Run the rule set of that name in the release that the environment serves, for real."""
        environment = self.kwargs["environment"]
        return _execute(self, automation, environment, read_call(self.request, LiveCall)[1])


def _execute(
    view: ApiView,
    automation: Automation,
    environment: str,
    given: LiveInput | list[LiveInput | Invalid],
) -> Response:
    if (key := view.request.headers.get(_KEY.name)) == "":
        raise Invalid("The Idempotency-Key is empty, so it would guard no retry. Give it a value.")
    actor, key = view.actor, key or ""
    if isinstance(given, LiveInput):
        one = execute(actor, automation, environment, given.context, key, given.reference)
        return _outcome(view, one)
    shown = _Shown(view)
    results: list[Any] = [
        RefusedInput(None, _REFUSED, [f"inputs[{at}]: {each.message}"])
        if isinstance(each, Invalid)
        else shown(each)
        for at, each in enumerate(execute_all(actor, automation, environment, given, key))
    ]
    counts = Counter(str(each.status) for each in results)
    status = max(_HTTP_STATUS.get(each, 500) for each in counts)
    return Response(ExecutionList(len(results), dict(counts), results), status)


class ExecutionsView(ApiView):
    @operation("listExecutions", parameters=[*_FILTERS, _REFERENCE, *PAGING])
    def get(self, project: Project) -> ExecutionPage:
        """The project's live executions, newest first. An execute-only key gives a `reference`."""
        actor, query = self.actor, self.request.query_params
        named, environment, status = (storable(query.get(each.name, "")) for each in _FILTERS)
        if status and status not in models.Status.values:
            raise Invalid(f"status must be one of: {', '.join(models.Status.values)}.")
        if (reference := query.get(_REFERENCE.name)) == "":
            raise Invalid("The reference is empty. Give it a value, or leave it out to list all.")
        may_read = Right.READ in actor.ceiling
        if named and may_read and not once_called(actor, project, named):
            get_automation(actor, project, named)  # which says why not
        found = queries.list_executions(actor, project, None, environment, status, reference)
        found = found.filter(queries.called(project, named)) if named else found
        page = self.page(found, _Shown(self))
        return ExecutionPage(page.results, page.next, queries.monthly_count(actor, project))

    @operation("eraseByReference", parameters=[_REFERENCE])
    def delete(self, project: Project, body: ReferenceToErase) -> Erasure:
        """Erase all that have a reference. Sent as `{"reference"}`, it is in no proxy's log."""
        query = self.request.query_params
        given = query.getlist(_REFERENCE.name) + [body.reference] * (body.reference is not None)
        if len(given) > 1 or query.keys() - {_REFERENCE.name}:
            raise Invalid("Give one reference, and no other filter. Nothing was erased.")
        return erase_by_reference(self.actor, project, "".join(map(str, given)))


class ExecutionView(ApiView):
    @operation("getExecution")
    def get(self, execution: models.Execution) -> Execution:
        """One execution. An execute-only key reads those that it started."""
        return Execution.of(self, execution)

    @operation("eraseExecution")
    def delete(self, execution: models.Execution) -> Erasure:
        """Erase its input, outputs, reference and journal. It still counts, and is still listed."""
        return erase_execution(self.actor, execution)


class AnswerView(ApiView):
    @operation("answerStep", answer=Execution, outcomes=_OUTCOMES)
    def post(self, execution: models.Execution, body: StepAnswer) -> Response:
        """Answer the human step that it waits at, and go on. An execute-only key may not."""
        return _outcome(self, answer_step(self.actor, execution, body.outputs, body.step))


class ResumeView(ApiView):
    @operation("resumeExecution", answer=Execution, outcomes=_OUTCOMES)
    def post(self, execution: models.Execution) -> Response:
        """Go on with a stalled execution. Any other is given back as it is."""
        return _outcome(self, resume_execution(self.actor, execution))


class CancelExecutionView(ApiView):
    @operation("cancelExecution")
    def post(self, execution: models.Execution) -> Execution:
        """End one that is waiting or stalled. What it has done stays done."""
        return Execution.of(self, cancel_execution(self.actor, execution))


def _outcome(view: ApiView, execution: models.Execution) -> Response:
    status = _HTTP_STATUS.get(execution.status, 500)
    location = view.link(f"/api/v1/executions/{execution.pk}")
    return Response(Execution.of(view, execution), status, headers={"Location": location})


class CopyRequest(Wire, frozen=True):
    """A request to make a case of what really happened. `automation` names the assistant that a
    transcript's case is for."""

    reference: str
    suite: str = "saved"
    case_id: str | None = None
    automation: str | None = None
    dry_run: bool = False


class CopiedCase(Wire, frozen=True):
    source: Referent
    project: str
    automation: str
    case_id: str
    path: str
    revision: int | None
    case: dict[str, Any]
    yaml: str


class CopiesView(ApiView):
    @operation("copyCase", answer=CopiedCase, status=201)
    def post(self, project: Project, body: CopyRequest) -> Response:
        """Add a case from an execution, a transcript or a chat. `dryRun` only gives it, as 200."""
        copy = copy_case(
            self.actor,
            project,
            body.reference,
            body.suite,
            case_id=body.case_id,
            assistant=body.automation,
            dry_run=body.dry_run,
        )
        case, document = copy.copied.case, case_document(copy.copied.case)
        answer = CopiedCase(
            source=copy.copied.source,
            project=project.name,
            automation=case.automation,
            case_id=case.case_id,
            path=copy.path,
            revision=copy.revision,
            case=document,
            yaml=dump_yaml(document),
        )
        return Response(answer, 200 if body.dry_run else 201)
