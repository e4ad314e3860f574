"""What has to be true before anything runs, be it a suite or one try in the sandbox."""

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden, Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.core.model.definitions import Kind
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import ParsedProject

SUGGEST_INSTEAD = (
    "An AI never runs an action. Suggest a test instead (suggest_test, or POST "
    "projects/{name}/suggestions), and ask a person to run it from the Test output strip."
)


def require_person(actor: Actor, automation: Automation) -> None:
    """Insist on the right to act, and tell an AI what it can do instead."""
    require(actor, automation.project, Right.TEST, automation)
    if actor.is_ai:
        raise Forbidden(SUGGEST_INSTEAD, code="ai-never-executes")
    require(actor, automation.project, Right.ACT, automation)


def runnable_draft(actor: Actor, automation: Automation) -> Snapshot:
    require(actor, automation.project, Right.TEST, automation)
    # An AI may start an action's cases: those that would act are refused one by one.
    if automation.kind == Kind.ACTION and not actor.is_ai:
        require(actor, automation.project, Right.ACT, automation)
    draft = newest_snapshot(automation.project)
    require_sound(draft, automation)
    if problems := Automation.objects.get(pk=automation.pk).problems:
        raise ProblemsError(problems)
    return draft


def require_sound(draft: Snapshot, automation: Automation) -> None:
    name = automation.name_at(draft.number)
    if name not in draft.definitions.automations:
        raise NotFound(f"{automation.name} is not in revision {draft.number} of the draft.")
    if problems := draft.definitions.problems_of(name):
        raise ProblemsError(problems)


def choose_environment(definitions: ParsedProject, wanted: str | None) -> str:
    names = list(definitions.environments)
    if wanted and wanted not in names:
        raise Invalid(f"There is no environment named {wanted}. There are: {', '.join(names)}.")
    return wanted or definitions.default_environment
