from collections.abc import Collection

from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.services.addresses import set_address
from workbench.apps.notifications.models import MutedEvent, NoticeEvent


@transaction.atomic
def choose_mail(actor: Actor, address: str, events: Collection[str]) -> None:
    """Where a person's e-mail goes, and of which events, in all their projects."""
    set_address(actor, address)
    actor.user.muted_events.all().delete()
    muted = (MutedEvent(user=actor.user, event=e) for e in NoticeEvent.values if e not in events)
    MutedEvent.objects.bulk_create(muted, ignore_conflicts=True)
