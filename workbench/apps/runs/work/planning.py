"""Reads a run's cases once, and packs them into chunks. The first can run before the last is read.

The revision is pinned, so planning again after a crash makes the very same chunks.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, islice

from workbench.apps.projects.snapshots import Snapshot, snapshot_of
from workbench.apps.runs.models import Chunk, ChunkCases, Result, Target, TestRun
from workbench.apps.runs.work.progress import LeasedChunk, advance, interrupt
from workbench.core.formats.cases import read_cases
from workbench.core.formats.min_pass_rates import read_min_pass_rates
from workbench.core.model.cases import Case
from workbench.core.model.problems import Problem
from workbench.core.model.results import Verdict
from workbench.core.testing.conversations import Chain, chains, with_predecessors
from workbench.core.testing.pacing import may_act, waits, width
from workbench.core.testing.rates import comparable
from workbench.infra.fields import storable

CHUNK_SIZE = 250
WAITING_CHUNK_SIZE = 16


class PlacesOnDisk:
    """Where each case id was first seen, kept on disk so that a worker's memory stays flat."""

    def __init__(self) -> None:
        # With no name, SQLite keeps a small cache and spills to a file that nothing else can see.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute(
            "CREATE TABLE places (id BLOB PRIMARY KEY, file INT, line INT) WITHOUT ROWID"
        )
        self._files: dict[str, int] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def setdefault(self, case_id: str, place: tuple[str, int], /) -> tuple[str, int]:
        key = case_id.encode(errors="surrogatepass")
        row = key, self._files.setdefault(place[0], len(self._files)), place[1]
        if self._database.execute("INSERT OR IGNORE INTO places VALUES (?, ?, ?)", row).rowcount:
            self._count += 1
            return place
        found = self._database.execute("SELECT file, line FROM places WHERE id = ?", [key])
        file, line = found.fetchone()
        return list(self._files)[file], line

    def close(self) -> None:
        self._database.close()


def plan(leased: LeasedChunk) -> None:
    run = TestRun.objects.select_related("revision").get(pk=leased.run_id)
    problems: list[Problem] = []
    number = in_run = 0
    for target in run.targets.select_related("automation").order_by("pk"):
        leased.require_same_plugins(run, target)
        cases = _selected_cases(run, target, problems)
        in_target = 0
        if not run.is_comparison:
            _note_min_pass_rates(leased, run, target)
        for nature, batch in _batches(run, target, cases):
            number += 1
            packed = ChunkCases(target=target, first_position=in_run + 1, cases=batch)
            in_run, in_target = in_run + len(batch), in_target + len(batch)
            _add_chunk(leased, number, nature, packed, in_run, in_target)
    with leased.transaction() as locked:
        if problems:
            first = problems[0]
            interrupt(locked, f"{first.file}, line {first.line}: {first.message}")
        else:
            leased.complete(locked)


def _note_min_pass_rates(leased: LeasedChunk, run: TestRun, target: Target) -> None:
    """Now, since the run is finished inside a transaction, where nothing is parsed."""
    draft = snapshot_of(run.revision)
    folder = draft.definitions.automations[target.name].folder
    if rates := read_min_pass_rates(draft.files, folder):
        target.min_pass_rates = {f"{folder}/tests/": rates}
        with leased.transaction():
            target.save(update_fields=["min_pass_rates"])


def _batches(
    run: TestRun, target: Target, cases: Iterator[Case]
) -> Iterator[tuple[str, tuple[Case, ...]]]:
    """A conversation lives in one process, so its cases are never parted."""
    definitions, automation = target.snapshot(run.revision).definitions, target.name
    at_once = width(definitions, automation, run.environment, run.request.concurrency)
    # A Python agent is loaded anew for each chunk, so its chunks are large, and all of one nature.
    is_loaded = definitions.is_python_agent(automation, run.environment)
    few = CHUNK_SIZE if is_loaded else max(WAITING_CHUNK_SIZE, 2 * at_once)

    def nature_of(chain: Chain) -> str:
        if is_loaded or any(may_act(definitions, case) for case in chain):
            return Chunk.Nature.ACTS
        is_waiting = any(waits(definitions, case) for case in chain)
        return Chunk.Nature.WAITS if is_waiting else Chunk.Nature.QUICK

    for nature, alike in groupby(chains(cases), nature_of):
        size = CHUNK_SIZE if nature == Chunk.Nature.QUICK else few
        while batch := tuple(case for chain in islice(alike, size) for case in chain):
            yield nature, batch


def _selected_cases(run: TestRun, target: Target, problems: list[Problem]) -> Iterator[Case]:
    draft, request = snapshot_of(run.revision), run.request
    cases = _read(draft, target.name, problems)
    if request.variants[1:]:
        cases = map(comparable, cases)
    if request.failed_in is None:
        return with_predecessors(cases, request.takes)
    earlier = Result.objects.filter(run=request.failed_in, automation=target.automation)
    failed = set(earlier.exclude(verdict=Verdict.PASSED.value).values_list("case_id", flat=True))
    return with_predecessors(cases, lambda c: request.takes(c) and storable(c.case_id) in failed)


def _read(draft: Snapshot, automation: str, problems: list[Problem]) -> Iterator[Case]:
    with closing(PlacesOnDisk()) as places:
        yield from read_cases(
            draft.definitions, draft.files, automation, problems, places, blanks=True
        )


def _add_chunk(
    leased: LeasedChunk, number: int, nature: str, cases: ChunkCases, in_run: int, in_target: int
) -> None:
    with leased.transaction() as run:
        chunk, is_new = run.chunks.get_or_create(number=number, defaults={"nature": nature})
        if not is_new:
            return
        cases.chunk = chunk
        cases.save(force_insert=True)
        # A full run starts out owing what the index counts. That is only ever raised, so a case
        # that planning missed leaves the run short of a result, and never green.
        TestRun.objects.filter(pk=run.pk, planned__lt=in_run).update(planned=in_run)
        run.targets.filter(pk=cases.target_id, planned__lt=in_target).update(planned=in_target)
        advance(run)
