"""Reading analyses."""

import time
from uuid import UUID

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.kinds import ACTIVE, AnalysisKind, AnalysisStatus
from workbench.apps.analyses.models import Analysis, Report
from workbench.apps.projects.access import memberships, require, unseen
from workbench.apps.projects.models import Automation
from workbench.apps.projects.queries import as_id

_POLL_SECONDS = 0.05
_WITH = ("project", "automation", "started_by")


def get_analysis(actor: Actor, analysis_id: UUID | str) -> Analysis:
    visible = Analysis.objects.filter(project__in=memberships(actor).values("project"))
    analysis = visible.filter(pk=as_id(analysis_id)).select_related(*_WITH).first()
    if analysis is None:
        raise unseen("analysis")
    require(actor, analysis.project, Right.READ, analysis.automation)
    return analysis


def latest_analysis(
    actor: Actor, automation: Automation, kind: str, *, finished: bool = False
) -> Analysis | None:
    """The newest however it ended or, with `finished`, the newest that has a report."""
    require(actor, automation.project, Right.READ, automation)
    found = Analysis.objects.filter(automation=automation, kind=AnalysisKind(kind))
    if finished:
        found = found.filter(status=AnalysisStatus.FINISHED)
    return found.select_related(*_WITH).order_by("-created_at").first()


def wait_for_analysis(analysis: Analysis, seconds: float) -> None:
    """Until it has ended or the time is up. Then it is read again."""
    deadline = time.monotonic() + seconds
    active = Analysis.objects.filter(pk=analysis.pk, status__in=ACTIVE)
    while time.monotonic() < deadline and active.exists():
        time.sleep(_POLL_SECONDS)
    analysis.refresh_from_db()


def report_of(analysis: Analysis) -> Report:
    """Or why there is none, as an error: an empty answer would read as nothing wrong."""
    if analysis.report is not None:
        return analysis.report
    why = analysis.message or f"The analysis is still {analysis.status}. Ask again in a moment."
    raise Conflict(why, code="not-decided")
