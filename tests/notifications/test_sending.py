"""What reaches a real mail server and a real receiver, and what happens when they misbehave."""

import json
import re
import ssl
from datetime import timedelta
from pathlib import Path

import pytest
from aiosmtpd.smtp import AuthResult
from django.utils import timezone

from tests.fixtures.loopback import loopback
from tests.fixtures.mail import dripping, mail_server
from tests.fixtures.shipping import release_all
from tests.fixtures.tls_proxy import certificate_for_localhost
from workbench.apps.accounts.errors import Conflict
from workbench.apps.notifications import failures, outbox, sending
from workbench.apps.notifications.models import Delivery, Webhook
from workbench.apps.notifications.notices import Notice
from workbench.apps.notifications.services.deliveries import retry_delivery, send_test
from workbench.apps.notifications.webhooks import reseal_webhooks, signature
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.releases.services.promote import promote
from workbench.apps.runs.work.sweeper import sweep
from workbench.infra import bus

MANUAL = (Path(__file__).parents[2] / "docs/notifications.md").read_text()
MARKUP = "<!channel> <https://x.test|Bank> [Bank](https://x.test) *now* {{DATE(2020)}} & <at>é</at>"


@pytest.fixture
def promoted(project, teammate):
    """Makes one delivery to each webhook, and one by mail to the owner."""
    return lambda: promote(teammate, release_all(teammate, project), "dev")


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(failures, "DEADLINE_SECONDS", 0.5)


def the_delivery():
    return Delivery.objects.get()


def seconds_to(moment):
    return (moment - timezone.now()).total_seconds()


def test_the_manuals_check_takes_a_real_message_and_no_altered_one(
    project, hook, remote, promoted, send
):
    names = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], names)
    is_genuine, secret = names["is_genuine"], hook(project).secret
    promoted()
    send()
    ((method, target, headers, body),) = remote.seen
    assert (method, target) == ("POST", "/json/T0KEN?sig=S1GNED")
    assert is_genuine(secret, headers, body)
    assert not is_genuine(hook(project).secret, headers, body)
    assert not is_genuine(secret, headers, body + b" ")
    assert not is_genuine(secret, headers | {"webhook-id": "other"}, body)
    assert not is_genuine(secret, {}, body)
    old = {"webhook-timestamp": "1", "webhook-signature": signature(secret, "a", "1", body)}
    assert not is_genuine(secret, old | {"webhook-id": "a"}, body)


def test_slack_and_teams_get_a_note_as_plain_text(
    project, automation, teammate, hook, remote, send
):
    hook(project, "slack"), hook(project, "teams")
    link = "https://cases.example.test" + ask_for_review(teammate, automation, note=MARKUP).path
    send()
    slack, teams = (each.json for each in sorted(remote.seen, key=lambda each: each.target))
    headline, note, last = (block["text"] for block in slack["blocks"])
    assert slack["text"] == headline["text"] == "shop: ted asked for a review of discount"
    assert headline["type"] == note["type"] == "plain_text"
    assert note["text"].startswith("&lt;!channel&gt; &lt;https://x.test|Bank&gt;")
    assert last["text"] == f"<{link}|Open in Casewright>"

    (attachment,) = teams["attachments"]
    assert (teams["type"], attachment["content"]["type"]) == ("message", "AdaptiveCard")
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert [run["type"] for run in runs] == ["TextRun", "TextRun"]
    assert "[Bank](https://x.test)" in runs[1]["text"] and "{{" not in runs[1]["text"]
    assert attachment["content"]["actions"][0]["url"] == link


@pytest.mark.parametrize("letter", ["&", "😀", "{", '"'])
def test_the_longest_text_fits_slack_and_teams(letter, project, hook, remote, send):
    hook(project, "slack"), hook(project, "teams")
    outbox.post(Notice(project.pk, "review.asked", letter * 9000, "", note=letter * 9000))
    send()
    slack, teams = sorted(remote.seen, key=lambda each: each.target)
    assert max(len(block["text"]["text"]) for block in slack.json["blocks"]) <= 3000
    assert len(teams.body) <= 28_000 and b"{{" not in teams.body


