"""Who is told of what, and what they are never told."""

import re
from pathlib import Path

import pytest
from django.db import transaction

from tests.fixtures.claims import claim
from tests.fixtures.shipping import release_all, rewrite
from tests.fixtures.shop import RULES
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.services.keys import create_key
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.notifications.models import Delivery, NoticeEvent
from workbench.apps.notifications.services.choose_mail import choose_mail
from workbench.apps.notifications.services.deliveries import send_test
from workbench.apps.projects.services.members import change_role, remove_member
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.work.progress import interrupt
from workbench.infra import bus

SITE = "https://cases.example.test"
MANUAL = (Path(__file__).parents[2] / "docs/notifications.md").read_text()


def test_a_request_goes_to_those_who_can_decide_and_the_answer_to_whoever_asked(
    automation, teammate, reviewer, mailbox, send
):
    review = ask_for_review(teammate, automation, note="Gold gets more.")
    assert ask_for_review(teammate, automation) == review
    send()
    # The owner wrote the rules, so cannot decide on them.
    assert mailbox.names == ["rita"]
    (asked,) = mailbox.to("rita")
    assert asked["Subject"] == "[shop] ted asked for a review of discount"
    assert {"> Gold gets more.", SITE + review.path} <= {*asked.get_content().splitlines()}

    mailbox.messages.clear()
    decide(reviewer, review, False, "Too much.")
    send()
    assert mailbox.names == ["olga", "ted"]
    assert mailbox.to("ted")[0]["Subject"] == "[shop] rita rejected discount"


def test_a_promotion_is_asked_for_made_and_rolled_back(project, owner, teammate, mailbox, send):
    first = release_all(teammate, project)
    ask_to_promote(teammate, first, "dev")
    send()
    assert mailbox.names == ["olga", "rita"]
    promote(teammate, first, "dev")
    rewrite(teammate, project, RULES, b"0.1", b"0.2")
    promote(owner, release_all(teammate, project), "dev")
    promote(teammate, first, "dev")
    send()
    assert [each["Subject"] for each in mailbox.to("olga")] == [
        "[shop] ted asked for a review of release 1 to dev",
        "[shop] ted promoted release 1 to dev",
        "[shop] ted rolled dev back to release 1",
    ]
    assert mailbox.names == ["olga"] * 3 + ["rita", "ted"]
    assert f"{SITE}/p/shop/releases" in mailbox.to("ted")[0].get_content()


def test_nothing_is_queued_before_the_commit_or_kept_after_a_rollback(
    project, automation, teammate, hook, monkeypatch, django_capture_on_commit_callbacks
):
    queued, added = [], hook(project)
    monkeypatch.setattr(bus.routes, "task", lambda *task: queued.append(task))
    with django_capture_on_commit_callbacks(execute=True), transaction.atomic():
        ask_for_review(teammate, automation)
        transaction.set_rollback(True)
    assert (queued, Delivery.objects.count()) == ([], 0)
    with django_capture_on_commit_callbacks(execute=True):
        ask_for_review(teammate, automation)
        assert (queued, Delivery.objects.count()) == ([], 1)
    assert queued == [("notifications.send", str(added.webhook.pk))]


def test_with_no_mail_server_and_no_webhook_for_it_nothing_is_stored(
    project, automation, teammate, mailbox, hook, settings
):
    settings.EMAIL_HOST = ""
    hook(project, events=["run.red"])
    ask_for_review(teammate, automation)
    assert not Delivery.objects.exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda owner, rita, review: remove_member(owner, review.project, "rita"),
        lambda owner, rita, review: change_role(owner, review.project, "rita", "viewer"),
        lambda owner, rita, review: choose_mail(rita, "", NoticeEvent.values),
        lambda owner, rita, review: choose_mail(rita, "rita@example.test", ["run.red"]),
        lambda owner, rita, review: decide(rita, review, False),
        lambda owner, rita, review: rewrite(owner, review.project, RULES, b"0.1", b"0.2"),
    ],
    ids=["removed", "demoted", "no address", "switched off", "decided", "outdated"],
)
def test_what_holds_at_the_time_of_sending_counts(
    change, automation, owner, teammate, reviewer, mailbox, send
):
    change(owner, reviewer, ask_for_review(teammate, automation))
    send()
    assert mailbox.to("rita") == []
    assert Delivery.objects.get(user=reviewer.user).status == "skipped"


def test_switching_one_event_off_leaves_the_others(project, owner, teammate, mailbox, send):
    choose_mail(owner, "olga@example.test", ["release.promoted"])
    release = release_all(teammate, project)
    ask_to_promote(teammate, release, "dev")
    promote(teammate, release, "dev")
    assert [each.event for each in Delivery.objects.filter(user=owner.user)] == ["release.promoted"]


