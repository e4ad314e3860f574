"""A stored run in the forms that a run on a folder has: the report and the bundle."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.models import Result, TestRun
from workbench.apps.runs.prompts import as_shown
from workbench.apps.runs.queries.runs import require_plain, require_reader
from workbench.core.language.codec import unpack
from workbench.core.model.results import CaseResult, Counts, RunReport, RunStatus, Verdict, untested
from workbench.core.testing.bundle import BundleWriter

_IN_MEMORY_BYTES = 8_000_000
_AT_A_TIME = 200


def run_report(actor: Actor, run: TestRun) -> RunReport:
    """The run with every result in memory. For a run of any size, use `each_result`."""
    results = list(each_result(actor, run))
    return _report(run, Counts.of(result.verdict for result in results), results, None)


def each_result(actor: Actor, run: TestRun) -> Iterator[CaseResult]:
    """In the order of the cases, a few in memory at a time."""
    require_reader(actor, run)
    # `run` was read before its results are, so "finished" can never come with only some of them.
    packed = run.results.order_by("position").values_list("detail__packed", flat=True)
    results = (unpack(text, CaseResult) for text in packed.iterator(_AT_A_TIME))
    return _discreetly(actor, run, results)


def _discreetly(actor: Actor, run: TestRun, results: Iterator[CaseResult]) -> Iterator[CaseResult]:
    while batch := list(islice(results, _AT_A_TIME)):
        yield from as_shown(actor, run.project, batch)


def _report(
    run: TestRun, counts: Counts, results: Sequence[CaseResult], url: str | None
) -> RunReport:
    status = RunStatus(run.status)
    return RunReport(
        str(run.pk),
        status,
        run.environment,
        counts,
        results,
        url,
        run.release,
        untested_in(run),
        run.rates or (),
    )


def untested_in(run: TestRun) -> tuple[str, ...]:
    """The automations that it found no case for. With a filter, that would say nothing."""
    idle = run.targets.filter(planned=0).select_related("automation")
    if not (run.is_full and idle):
        return ()
    return untested(snapshot_of(run.revision).definitions, [each.name for each in idle])


def details_of(actor: Actor, run: TestRun, rows: Iterable[Result]) -> list[CaseResult]:
    """Select the rows with their `detail`, or this makes a query for each."""
    return as_shown(actor, run.project, (row.detail.case_result for row in rows))


def run_bundle(
    actor: Actor, run: TestRun, url: str | None = None, comments: Sequence[object] = ()
) -> IO[bytes]:
    # It holds every file of the revision, so the right to read one automation is not enough.
    require(actor, run.project, Right.READ)
    require_plain(run, "download it as a bundle")
    stream = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - the caller closes it
    # In a folder all evidence is active, so only what was goes in.
    files = snapshot_of(run.revision).active_files.read_all()
    verdicts: list[Verdict] = []
    with closing(BundleWriter(files)) as writer:
        for result in each_result(actor, run):
            writer.add(result)
            verdicts.append(result.verdict)
        writer.write(stream, _report(run, Counts.of(verdicts), (), url), comments)
    stream.seek(0)
    return stream