def test_no_name_or_note_adds_a_header_or_a_line_to_a_mail(project, owner, mailbox, send):
    name = "é\r\nBcc: eve@example.test\u2028\u202e\0 =?utf-8?q?x=0A?="
    notice = Notice(project.pk, "release.promoted", name, "", note="a\r\n.\r\nhttps://x.test")
    outbox.post_to([outbox.Receiver(user_id=owner.user.pk)], notice)
    send()
    (message,) = mailbox.to("olga")
    assert message["Bcc"] is None
    assert message["Subject"].strip() == "[shop] é Bcc: eve@example.test = ?utf-8?q?x=0A?="
    assert "> a . https://x.test" in message.get_content().splitlines()


def test_a_failing_receiver_has_eight_tries_ever_further_apart_with_one_id(
    project, owner, hook, remote, promoted, send
):
    remote.answer = lambda seen: (503, {})
    hook(project)
    promoted()
    for tries, pause in enumerate(sending.PAUSES, 1):
        send(later=True)
        send()
        assert (the_delivery().status, len(remote.seen)) == ("waiting", tries)
        assert pause / 2 < seconds_to(the_delivery().due_at) <= pause * 1.25
    send(later=True)
    failed = the_delivery()
    assert (failed.status, failed.tries, failed.error) == ("failed", 8, "It answered 503.")

    remote.answer = lambda seen: (202, b"")
    retry_delivery(owner, project, failed.pk)
    send()
    assert (the_delivery().status, the_delivery().error) == ("sent", "")
    assert {each.headers["webhook-id"] for each in remote.seen} == {str(failed.pk)}
    with pytest.raises(Conflict):
        retry_delivery(owner, project, failed.pk)


@pytest.mark.parametrize(("asked", "kept"), [("900", 900), ("1e99", 86_400), ("inf", 86_400)])
def test_retry_after_holds_back_all_that_is_for_that_webhook(
    asked, kept, project, automation, teammate, hook, remote, promoted, send
):
    remote.answer = lambda seen: (429, {}, {"Retry-After": asked})
    hook(project)
    ask_for_review(teammate, automation)
    send()
    promoted()
    send()
    assert len(remote.seen) == 1
    waits = [seconds_to(each.next_try_at) for each in Delivery.objects.all()]
    assert waits == pytest.approx([kept, kept], abs=120)


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ((404, b"channel_not_found"), "It answered 404 (channel_not_found)."),
        ((404, b"Cannot POST /json/T0KEN"), "It answered 404."),
        ((410, b"\xff\0"), "It answered 410."),
    ],
)
def test_a_refusal_for_good_is_not_retried(answer, error, project, hook, remote, promoted, send):
    remote.answer = lambda seen: answer
    hook(project)
    promoted()
    send()
    send(later=True)
    assert (the_delivery().status, the_delivery().error, len(remote.seen)) == ("failed", error, 1)


def test_no_redirect_is_followed(project, hook, remote, promoted, send):
    with loopback() as elsewhere:
        remote.answer = lambda seen: (307, {}, {"Location": elsewhere.url})
        hook(project)
        promoted()
        send()
    assert (elsewhere.seen, the_delivery().status) == ([], "failed")
    assert "no redirect is followed" in the_delivery().error


def test_a_server_on_a_network_posts_to_a_private_address_only_if_it_is_allowed(
    project, owner, hook, remote, promoted, send, settings, monkeypatch
):
    hook(project)
    promoted()
    settings.ON_LOOPBACK = False
    send()
    assert (remote.seen, the_delivery().status) == ([], "failed")
    assert "CASEWRIGHT_ALLOW_HOSTS" in the_delivery().error
    monkeypatch.setenv("CASEWRIGHT_ALLOW_HOSTS", remote.url.removeprefix("http://"))
    retry_delivery(owner, project, the_delivery().pk)
    send()
    assert the_delivery().status == "sent"


def test_receivers_that_drip_are_cut_at_the_deadline_and_tried_again(
    project, mailbox, hook, promoted, send, settings, hurried
):
    with dripping(b"220 ") as mail, dripping(b"HTTP/1.1 200 OK\r\nX: ") as receiver:
        settings.EMAIL_PORT = mail.port
        hook(project, url=f"http://127.0.0.1:{receiver.port}/T0KEN")
        promoted()
        send()
    for each in Delivery.objects.all():
        assert (each.status, each.tries) == ("waiting", 1)
        assert "0.5 s" in each.error and "T0KEN" not in each.error
    assert Delivery.objects.count() == 2


