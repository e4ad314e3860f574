"""Empties the outbox. A delivery goes waiting → sending → sent, or back to waiting for a new try.

Each webhook, and the mail server, is sent one delivery at a time, on a thread beside the worker's
own. So one that hangs holds up neither the others nor any test run.
"""

import logging
import random
import threading
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import connections
from django.db.models import Exists, Q, QuerySet
from django.utils import timezone

from workbench.apps.notifications.audience import why_not_mailed
from workbench.apps.notifications.failures import Undelivered
from workbench.apps.notifications.mail import send_mail
from workbench.apps.notifications.models import OWED, TEST, Delivery, DeliveryStatus, Webhook
from workbench.apps.notifications.outbox import MAIL, wake
from workbench.apps.notifications.webhooks import send_to_webhook
from workbench.apps.projects.events import Topic, announce
from workbench.infra.leases import Lease, LeaseFields, lapsed

log = logging.getLogger(__name__)

# The seconds before each further try.
PAUSES = (10, 60, 300, 1800, 7200, 21_600, 43_200)
LONGEST_PAUSE = 86_400
KEPT_FOR = timedelta(days=30)
_LEASES = LeaseFields({"status": DeliveryStatus.SENDING}, token="tries")
# Each has a connection to the database. What finds none free is offered again by the sweeper.
_threads = threading.BoundedSemaphore(16)


def start_sending(receiver: str) -> None:
    def send() -> None:
        try:
            send_due(receiver)
        except Exception:
            log.exception("Sending notices broke off, and the sweeper will go on with it")
        finally:
            _threads.release()
            connections.close_all()

    if _threads.acquire(blocking=False):
        threading.Thread(target=send, name="notices", daemon=True).start()


def send_due(receiver: str) -> None:
    """To the webhook with that id, or MAIL. If another is at it, that one goes on to the end."""
    theirs = Delivery.objects.filter(webhook=None if receiver == MAIL else UUID(receiver))
    is_free = ~Exists(theirs.filter(status=DeliveryStatus.SENDING))
    while first := _due(theirs).filter(is_free).order_by("due_at").first():
        row = Delivery.objects.filter(pk=first.pk)
        if lease := _LEASES.take(row, Q(is_free, lapsed(), status=DeliveryStatus.WAITING)):
            _try(lease)


def _due(deliveries: QuerySet[Delivery]) -> QuerySet[Delivery]:
    waiting = deliveries.filter(lapsed(), status=DeliveryStatus.WAITING)
    return waiting.exclude(webhook__busy_until__gt=timezone.now())


def _try(lease: Lease) -> None:
    if (delivery := lease.row.select_related("project", "webhook", "user").first()) is None:
        return
    with lease.kept_alive():
        try:
            outcome = _send(delivery)
        except Undelivered as failure:
            outcome = _after(delivery, failure)
        except Exception:
            log.exception("Delivery %s broke", delivery.pk)
            fault = Undelivered("The worker met a fault. The server's log has more.", may_pass=True)
            outcome = _after(delivery, fault)
        lease.row.update(**outcome)
    announce(delivery.project_id, Topic.NOTICES)


def _send(delivery: Delivery) -> dict[str, Any]:
    if delivery.webhook:
        send_to_webhook(delivery, delivery.webhook)
    elif delivery.user:
        if why := why_not_mailed(delivery, delivery.user):
            return _ended(DeliveryStatus.SKIPPED, why)
        send_mail(delivery, delivery.user.email)
    return _ended(DeliveryStatus.SENT)


def _after(delivery: Delivery, failure: Undelivered) -> dict[str, Any]:
    asked = min(failure.wait or 0, LONGEST_PAUSE) if failure.may_pass else 0
    if asked:
        Webhook.objects.filter(deliveries=delivery).update(busy_until=_in(asked))
    # Whoever sends a test is watching for its one outcome.
    if not failure.may_pass or delivery.tries > len(PAUSES) or delivery.event == TEST:
        return _ended(DeliveryStatus.FAILED, str(failure))
    pause = max(asked, PAUSES[delivery.tries - 1] * random.uniform(1, 1.25))
    return {"status": DeliveryStatus.WAITING, "error": str(failure), "due_at": _in(pause)}


def _ended(status: DeliveryStatus, error: str = "") -> dict[str, Any]:
    return {"status": status, "error": error, "due_at": None, "finished_at": timezone.now()}


def _in(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def sweep_deliveries(*, everything: bool) -> None:
    """Takes back what a dead worker held, offers what is due, and forgets what is old."""
    held = Delivery.objects.filter(status=DeliveryStatus.SENDING)
    dropped = held if everything else held.filter(lapsed())
    stopped = Undelivered("The worker stopped, so it may have arrived.", may_pass=True)
    for each in list(dropped):
        dropped.filter(pk=each.pk, tries=each.tries).update(**_after(each, stopped))
    wake(_due(Delivery.objects.all()).values_list("webhook", flat=True).distinct())
    # Looked for first, since on SQLite even a delete of nothing waits for every other writer.
    if (old := Delivery.objects.filter(finished_at__lt=timezone.now() - KEPT_FOR)).exists():
        old.delete()


def give_up_owed(why: str) -> None:
    Delivery.objects.filter(status__in=OWED).update(**_ended(DeliveryStatus.FAILED, why))
