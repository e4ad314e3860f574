"""All that the Test output strip lists, in one order."""

from datetime import datetime
from enum import StrEnum

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Project
from workbench.apps.projects.sql import has_any
from workbench.apps.runs.models import ActionRun, JobStatus, TestRun
from workbench.apps.runs.queries.runs import list_runs, newest_first
from workbench.apps.suggestions.models import Asking, Sighting, Suggestion
from workbench.apps.suggestions.queries import list_suggestions

MOST_SUGGESTIONS = 200


class EntryKind(StrEnum):
    SUITE = "suite"
    ACTION = "action"
    SUGGESTION = "suggestion"
    ASKING = "asking"


class StripEntry(msgspec.Struct, frozen=True):
    kind: EntryKind
    item: TestRun | ActionRun | Suggestion | Asking
    unseen: bool = False

    @property
    def at(self) -> datetime:
        return self.item.created_at


def strip_entries(actor: Actor, project: Project, limit: int = 20) -> list[StripEntry]:
    """The newest `limit` runs and what waits for a person, newest first.

    An asking that went well is there as its suggestions.
    """
    runs = [StripEntry(EntryKind.SUITE, run) for run in list_runs(actor, project)[:limit]]
    if has_any(project, ActionRun):
        runs += (
            StripEntry(EntryKind.ACTION, r) for r in newest_first(ActionRun, actor, project)[:limit]
        )
    entries = _by_time(runs)[:limit]
    if has_any(project, Asking):
        entries += (StripEntry(EntryKind.ASKING, asking) for asking in _askings(project, limit))
    if has_any(project, Suggestion):
        waiting = list_suggestions(actor, project)
        # Generated cases come by the hundred, and must not take the others' places.
        listed = [
            *waiting.filter(fingerprint="")[:MOST_SUGGESTIONS],
            *waiting.exclude(fingerprint="")[:limit],
        ]
        sightings = Sighting.objects.filter(user=actor.user, suggestion__in=listed)
        seen = set(sightings.values_list("suggestion_id", flat=True))
        entries += (StripEntry(EntryKind.SUGGESTION, each, each.pk not in seen) for each in listed)
    return _by_time(entries)


def unlisted_suggestions(actor: Actor, project: Project, entries: list[StripEntry]) -> int:
    """How many wait their turn behind those that are listed."""
    listed = sum(entry.kind is EntryKind.SUGGESTION for entry in entries)
    return listed and max(list_suggestions(actor, project).count() - listed, 0)


def _by_time(entries: list[StripEntry]) -> list[StripEntry]:
    return sorted(entries, key=lambda entry: entry.at, reverse=True)


def _askings(project: Project, limit: int) -> list[Asking]:
    found = Asking.objects.filter(project=project, dismissed_at=None)
    open_ones = found.exclude(status=JobStatus.FINISHED).prefetch_related("automation", "asked_by")
    return list(open_ones.order_by("-created_at")[:limit])
