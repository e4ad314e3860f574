from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.releases.models import Promotion, Release
from workbench.apps.releases.promoting import way_in
from workbench.apps.releases.queries import released_in
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.signals import promoted


def promote(actor: Actor, release: Release, environment: str) -> Promotion:
    """Serve the release there from now on. Rolling back is promoting an older one."""
    require(actor, release.project, Right.PUBLISH)
    if not environment:
        raise Invalid("Name the environment to promote to.")
    # This look parses the release, so that the one under the lock need not.
    way_in(actor, release, environment)
    return _promote(actor, release, environment)


@atomic_on_draft
def _promote(actor: Actor, release: Release, environment: str) -> Promotion:
    project = release.project
    way = way_in(actor, release, environment)
    serving = released_in(project, environment)
    if serving == release:
        return release.promotions.filter(environment=environment).latest("pk")
    if not way.open:
        raise Shut(way.reasons)
    is_rollback = serving is not None and release.number < serving.number
    promotion = release.promotions.create(
        environment=environment, is_rollback=is_rollback, promoted_by=actor.user
    )
    promotion.certifying_runs.set(way.certifying_runs)
    action = "release.roll-back" if is_rollback else "release.promote"
    subject = f"release {release.number} to {environment}"
    record_change(actor, project.pk, Topic.RELEASES, action, subject)
    promoted.send(Promotion, promotion=promotion)
    return promotion
