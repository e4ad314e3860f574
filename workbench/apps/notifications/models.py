"""Webhooks, the notices that a person has switched off, and the outbox."""

import uuid
from datetime import datetime
from urllib.parse import quote

from django.db import models

from workbench.apps.accounts.models import User
from workbench.apps.projects.models import Project
from workbench.infra.fields import AnyText


class NoticeEvent(models.TextChoices):
    REVIEW_ASKED = "review.asked", "A review is asked for"
    REVIEW_DECIDED = "review.decided", "A review is decided"
    STEP_WAITING = "step.waiting", "A human step waits"
    RELEASE_PROMOTED = "release.promoted", "A release is promoted"
    RUN_RED = "run.red", "A CI or release run is red"


# What "Send a test" sends. Nobody chooses it, so it is not among the events.
TEST = "test"
# What a burst of each is called, and the page of the project that lists them.
BURSTS: dict[str, tuple[str, str]] = {
    NoticeEvent.STEP_WAITING: ("human steps have asked for an answer", "history?status=waiting"),
    NoticeEvent.RUN_RED: ("test runs were red", "runs"),
}


class WebhookFormat(models.TextChoices):
    SLACK = "slack", "Slack"
    TEAMS = "teams", "Teams"
    JSON = "json", "JSON"


class Webhook(models.Model):
    """An address that a project's notices are posted to. Whoever knows it can post there too, so it
    is kept like a secret."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks")
    name = AnyText()
    format = models.CharField(max_length=16, choices=WebhookFormat)
    events = models.JSONField()
    masked_url = AnyText()
    sealed_url = models.BinaryField()
    sealed_secret = models.BinaryField(help_text="What its messages are signed with.")
    busy_until = models.DateTimeField(null=True, help_text="From its last Retry-After.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_webhook_per_name")
        ]

    @property
    def sealed_as(self) -> str:
        """No project's secret can have this name, so no connection can be made to read it."""
        return f"webhook {self.id}"


class MutedEvent(models.Model):
    """An event of which a person wants no e-mail."""

    user = models.ForeignKey(User, models.CASCADE, related_name="muted_events")
    event = models.CharField(max_length=32, choices=NoticeEvent)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "event"], name="muted_once")]


class DeliveryStatus(models.TextChoices):
    WAITING = "waiting"
    SENDING = "sending"
    SENT = "sent"
    FAILED = "failed"
    SKIPPED = "skipped"  # by the time of sending, it was no longer called for


OWED = (DeliveryStatus.WAITING, DeliveryStatus.SENDING)


class Delivery(models.Model):
    """One notice for one receiver: a webhook, or else a person's mailbox."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="deliveries", db_index=False)
    webhook = models.ForeignKey(Webhook, models.CASCADE, null=True, related_name="deliveries")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    event = models.CharField(max_length=32)
    summary = AnyText()
    note = AnyText(blank=True)
    page = AnyText(help_text="A path. With no leading slash it is below the project's.")
    facts = models.JSONField(default=dict, help_text="Names, ids and counts, for a program.")
    count = models.PositiveIntegerField(default=1, help_text="The rest tells of the first of them.")
    status = models.CharField(
        max_length=16, choices=DeliveryStatus, default=DeliveryStatus.WAITING.value
    )
    tries = models.PositiveIntegerField(default=0, help_text="Only the latest one may write.")
    due_at = models.DateTimeField(null=True, help_text="Of its next try, or the end of its lease.")
    error = AnyText(blank=True, help_text="Why the last try failed, or why it was skipped.")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "-created_at"], name="deliveries_of_project"),
            models.Index(fields=["status", "due_at"], name="deliveries_by_status"),
            models.Index(fields=["finished_at"], name="deliveries_by_end"),
        ]

    @property
    def receiver(self) -> str:
        return str(self.webhook.name if self.webhook else self.user)

    @property
    def text(self) -> str:
        if self.count == 1:
            return str(self.summary)
        return f"{self.count:,} {BURSTS[self.event][0]}. The first: {self.summary}"

    @property
    def path(self) -> str:
        page = str(self.page) if self.count == 1 else BURSTS[self.event][1]
        # Worked out late, since the project may have been renamed.
        return page if page.startswith("/") else f"/p/{quote(self.project.name)}/{page}"

    @property
    def next_try_at(self) -> datetime | None:
        if self.status != DeliveryStatus.WAITING:
            return None
        busy_until = self.webhook.busy_until if self.webhook else None
        return max(filter(None, (self.due_at, busy_until)))

    @property
    def can_be_retried(self) -> bool:
        is_between_tries = self.status == DeliveryStatus.WAITING and self.tries > 0
        return is_between_tries or self.status == DeliveryStatus.FAILED
