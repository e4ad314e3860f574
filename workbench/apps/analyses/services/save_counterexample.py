from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.models import Analysis
from workbench.apps.projects.access import require
from workbench.apps.projects.queries import get_automation
from workbench.apps.runs.services.add_documents import add_documents
from workbench.core.analysis.reports import Safety

SUITE = "counterexamples"


def save_counterexample(
    actor: Actor, analysis: Analysis, check_name: str, automation: str | None = None
) -> str:
    """Write a broken check's input as a case, which fails until it is mended. Gives its id.

    `automation` is whose check it is, where several have one of that name.
    """
    require(actor, analysis.project, Right.EDIT, analysis.automation)
    checks = analysis.report.checks if isinstance(analysis.report, Safety) else ()
    named = [c for c in checks if c.name == check_name and automation in (None, c.automation)]
    if not named:
        raise NotFound(f'This analysis has no check named "{check_name[:200]}".')
    own = analysis.automation.name_at(analysis.revision.number)
    named.sort(key=lambda check: (not check.case, check.automation != own))
    check = named[0]
    if not check.case:
        raise Invalid(f"{check.name} is {check.status}, and has no counterexample to save.")
    owner = get_automation(actor, analysis.project, check.automation)
    if owner.name_at(analysis.revision.number) != owner.name:
        raise Invalid(f"{owner.name} is now the name of another automation. Check safety again.")
    return add_documents(actor, owner, [{"caseId": check.name, **check.case}], SUITE)[0]
