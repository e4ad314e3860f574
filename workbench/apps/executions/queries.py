"""Reading executions. Each query checks access."""

from uuid import UUID

import msgspec
from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden
from workbench.apps.accounts.rights import OF_ROLE, Right
from workbench.apps.executions.models import Execution, Status
from workbench.apps.projects.access import memberships, require, require_somewhere
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_visible
from workbench.infra.leases import lapsed

RELATED = ("project", "automation", "release__revision", "started_by")


class WaitingStep(msgspec.Struct, frozen=True):
    """Hand `step` back with the answer, so that it cannot land on a later question."""

    execution: Execution
    name: str
    prompt: str
    step: int


def get_execution(actor: Actor, execution_id: UUID | str) -> Execution:
    rows = Execution.objects.select_related(*RELATED)
    execution = get_visible(actor, rows, execution_id, "execution")
    require_sight(actor, execution)
    return execution


def require_sight(actor: Actor, execution: Execution) -> None:
    """A key that may only execute sees what it started, and one that may only answer, any."""
    is_own = actor.key is not None and actor.key.pk == execution.key_id
    enough = [Right.READ, Right.ANSWER, *([Right.EXECUTE] if is_own else [])]
    right = next((each for each in enough if each in actor.ceiling), Right.READ)
    require(actor, execution.project, right, execution.automation)


def list_executions(
    actor: Actor,
    project: Project,
    automation: Automation | None = None,
    environment: str | None = None,
    status: str | None = None,
) -> QuerySet[Execution]:
    """Newest first."""
    require_somewhere(actor, project, Right.READ)
    found = project.executions.select_related(*RELATED).order_by("-created_at", "pk")
    if automation:
        require(actor, project, Right.READ, automation)
    wanted = {
        "automation": automation or actor.scope,
        "environment": environment,
        "status": status,
    }
    return found.filter(**{field: value for field, value in wanted.items() if value})


def monthly_count(actor: Actor, project: Project) -> int:
    """Those started in this calendar month, in UTC."""
    first = timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return list_executions(actor, project).filter(created_at__gte=first).count()


def waiting_step(execution: Execution) -> WaitingStep | None:
    if execution.status != Status.WAITING or execution.waiting_step is None:
        return None
    name, prompt = execution.waiting_name, execution.waiting_prompt
    return WaitingStep(execution, name, prompt, execution.waiting_step)


def waiting_for(actor: Actor) -> list[WaitingStep]:
    """What this actor can answer, over all their projects, oldest first."""
    if not {Right.READ, Right.ANSWER} <= actor.ceiling:
        return []
    roles = [role for role, rights in OF_ROLE.items() if Right.ANSWER in rights]
    projects = memberships(actor).filter(role__in=roles).values("project")
    found = Execution.objects.filter(status=Status.WAITING, project__in=projects)
    found = found.exclude(lapsed())
    if actor.scope:
        found = found.filter(automation=actor.scope)
    rows = found.select_related(*RELATED).defer("observed").order_by("created_at")
    return [step for row in rows if (step := waiting_step(row))]


def executable(actor: Actor, automation_id: UUID | str) -> Automation:
    """Also one that has left the draft, since a release may still serve it."""
    rows = Automation.objects.select_related("project")
    automation = get_visible(actor, rows, automation_id, "automation")
    require_execute(actor, automation)
    return automation


def require_execute(actor: Actor, automation: Automation, right: Right = Right.EXECUTE) -> None:
    if actor.is_ai:
        require(actor, automation.project, Right.READ, automation)
        raise Forbidden(
            "An AI never starts or continues a live execution. Try it in the sandbox instead.",
            code="ai-never-executes",
        )
    require(actor, automation.project, right, automation)


def require_control(actor: Actor, execution: Execution) -> None:
    """To resume it or cancel it."""
    require_execute(actor, execution.automation)
    require_sight(actor, execution)


def require_answer(actor: Actor, execution: Execution) -> None:
    """A right of its own, or the caller that asks a manager could answer for them."""
    require_execute(actor, execution.automation, Right.ANSWER)
    require_sight(actor, execution)
