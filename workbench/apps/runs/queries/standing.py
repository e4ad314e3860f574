"""Where each draft stands. Only full runs count: a filtered one proves too little."""

from collections import defaultdict
from enum import StrEnum
from uuid import UUID

import msgspec
from django.db.models.expressions import RawSQL

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import list_automations
from workbench.apps.runs.models import ACTIVE, Target

TREND_LENGTH = 12
# Of each automation of a project, the last full runs that are over, and the last that are not.
# Django takes a twentieth of a page's time to write this from a Window.
_RECENT = """
    SELECT id FROM (
        SELECT target.id, ROW_NUMBER() OVER (
            PARTITION BY target.automation_id, target.is_replay, run.status IN (%s, %s)
            ORDER BY target.id DESC
        ) AS age
        FROM runs_target target JOIN runs_testrun run ON run.id = target.run_id
        WHERE run.project_id = %s AND run.is_full AND run."release" IS NULL
    ) AS aged WHERE age <= %s
"""


class DraftState(StrEnum):
    PROBLEMS = "problems"
    NO_CASES = "no-cases"
    NOT_RUN = "not-run"
    RUNNING = "running"
    STALE = "stale"
    GREEN = "green"
    NOT_GREEN = "not-green"


class Standing(msgspec.Struct, frozen=True):
    automation: Automation
    state: DraftState
    # The last full runs that are over, oldest first.
    trend: tuple[Target, ...]

    @property
    def latest(self) -> Target | None:
        return self.trend[-1] if self.trend else None


def standings(actor: Actor, project: Project) -> list[Standing]:
    return _standings(list_automations(actor, project))


def standing(actor: Actor, automation: Automation) -> Standing:
    require(actor, automation.project, Right.READ, automation)
    # Read again: a hash from before the last save would show a stale run as green.
    return _standings([Automation.objects.select_related("project").get(pk=automation.pk)])[0]


def _standings(automations: list[Automation]) -> list[Standing]:
    if not automations:
        return []
    recent = RawSQL(_RECENT, [*map(str, ACTIVE), automations[0].project_id, TREND_LENGTH])
    running: set[UUID] = set()
    trends: dict[UUID, list[Target]] = defaultdict(list)
    for target in Target.objects.filter(pk__in=recent).select_related("run").order_by("pk"):
        if target.run.is_active:
            running.add(target.automation_id)
        else:
            trends[target.automation_id].append(target)
    shown = {each: _shown(each, trends[each.pk]) for each in automations}
    return [
        Standing(each, _state(each, trend, each.pk in running), tuple(trend))
        for each, trend in shown.items()
    ]


def _shown(automation: Automation, trend: list[Target]) -> list[Target]:
    """A replay never hides what a live run found against the same content."""
    live = [each for each in trend if not each.is_replay]
    is_red = live and live[-1].has_failed and live[-1].vouches_for(automation)
    return (live if is_red else trend)[-TREND_LENGTH:]


def _state(automation: Automation, trend: list[Target], is_running: bool) -> DraftState:
    if automation.problems:
        return DraftState.PROBLEMS
    if not automation.case_count:
        return DraftState.NO_CASES
    if is_running:
        return DraftState.RUNNING
    if not trend:
        return DraftState.NOT_RUN
    if not trend[-1].vouches_for(automation):
        return DraftState.STALE
    return DraftState.GREEN if trend[-1].green else DraftState.NOT_GREEN
