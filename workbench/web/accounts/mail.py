"""The account page's part on e-mail: a person's address, and the events that they are told of."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.notifications.models import NoticeEvent
from workbench.apps.notifications.services.choose_mail import choose_mail
from workbench.web.access import actor_of, page
from workbench.web.answers import events


def mail_context(actor: Actor) -> dict[str, object]:
    """For accounts/mail.html, which is left out where no mail is sent."""
    if not settings.EMAIL_HOST:
        return {}
    muted = actor.user.muted_events.values_list("event", flat=True)
    return {"mail": {"events": NoticeEvent.choices, "chosen": {*NoticeEvent.values} - {*muted}}}


@page
@require_POST
def choose(request: HttpRequest) -> HttpResponse:
    choose_mail(actor_of(request), request.POST.get("email", ""), request.POST.getlist("events"))
    return events({"toast": {"message": "E-mail settings saved"}})
