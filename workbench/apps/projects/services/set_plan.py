from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require_somewhere
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Plan, Project


def may_set_plan(actor: Actor) -> bool:
    """The server's admin, member or not, in person or by a key without limits."""
    is_admin = actor.user.is_superuser and actor.user.is_active
    return is_admin and not actor.scope and Right.ADMINISTER in actor.ceiling


@transaction.atomic
def set_plan(actor: Actor, project: Project, plan: str) -> None:
    """A smaller plan removes nothing: it only stops counts from rising."""
    if not may_set_plan(actor):
        require_somewhere(actor, project, Right.READ)
        raise Forbidden(
            "Only the server's admin sets a plan, in person or with a key without limits."
        )
    if plan not in Plan.values:
        raise Invalid(f"{plan} is not a plan. The plans are {', '.join(Plan.values)}.")
    if Project.objects.filter(pk=project.pk).exclude(plan=plan).update(plan=plan):
        record_change(actor, project.pk, Topic.MEMBERS, "plan.set", str(plan))
    project.plan = str(plan)
