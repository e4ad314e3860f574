"""Reading test runs, waiting for work to end, and what is alike in reading tries and chats."""

import time
from typing import TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_readable
from workbench.apps.runs.models import ACTIVE, ActionRun, Chat, Target, TestRun

_POLL_SECONDS = 0.05
R = TypeVar("R", TestRun, ActionRun, Chat)


def get_run(actor: Actor, run_id: UUID | str) -> TestRun:
    return get_readable(actor, with_related(TestRun), run_id, "run")


def list_runs(
    actor: Actor, project: Project, automation: Automation | None = None
) -> QuerySet[TestRun]:
    """Newest first. An automation's runs include those of the whole project."""
    if actor.scope or not automation:
        return newest_first(TestRun, actor, project, automation)
    require(actor, project, Right.READ, automation)
    its = Target.objects.filter(automation=automation).values("run")
    runs = with_related(TestRun).filter(project=project, pk__in=its)
    return runs.order_by("-created_at", "pk")


def require_reader(actor: Actor, run: TestRun) -> None:
    require(actor, run.project, Right.READ, run.automation)


def require_plain(run: TestRun, to: str) -> None:
    """For whatever takes a run to have one result for each case, and those to be the draft's."""
    if run.is_comparison:
        message = f"That run compares variants and has many tries of a case, so you cannot {to}."
        raise Conflict(message, code="is-a-comparison")


def with_related(kind: type[R]) -> QuerySet[R]:
    related = kind.objects.select_related("project", "automation", "revision", "started_by")
    return related.defer("revision__changed")


def newest_first(
    kind: type[R], actor: Actor, project: Project, automation: Automation | None = None
) -> QuerySet[R]:
    """The project's, or those that were started for this one automation."""
    require(actor, project, Right.READ, automation)
    rows = with_related(kind).filter(project=project).order_by("-created_at", "pk")
    return rows.filter(automation=automation) if automation else rows


def wait_for(work: Model, seconds: float) -> None:
    """For a run, a job or a back-test: until it has ended or the time is up. Then it is read
    again."""
    deadline = time.monotonic() + seconds
    active = type(work)._default_manager.filter(pk=work.pk, status__in=ACTIVE)
    while time.monotonic() < deadline and active.exists():
        time.sleep(_POLL_SECONDS)
    work.refresh_from_db()
