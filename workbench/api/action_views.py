"""One run of an action, for a person's key."""

from datetime import datetime
from typing import Any
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of, link_to
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.wire import Wire, body_of
from workbench.apps.projects.queries import get_automation_by_id
from workbench.apps.runs import models
from workbench.apps.runs.queries.action_runs import get_action_run, list_action_runs
from workbench.apps.runs.services.run_action import run_action


class NewActionRun(Wire, frozen=True):
    """A request to run an action. Without `dryRun` the tier decides. `confirm` is the name of an
    irreversible action."""

    inputs: dict[str, Any] = {}
    dry_run: bool | None = None
    environment: str | None = None
    confirm: str = ""


class ActionRun(Wire, frozen=True):
    """One run of an action. `message` says why it could not run. What the action itself did is in
    `observed`."""

    id: UUID
    automation: str
    status: str
    succeeded: bool
    dry_run: bool
    inputs: dict[str, Any]
    environment: str
    revision: int
    content_hash: str
    suggestion: UUID | None
    started_by: str
    started_at: datetime
    finished_at: datetime | None
    message: str
    observed: dict[str, Any] | None

    @classmethod
    def of(cls, run: models.ActionRun) -> "ActionRun":
        return cls(
            id=run.pk,
            automation=run.automation.name,
            status=run.status,
            succeeded=run.succeeded,
            dry_run=run.dry,
            inputs=run.inputs,
            environment=run.environment,
            revision=run.revision.number,
            content_hash=run.content_hash,
            suggestion=run.suggestion_id,
            started_by=run.started_by.username,
            started_at=run.created_at,
            finished_at=run.finished_at,
            message=run.message,
            observed=run.observed.report() if run.observed else None,
        )


class ActionRunsView(APIView):
    @operation("listActionRuns", Page[ActionRun], parameters=PAGING)
    def get(self, request: Request, id: str) -> Response:
        """The single runs of this automation, newest first."""
        actor = actor_of(request)
        automation = get_automation_by_id(actor, id)
        runs, following = page_of(request, list_action_runs(actor, automation.project, automation))
        return Response(Page([ActionRun.of(run) for run in runs], following))

    @operation("runAction", ActionRun, body=NewActionRun, status=202)
    def post(self, request: Request, id: str) -> Response:
        """Run an action once. An AI key gets 403: it can only suggest a test."""
        actor = actor_of(request)
        automation = get_automation_by_id(actor, id)
        new = body_of(request, NewActionRun)
        run = run_action(actor, automation, new.inputs, new.dry_run, new.environment, new.confirm)
        location = link_to(request, f"/api/v1/action-runs/{run.pk}")
        return Response(ActionRun.of(run), 202, headers={"Location": location})


class ActionRunView(APIView):
    @operation("getActionRun", ActionRun)
    def get(self, request: Request, id: str) -> Response:
        """One run of an action. Ask again while it is `queued` or `running`."""
        return Response(ActionRun.of(get_action_run(actor_of(request), id)))
