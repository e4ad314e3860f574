"""Puts a notice in the outbox, in the transaction of its event, so a rollback sends nothing."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from workbench.apps.notifications.audience import readers
from workbench.apps.notifications.models import (
    BURSTS,
    OWED,
    Delivery,
    DeliveryStatus,
    Webhook,
    WebhookFormat,
)
from workbench.apps.notifications.notices import Notice
from workbench.infra.bus import enqueue

TASK = "notifications.send"
MAIL = "mail"
# What follows a notice of a burst within this time is gathered for as long, and sent as one.
GATHERING = timedelta(minutes=5)
# Escaped, each still fits in a block of Slack's, and both together in a message of Teams'.
_LONGEST_SUMMARY, _LONGEST_NOTE = 300, 500
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"


class Receiver(NamedTuple):
    webhook_id: UUID | None = None
    user_id: int | None = None


@transaction.atomic(savepoint=False)
def post(notice: Notice) -> None:
    """To every webhook and person that wants it."""
    people = readers(notice.project_id, notice.event)
    if notice.only_for is not None:
        people = people.filter(pk__in=notice.only_for)
    ids = people.values_list("pk", flat=True)
    read = {Receiver(user_id=each) for each in ids if each != notice.doer_id}
    parsed = set[Receiver]()
    # Locked, or one that is removed just now would fail the event's commit.
    webhooks = Webhook.objects.filter(project=notice.project_id).select_for_update(no_key=True)
    for webhook in webhooks.order_by("pk"):
        if notice.event in webhook.events:
            (parsed if webhook.format == WebhookFormat.JSON else read).add(Receiver(webhook.pk))
    # A program is told of each event. People are spared a burst.
    if read and notice.event in BURSTS:
        read -= _add_to_unsent(notice, read)
        just_told = read and read & _just_told(notice)
        post_to(just_told, notice, after=GATHERING)
        read -= just_told
    post_to(read | parsed, notice)


def post_to(
    receivers: Iterable[Receiver], notice: Notice, after: timedelta = timedelta()
) -> list[Delivery]:
    deliveries = Delivery.objects.bulk_create(
        Delivery(
            **receiver._asdict(),
            project_id=notice.project_id,
            event=notice.event,
            summary=one_line(notice.summary, _LONGEST_SUMMARY),
            note=one_line(notice.note, _LONGEST_NOTE),
            page=notice.page,
            facts={name: _plain(fact) for name, fact in notice.facts.items()},
            due_at=timezone.now() + after,
        )
        for receiver in receivers
    )
    if not after:
        wake(each.webhook_id for each in deliveries)
    return deliveries


def wake(webhook_ids: Iterable[UUID | None]) -> None:
    """Have a worker send what is due to each, after the commit. None is the mail server."""
    for each in set(webhook_ids):
        enqueue(TASK, str(each or MAIL))


def one_line(text: str, longest: int) -> str:
    """With no line break or hidden control, so that it cannot pass for another part."""
    shown = "".join(each if each.isprintable() or each in _JOINERS else " " for each in text)
    line = " ".join(shown.split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def _plain(fact: object) -> object:
    return one_line(fact, _LONGEST_SUMMARY) if isinstance(fact, str) else fact


def _add_to_unsent(notice: Notice, receivers: set[Receiver]) -> set[Receiver]:
    """Counts it into their deliveries that have had no try yet. Gives those who have one."""
    unsent = Delivery.objects.filter(
        project=notice.project_id, event=notice.event, status=DeliveryStatus.WAITING, tries=0
    ).exclude(webhook__in=Webhook.objects.filter(format=WebhookFormat.JSON))
    # Locked, so that no worker sends one meanwhile, and in order, so that no two events deadlock.
    rows = unsent.select_for_update().order_by("pk").values_list("pk", "webhook", "user")
    found = {whose: pk for pk, hook, user in rows if (whose := Receiver(hook, user)) in receivers}
    Delivery.objects.filter(pk__in=found.values()).update(count=F("count") + 1)
    return set(found)


def _just_told(notice: Notice) -> set[Receiver]:
    lately = Q(status=DeliveryStatus.SENT, finished_at__gt=timezone.now() - GATHERING)
    told = Delivery.objects.filter(lately | Q(status__in=OWED), event=notice.event)
    rows = told.filter(project=notice.project_id).values_list("webhook", "user").distinct()
    return {Receiver(*each) for each in rows}
