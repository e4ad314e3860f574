from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.projects.models import Automation
from workbench.apps.runs.models import ACTIVE
from workbench.apps.runs.runnable import choose_environment, runnable_draft
from workbench.apps.runs.work.jobs import offer
from workbench.apps.suggestions.models import Asking
from workbench.core.rules.asking import NO_AI


@atomic_on_draft
def ask_for_tests(actor: Actor, automation: Automation, environment: str | None = None) -> Asking:
    """Have the project's model suggest tests. Asking again meanwhile joins the same request."""
    project = automation.project
    draft = runnable_draft(actor, automation)
    if not draft.definitions.ai:
        raise Invalid(NO_AI, code="no-ai-connection")
    active = Asking.objects.filter(status__in=ACTIVE)
    if under_way := active.filter(automation=automation).first():
        return under_way
    asking = Asking.objects.create(
        project=project,
        automation=automation,
        revision=project.revisions.get(number=draft.number),
        environment=choose_environment(draft.definitions, environment),
        asked_by=actor.user,
    )
    audit.record(actor, "suggestion.ask", automation.name, project.pk)
    offer(asking)
    return asking
