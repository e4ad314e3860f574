"""Reading test runs, and waiting for one."""

import time
from uuid import UUID

from django.db.models import QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import memberships, require, unseen
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import as_id
from workbench.apps.runs.models import ActionRun, TestRun


def get_run(actor: Actor, run_id: UUID | str) -> TestRun:
    visible = _runs().filter(project__in=memberships(actor).values("project"))
    run = visible.filter(pk=as_id(run_id)).first()
    if run is None:
        raise unseen("run")
    require_reader(actor, run)
    return run


def list_runs(
    actor: Actor, project: Project, automation: Automation | None = None
) -> QuerySet[TestRun]:
    """Newest first. An automation's runs include those of the whole project."""
    require(actor, project, Right.READ, automation)
    runs = _runs().filter(project=project).order_by("-created_at", "pk")
    if actor.scope:
        return runs.filter(automation=automation)
    return runs.filter(targets__automation=automation) if automation else runs


def require_reader(actor: Actor, run: TestRun) -> None:
    require(actor, run.project, Right.READ, run.automation)


def _runs() -> QuerySet[TestRun]:
    related = TestRun.objects.select_related("project", "automation", "revision", "started_by")
    return related.defer("revision__changed")


_POLL_SECONDS = 0.05


def wait_for(run: TestRun | ActionRun, seconds: float) -> None:
    """Read the run again until it has ended, or the time is up."""
    deadline = time.monotonic() + seconds
    run.refresh_from_db()
    while run.is_active and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        run.refresh_from_db()
