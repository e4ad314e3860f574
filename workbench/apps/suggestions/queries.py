from uuid import UUID

from django.db.models import QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import memberships, require, require_somewhere, unseen
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import as_id
from workbench.apps.runs.models import ActionRun, Chat
from workbench.apps.runs.queries.action_runs import list_action_runs
from workbench.apps.runs.queries.chats import list_chats
from workbench.apps.suggestions.models import Suggestion


def get_suggestion(actor: Actor, suggestion_id: UUID | str) -> Suggestion:
    visible = Suggestion.objects.filter(project__in=memberships(actor).values("project"))
    suggestion = visible.filter(pk=as_id(suggestion_id)).select_related("project").first()
    if suggestion is None:
        raise unseen("suggestion")
    require_over(actor, suggestion, Right.READ)
    return suggestion


def list_suggestions(actor: Actor, project: Project) -> QuerySet[Suggestion]:
    """Those that nobody has dismissed, newest first."""
    require_somewhere(actor, project, Right.READ)
    found = project.suggestions.filter(dismissed_at=None).order_by("-created_at", "pk")
    if actor.scope:
        return found.filter(name=Automation.objects.get(pk=actor.scope).name)
    return found


def list_suggested_cases(actor: Actor, automation: Automation) -> QuerySet[Suggestion]:
    """The generated cases that wait for a person."""
    require(actor, automation.project, Right.READ, automation)
    waiting = list_suggestions(actor, automation.project)
    return waiting.filter(name=automation.name).exclude(fingerprint="")


def item_of(actor: Actor, suggestion: Suggestion) -> Automation:
    item = require_over(actor, suggestion, Right.READ)
    if item is None or item.removed_at or item.kind != suggestion.kind:
        raise NotFound(
            f"The {suggestion.kind.noun} {suggestion.name} has been deleted or renamed, "
            "so this suggestion cannot be run.",
            code="item-gone",
        )
    return item


def runs_of(actor: Actor, suggestion: Suggestion) -> QuerySet[ActionRun]:
    """What happened each time that a person ran it, newest first."""
    item = require_over(actor, suggestion, Right.READ)
    return list_action_runs(actor, suggestion.project, item).filter(suggestion_id=suggestion.pk)


def chats_of(actor: Actor, suggestion: Suggestion) -> QuerySet[Chat]:
    """The same, for an assistant's."""
    item = require_over(actor, suggestion, Right.READ)
    return list_chats(actor, suggestion.project, item).filter(suggestion_id=suggestion.pk)


def require_over(actor: Actor, suggestion: Suggestion, right: Right) -> Automation | None:
    """Insist on a right over the suggestion's item, and give its row even if it is deleted."""
    item = suggestion.project.automations.filter(name=suggestion.name).first()
    require(actor, suggestion.project, right, item)
    return item
