"""Settings: the project's webhooks, whether mail can be sent, and what was sent lately."""

from datetime import timedelta

from django import forms
from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from workbench.apps.notifications import queries
from workbench.apps.notifications.models import DeliveryStatus, NoticeEvent, WebhookFormat
from workbench.apps.notifications.sending import KEPT_FOR
from workbench.apps.notifications.services import deliveries, webhooks
from workbench.infra.data_folder import server_address
from workbench.web.answers import events, refresh
from workbench.web.forms import PlainForm, TextField
from workbench.web.settings.access import Owned, changed, for_owners

PAGE_SIZE = 25


class WebhookForm(PlainForm):
    name = TextField()
    url = TextField(widget=forms.PasswordInput)
    format = TextField()
    events = forms.MultipleChoiceField(choices=NoticeEvent.choices, required=False)


def receivers(owned: Owned) -> dict[str, object]:
    listed = queries.list_webhooks(owned.actor, owned.project)
    return {
        "webhooks": [(each, [NoticeEvent(e).label for e in each.events]) for each in listed],
        "sender": settings.EMAIL_HOST and settings.DEFAULT_FROM_EMAIL,
        "without_address": queries.without_address(owned.actor, owned.project),
        "guessed_address": not settings.PUBLIC_URL and server_address(),
    }


def recent(owned: Owned) -> dict[str, object]:
    listed = queries.list_deliveries(owned.actor, owned.project)
    if only_failed := owned.query.get("status") == DeliveryStatus.FAILED:
        listed = listed.filter(status=DeliveryStatus.FAILED)
    shown = Paginator(listed, PAGE_SIZE).get_page(owned.query.get("page"))
    soon = timezone.now() + timedelta(minutes=1)
    return {"page": shown, "only_failed": only_failed, "days": KEPT_FOR.days, "soon": soon}


@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])
@for_owners
def edit_webhook(request: HttpRequest, owned: Owned) -> HttpResponse:
    """With `?webhook=` it changes that one. Without, it adds one."""
    actor, project, chosen = owned.actor, owned.project, request.GET.get("webhook")
    if request.method == "GET":
        webhook = queries.get_webhook(actor, project, chosen) if chosen else None
        context = {
            "form": WebhookForm(initial={"name": webhook and webhook.name}),
            "webhook": webhook,
            "formats": WebhookFormat.choices,
            "events": NoticeEvent.choices,
            "chosen": webhook.events if webhook else NoticeEvent.values,
        }
        return render(request, "settings/webhook.html", context)
    form = WebhookForm(request.POST).cleaned()
    if chosen:
        del form["url"]
        webhook = webhooks.change_webhook(actor, project, chosen, **form)
        return changed(f"{webhook.name} was saved")
    added = webhooks.add_webhook(actor, project, **form)
    shown = render(request, "settings/webhook_added.html", {"added": added})
    return events({"refresh": True}, shown)


@require_POST
@for_owners
def remove_webhook(request: HttpRequest, owned: Owned) -> HttpResponse:
    gone = webhooks.remove_webhook(owned.actor, owned.project, request.POST.get("webhook", ""))
    return changed(f"{gone.name} was removed")


@require_POST
@for_owners
def send_test(request: HttpRequest, owned: Owned) -> HttpResponse:
    sent = deliveries.send_test(owned.actor, owned.project, request.POST.get("webhook"))
    return refresh(f"A test is on its way to {sent.receiver}")


@require_POST
@for_owners
def retry(request: HttpRequest, owned: Owned) -> HttpResponse:
    again = deliveries.retry_delivery(owned.actor, owned.project, request.POST.get("delivery", ""))
    return refresh(f"It is on its way to {again.receiver} again")
