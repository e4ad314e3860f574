"""One analysis, from the queue to its stored report."""

import logging
import threading
from datetime import datetime
from typing import Any

from django.db import connections
from django.utils import timezone

from workbench.apps.analyses.kinds import AnalysisKind, AnalysisStatus
from workbench.apps.analyses.models import Analysis, Break
from workbench.apps.analyses.work.watching import Stopped, run_apart
from workbench.apps.projects.agent_code import CodeWatch
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.work.jobs import offer, work_on
from workbench.apps.suggestions.generated import store_generated
from workbench.core.analysis.reports import CheckStatus, Safety, Verification
from workbench.core.model.effects import CannotRun

log = logging.getLogger(__name__)

# Two of each at once. Verify has a lane of its own, so that it never waits for a long one.
_QUICK, _LONG = threading.BoundedSemaphore(2), threading.BoundedSemaphore(2)


def take_up(analysis_id: str) -> None:
    """Follow it from a thread of its own, so that the worker's stay free for test runs.

    If its lane is full it stays queued, and whichever ends first offers it again.
    """
    queued = Analysis.objects.filter(status=AnalysisStatus.QUEUED)
    if (kind := queued.filter(pk=analysis_id).values_list("kind", flat=True).first()) is None:
        return
    is_quick = kind == AnalysisKind.VERIFY
    lane = _QUICK if is_quick else _LONG
    alike = (queued.filter if is_quick else queued.exclude)(kind=AnalysisKind.VERIFY)

    def follow() -> None:
        try:
            work_on_analysis(analysis_id)
        finally:
            lane.release()
            for following in alike.exclude(pk=analysis_id).order_by("created_at")[:2]:
                offer(following)
            connections.close_all()

    if lane.acquire(blocking=False):
        threading.Thread(target=follow, name="analysis", daemon=True).start()


def work_on_analysis(analysis_id: str) -> None:
    work_on(Analysis, analysis_id, _analyse)


def _analyse(analysis: Analysis) -> dict[str, Any]:
    now = timezone.now()
    # No other kind starts an agent.
    is_safety = analysis.kind == AnalysisKind.SAFETY
    revision, name = (
        snapshot_of(analysis.revision),
        analysis.automation.name_at(analysis.revision.number),
    )
    watch = CodeWatch(analysis.project, revision, name, analysis.connections_hash)
    if is_safety and (change := watch.change()):
        raise CannotRun(change)
    try:
        ended = run_apart(analysis, now)
    except Stopped as stop:
        return {"status": stop.status, "message": stop.message}
    if is_safety and (change := watch.change()):
        raise CannotRun(change)
    if ended.refusal:
        raise CannotRun(ended.refusal)
    if ended.traceback:
        log.error("The analysis %s broke\n%s", analysis.pk, ended.traceback)
        message = "The analysis met a fault, so nothing is decided. The server's log has more."
        return {"status": AnalysisStatus.INTERRUPTED, "message": message}
    analysis.report = ended.packed_report
    return {"report": ended.packed_report, "doing": "", **_made_of_it(analysis, now)}


def _made_of_it(analysis: Analysis, now: datetime) -> dict[str, Any]:
    report = analysis.report
    if isinstance(report, Safety):
        return summary_of(analysis, report)
    if isinstance(report, Verification):
        first = (f"{each.file}, line {each.line}: {each.message}" for each in report.errors)
        return {"errors": len(report.errors), "shortfall": next(first, "")}
    # Cases for rules that have changed meanwhile would displace those for the present ones.
    if isinstance(report, list) and not analysis.is_stale:
        today = now.astimezone(snapshot_of(analysis.revision).definitions.zone)
        new = store_generated(analysis.automation, analysis.started_by, report, today)
        return {"suggested": new}
    return {}


def summary_of(analysis: Analysis, report: Safety) -> dict[str, Any]:
    """The fields that the gate reads."""
    breaks = [
        Break(check.automation, analysis.seals.get(check.automation, ""), check.name)
        for check in report.checks
        if check.status is CheckStatus.BROKEN
    ]
    lacking = [each.message for each in report.obligations if not each.met]
    lacking += (
        f"The check {check.name} is not decided. {check.message}"
        for check in report.checks
        if check.status is CheckStatus.NOT_DECIDED
    )
    more = f" There {'is' if len(lacking) == 2 else 'are'} {len(lacking) - 1} more."
    return {
        "breaks": breaks,
        "shortfall": "".join(lacking[:1]) + more * (len(lacking) > 1),
    }
