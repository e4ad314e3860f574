import pytest
from django.utils import timezone

from tests.fixtures.claims import claims_files, go_live
from tests.fixtures.loopback import loopback
from tests.fixtures.mail import SENDER, mail_server
from workbench.apps.notifications.models import Delivery, NoticeEvent, Webhook
from workbench.apps.notifications.outbox import MAIL
from workbench.apps.notifications.sending import send_due
from workbench.apps.notifications.services.webhooks import add_webhook


@pytest.fixture(autouse=True)
def _public_address(monkeypatch, settings):
    settings.PUBLIC_URL = "https://cases.example.test"
    monkeypatch.setenv("CASEWRIGHT_PUBLIC_URL", settings.PUBLIC_URL)


@pytest.fixture
def mailbox(settings, owner, teammate, reviewer, viewer):
    """Mail is on, and each member has an address."""
    for actor in (owner, teammate, reviewer, viewer):
        actor.user.email = f"{actor.name}@example.test"
        actor.user.save()
    with mail_server() as box:
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", box.port
        settings.EMAIL_USE_TLS, settings.DEFAULT_FROM_EMAIL = False, SENDER
        yield box


@pytest.fixture
def remote():
    with loopback() as server:
        yield server


@pytest.fixture
def hook(owner, remote):
    def add(project, format="json", events=NoticeEvent.values, url=None):
        url = url or f"{remote.url}/{format}/T0KEN?sig=S1GNED"
        return add_webhook(
            owner, project, f"{format} {Webhook.objects.count()}", url, format, events
        )

    return add


@pytest.fixture
def send(db):
    """Do what a worker would. `later`, it does so once every pause is over."""

    def send_(later=False):
        if later:
            Delivery.objects.filter(status="waiting").update(due_at=timezone.now())
            Webhook.objects.update(busy_until=None)
        for receiver in (MAIL, *Webhook.objects.values_list("pk", flat=True)):
            send_due(str(receiver))

    return send_


@pytest.fixture
def claims(make_project, owner):
    """A live rule set that asks a person at once, in a prompt that holds what must not leave."""
    rules = "rules: [{name: ask, then: [{human: manager, prompt: Pay PRIVATE-prompt?}]}]"
    made = make_project("claims", claims_files({"rulesets/claims/ruleset.yaml": rules}))
    go_live(owner, made)
    return made
