"""Reading analyses."""

from uuid import UUID

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.kinds import AnalysisKind
from workbench.apps.analyses.models import Analysis, Report
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation
from workbench.apps.projects.queries import get_readable

_WITH = ("project", "automation", "started_by")


def get_analysis(actor: Actor, analysis_id: UUID | str) -> Analysis:
    return get_readable(actor, Analysis.objects.select_related(*_WITH), analysis_id, "analysis")


def latest_analysis(actor: Actor, automation: Automation, kind: str) -> Analysis | None:
    """The newest of that kind, however it ended."""
    require(actor, automation.project, Right.READ, automation)
    found = Analysis.objects.filter(automation=automation, kind=AnalysisKind(kind))
    return found.select_related(*_WITH).order_by("-created_at").first()


def report_of(analysis: Analysis) -> Report:
    """Or why there is none, as an error: an empty answer would read as nothing wrong."""
    if analysis.report is not None:
        return analysis.report
    why = analysis.message or f"The analysis is still {analysis.status}. Ask again in a moment."
    raise Conflict(why, code="not-decided")
