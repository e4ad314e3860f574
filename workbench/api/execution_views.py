"""Live executions of released rule sets, Impact on them, and cases copied from them."""

from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from drf_spectacular.utils import OpenApiParameter
from msgspec import UNSET, UnsetType
from rest_framework.response import Response

from workbench.api.views import PAGING, ApiView, operation
from workbench.api.wire import Wire, whole_number
from workbench.apps.accounts.errors import Invalid
from workbench.apps.executions import models, queries
from workbench.apps.executions.impact import MOST, RECENT, Replay, impact
from workbench.apps.executions.references import Referent
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.cancel_execution import cancel_execution
from workbench.apps.executions.services.copy_case import copy_case
from workbench.apps.executions.services.execute import execute
from workbench.apps.executions.services.resume_execution import resume_execution
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_automation
from workbench.apps.projects.snapshots import snapshot_of
from workbench.core.formats.documents import case_document
from workbench.core.testing.impact import Ending
from workbench.core.yaml.writing import dump_yaml
from workbench.infra.fields import storable

_KEY = OpenApiParameter(
    "Idempotency-Key", str, "header", description="A retry with it does no effect twice."
)
_LAST_REVISION = 2**31 - 1
_FILTERS = [OpenApiParameter(name, str) for name in ("automation", "environment", "status")]
# Any other is a 500. Not 502 or 503: proxies send those requests again, and replace the body.
_HTTP_STATUS: dict[str, int] = {
    models.Status.COMPLETED: 200,
    models.Status.WAITING: 202,
    models.Status.RUNNING: 202,
    models.Status.FAILED: 422,
}
_OUTCOMES = {
    200: "Its status is `completed`.",
    202: "It is `waiting` or `running`, so nothing is decided yet.",
    422: "It `failed`. See `errors`.",
    500: "The rules came to no end, and effects may have happened. See `status` and `errors`.",
}


class NewExecution(Wire, frozen=True):
    environment: str
    context: dict[str, Any] = {}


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
        declared = released.reach(execution.automation.name).answers.get(step.name, {})
        outputs = {key: Output.copy_of(each) for key, each in declared.items()}
        return cls(step.step, step.name, step.prompt, outputs or UNSET, execution.due_at or UNSET)


class Execution(Wire, frozen=True):
    """A live execution. Unless the status is `completed`, the context is only as far as it got."""

    id: UUID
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
        observed = execution.observed
        return cls.copy_of(
            execution,
            status=models.Status(execution.status),
            context=observed.context if observed else execution.input,
            warnings=observed.warnings if observed else [],
            waiting=HumanStep.of(execution),
            rules=observed.rules if observed else [],
            automation=execution.automation.name,
            release=execution.release.number,
            started_by=execution.started_by.username,
            started_at=execution.created_at,
            url=view.link(execution.path),
        )


class ExecutionPage(Wire, frozen=True):
    """A page of live executions. `monthlyCount` is of this calendar month in UTC, whatever the
    filters."""

    results: list[Execution]
    next: str | None
    monthly_count: int


class ExecuteView(ApiView):
    @operation("execute", answer=Execution, outcomes=_OUTCOMES, parameters=[_KEY])
    def post(self, automation: Automation, body: NewExecution) -> Response:
        """Run what is released in an environment, for real. 200 only if it completed."""
        if (key := self.request.headers.get(_KEY.name)) == "":
            raise Invalid(
                "The Idempotency-Key is empty, so it would guard no retry. Give it a value."
            )
        execution = execute(self.actor, automation, body.environment, body.context, key or "")
        return _outcome(self, execution)


class ExecutionsView(ApiView):
    @operation("listExecutions", parameters=[*_FILTERS, *PAGING])
    def get(self, project: Project) -> ExecutionPage:
        """The project's live executions, newest first."""
        actor, query = self.actor, self.request.query_params
        named, environment, status = (storable(query.get(each.name, "")) for each in _FILTERS)
        if status and status not in models.Status.values:
            raise Invalid(f"status must be one of: {', '.join(models.Status.values)}.")
        automation = get_automation(actor, project, named) if named else None
        found = queries.list_executions(actor, project, automation, environment, status)
        page = self.page(found, partial(Execution.of, self))
        return ExecutionPage(page.results, page.next, queries.monthly_count(actor, project))


class ExecutionView(ApiView):
    @operation("getExecution")
    def get(self, execution: models.Execution) -> Execution:
        """One execution. An execute-only key reads those that it started."""
        return Execution.of(self, execution)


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


class ImpactCounts(Wire, frozen=True):
    replayed: int
    same: int
    different: int
    cannot_tell: int


class ImpactOnOne(Wire, frozen=True):
    id: str
    url: str
    environment: str
    release: int
    created_at: datetime
    ending: Ending
    reason: str | None
    changes: list[dict[str, Any]]

    @classmethod
    def of(cls, view: ApiView, replay: Replay) -> "ImpactOnOne":
        execution, replayed = replay.execution, replay.replayed
        changes = [{"path": c.path, "before": c.before, "after": c.after} for c in replayed.changes]
        return cls.copy_of(
            execution,
            id=str(execution.pk),
            url=view.link(execution.path),
            release=execution.release.number,
            ending=replayed.ending,
            reason=replayed.reason or None,
            changes=changes,
        )


class ImpactReport(Wire, frozen=True):
    """The real decisions that a draft would change. `total` counts every execution, and
    `executions` has the latest of them."""

    revision: int
    total: int
    counts: ImpactCounts
    executions: list[ImpactOnOne]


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


class ImpactView(ApiView):
    @operation(
        "getImpact",
        parameters=[
            OpenApiParameter("revision", int, description="By default, the draft."),
            OpenApiParameter("environment", str),
            OpenApiParameter("limit", int, description=f"{RECENT} by default, {MOST} at most."),
        ],
    )
    def get(self, automation: Automation) -> ImpactReport:
        """Replay the latest live executions against the draft. Nothing real is called."""
        actor, query = self.actor, self.request.query_params
        given = query.get("revision")
        revision = None if given is None else whole_number(given, "revision", 1, _LAST_REVISION)
        limit = whole_number(query.get("limit", str(RECENT)), "limit", 1, MOST)
        found = impact(actor, automation, revision, query.get("environment"), limit)
        counts = ImpactCounts(
            replayed=len(found.replays),
            same=len(found.ending(Ending.SAME)),
            different=len(found.ending(Ending.DIFFERENT)),
            cannot_tell=len(found.ending(Ending.CANNOT_TELL)),
        )
        executions = [ImpactOnOne.of(self, each) for each in found.replays]
        return ImpactReport(found.revision, found.total, counts, executions)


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