def test_a_waiting_step_is_told_without_its_inputs_or_its_prompt(
    claims, owner, with_key, mailbox, hook, remote, send
):
    for format in ("slack", "teams", "json"):
        hook(claims, format)
    waiting = claim(with_key(owner), claims, 700, customer="PRIVATE-input")
    assert "PRIVATE" in waiting.waiting_prompt
    send()
    # The key is the owner's, but a program used it.
    assert mailbox.names == ["olga", "ted"]
    sent = [each.as_bytes() for _, each in mailbox.messages] + [each.body for each in remote.seen]
    assert len(sent) == 5
    for each in sent:
        assert b"claims in dev waits for an answer to manager" in each
        assert (SITE + waiting.path).encode() in each
        assert b"PRIVATE" not in each
    assert "PRIVATE" not in str(list(Delivery.objects.values()))


def test_a_step_that_was_answered_meanwhile_is_not_mailed(claims, owner, mailbox, send):
    answer_step(owner, claim(owner, claims, 700), {}, 1)
    send()
    assert mailbox.names == []
    assert [(d.receiver, d.error) for d in Delivery.objects.all()] == [
        ("ted", "It no longer waits.")
    ]


def test_a_burst_of_steps_is_two_messages_for_people_and_one_each_for_a_program(
    claims, owner, mailbox, hook, remote, send, client
):
    hook(claims, "slack"), hook(claims, "json")
    claim(owner, claims, 700)
    send()
    for _ in range(3):
        body = {"inputs": [{"context": {}, "reference": "PRIVATE"}] * 10}
        answer = client.post(
            "/api/v1/projects/claims/environments/dev/rulesets/claims/executions",
            body,
            "application/json",
            headers={"X-API-KEY": create_key(owner).secret},
        )
        assert answer.status_code < 300, answer.content
        send()
    assert len(mailbox.to("ted")) == 1
    send(later=True)
    _, gathered = mailbox.to("ted")
    assert gathered["Subject"].startswith("[claims] 30 human steps have asked for an answer.")
    assert f"{SITE}/p/claims/history?status=waiting" in gathered.get_content()
    formats = [each.target.split("/")[1] for each in remote.seen]
    assert (formats.count("slack"), formats.count("json")) == (2, 31)
    assert not any(b"PRIVATE" in each.body for each in remote.seen)


def test_a_red_ci_run_is_told_by_its_counts(
    project, automation, owner, with_key, mailbox, work, send
):
    run = start_run(with_key(owner), project, automation)
    work()
    send()
    assert mailbox.names == ["olga", "ted"]
    (told,) = mailbox.to("ted")
    assert told["Subject"] == "[shop] A run of discount in dev is red: 1 failed, 2 passed"
    assert SITE + run.path in told.get_content()

    for _ in range(3):
        start_run(with_key(owner), project, automation)
        work()
        send()
    send(later=True)
    assert [each["Subject"][:27] for each in mailbox.to("ted")[1:]] == [
        "[shop] 3 test runs were red"
    ]


def test_a_red_run_of_a_release_is_told_to_the_others(project, owner, mailbox, work, send):
    run_release(owner, release_all(owner, project), "dev")
    work()
    send()
    assert mailbox.names == ["ted"]
    assert "A run of release 1 in dev is red" in mailbox.to("ted")[0]["Subject"]


def test_tries_and_green_runs_are_not_told(project, automation, owner, ai, with_key, hook, work):
    hook(project)
    ci = with_key(owner)
    start_run(owner, project, automation)
    start_run(ai, project, automation)
    start_run(Actor(ci.user, ci.key, through_mcp=True), project, automation)
    start_run(ci, project, automation, RunRequest(cases=("wrong",)))
    cancel_run(ci, start_run(ci, project, automation))
    compared = start_run(ci, project, automation)
    TestRun.objects.filter(pk=compared.pk).update(is_comparison=True)
    work()
    assert not any(each.green or each.is_active for each in TestRun.objects.all())
    green = start_run(ci, project, project.automations.get(name="shipping"))
    work()
    assert TestRun.objects.get(pk=green.pk).green
    assert not Delivery.objects.exists()


def test_an_interrupted_run_is_red_and_does_not_say_why(project, owner, with_key, hook):
    hook(project)
    interrupt(start_run(with_key(owner), project), "PRIVATE")
    assert Delivery.objects.get().text == "A run of the draft in dev is red: it was interrupted"
    assert "PRIVATE" not in str(list(Delivery.objects.values()))


def test_each_event_has_the_fields_that_the_manual_lists_and_a_link_that_opens(
    project, automation, claims, owner, reviewer, with_key, hook, remote, work, send, client
):
    added, _ = hook(project), hook(claims)
    decide(reviewer, ask_for_review(owner, automation), True)
    promote(owner, release_all(owner, project), "dev")
    start_run(with_key(owner), project)
    work()
    claim(owner, claims, 700)
    send_test(owner, project, added.webhook.pk)
    send()
    rows = re.findall(r"^\| `([\w.]+)` \| (`.*) \|$", MANUAL.split("Also in `data`")[1], re.M)[:6]
    always = {"project", "text", "note", "url"}
    listed = {event: always | {*re.findall(r"\w+", fields)} for event, fields in rows}
    assert {each.json["type"]: {*each.json["data"]} for each in remote.seen} == listed
    client.force_login(owner.user)
    for each in remote.seen:
        page = client.get(each.json["data"]["url"].removeprefix(SITE), follow=True)
        assert page.status_code == 200
