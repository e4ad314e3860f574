"""Reading suggestions, and finding the automation that one names or what comes nearest."""

import difflib
from uuid import UUID

from django.db.models import QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require, require_somewhere
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import among_visible, get_visible
from workbench.apps.runs.models import ActionRun, Chat
from workbench.apps.runs.queries.chats import list_chats
from workbench.apps.runs.queries.runs import newest_first
from workbench.apps.suggestions.models import KINDS, Suggestion

_NEAREST = 3


def get_suggestion(actor: Actor, suggestion_id: UUID | str) -> Suggestion:
    rows = Suggestion.objects.select_related("project")
    suggestion = get_visible(actor, rows, suggestion_id, "suggestion")
    require_over(actor, suggestion, Right.READ)
    return suggestion


def list_suggestions(actor: Actor, project: Project) -> QuerySet[Suggestion]:
    """Those that nobody has dismissed, newest first."""
    require_somewhere(actor, project, Right.READ)
    found = project.suggestions.filter(dismissed_at=None).order_by("-created_at", "pk")
    if actor.scope:
        own = Automation.objects.get(pk=actor.scope)
        return found.filter(name=own.name) if own.holds_name else found.none()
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
    return newest_first(ActionRun, actor, suggestion.project, item).filter(
        suggestion_id=suggestion.pk
    )


def chats_of(actor: Actor, suggestion: Suggestion) -> QuerySet[Chat]:
    """The same, for an assistant's."""
    item = require_over(actor, suggestion, Right.READ)
    return list_chats(actor, suggestion.project, item).filter(suggestion_id=suggestion.pk)


def require_over(actor: Actor, suggestion: Suggestion, right: Right) -> Automation | None:
    """Insist on a right over the suggestion's item, and give its row even if it is deleted."""
    named = suggestion.project.automations.filter(name=suggestion.name)
    item = next((each for each in named if each.holds_name), None)
    require(actor, suggestion.project, right, item)
    return item


def find_item(actor: Actor, project: Project, type: str, name: str) -> Automation:
    return _matches(_visible(actor).filter(project=project), type, name)[0]


def find_project(actor: Actor, type: str, name: str) -> Project:
    """The one project of the actor's that has such an item."""
    actor.require_ceiling(Right.READ)
    first, *others = (each.project for each in _matches(_visible(actor), type, name))
    if others:
        names = ", ".join(sorted(project.name for project in (first, *others)))
        raise Invalid(f"{name} is in several projects: {names}. Say which.", code="ambiguous")
    return first


def _visible(actor: Actor) -> QuerySet[Automation]:
    found = among_visible(actor, Automation.objects.present())
    return (found.filter(pk=actor.scope) if actor.scope else found).select_related("project")


def _matches(among: QuerySet[Automation], type: str, name: str) -> list[Automation]:
    if type not in KINDS:
        raise Invalid(f"type must be one of {', '.join(KINDS)}.")
    kind = KINDS[type]
    if found := list(among.filter(kind=kind.value, name=name)):
        return found
    names = sorted({each.name for each in among if each.kind == kind})
    nearest = difflib.get_close_matches(name[:200], names, _NEAREST, cutoff=0)
    if other := next((each for each in among if each.name == name), None):
        hint = f'That name belongs to an item of the type "{other.kind}".'
    elif nearest:
        hint = f"The nearest names are: {', '.join(nearest)}."
    else:
        hint = "There is none of that type yet."
    raise NotFound(f'There is no {kind.noun} named "{name[:200]}". {hint}', nearest=nearest)
