"""Moves a run along: queues its chunks, leases them to workers, and finishes it.

Whatever changes a run locks its row first, and a function that is given a run expects that.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NoReturn
from uuid import UUID

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone

from workbench.apps.projects.events import Topic, announce
from workbench.apps.runs.models import Chunk, Stop, Tally, Target, TestRun
from workbench.apps.runs.signals import run_closed
from workbench.core.model.results import RunStatus, SuiteRate, Verdict, tolerated
from workbench.core.plugins import OTHER_PLUGINS
from workbench.core.testing.suite_rates import Counted, SuiteTally
from workbench.infra.bus import enqueue
from workbench.infra.leases import TERM, Lease, LeaseFields, LeaseLost

TASK = "runs.work_on_chunk"
# A run starts with only this many chunks in the queue, so a large one cannot starve a small one.
WINDOW = 4
QUEUE_PATIENCE = TERM * 1.5
_LEASES = LeaseFields({"state": Chunk.State.LEASED}, token="leases")


class LeasedChunk(msgspec.Struct, frozen=True):
    """A chunk in a worker's hands. Nothing is committed unless its lease is still good."""

    run_id: UUID
    chunk_id: int
    number: int
    lease: Lease

    @contextmanager
    def transaction(self) -> Iterator[TestRun]:
        """Write under the lease. Yields the run, fresh and locked."""
        with transaction.atomic():
            run = lock_run(self.run_id)
            if not run.is_active:
                raise LeaseLost
            self.lease.check()
            announce(run.project_id, Topic.RUNS, run.pk)
            yield run

    def require_same_plugins(self, run: TestRun, target: Target) -> None:
        """Interrupt the run if this worker's plug-ins are not those that its hashes vouch for."""
        seal = f"{target.content_hash}/{target.connections_hash}"
        if target.snapshot(run.revision).has_other_plugins(target.name, seal):
            self.give_up(OTHER_PLUGINS)

    def give_up(self, why: str) -> NoReturn:
        with self.transaction() as locked:
            interrupt(locked, why)
        raise LeaseLost

    def complete(self, run: TestRun) -> None:
        """Call inside the transaction that writes the last of the chunk's work."""
        self.lease.release(state=Chunk.State.DONE)
        advance(run)


def take_chunk(chunk_id: int) -> LeasedChunk | None:
    """None if the chunk is not on offer, as when its task is delivered twice."""
    row, on_offer = Chunk.objects.filter(pk=chunk_id), Q(state=Chunk.State.QUEUED)
    if (found := row.filter(on_offer).values_list("run_id", "number").first()) is None:
        return None
    run_id, number = found
    with transaction.atomic():
        run = lock_run(run_id)
        if not run.is_active or (lease := _LEASES.take(row, on_offer)) is None:
            return None
        if run.status == RunStatus.QUEUED:
            run.status = RunStatus.RUNNING.value
            run.save(update_fields=["status"])
            announce(run.project_id, Topic.RUNS, run.pk)
    return LeasedChunk(run_id, chunk_id, number, lease)


def lock_run(run_id: UUID) -> TestRun:
    return TestRun.objects.select_for_update(no_key=True).get(pk=run_id)


def advance(run: TestRun) -> None:
    """Queue the run's next chunks or, if all are done, finish it."""
    busy = run.chunks.filter(state__in=[Chunk.State.QUEUED, Chunk.State.LEASED])
    found = list(busy.values_list("nature", "state", "number"))
    under_way = [nature for nature, *_ in found]
    leased = sum(state == Chunk.State.LEASED and number != Chunk.PLAN for _, state, number in found)
    room = max(_window(run, leased) - len(under_way), 0)
    waiting = run.chunks.filter(state=Chunk.State.WAITING).order_by("number")
    chosen = _paced(waiting.values_list("pk", "nature")[:room], under_way)
    if chosen:
        due_at = timezone.now() + QUEUE_PATIENCE
        run.chunks.filter(pk__in=chosen).update(state=Chunk.State.QUEUED, due_at=due_at)
        for chunk_id in chosen:
            enqueue(TASK, chunk_id)
    elif not under_way:
        _finish(run)


def _window(run: TestRun, leased: int) -> int:
    """How many of its chunks may be queued or leased."""
    if run.request.fail_fast:
        # One at a time, fail-fast stops at the same case as it does on a folder.
        return 1
    # Nobody counts the workers on Redis. Each busy process holds a chunk and has fetched its next,
    # so with a few more than that on offer the run grows until no process is idle.
    return WINDOW + 2 * leased if settings.REDIS_URL else WINDOW


def _paced(candidates: Iterable[tuple[int, str]], under_way: list[str]) -> list[int]:
    """A chunk that waits has threads of its own, so a second would exceed the concurrency."""
    chosen, one_waits = [], any(nature != Chunk.Nature.QUICK for nature in under_way)
    for chunk_id, nature in candidates:
        if nature == Chunk.Nature.QUICK or not one_waits:
            chosen.append(chunk_id)
        one_waits |= nature != Chunk.Nature.QUICK
    return chosen


def interrupt(run: TestRun, why: str) -> None:
    run.message = why
    _close(run, RunStatus.INTERRUPTED)


def _finish(run: TestRun) -> None:
    _recount(run)
    if run.done != run.planned:
        interrupt(run, f"It has {run.done} results for {run.planned} cases. Run it again.")
    elif run.stop == Stop.CANCELLED:
        _close(run, RunStatus.CANCELLED)
    else:
        _judge_rates(run)
        _close(run, RunStatus.FINISHED)


def _judge_rates(run: TestRun) -> None:
    if not run.failed:
        return
    request, whole = run.request, list[SuiteRate]()
    columns = "suite", "file", "verdict", "passes", "times", "scripted", "replayed"
    rated = run.targets.filter(failed__gt=0).exclude(min_pass_rates="").order_by("pk")
    for target in rated.select_related("automation"):
        tally, name = SuiteTally(target.min_pass_rates or {}), target.name
        rows = run.results.filter(target=target).order_by("position").values_list(*columns)
        for suite, file, verdict, passes, times, *stood_in in rows.iterator():
            counted = Counted(Verdict(verdict), passes / times, not any(stood_in))
            tally.note(name, suite, file, counted)
        rates = tally.judge(request.selection, request.path, request.failed_in is not None)
        _set_rates(target, rates)
        whole += rates
    _set_rates(run, tuple(whole))


def _set_rates(tally: Tally, rates: tuple[SuiteRate, ...]) -> None:
    if rates:
        tally.rates, tally.tolerated = rates, tolerated(rates)
        tally.save(update_fields=["rates", "tolerated"])


def _recount(run: TestRun) -> None:
    """The running tallies are for progress bars. The verdict rests on the results themselves."""
    groups = list(run.results.values_list("target", "verdict").annotate(n=Count("pk")).order_by())
    whole: Counter[str] = Counter()
    for target in run.targets.all():
        found = Counter({verdict: n for target_id, verdict, n in groups if target_id == target.pk})
        _set_tally(target, found)
        whole += found
    _set_tally(run, whole)


def _set_tally(tally: Tally, found: Counter[str]) -> None:
    wrong = [v.value for v in Verdict if getattr(tally, v.value) != found[v.value]]
    for verdict in wrong:
        setattr(tally, verdict, found[verdict])
    tally.save(update_fields=wrong)


def _close(run: TestRun, status: RunStatus) -> None:
    run.status = status.value
    run.finished_at = timezone.now()
    run.save(update_fields=["status", "message", "finished_at"])
    run_closed.send(TestRun, run=run)
    announce(run.project_id, Topic.RUNS, run.pk)
