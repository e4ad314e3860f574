"""What an owner has sent by hand: a test, or a failed delivery once more."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.notifications.models import TEST, Delivery, DeliveryStatus
from workbench.apps.notifications.notices import Notice
from workbench.apps.notifications.outbox import Receiver, post_to, wake
from workbench.apps.notifications.queries import get_delivery, get_webhook
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Project


@transaction.atomic
def send_test(actor: Actor, project: Project, webhook_id: str | None = None) -> Delivery:
    """To that webhook or, with none, by e-mail to whoever asks."""
    require(actor, project, Right.ADMINISTER)
    if webhook_id is not None:
        receiver = Receiver(get_webhook(actor, project, webhook_id).pk)
    elif not settings.EMAIL_HOST:
        raise Conflict("This server sends no e-mail. Its admin can set CASEWRIGHT_SMTP_HOST.")
    elif not actor.user.email:
        raise Conflict("You have no e-mail address yet. Give one on your account page.")
    else:
        receiver = Receiver(user_id=actor.user.pk)
    notice = Notice(project.pk, TEST, f"{actor.name} sent a test", "", {"by": actor.name})
    (delivery,) = post_to([receiver], notice)
    _finish(actor, delivery, "delivery.test")
    return delivery


@transaction.atomic
def retry_delivery(actor: Actor, project: Project, delivery_id: str) -> Delivery:
    found = get_delivery(actor, project, delivery_id)
    unchanged = project.deliveries.filter(pk=found.pk, status=found.status, tries=found.tries)
    again = {"status": DeliveryStatus.WAITING, "due_at": timezone.now(), "finished_at": None}
    if not (found.can_be_retried and unchanged.update(**again)):
        raise Conflict("Only a delivery whose last try failed can be retried.", code="not-failed")
    wake([found.webhook_id])
    _finish(actor, found, "delivery.retry")
    return get_delivery(actor, project, delivery_id)


def _finish(actor: Actor, delivery: Delivery, action: str) -> None:
    # Somebody is watching, so it does not sit out a pause that the receiver asked for.
    delivery.project.webhooks.filter(deliveries=delivery).update(busy_until=None)
    record_change(actor, delivery.project_id, Topic.NOTICES, action, delivery.receiver)
