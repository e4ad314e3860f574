import threading
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone

from tests.apps.test_recovery import Killed, die_after_first_call
from tests.fixtures.marker import CASE, SCRIPT
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.members import change_role
from workbench.apps.projects.services.secrets import remove_secret, set_secret
from workbench.apps.projects.unaccepted import list_unaccepted
from workbench.apps.runs.models import ActionRun
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.work import acting, running
from workbench.apps.runs.work.progress import take_chunk
from workbench.apps.runs.work.sweeper import sweep

NOTE = {"note": "hi"}


@pytest.fixture
def queue(marked, owner):
    def start(name, inputs=NOTE, by=owner, **options):
        return run_action(by, marked.automations.get(name=name), inputs, **options)

    return start


@pytest.fixture
def run(queue, work):
    def finish(*arguments, **options):
        made = queue(*arguments, **options)
        work()
        made.refresh_from_db()
        return made

    return finish


def append(actor, project, path, text=b"# more\n"):
    edit_files(actor, project, lambda draft: {path: draft.files.get(path, b"") + text})


def test_a_run_keeps_who_ran_what_and_what_happened(run, marker):
    made = run("touch")
    assert (made.status, made.succeeded, made.dry) == ("finished", True, False)
    assert (made.started_by.username, made.inputs, made.environment) == ("olga", NOTE, "dev")
    assert made.content_hash == made.automation.content_hash
    assert (made.observed.exit_code, made.observed.stdout) == (0, '{"heard": ""}\n')
    assert marker.appeared()


def test_an_irreversible_action_takes_a_dry_run_and_its_name_each_time(run, marker):
    for _ in range(2):
        with pytest.raises(Conflict, match="dry run"):
            run("wipe", dry=False, typed_name="wipe")
        assert run("wipe").dry and not marker.appeared()
        with pytest.raises(Invalid, match="Type its name"):
            run("wipe", dry=False, typed_name="wip")
        assert run("wipe", dry=False, typed_name="wipe").succeeded and marker.appeared()


def test_a_real_run_whose_reply_was_lost_has_used_up_its_dry_run(run, marker):
    marker.remote.answer = lambda seen: lambda socket: None
    run("wipe")
    assert "broke off" in run("wipe", dry=False, typed_name="wipe").message
    with pytest.raises(Conflict, match="dry run"):
        run("wipe", dry=False, typed_name="wipe")
    assert len(marker.remote.seen) == 1


@pytest.mark.parametrize("other", ["inputs", "environment", "by", "action", "connection"])
def test_a_dry_run_of_something_else_does_not_count(run, marked, owner, teammate, other):
    run("wipe")
    options = {"inputs": {"note": "ho"}, "environment": "pro", "by": teammate}
    if other not in options:
        path = "project.yaml" if other == "connection" else "actions/wipe/action.yaml"
        append(owner, marked, path, b"# moved\n" if other == "connection" else b"description: x\n")
    differing = {other: options[other]} if other in options else {}
    with pytest.raises(Conflict, match="dry run"):
        run("wipe", dry=False, typed_name="wipe", **differing)


def test_the_shown_diff_is_accepted_in_the_same_step(run, marked, marker, owner, ai):
    append(ai, marked, SCRIPT)
    shown = {each.path: each.digest for each in list_unaccepted(owner, marked)}
    with pytest.raises(Conflict, match="accept it first"):
        run("touch")
    with pytest.raises(Forbidden, match="Suggest a test"):
        run("touch", by=ai, accept=shown)
    assert run("touch", accept=shown).succeeded
    assert not list_unaccepted(owner, marked)


def test_a_queued_run_keeps_its_revision_and_needs_its_starters_right(
    queue, marked, owner, ai, teammate, work
):
    mine, theirs = queue("touch"), queue("touch", by=teammate)
    append(ai, marked, SCRIPT, b"raise SystemExit(3)\n")
    change_role(owner, marked, teammate.name, "viewer")
    work()
    assert ActionRun.objects.get(pk=mine.pk).observed.exit_code == 0
    assert "may no longer" in ActionRun.objects.get(pk=theirs.pk).message


def test_a_server_that_is_not_on_loopback_runs_no_script_or_private_request(run, marker, settings):
    settings.ON_LOOPBACK = False
    assert "CASEWRIGHT_SCRIPTS" in run("touch").message
    assert "CASEWRIGHT_ALLOW_HOSTS" in run("post").message
    assert not marker.appeared()


def test_a_task_delivered_twice_acts_once(run, marker):
    acting.work_on_action(str(run("post").pk))
    assert len(marker.remote.seen) == 1


def test_a_run_whose_worker_died_is_interrupted_and_not_repeated(queue, marker, work, monkeypatch):
    made, waiting = queue("post"), queue("post")
    die_after_first_call(monkeypatch, acting, "try_action")
    with pytest.raises(Killed):
        acting.work_on_action(str(made.pk))
    sweep()
    assert ActionRun.objects.get(pk=made.pk).status == "running"
    sweep(everything=True)
    work()
    statuses = [ActionRun.objects.get(pk=each.pk).status for each in (made, waiting)]
    assert statuses == ["interrupted", "finished"]
    assert len(marker.remote.seen) == 2


