"""A project's webhooks. Owners add, change and remove them, and nobody reads an address back."""

import re
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec
from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.notifications.models import NoticeEvent, Webhook, WebhookFormat
from workbench.apps.notifications.queries import get_webhook
from workbench.apps.notifications.webhooks import new_secret
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Project
from workbench.apps.projects.vault import seal

MOST = 20
_LONGEST_NAME = 100
_URL = re.compile(r"[!-~]{1,2000}")


class AddedWebhook(msgspec.Struct, frozen=True):
    webhook: Webhook
    secret: str


@transaction.atomic
def add_webhook(
    actor: Actor, project: Project, name: str, url: str, format: str, events: Collection[str]
) -> AddedWebhook:
    """The guard is asked at each try and not here, since a name can lead elsewhere by then."""
    require(actor, project, Right.ADMINISTER)
    if lock(project).webhooks.count() >= MOST:
        raise Conflict(f"A project has at most {MOST} webhooks. Remove one first.")
    url, secret = url.strip(), new_secret()
    webhook = Webhook(project=project, masked_url=_masked(url))
    webhook.sealed_url = seal(project, webhook.sealed_as, url)
    webhook.sealed_secret = seal(project, webhook.sealed_as, secret)
    _save(webhook, name, format, events)
    record_change(actor, project.pk, Topic.NOTICES, "webhook.add", webhook.name)
    return AddedWebhook(webhook, secret)


@transaction.atomic
def change_webhook(
    actor: Actor,
    project: Project,
    webhook_id: str,
    name: str | None = None,
    format: str | None = None,
    events: Collection[str] | None = None,
) -> Webhook:
    """What is None stays as it is."""
    lock(project)
    webhook = get_webhook(actor, project, webhook_id)
    _save(
        webhook,
        webhook.name if name is None else name,
        webhook.format if format is None else format,
        webhook.events if events is None else events,
    )
    record_change(actor, project.pk, Topic.NOTICES, "webhook.change", webhook.name)
    return webhook


@transaction.atomic
def remove_webhook(actor: Actor, project: Project, webhook_id: str) -> Webhook:
    """Its deliveries go with it, sent or not."""
    webhook = get_webhook(actor, project, webhook_id)
    # Locked first, so that no event gives it a delivery once the others have been deleted.
    for locked in project.webhooks.filter(pk=webhook.pk).select_for_update():
        locked.delete()
    record_change(actor, project.pk, Topic.NOTICES, "webhook.remove", webhook.name)
    return webhook


def _save(webhook: Webhook, name: str, format: str, events: Collection[str]) -> None:
    name = name.strip()
    # The name is shown and audited, so an address in the wrong field must not become one.
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable() or "://" in name:
        raise Invalid(
            f"A webhook's name is one line of up to {_LONGEST_NAME} characters, not its address."
        )
    if format not in WebhookFormat.values:
        raise Invalid(f"Choose a format: {', '.join(WebhookFormat.values)}.")
    if not events or not set(events) <= set(NoticeEvent.values):
        raise Invalid(f"Choose one or more of the events {', '.join(NoticeEvent.values)}.")
    if webhook.project.webhooks.filter(name=name).exclude(pk=webhook.pk).exists():
        raise Conflict(f"There is already a webhook named {name}. Choose another name.")
    webhook.name, webhook.format = name, format
    webhook.events = [each for each in NoticeEvent.values if each in events]
    webhook.save()


def _masked(url: str) -> str:
    """As much of it as may be shown. The refusal does not quote it."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = _URL.fullmatch(url) and parts.port != 0 and "@" not in parts.netloc
        if is_plain and parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.scheme}://{parts.netloc}/…"
    raise Invalid(
        "A webhook's address looks like https://example.com/hook. It has up to 2,000 ASCII "
        "characters, no spaces, and no name or password before the host."
    )
