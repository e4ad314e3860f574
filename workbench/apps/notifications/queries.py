"""A project's webhooks and deliveries, which only its owners see."""

from uuid import UUID

from django.db.models import QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.models import User
from workbench.apps.accounts.rights import Right
from workbench.apps.notifications.models import Delivery, Webhook
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import as_id


def list_webhooks(actor: Actor, project: Project) -> QuerySet[Webhook]:
    require(actor, project, Right.ADMINISTER)
    return project.webhooks.order_by("name")


def get_webhook(actor: Actor, project: Project, webhook_id: UUID | str) -> Webhook:
    if found := list_webhooks(actor, project).filter(pk=as_id(webhook_id)).first():
        return found
    raise NotFound(f"{project.name} has no such webhook. It may have been removed.")


def list_deliveries(actor: Actor, project: Project) -> QuerySet[Delivery]:
    """Newest first."""
    require(actor, project, Right.ADMINISTER)
    return project.deliveries.select_related("webhook", "user").order_by("-created_at", "pk")


def get_delivery(actor: Actor, project: Project, delivery_id: UUID | str) -> Delivery:
    if found := list_deliveries(actor, project).filter(pk=as_id(delivery_id)).first():
        return found
    raise NotFound(f"{project.name} has no such delivery.")


def without_address(actor: Actor, project: Project) -> list[str]:
    """The names of the members who cannot be sent e-mail."""
    require(actor, project, Right.ADMINISTER)
    members = User.objects.filter(memberships__project=project, is_active=True, email="")
    return list(members.order_by("username").values_list("username", flat=True))