def test_a_run_that_waited_too_long_is_not_started(queue, marker, work):
    queue("post")
    ActionRun.objects.update(created_at=timezone.now() - timedelta(hours=1))
    work()
    sweep(everything=True)
    assert "nothing was done" in ActionRun.objects.get().message
    assert not marker.appeared()


def test_a_lost_chunk_of_an_actions_cases_interrupts_its_run(marked, marker, owner, work):
    suite = start_run(owner, marked, marked.automations.get(name="post"))
    work(1)
    assert take_chunk(suite.chunks.get(state="queued").pk)
    sweep(everything=True)
    work()
    suite.refresh_from_db()
    assert suite.status == "interrupted" and "not repeated" in suite.message
    assert not marker.appeared()


def test_cases_that_wait_go_in_small_chunks_at_the_concurrency_asked(marked, marker, owner, work):
    more = "---\n".join(CASE.format(f"c{number}") for number in range(19))
    append(owner, marked, "actions/post/tests/more.yaml", more.encode())
    four, lock, under_way, counts = threading.Barrier(4, timeout=60), threading.Lock(), [], []

    def answer(seen):
        with lock:
            under_way.append(seen)
            counts.append(len(under_way))
        four.wait()
        with lock:
            under_way.pop()
        return {}

    marker.remote.answer = answer
    suite = start_run(owner, marked, marked.automations.get(name="post"), RunRequest(concurrency=4))
    work(1)
    states = suite.chunks.order_by("number").values_list("state", flat=True)
    assert list(states) == ["done", "queued", "waiting"]
    work()
    suite.refresh_from_db()
    assert suite.green and max(counts) == 4


@pytest.mark.django_db(transaction=True)
def test_no_case_acts_after_a_cancel_though_an_earlier_one_is_slow(
    marked, marker, owner, work, monkeypatch
):
    later = (CASE.format(f"c{number}") for number in range(4))
    cases = "---\n".join([CASE.format("first").replace("hi", "slow"), *later])
    append(owner, marked, "actions/post/tests/more.yaml", cases.encode())
    suite = start_run(owner, marked, marked.automations.get(name="post"), RunRequest(concurrency=2))

    def cancel():
        cancel_run(owner, suite)
        connections.close_all()

    both, one_too_many = threading.Barrier(2, cancel, timeout=60), threading.Event()

    def answer(seen):
        if len(marker.remote.seen) > 2:
            one_too_many.set()
        else:
            both.wait()
        if b"slow" in seen.body:
            one_too_many.wait(2)
        return {}

    marker.remote.answer = answer
    monkeypatch.setattr(running, "_BATCH_SECONDS", 0)
    work()
    suite.refresh_from_db()
    assert (suite.status, suite.skipped, len(marker.remote.seen)) == ("cancelled", 4, 2)


def test_what_cannot_run_is_refused_at_once(queue, marked, owner):
    append(owner, marked, "actions/declared/action.yaml", b"tier: soft\n")
    for name, inputs in ("declared", {}), ("caller", {}), ("post", []), ("post", {"a": "\ud800"}):
        with pytest.raises(Invalid):
            queue(name, inputs)
    assert not ActionRun.objects.exists()


def test_a_dry_run_lapses_when_a_secret_that_it_used_changes(
    run, queue, work, marked, marker, owner
):
    set_secret(owner, marked, "SHOP", "first")
    for change in (
        lambda: set_secret(owner, marked, "SHOP", "second"),
        lambda: remove_secret(owner, marked, "SHOP"),
        lambda: set_secret(owner, marked, "SHOP", "again"),
    ):
        run("wipe")
        change()
        with pytest.raises(Conflict, match="dry run"):
            run("wipe", dry=False, typed_name="wipe")
    run("wipe")
    set_secret(owner, marked, "UNRELATED", "other")
    waiting = queue("wipe", dry=False, typed_name="wipe")
    set_secret(owner, marked, "SHOP", "third")
    work()
    waiting.refresh_from_db()
    assert "a secret changed" in waiting.message and not marker.appeared()


@pytest.mark.parametrize("name", ["wipe", "renamed"])
def test_a_tier_that_an_ai_lowered_holds_for_the_run_that_accepts_it(
    run, marked, marker, owner, name
):
    def lower(draft):
        old = "actions/wipe/action.yaml"
        lowered = draft.files[old].replace(b"irreversible", b"read-only")
        return {old: None} | {f"actions/{name}/action.yaml": lowered}

    edit_files(Actor(owner.user, through_mcp=True), marked, lower)
    seen = {each.path: each.digest for each in list_unaccepted(owner, marked)}
    with pytest.raises(Conflict, match="dry run"):
        run(name, dry=False, typed_name=name, accept=seen)
    assert run(name, accept=seen).dry and not marker.appeared()
    assert not run(name).dry and marker.appeared()
