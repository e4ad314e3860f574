"""Each environment with what it serves, what could come next, and what it could go back to."""

from collections.abc import Sequence

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Refusal
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.releases.approvals import is_closed
from workbench.apps.releases.models import Promotion, Release
from workbench.apps.releases.promoting import WayIn, way_in
from workbench.apps.releases.queries import served
from workbench.apps.releases.reasons import Code
from workbench.apps.runs.models import TestRun
from workbench.web.releases.checklist import needs_only


class Offer(msgspec.Struct, frozen=True):
    """A release that an environment could take."""

    way: WayIn
    is_rollback: bool
    # A full run of it that is under way in the environment before.
    running: TestRun | None
    # The assistants whose real tools such a run uses.
    remote: list[str]

    @property
    def needs_run(self) -> bool:
        return any(reason.code in (Code.NOT_RUN, Code.NOT_GREEN) for reason in self.way.reasons)

    @property
    def needs_asking(self) -> bool:
        review = self.way.review
        return needs_only(self.way.reasons, Code.NEEDS_APPROVAL) and (
            review is None or is_closed(review)
        )


class Stop(msgspec.Struct, frozen=True):
    environment: str
    serving: Promotion | None
    offer: Offer | None
    back: WayIn | None
    # The release that it was rolled back from, for as long as there is no newer one to offer.
    left: Release | None


def pipeline(
    actor: Actor,
    project: Project,
    newest: Release | None,
    chosen: Release | None,
    active: Sequence[TestRun],
) -> list[Stop]:
    """Each is offered the chosen release, or else a newer one that the one before it serves."""
    stops, upstream = [], newest
    for environment, serving in served(actor, project).items():
        there = serving.release if serving else None
        is_newer = upstream and (there is None or upstream.number > there.number)
        left = upstream if is_newer and _was_left(upstream, serving) else None
        wanted = chosen or (upstream if is_newer and not left else None)
        way = _way(actor, wanted, environment) if wanted != there else None
        offer = _offer(way, there, active) if way else None
        back = None if chosen else _way(actor, _before(there, environment), environment)
        stops.append(Stop(environment, serving, offer, back, left))
        upstream = there
    return stops


def _was_left(release: Release | None, serving: Promotion | None) -> bool:
    if release is None or serving is None:
        return False
    return bool(release.promotions.filter(environment=serving.environment).exists())


def _offer(way: WayIn, there: Release | None, active: Sequence[TestRun]) -> Offer:
    number = way.release.number
    runs = (run for run in active if (run.release, run.environment) == (number, way.tried_in))
    definitions = snapshot_of(way.release.revision).definitions
    remote = definitions.remote_assistants(way.tried_in)
    remote = [name for name in remote if name not in way.release.left_out]
    return Offer(way, there is not None and number < there.number, next(runs, None), remote)


def _way(actor: Actor, release: Release | None, environment: str) -> WayIn | None:
    if release is None:
        return None
    try:
        return way_in(actor, release, environment)
    except Refusal:
        # The release is from a time when the project had no such environment.
        return None


def _before(there: Release | None, environment: str) -> Release | None:
    """The older release that the environment served last."""
    if there is None:
        return None
    older = Promotion.objects.filter(
        release__project=there.project_id, release__number__lt=there.number, environment=environment
    )
    last = older.select_related("release__revision", "release__project").order_by("-pk").first()
    return last.release if last else None
