"""Webhooks, addresses and choices, through the pages, the API and the server's variables."""

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.fixtures.mail import mail_variables
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid
from workbench.apps.accounts.models import User
from workbench.apps.accounts.services.keys import create_key
from workbench.apps.notifications.models import Delivery, Webhook
from workbench.apps.notifications.services import webhooks
from workbench.apps.notifications.services.choose_mail import choose_mail
from workbench.apps.notifications.services.deliveries import send_test
from workbench.apps.operations.backups.restoring import known_now, settle
from workbench.apps.operations.checks import check_variables
from workbench.apps.operations.services import delete_project as deleting
from workbench.infra.mail_server import read_mail_server

TAB = "/p/shop/settings?tab=notifications"
NEW = {"name": "ci", "url": "http://127.0.0.1/T0KEN"}


@pytest.fixture
def api(client, owner, project):
    headers = {"X-API-KEY": create_key(owner).secret}

    def ask(method, path, body=None):
        url = f"/api/v1/projects/shop/{path}"
        if method == "get":
            return client.get(url, headers=headers)
        return getattr(client, method)(url, body or {}, "application/json", headers=headers)

    return ask


def test_a_webhooks_life_shows_its_address_nowhere_and_its_secret_once(
    api, client, owner, remote, send, caplog
):
    remote.answer = lambda seen: (404, seen.target.encode())
    added = api("post", "webhooks", NEW | {"url": f" {remote.url}/T0KEN?sig=T0KEN\n"})
    one, secret = f"webhooks/{added.json()['id']}", added.json()["secret"]
    assert (added.status_code, added.json()["maskedUrl"]) == (201, f"{remote.url}/…")
    changed = api("patch", one, {"events": ["run.red", "run.red"]})
    assert [changed.json()[key] for key in ("name", "format", "events")] == [
        "ci",
        "json",
        ["run.red"],
    ]
    tested = api("post", f"{one}/test")
    send()
    listed = api("get", "deliveries?status=failed")
    (failed,) = listed.json()["results"]
    assert (failed["id"], failed["tries"], failed["error"]) == (
        tested.json()["id"],
        1,
        "It answered 404.",
    )
    assert api("get", "deliveries?status=sent").json()["results"] == []
    assert api("get", "deliveries?status=lost").status_code == 400
    assert api("post", f"deliveries/{failed['id']}/retry").json()["status"] == "waiting"

    client.force_login(owner.user)
    shown = [changed, tested, listed, api("get", "webhooks"), client.get(TAB)]
    shown += [client.get(f"/p/shop/edit-webhook?webhook={added.json()['id']}"), api("delete", one)]
    shown.append(log := api("get", "audit-log?area=settings"))
    assert {each.status_code for each in shown} <= {200, 202}
    everything = "".join(each.text for each in shown) + caplog.text
    assert "T0KEN" not in everything + added.text and secret not in everything
    assert [each["text"] for each in log.json()["results"][:5]] == [
        "removed the webhook ci",
        "retried a delivery to ci",
        "sent a test to ci",
        "changed the webhook ci",
        "added the webhook ci",
    ]
    assert not Delivery.objects.exists()


@pytest.mark.parametrize(
    "wrong",
    [
        *({"url": f"{start}/T0KEN"} for start in ("", "ftp://localhost", "http://", "http://[")),
        *({"url": f"http://localhost{end}/T0KEN"} for end in (":0", ":99999", "/ a", "/é", "/\0")),
        {"url": "http://me:T0KEN@localhost/"},
        {"url": "http://localhost/" + "T0KEN" * 400},
        *({"name": name} for name in (" ", "a\nb", "a\0", "a" * 101, "http://localhost/T0KEN")),
        {"format": "discord"},
        {"events": []},
        {"events": ["run.red", "test"]},
    ],
    ids=lambda wrong: ascii(wrong)[:40],
)
def test_a_bad_webhook_is_refused_without_quoting_its_address(wrong, api):
    answer = api("post", "webhooks", NEW | wrong)
    assert (answer.status_code, Webhook.objects.count()) == (400, 0)
    assert "T0KEN" not in answer.text


def test_names_are_distinct_and_the_number_is_limited(api, monkeypatch):
    monkeypatch.setattr(webhooks, "MOST", 2)
    statuses = [api("post", "webhooks", NEW | {"name": name}).status_code for name in "aabc"]
    assert statuses == [201, 409, 201, 409]


def test_another_projects_webhook_and_delivery_are_not_found(api, owner, claims, hook):
    webhook = hook(claims).webhook
    delivery = send_test(owner, claims, webhook.pk)
    for method, path in (
        ("patch", f"webhooks/{webhook.pk}"),
        ("delete", f"webhooks/{webhook.pk}"),
        ("post", f"webhooks/{webhook.pk}/test"),
        ("post", "webhooks/nonsense/test"),
        ("post", f"deliveries/{delivery.pk}/retry"),
    ):
        assert api(method, path).status_code == 404


def test_settings_makes_as_many_queries_for_many_deliveries(client, owner, project, mailbox, hook):
    client.force_login(owner.user)

    def queries(more):
        for _ in range(more):
            send_test(owner, project), send_test(owner, project, hook(project).webhook.pk)
        with CaptureQueriesContext(connection) as made:
            assert "by e-mail to olga" in client.get(TAB).text
        return len(made)

    assert queries(1) == queries(8)


