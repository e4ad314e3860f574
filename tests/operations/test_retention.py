import json
import random
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from tests.fixtures import lender
from tests.fixtures.greeter import GREETER, SCRIPT
from tests.fixtures.shipping import codes, release_all, rewrite
from tests.fixtures.shop import SHIPPING_RULES
from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.backtests.models import Backtest, BacktestPart
from workbench.apps.backtests.services.cancel_backtest import cancel_backtest
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.operations import retention, tasks
from workbench.apps.releases.promoting import way_in
from workbench.apps.releases.services.add_comment import add_comment
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.set_gate import set_gate
from workbench.apps.runs.models import ActionRun, Chat, Result, TestRun
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.work.sweeper import sweep
from workbench.infra import bus

RENAME = (SHIPPING_RULES, b"name: ", b"name: x")
REVERT = (SHIPPING_RULES, b"name: x", b"name: ")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(retention, "_PAUSE_SECONDS", 0)


@pytest.fixture
def shipping(project):
    return project.automations.get(name="shipping")


@pytest.fixture
def run(owner, work, shipping):
    """`verdict` stands for what a connection in that environment made of its one case."""

    def finished(environment="dev", verdict="passed", automation=shipping):
        started = start_run(
            owner, shipping.project, automation, RunRequest(environment=environment)
        )
        work()
        if verdict != "passed":
            started.targets.update(passed=0, **{verdict: 1})
        return started

    return finished


def grow_old():
    then = timezone.now() - timedelta(days=40)
    TestRun.objects.exclude(finished_at=None).update(finished_at=then)
    for kind in (ActionRun, Analysis, Chat):
        for number, row in enumerate(kind.objects.order_by("created_at")):
            kind.objects.filter(pk=row.pk).update(created_at=then + timedelta(seconds=number))


def prune(*flags):
    return json.loads(call_command("prune", "--days", "30", "--json", *flags))


def test_only_old_runs_that_nothing_rests_on_go(owner, reviewer, project, shipping, run):
    plain, commented, certifying = run(), run(), run()
    add_comment(reviewer, commented.results.first(), "Look at this")
    publish(owner, shipping)
    promoted = run()
    promote(owner, release_all(owner, project), "dev").certifying_runs.add(promoted)
    active = start_run(owner, project, shipping, RunRequest())
    TestRun.objects.filter(pk=active.pk).update(status="running")
    active.chunks.update(state="leased")
    grow_old()
    young, latest = run(), run()
    assert prune("--dry-run")["runs"] == 1 and plain.results.exists()
    assert prune()["runs"] == 1
    assert set(project.runs.all()) == {commented, certifying, promoted, active, young, latest}
    assert not Result.objects.filter(run=plain.pk).exists()


def test_no_case_goes_back_to_an_older_verdict(owner, project, shipping, run, work):
    def run_one():
        started = start_run(owner, project, shipping, RunRequest(cases=("light",)))
        work()
        return started

    run_one()
    full, since = run(), run_one()
    grow_old()
    assert prune()["runs"] == 1
    assert set(project.runs.all()) == {full, since}


def test_a_failure_still_counts_when_its_content_comes_back(owner, project, shipping, run):
    set_gate(owner, project, require_tests=True)
    run("tst", "failed")
    rewrite(owner, project, *RENAME)
    run()
    grow_old()
    prune()
    rewrite(owner, project, *REVERT)
    run()
    assert codes(owner, shipping) == ["not-green"]


@pytest.mark.parametrize("seed", range(4))
def test_no_gate_changes(seed, owner, reviewer, project, shipping, run):
    chance, edits = random.Random(seed), [RENAME, REVERT]
    release = release_all(owner, project)
    promote(owner, release, "dev")
    set_gate(owner, project, require_tests=True)
    project.environment_rules.filter(environment="tst").update(require_green_before=True)
    for _ in range(12):
        verdict = chance.choice(["passed", "passed", "failed", "error"])
        made = run(chance.choice(["dev", "tst"]), verdict)
        if chance.random() < 0.25:
            add_comment(reviewer, made.results.first(), "Keep")
        if chance.random() < 0.2:
            rewrite(owner, project, *edits[0])
            edits.reverse()

    def gates():
        return codes(owner, shipping), way_in(owner, release, "tst").reasons

    before = gates()
    grow_old()
    assert prune()["runs"] and gates() == before


def test_a_half_removed_run_is_not_green(run, monkeypatch):
    monkeypatch.setattr(retention, "_RESULTS", 1)
    old, _ = run(), run()
    assert retention._remove_part(old.pk) is retention.Removal.PARTLY
    old.refresh_from_db()
    assert not old.green and not old.is_full
    grow_old()
    assert prune()["runs"] == 1


def test_tries_chats_and_analyses(owner, shipping, make_project, marked):
    greeter = make_project("greeter", GREETER).automations.get(name="greeter")
    _, busy = (start_chat(owner, greeter, Opening(mocks=SCRIPT)) for _ in range(2))
    Chat.objects.filter(pk=busy.pk).update(busy_until=timezone.now())
    action = marked.automations.filter(kind="action").order_by("name").first()
    over, queued = (run_action(owner, action, {}, dry=True) for _ in range(2))
    ActionRun.objects.filter(pk=over.pk).update(status="finished")
    analyses = []
    for seed, breaks in enumerate(['[{"check": "c"}]', "[]", "[]"]):
        analyses.append(start_analysis(owner, shipping, "safety", seed=seed))
        found = {"status": "finished", "content_hash": "older", "packed_breaks": breaks}
        Analysis.objects.filter(pk=analyses[-1].pk).update(**found)
    grow_old()
    removed = {"runs": 0, "tries": 1, "chats": 1, "analyses": 1, "backtests": 0}
    assert prune() == {"dryRun": False, **removed}
    assert (Chat.objects.get(), ActionRun.objects.get()) == (busy, queued)
    assert set(Analysis.objects.all()) == {analyses[0], analyses[2]}


def test_back_tests_go_unless_a_review_or_the_next_one_rests_on_them(owner, make_project, work):
    project = make_project("lender", lender.LOANS)
    loan = lender.stricter_draft(owner, project)
    dataset = lender.upload(owner, project, lender.history_csv(10))
    reviewed = start_backtest(owner, loan, dataset)
    ask_for_review(owner, loan)
    rewrite(owner, project, lender.RULES, b"650", b"700")
    _, last = (start_backtest(owner, loan, dataset, sums=[key]) for key in ("lent", "amount"))
    work()
    cancel_backtest(owner, start_backtest(owner, loan, dataset, split="region"))
    queued = start_backtest(owner, loan, dataset)
    Backtest.objects.update(created_at=timezone.now() - timedelta(days=40))
    assert prune("--dry-run")["backtests"] == prune()["backtests"] == 2
    assert set(dataset.backtests.all()) == {reviewed, last, queued}
    assert (BacktestPart.objects.count(), dataset.pieces.count()) == (3, 1)


def test_it_is_off_until_days_are_set(
    run, settings, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(bus.routes, "task", lambda _, days: tasks.prune_for_a_while(days))
    run(), run()
    grow_old()
    with pytest.raises(CommandError, match="how many days"):
        call_command("prune")
    for settings.RETENTION_DAYS, left in (None, 2), (30, 1):
        with django_capture_on_commit_callbacks(execute=True):
            sweep()
        assert TestRun.objects.count() == left