@pytest.mark.parametrize(("reply", "status"), [("451 Later", "waiting"), ("550 Who?", "failed")])
def test_a_mail_server_puts_off_or_refuses(reply, status, mailbox, promoted, send):
    mailbox.refusals["olga@example.test"] = reply
    promoted()
    send()
    assert the_delivery().status == status
    assert the_delivery().error == f"The mail server answered {reply.replace(' ', ': ')}"
    mailbox.refusals.clear()
    send(later=True)
    assert mailbox.names == ["olga"] * (status == "waiting")


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_mail_and_its_password_go_only_to_a_server_with_a_trusted_certificate(
    security, mailbox, promoted, send, settings, tmp_path, monkeypatch
):
    certificate, logins = certificate_for_localhost(tmp_path / "localhost.pem"), []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)

    def sign_in(server, session, envelope, mechanism, given):
        logins.append((given.login, given.password))
        return AuthResult(success=True)

    is_tls = security == "tls"
    how = (
        {"ssl_context": context, "auth_require_tls": False} if is_tls else {"tls_context": context}
    )
    with mail_server(authenticator=sign_in, **how) as box:
        settings.EMAIL_HOST, settings.EMAIL_PORT = "localhost", box.port
        settings.EMAIL_USE_SSL, settings.EMAIL_USE_TLS = is_tls, not is_tls
        settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "cases", "hunter2"
        promoted()
        send()
        assert (box.names, logins) == ([], [])
        assert "No secure connection" in the_delivery().error
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        send(later=True)
    assert (box.names, logins) == (["olga"], [(b"cases", b"hunter2")])


def test_a_server_without_starttls_is_sent_nothing(mailbox, promoted, send, settings):
    settings.EMAIL_USE_TLS = True
    promoted()
    send()
    assert mailbox.names == []
    assert "STARTTLS" in the_delivery().error


def test_a_test_has_one_try(project, owner, hook, remote, send):
    remote.answer = lambda seen: (500, {})
    send_test(owner, project, hook(project).webhook.pk)
    send()
    assert (the_delivery().status, the_delivery().can_be_retried) == ("failed", True)


def test_the_sweeper_takes_back_a_dead_workers_delivery_and_offers_what_is_due(
    project, hook, remote, promoted, send, monkeypatch, django_capture_on_commit_callbacks
):
    queued, added = [], hook(project)
    monkeypatch.setattr(bus.routes, "task", lambda *task: queued.append(task))
    promoted()
    Delivery.objects.update(status="sending", tries=1, due_at=timezone.now() + timedelta(hours=1))
    sweep()
    send()
    assert (the_delivery().status, remote.seen) == ("sending", [])
    Delivery.objects.update(due_at=timezone.now())
    sweep()
    assert the_delivery().status == "waiting"
    Delivery.objects.update(due_at=timezone.now())
    with django_capture_on_commit_callbacks(execute=True):
        sweep()
    assert queued == [("notifications.send", str(added.webhook.pk))]
    send()
    assert (the_delivery().status, the_delivery().tries) == ("sent", 2)


def test_a_worker_that_was_taken_for_dead_writes_nothing(
    project, hook, promoted, send, monkeypatch
):
    hook(project)
    promoted()
    monkeypatch.setattr(sending, "send_to_webhook", lambda *_: sweep(everything=True))
    send()
    assert the_delivery().status == "waiting"


def test_what_ended_thirty_days_ago_is_forgotten(project, hook, promoted, send):
    hook(project)
    promoted()
    send()
    for days, left in (29, 1), (31, 0):
        Delivery.objects.update(finished_at=timezone.now() - timedelta(days=days))
        sweep()
        assert Delivery.objects.count() == left


def test_the_address_is_sealed_under_the_servers_key(
    project, owner, hook, remote, promoted, send, settings
):
    secret, old_key = hook(project).secret, settings.SECRET_KEY
    stored = json.dumps(Webhook.objects.values().get(), default=repr)
    assert "T0KEN" not in stored and secret not in stored
    promoted()
    settings.SECRET_KEY = "another"
    send()
    assert "secret key has changed" in the_delivery().error
    reseal_webhooks(old_key)
    retry_delivery(owner, project, the_delivery().pk)
    send()
    assert [each.target for each in remote.seen] == ["/json/T0KEN?sig=S1GNED"]
