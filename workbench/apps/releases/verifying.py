"""What Verify has said of a draft. The gate only reads that: the solving is a worker's job."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from workbench.apps.accounts.actor import Actor
from workbench.apps.analyses.kinds import AnalysisKind, AnalysisStatus
from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.projects.models import Automation
from workbench.apps.releases.reasons import Reason, ReasonCode, workbench_of
from workbench.apps.releases.seals import OF_THE_DRAFT
from workbench.apps.runs.models import ACTIVE
from workbench.core.language.wording import count
from workbench.core.model.definitions import Kind


def lacking_verification(automations: Sequence[Automation]) -> dict[UUID, Reason]:
    """In one query. An action needs none, since Verify has no error for one."""
    own = Analysis.objects.filter(
        OF_THE_DRAFT, kind=AnalysisKind.VERIFY, automation__in=automations
    )
    latest: dict[UUID, Analysis] = {}
    for each in own.defer("report").order_by("created_at"):
        held = latest.get(each.automation_id)
        if held is None or _has_answered(each) or not _has_answered(held):
            latest[each.automation_id] = each
    needing = (each for each in automations if each.kind != Kind.ACTION)
    return {each.pk: lack for each in needing if (lack := _lack(each, latest.get(each.pk)))}


def start_verifying(actor: Actor, automations: Iterable[Automation]) -> list[Analysis]:
    """Queue it for those whose present content it has not answered for."""
    sound = [each for each in automations if not each.problems]
    lacking = lacking_verification(sound)
    owed = {pk for pk, reason in lacking.items() if reason.code is ReasonCode.NOT_VERIFIED}
    return [start_analysis(actor, each, AnalysisKind.VERIFY) for each in sound if each.pk in owed]


def _has_answered(analysis: Analysis) -> bool:
    return analysis.status == AnalysisStatus.FINISHED and analysis.errors is not None


def _lack(automation: Automation, latest: Analysis | None) -> Reason | None:
    name, page = automation.name, workbench_of(automation, tab="verify")
    if latest and _has_answered(latest):
        if not latest.errors:
            return None
        found = f"Verify finds {count(latest.errors, 'error')} in {name}. {latest.shortfall}"
        return Reason(ReasonCode.VERIFY_ERROR, found, page)
    if latest and latest.status in ACTIVE:
        message = f"{name} is being verified. Wait for that to end."
    elif latest and latest.message:
        message = f"Verify gave no answer for {name}. {latest.message}"
    else:
        message = f"{name} has not been verified as it is now. Opening its Verify tab does that."
    return Reason(ReasonCode.NOT_VERIFIED, message, page)
