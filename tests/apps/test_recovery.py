"""Workers die and queues forget. A run still gets one result per case, or is interrupted."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.fixtures.shop import shipping_table
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.runs.models import Chunk
from workbench.apps.runs.queries.report import run_report
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.work import planning, running
from workbench.apps.runs.work.dispatch import work_on_chunk
from workbench.apps.runs.work.progress import take_chunk
from workbench.apps.runs.work.sweeper import MAX_LEASES, sweep
from workbench.infra import bus, leases
from workbench.infra.leases import LeaseLost


class Killed(BaseException):
    pass


@pytest.fixture
def run(project, owner, monkeypatch):
    """Six cases that pass, in two chunks."""
    monkeypatch.setattr(planning, "CHUNK_SIZE", 3)
    save_files(owner, project, 1, shipping_table(5))
    return start_run(owner, project, project.automations.get(name="shipping"))


def time_passes():
    Chunk.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))


def die_after_first_call(monkeypatch, module, name):
    real = getattr(module, name)

    def once(*arguments, **options):
        monkeypatch.setattr(module, name, real)
        real(*arguments, **options)
        raise Killed

    monkeypatch.setattr(module, name, once)


def assert_whole_and_green(run):
    run.refresh_from_db()
    assert sorted(run.results.values_list("position", flat=True)) == [1, 2, 3, 4, 5, 6]
    assert run.green


def test_a_task_delivered_twice_is_harmless(run, work):
    work(2)
    for chunk in run.chunks.filter(state="done"):
        work_on_chunk(chunk.pk)
    work()
    assert_whole_and_green(run)


def test_a_chunk_is_leased_to_one_worker_and_not_taken_back_early(run):
    chunk = run.chunks.get()
    assert take_chunk(chunk.pk)
    sweep()
    assert take_chunk(chunk.pk) is None


def test_a_lease_is_renewed_while_one_slow_case_holds_its_worker(run, monkeypatch):
    lease, renewals = take_chunk(run.chunks.get().pk).lease, threading.Semaphore(0)
    monkeypatch.setattr(leases, "TERM", timedelta(milliseconds=10))
    monkeypatch.setattr(leases.Lease, "renew", lambda _: renewals.release())
    with lease.kept_alive():
        assert renewals.acquire(timeout=60) and renewals.acquire(timeout=60)


def test_a_worker_whose_lease_was_taken_commits_nothing(run, work):
    work(1)
    chunk = run.chunks.get(number=1)
    slow = take_chunk(chunk.pk)
    time_passes()
    sweep()
    fresh = take_chunk(chunk.pk)
    with pytest.raises(LeaseLost):
        running.run_chunk(slow)
    assert not run.results.exists()
    running.run_chunk(fresh)
    work()
    assert_whole_and_green(run)


@pytest.mark.parametrize(("module", "step"), [(planning, "_add_chunk"), (running, "_commit")])
def test_work_goes_on_from_where_a_dead_worker_left_it(run, work, monkeypatch, module, step):
    monkeypatch.setattr(running, "_BATCH_SECONDS", 0)
    die_after_first_call(monkeypatch, module, step)
    with pytest.raises(Killed):
        work()
    work()
    run.refresh_from_db()
    assert run.is_active and 0 < run.done < 6 and not run.green
    time_passes()
    sweep()
    work()
    assert_whole_and_green(run)


def test_a_task_that_the_queue_forgot_is_sent_again(
    run, monkeypatch, django_capture_on_commit_callbacks
):
    sent = []
    monkeypatch.setattr(bus.routes, "task", lambda task, chunk_id: sent.append(chunk_id))
    with django_capture_on_commit_callbacks(execute=True):
        sweep()
        time_passes()
        sweep()
    assert sent == [run.chunks.get().pk]


def test_a_chunk_that_keeps_killing_workers_interrupts_the_run(run, work, owner):
    work(2)
    for _ in range(MAX_LEASES):
        assert take_chunk(run.chunks.get(number=2).pk)
        sweep(everything=True)
    run.refresh_from_db()
    assert (run.status, run.passed, run.done) == ("interrupted", 3, 3)
    assert not (run.green or run.targets.get().green or run_report(owner, run).green)


def test_a_fault_in_the_worker_interrupts_the_run_and_says_so(run, work, monkeypatch):
    monkeypatch.setattr(running, "run_suite", lambda *_, **__: 1 / 0)
    work()
    run.refresh_from_db()
    assert run.status == "interrupted" and "ZeroDivisionError" in run.message


def test_a_run_that_lost_a_result_is_never_green(run, work):
    work(2)
    run.results.get(position=2).delete()
    work()
    run.refresh_from_db()
    assert (run.status, run.green) == ("interrupted", False)
    assert "5 results for 6 cases" in run.message


def test_a_run_whose_plan_missed_a_case_is_never_green(run, work, monkeypatch):
    real = planning.read_cases
    monkeypatch.setattr(planning, "read_cases", lambda *a: iter(list(real(*a))[1:]))
    work()
    run.refresh_from_db()
    assert (run.status, run.green) == ("interrupted", False)
