"""Runs one chunk's cases, and commits their results in batches."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from django.db import Error as DatabaseError
from django.db.models import F
from msgspec.structs import replace

from workbench.apps.projects.agent_code import CodeWatch
from workbench.apps.projects.sql import insert_rows
from workbench.apps.runs.identity import needs_identity, signed_in_until
from workbench.apps.runs.models import (
    WORST_FIRST,
    Chunk,
    ChunkCases,
    Result,
    ResultDetail,
    Stop,
    Target,
    TestRun,
)
from workbench.apps.runs.outside import Starter, without_secrets, world_for
from workbench.apps.runs.prompts import discreet
from workbench.apps.runs.recordings import Recorder, recording_paths
from workbench.apps.runs.threads import from_any_thread
from workbench.apps.runs.work.progress import LeasedChunk
from workbench.core.language.codec import pack
from workbench.core.model.cases import Case
from workbench.core.model.effects import CannotRun, SignInLapsed
from workbench.core.model.observation import Observation, total_usage
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import CaseResult, Repeats, Verdict
from workbench.core.testing.conversations import with_predecessors
from workbench.core.testing.pacing import waits
from workbench.core.testing.runner import RunOptions, run_suite, skipped
from workbench.core.testing.secret_inputs import has_secrets, without_idle_rows

# A trace is stored only for a run's first cases, and only if it is short. Any other is made again
# when somebody asks for it.
TRACED_CASES, TRACED_RULES = 200, 100
_BATCH_SECONDS = 0.1
_LONGEST_BATCH_SECONDS = 2
_SKIP_REASONS: dict[str, str] = {
    Stop.CANCELLED: "the run was cancelled",
    Stop.FAIL_FAST: "an earlier case failed, and the run stops at the first failure",
}


class _Summary(NamedTuple):
    """The columns of a Result that differ from case to case."""

    case_id: str
    position: int
    suite: str
    file: str
    line: int
    verdict: str
    rank: int
    message: str
    warning: str
    scripted: bool
    replayed: bool
    times: int
    passes: int


def run_chunk(leased: LeasedChunk) -> None:
    run = TestRun.objects.select_related("project", "revision", "started_by").get(pk=leased.run_id)
    chunk = ChunkCases.objects.select_related("chunk", "target__automation").get(pk=leased.chunk_id)
    leased.require_same_plugins(run, chunk.target)
    cases = chunk.cases
    positions = {case.case_id: at for at, case in enumerate(cases, chunk.first_position)}
    last = chunk.first_position + len(cases) - 1
    # An earlier lease may have committed some before it was lost.
    committed = run.results.filter(position__range=(chunk.first_position, last))
    done = set(committed.values_list("position", flat=True))
    owed = list(with_predecessors(cases, lambda case: positions[case.case_id] not in done))

    target, recorder = chunk.target, Recorder(run)
    revision, name = target.snapshot(run.revision), target.name
    watch = CodeWatch(run.project, revision, name, target.connections_hash)
    if change := watch.change():
        leased.give_up(change)

    batch: dict[int, CaseResult] = {}
    # The case after one that waited may take minutes, so such a result is not held back for it.
    pause = _BATCH_SECONDS if chunk.chunk.nature == Chunk.Nature.QUICK else 0
    due = time.monotonic() + pause
    results = _results(run, chunk, owed, recorder, last <= TRACED_CASES)
    with _saving(leased, recorder), closing(results):
        for result in results:
            if positions[result.case_id] not in done:
                batch[positions[result.case_id]] = result
            if time.monotonic() >= due and recorder.catch_up():
                began = time.monotonic()
                run.stop = _commit(leased, target, batch, is_last=False)
                # A run's workers commit in turn. The longer that takes, the less often each should.
                longer = min(4 * (time.monotonic() - began), _LONGEST_BATCH_SECONDS)
                batch, due = {}, time.monotonic() + (pause and max(pause, longer))
    if change := watch.change():
        leased.give_up(change)
    _commit(leased, target, batch, is_last=True)


@contextmanager
def _saving(leased: LeasedChunk, recorder: Recorder) -> Iterator[None]:
    """What was recorded has been paid for, so it is saved however the chunk ends."""
    try:
        try:
            yield
        finally:
            recorder.save()
    except CannotRun as fault:
        leased.give_up(str(fault))


def _results(
    run: TestRun, chunk: ChunkCases, cases: list[Case], recorder: Recorder, trace: bool
) -> Generator[CaseResult, None, None]:
    request, target = run.request, chunk.target
    revision = target.snapshot(run.revision)
    if reason := _SKIP_REASONS[run.stop] if run.stop else _lapse(run, target, cases):
        yield from (skipped(case, reason) for case in cases)
        return
    options = RunOptions(
        environment=run.environment,
        repeat=None if run.is_comparison else request.repeat,  # there a round is a target
        fail_fast=request.fail_fast,
        concurrency=request.concurrency,
        trace=trace and _rule_count(revision.definitions, target.name) <= TRACED_RULES,
        record=request.record,
        replay=request.replay,
    )
    starter = Starter(run.started_by, run.by_ai, run)
    paths = recording_paths(
        revision, (c for c in cases if request.record or request.replay or c.replay)
    )
    world = world_for(
        run.project, revision, target.name, run.environment, starter, recordings=paths
    )
    cancelled = _watch_for_cancel(run, chunk.chunk)
    is_masked = has_secrets(revision.definitions, target.name)
    definitions, recordings = revision.definitions, recorder.recordings(world)
    results = run_suite(definitions, cases, options, cancelled, world, recordings)
    # The cases that are under way end first, or their agents would be left running.
    with closing(world), closing(results):
        for result, case in zip(results, cases, strict=True):
            yield _slimmed(discreet(definitions, case, without_secrets(result, world)), is_masked)


def _rule_count(definitions: ParsedProject, name: str) -> int:
    reach = definitions.reach(name)
    return len(reach.rules) + sum(len(table.rows) for _, table in reach.lookups)


def _slimmed(result: CaseResult, is_masked: bool) -> CaseResult:
    """A loop makes a long trace of few rules, and an expectation may have asked for one."""

    def slim(seen: Observation) -> Observation:
        if is_masked:  # no trace can be made again from a masked input
            return without_idle_rows(seen)
        return replace(seen, trace=None) if len(seen.trace or ()) > TRACED_RULES else seen

    observed = result.observed and slim(result.observed)
    return replace(result, observed=observed, earlier=tuple(map(slim, result.earlier)))


def _watch_for_cancel(run: TestRun, chunk: Chunk) -> Callable[[], bool]:
    """A commit tells too late for cases that act: behind one that is slow, the others go on."""
    if chunk.nature != Chunk.Nature.ACTS:
        return lambda: run.stop == Stop.CANCELLED
    ask = from_any_thread(TestRun.objects.filter(pk=run.pk, stop=Stop.CANCELLED).exists)
    lock, due, found = threading.Lock(), 0.0, False

    def cancelled() -> bool:
        nonlocal due, found
        with lock, suppress(DatabaseError):  # then the next commit tells, or ends the chunk
            if not found and time.monotonic() >= due:
                found, due = ask(), time.monotonic() + _BATCH_SECONDS
        return found or run.stop == Stop.CANCELLED

    return cancelled


def _lapse(run: TestRun, target: Target, cases: list[Case]) -> str:
    """Why cases that go out in the starter's name no longer can."""
    definitions = target.snapshot(run.revision).definitions
    is_personal = needs_identity(definitions, target.name, run.environment)
    if is_personal and any(waits(definitions, case) for case in cases):
        try:
            signed_in_until(run)
        except SignInLapsed as lapse:
            return str(lapse)
    return ""