def test_a_test_mail_needs_a_server_and_an_address(project, owner, mailbox, send, settings):
    send_test(owner, project)
    send()
    assert [each["Subject"] for each in mailbox.to("olga")] == ["[shop] olga sent a test"]
    choose_mail(owner, "", [])
    with pytest.raises(Conflict, match="account page"):
        send_test(owner, project)
    settings.EMAIL_HOST = ""
    with pytest.raises(Conflict, match="CASEWRIGHT_SMTP_HOST"):
        send_test(owner, project)


def test_the_account_page_keeps_an_address_and_choices(client, reviewer, mailbox, settings):
    client.force_login(reviewer.user)
    assert client.get("/account").text.count(" checked>") == 5
    client.post("/account/mail", {"email": " r@example.test ", "events": ["run.red"]})
    page = client.get("/account").text
    assert 'value="r@example.test"' in page
    assert page.count(" checked>") == page.count('value="run.red" checked>') == 1
    settings.EMAIL_HOST = ""
    assert "Your address" not in client.get("/account").text


@pytest.mark.parametrize(
    "address",
    [
        "rita",
        "a@example.test, b@example.test",
        "a@example.test\r\nBcc: b@example.test",
        '"a\\\rb"@example.test',
        "Rita <r@example.test>",
        "a" * 250 + "@example.test",
    ],
    ids=range(6),
)
def test_only_one_plain_address_is_taken(address, reviewer):
    with pytest.raises(Invalid, match="Give just one"):
        choose_mail(reviewer, address, [])


def test_a_key_cannot_redirect_its_users_mail(owner, with_key):
    with pytest.raises(Forbidden):
        choose_mail(with_key(owner), "other@example.test", [])


def test_an_invitation_offers_its_address_to_a_newcomer_and_sets_nobody_elses(
    client, project, owner, outsider, mailbox, send
):
    def link():
        client.force_login(owner.user)
        made = client.post("/p/shop/invite", {"role": "viewer", "email": "nina@example.test"})
        client.logout()
        return made.context["link"]

    first, password = link(), "a long walk by the river"
    assert 'value="nina@example.test"' in client.get(first).text
    form = {"username": "nina", "password": password, "again": password}
    assert "Give just one" in client.post(first, form | {"email": "nina"}).text
    client.post(first, form | {"email": "nina@example.test"})
    assert User.objects.get(username="nina").email == "nina@example.test"
    second = link()
    client.force_login(outsider.user)
    client.post(second)
    assert project.members.get(user=outsider.user).user.email == ""
    send()
    assert mailbox.names == []


def test_the_servers_admin_gives_an_address_with_a_role(project):
    call_command("add_member", "shop", "nina", "--email", "nina@example.test")
    call_command("add_member", "shop", "nina", "--role", "viewer")
    with pytest.raises(CommandError, match="Give just one"):
        call_command("add_member", "shop", "nina", "--email", "nina")
    assert User.objects.get(username="nina").email == "nina@example.test"


def test_a_restore_sends_nothing_that_may_have_been_sent_since(project, owner, hook, remote, send):
    send_test(owner, project, hook(project).webhook.pk)
    settle(known_now(), keep_waiting=False)
    send(later=True)
    assert (remote.seen, Delivery.objects.get().can_be_retried) == ([], True)


def test_mail_is_off_until_a_host_is_named_and_then_encrypted(monkeypatch):
    assert (read_mail_server().host, check_variables()) == ("", [])
    monkeypatch.setenv("CASEWRIGHT_SMTP_HOST", "localhost")
    assert read_mail_server()[:3] == ("localhost", 587, "starttls")
    monkeypatch.setenv("CASEWRIGHT_SMTP_SECURITY", "TLS")
    assert read_mail_server()[:3] == ("localhost", 465, "tls")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SMTP_HOST", "localhost:587"),
        ("SMTP_PORT", "70000"),
        ("SMTP_SECURITY", "ssl"),
        ("SMTP_USER", "cases"),
        ("MAIL_FROM", ""),
        ("MAIL_FROM", "Casewright"),
        ("MAIL_FROM", "a@example.test, b@example.test"),
    ],
)
def test_a_variable_that_cannot_work_is_named_at_the_start(name, value, monkeypatch):
    for each in mail_variables(25).items():
        monkeypatch.setenv(*each)
    assert check_variables() == []
    monkeypatch.setenv(f"CASEWRIGHT_{name}", value)
    (error,) = check_variables()
    assert f"CASEWRIGHT_{name}" in error.msg


def test_a_password_is_never_sent_in_the_clear(monkeypatch):
    signing_in = {"CASEWRIGHT_SMTP_USER": "cases", "CASEWRIGHT_SMTP_PASSWORD": "hunter2"}
    for each in (mail_variables(25) | signing_in).items():
        monkeypatch.setenv(*each)
    (error,) = check_variables()
    assert "unencrypted" in error.msg and "hunter2" not in str(error)


def test_a_deleted_project_posts_no_more_while_it_is_being_removed(
    project, owner, hook, remote, send, monkeypatch
):
    monkeypatch.setattr(deleting, "purge", lambda *_: False)
    send_test(owner, project, hook(project).webhook.pk)
    deleting.delete_project(owner, project, "shop")
    send()
    assert (remote.seen, Webhook.objects.count()) == ([], 0)
