"""A project's webhooks and deliveries, for its owners. No route gives a webhook's address back."""

from datetime import datetime
from uuid import UUID

from drf_spectacular.utils import OpenApiParameter
from msgspec.structs import asdict

from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Wire
from workbench.apps.accounts.errors import Invalid
from workbench.apps.notifications import models
from workbench.apps.notifications.models import DeliveryStatus, NoticeEvent, WebhookFormat
from workbench.apps.notifications.queries import list_deliveries, list_webhooks
from workbench.apps.notifications.services.deliveries import retry_delivery, send_test
from workbench.apps.notifications.services.webhooks import (
    add_webhook,
    change_webhook,
    remove_webhook,
)
from workbench.apps.projects.models import Project


class NewWebhook(Wire, frozen=True):
    """`format` is slack, teams or json. With no `events`, it is told of them all."""

    name: str
    url: str
    format: str = WebhookFormat.JSON.value
    events: tuple[str, ...] = tuple(NoticeEvent.values)


class WebhookChange(Wire, frozen=True):
    """What is left out stays as it is."""

    name: str | None = None
    format: str | None = None
    events: tuple[str, ...] | None = None


class Webhook(Wire, frozen=True):
    id: UUID
    name: str
    masked_url: str
    format: str
    events: list[str]
    created_at: datetime


class WebhookWithSecret(Webhook, frozen=True):
    secret: str


class Delivery(Wire, frozen=True):
    """One notice for a `webhook`, or else by e-mail for a `user`. `count` is how many events it
    tells of."""

    id: UUID
    event: str
    webhook: UUID | None
    user: str | None
    text: str
    count: int
    status: str
    tries: int
    error: str | None
    created_at: datetime
    next_try_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, row: models.Delivery) -> "Delivery":
        return cls.copy_of(
            row,
            webhook=row.webhook_id,
            user=row.user and row.user.username,
            error=row.error or None,
            next_try_at=row.next_try_at,
        )


class WebhooksView(ApiView):
    @operation("listWebhooks")
    def get(self, project: Project) -> Page[Webhook]:
        """The project's webhooks, by name."""
        return self.page(list_webhooks(self.actor, project), Webhook.copy_of)

    @operation("addWebhook", status=201)
    def post(self, project: Project, body: NewWebhook) -> WebhookWithSecret:
        """Add a webhook. Only this answer has the `secret` that its messages are signed with."""
        added = add_webhook(self.actor, project, **asdict(body))
        return WebhookWithSecret.copy_of(added.webhook, secret=added.secret)


class WebhookView(ApiView):
    @operation("changeWebhook")
    def patch(self, project: Project, webhook: str, body: WebhookChange) -> Webhook:
        """Change a webhook's name, format or events."""
        return Webhook.copy_of(change_webhook(self.actor, project, webhook, **asdict(body)))

    @operation("removeWebhook")
    def delete(self, project: Project, webhook: str) -> Webhook:
        """Remove a webhook, with its deliveries."""
        return Webhook.copy_of(remove_webhook(self.actor, project, webhook))


class WebhookTestView(ApiView):
    @operation("testWebhook", status=202)
    def post(self, project: Project, webhook: str) -> Delivery:
        """Queue a test message. The list of deliveries tells what became of it."""
        return Delivery.of(send_test(self.actor, project, webhook))


class DeliveriesView(ApiView):
    @operation(
        "listDeliveries", parameters=[OpenApiParameter("status", str, enum=DeliveryStatus.values)]
    )
    def get(self, project: Project) -> Page[Delivery]:
        """The e-mails and webhook messages of the last 30 days, newest first."""
        listed = list_deliveries(self.actor, project)
        if status := self.request.query_params.get("status"):
            if status not in DeliveryStatus.values:
                raise Invalid(f"status is one of {', '.join(DeliveryStatus.values)}.")
            listed = listed.filter(status=status)
        return self.page(listed, Delivery.of)


class RetryDeliveryView(ApiView):
    @operation("retryDelivery", status=202)
    def post(self, project: Project, delivery: str) -> Delivery:
        """Try again at once a delivery whose last try failed."""
        return Delivery.of(retry_delivery(self.actor, project, delivery))
