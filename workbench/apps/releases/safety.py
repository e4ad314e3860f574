"""What the safety analyses of a draft leave to be done, in the same queries for any number."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet

from workbench.apps.analyses.basis import Seals, basis_of, seals_in
from workbench.apps.analyses.kinds import DEFAULT_EXAMPLES, AnalysisKind, AnalysisStatus
from workbench.apps.analyses.models import Analysis
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.releases.reasons import Reason, ReasonCode, workbench_of
from workbench.apps.releases.seals import OF_THE_DRAFT


def lacking_safety(
    project: Project, automations: Sequence[Automation], draft: Snapshot
) -> dict[UUID, Reason]:
    finished, seals = _finished(project), seals_in(project)
    ever = set(finished.values_list("automation", flat=True).distinct())
    own: dict[UUID, list[Analysis]] = defaultdict(list)
    for analysis in finished.filter(OF_THE_DRAFT).defer("report").order_by("-finished_at"):
        own[analysis.automation_id].append(analysis)

    def lack(automation: Automation) -> str:
        name = automation.name
        if current := _current(own[automation.pk], name, draft, seals):
            return _shortfall(name, current)
        if automation.pk in ever:
            return f"{name}, what it uses, or Casewright changed after its safety was checked."
        return f"The safety of {name} has not been checked."

    lacking = {each.pk: _reason(each, message) for each in automations if (message := lack(each))}
    return lacking | found_broken(project, automations, draft, seals)


def found_broken(
    project: Project, automations: Sequence[Automation], draft: Snapshot, seals: Seals
) -> dict[UUID, Reason]:
    """A break counts against its own automation and all that use it, whoever's check found it."""
    broken: dict[str, str] = {}
    for analysis in _finished(project).exclude(breaks=[]).only("breaks", "seed"):
        for each in analysis.breaks:
            if each.seal == seals.get(each.automation):
                found = f"The check {each.check} of {each.automation} was found broken"
                broken[each.automation] = f"{found}, with seed {analysis.seed}. Mend what it shows."

    def first(name: str) -> str:
        used = draft.definitions.uses(name) if name in draft.definitions.automations else ()
        return next((broken[each] for each in (name, *used) if each in broken), "")

    return {each.pk: _reason(each, text) for each in automations if (text := first(each.name))}


def broken_as_red(
    project: Project, automations: Sequence[Automation], draft: Snapshot
) -> dict[UUID, Reason]:
    """Where safety is not required a break shuts nothing, but it takes a confirmation."""
    if project.require_safety:
        return {}
    broken = found_broken(project, automations, draft, seals_in(project))
    return {pk: Reason(ReasonCode.RED, each.message, each.path) for pk, each in broken.items()}


def _finished(project: Project) -> QuerySet[Analysis]:
    return Analysis.objects.filter(
        project=project, kind=AnalysisKind.SAFETY, status=AnalysisStatus.FINISHED
    )


def _reason(automation: Automation, message: str) -> Reason:
    return Reason(ReasonCode.NEEDS_SAFETY, message, workbench_of(automation, tab="safety"))


def _current(analyses: list[Analysis], name: str, draft: Snapshot, seals: Seals) -> list[Analysis]:
    basis = basis_of(AnalysisKind.SAFETY, name, draft, seals)
    return [each for each in analyses if each.basis == basis]


def _shortfall(name: str, newest_first: list[Analysis]) -> str:
    # An AI's check runs no action, so what it leaves unmet says nothing against another's.
    telling = (each for each in newest_first if each.breaks or not (each.by_ai and each.shortfall))
    latest = next(telling, newest_first[0])
    if breaks := latest.breaks:
        return f"The check {breaks[0].check} of {breaks[0].automation} is broken."
    if latest.shortfall:
        by_ai = " An AI asked for this check, so no action was run." * latest.by_ai
        return f"{name} does not meet its safety obligations. {latest.shortfall}{by_ai}"
    if not any((a.examples or 0) >= DEFAULT_EXAMPLES and not a.shortfall for a in newest_first):
        return (
            f"The safety of {name} was checked with too few examples: {latest.examples}. "
            f"Check it with at least {DEFAULT_EXAMPLES}."
        )
    return ""
