"""One run of an action, for a person's key."""

from datetime import datetime
from typing import Any
from uuid import UUID

from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Wire
from workbench.apps.projects.models import Automation
from workbench.apps.runs import models
from workbench.apps.runs.queries.runs import newest_first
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
        return cls.copy_of(
            run,
            automation=run.automation.name,
            dry_run=run.dry,
            revision=run.revision.number,
            suggestion=run.suggestion_id,
            started_by=run.started_by.username,
            started_at=run.created_at,
            observed=run.observed.report() if run.observed else None,
        )


class ActionRunsView(ApiView):
    @operation("listActionRuns")
    def get(self, automation: Automation) -> Page[ActionRun]:
        """The single runs of this automation, newest first."""
        return self.page(
            newest_first(models.ActionRun, self.actor, automation.project, automation), ActionRun.of
        )

    @operation("runAction", status=202)
    def post(self, automation: Automation, body: NewActionRun) -> ActionRun:
        """Run an action once. An AI key gets 403: it can only suggest a test."""
        run = run_action(
            self.actor, automation, body.inputs, body.dry_run, body.environment, body.confirm
        )
        self.headers["Location"] = self.link(f"/api/v1/action-runs/{run.pk}")
        return ActionRun.of(run)


class ActionRunView(ApiView):
    @operation("getActionRun")
    def get(self, run: models.ActionRun) -> ActionRun:
        """One run of an action. Ask again while it is `queued` or `running`."""
        return ActionRun.of(run)
