from django.db import transaction
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.kinds import AnalysisStatus
from workbench.apps.analyses.models import Analysis
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.runs.models import ACTIVE


@transaction.atomic
def cancel_analysis(actor: Actor, analysis: Analysis) -> Analysis:
    """The worker sees the status and kills the process. One that has ended stays as it is."""
    require(actor, analysis.project, Right.TEST, analysis.automation)
    if Analysis.objects.filter(pk=analysis.pk, status__in=ACTIVE).update(
        status=AnalysisStatus.CANCELLED,
        message=f"{actor.name} cancelled it, so nothing is decided.",
        finished_at=timezone.now(),
    ):
        name = analysis.automation.name
        record_change(actor, analysis.project_id, Topic.RUNS, "analysis.cancel", name, analysis.pk)
    analysis.refresh_from_db()
    return analysis
