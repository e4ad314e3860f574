from uuid import UUID

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden
from workbench.apps.accounts.rights import Right
from workbench.apps.executions.models import Execution
from workbench.apps.executions.queries import require_sight
from workbench.apps.projects.access import memberships, require, unseen
from workbench.apps.projects.models import Automation
from workbench.apps.projects.queries import as_id


def executable(actor: Actor, automation_id: UUID | str) -> Automation:
    """Also one that has left the draft, since a release may still serve it."""
    visible = Automation.objects.filter(project__in=memberships(actor).values("project"))
    automation = visible.filter(pk=as_id(automation_id)).select_related("project").first()
    if automation is None:
        raise unseen("automation")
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
