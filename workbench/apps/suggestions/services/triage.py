"""Marks suggestions as seen, or dismisses them."""

from collections.abc import Iterable
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, announce, record_change
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import as_id
from workbench.apps.suggestions.models import Asking, Sighting, Suggestion
from workbench.apps.suggestions.queries import list_suggestions, require_over


@transaction.atomic
def dismiss_suggestion(actor: Actor, suggestion: Suggestion) -> None:
    """Take it off everyone's strip. Its author can still read what became of it."""
    require_over(actor, suggestion, Right.TEST)
    if suggestion.dismissed_at is None:
        suggestion.dismissed_at = timezone.now()
        suggestion.save(update_fields=["dismissed_at"])
        pk = suggestion.pk
        record_change(actor, suggestion.project_id, Topic.RUNS, "suggestion.dismiss", str(pk), pk)


def dismiss_asking(actor: Actor, project: Project, asking_id: UUID | str) -> None:
    require(actor, project, Right.TEST)
    asking = Asking.objects.filter(project=project, pk=as_id(asking_id))
    if not asking.update(dismissed_at=timezone.now()):
        raise NotFound(f"{project.name} has no such request for tests.")
    announce(project.pk, Topic.RUNS, as_id(asking_id))


def mark_seen(actor: Actor, project: Project, ids: Iterable[UUID | str] | None = None) -> None:
    """Keep these suggestions, or all, from opening this user's strip again."""
    unseen = list_suggestions(actor, project).exclude(sightings__user=actor.user)
    actor.require_in_person("see a suggestion for you")
    found = set(unseen.values_list("pk", flat=True))
    chosen = found if ids is None else found & set(map(as_id, ids))
    sightings = (Sighting(suggestion_id=pk, user=actor.user) for pk in chosen)
    Sighting.objects.bulk_create(sightings, ignore_conflicts=True)