def _commit(
    leased: LeasedChunk, target: Target, batch: dict[int, CaseResult], *, is_last: bool
) -> str:
    """Returns the run's `stop`, which tells the worker of a cancel."""
    rows = [_summary(position, result) for position, result in batch.items()]
    details = {position: pack(result) for position, result in batch.items()}
    verdicts = Counter(result.verdict for result in batch.values())
    more = {verdict.value: F(verdict.value) + count for verdict, count in verdicts.items()}
    more["scripted"] = F("scripted") + sum(row.scripted for row in rows)
    more["replayed"] = F("replayed") + sum(row.replayed for row in rows)
    more["flaky"] = F("flaky") + sum(0 < row.passes < row.times for row in rows)
    more["warned"] = F("warned") + sum(bool(row.warning) for row in rows)
    usage = total_usage(result.usage for result in batch.values())
    with leased.transaction() as run:
        if rows:
            _store(target, rows, details)
            Target.objects.filter(pk=target.pk).update(**more)
            TestRun.objects.filter(pk=run.pk).update(**more)
        if usage:
            run.usage = total_usage([run.usage, usage])
            run.save(update_fields=["usage"])
        if run.request.fail_fast and not run.stop and any(v.is_failure for v in verdicts):
            run.stop = Stop.FAIL_FAST
            run.save(update_fields=["stop"])
        if is_last:
            run.refresh_from_db()
            leased.complete(run)
    return run.stop


def _store(target: Target, rows: list[_Summary], details: dict[int, str]) -> None:
    shared = {"run": target.run_id, "target": target.pk, "automation": target.automation_id}
    insert_rows(Result, shared | {"repeat": 0}, _Summary._fields, rows)
    stored = Result.objects.filter(run=target.run_id, position__range=(min(details), max(details)))
    ids = dict(stored.values_list("position", "pk"))
    insert_rows(ResultDetail, {}, ("result", "packed"), ((ids[at], details[at]) for at in details))


def _summary(position: int, result: CaseResult) -> _Summary:
    repeats = result.repeats or Repeats(1, int(result.verdict is Verdict.PASSED))
    return _Summary(
        case_id=result.case_id,
        position=position,
        suite=result.suite,
        file=result.file,
        line=result.line,
        verdict=result.verdict.value,
        rank=WORST_FIRST.index(result.verdict),
        message=result.message,
        warning=result.warnings[0] if result.warnings else "",
        scripted=result.scripted,
        replayed=result.replayed,
        times=repeats.times,
        passes=repeats.passed,
    )
