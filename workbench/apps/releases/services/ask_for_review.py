from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require, rights_in
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import atomic_on_draft, lock
from workbench.apps.projects.models import Automation, Project
from workbench.apps.releases.approvals import is_closed, reopen
from workbench.apps.releases.comments import checked_note
from workbench.apps.releases.gate import gate_of
from workbench.apps.releases.models import Release, Review
from workbench.apps.releases.promoting import way_in
from workbench.apps.releases.queries import released_in
from workbench.apps.releases.reasons import ReasonCode, Shut
from workbench.apps.releases.seals import hashes_of
from workbench.apps.releases.signals import review_asked


@atomic_on_draft
def ask_for_review(
    actor: Actor, automation: Automation, *, seal: str | None = None, note: str = ""
) -> Review:
    """The review of the draft as it is now: one for each content, however often it is asked for."""
    _require_part(actor, automation.project, automation)
    project = lock(automation.project)
    gate = gate_of(automation)
    gate.require_seal(seal)
    if broken := [reason for reason in gate.reasons if reason.code is ReasonCode.PROBLEMS]:
        raise Shut(broken)
    if gate.review:
        return gate.review
    review = Review(
        project=project,
        revision=project.revisions.get(number=project.revision),
        automation=gate.automation,
        **hashes_of(gate.automation),
    )
    return _ask(actor, review, note)


def ask_to_promote(actor: Actor, release: Release, environment: str, note: str = "") -> Review:
    _require_part(actor, release.project, None)
    # This look parses the release, so that the one under the lock need not.
    way_in(actor, release, environment)
    return _ask_to_promote(actor, release, environment, note)


@atomic_on_draft
def _ask_to_promote(actor: Actor, release: Release, environment: str, note: str) -> Review:
    way = way_in(actor, release, environment)
    if gone := [reason for reason in way.reasons if reason.code is ReasonCode.REMOVED]:
        raise Shut(gone)
    if way.review:
        if not is_closed(way.review) or released_in(release.project, way.environment) == release:
            return way.review
        reopen(way.review)
        return _ask(actor, way.review, note)
    review = Review(
        project=release.project,
        revision=release.revision,
        release=release,
        environment=way.environment,
    )
    return _ask(actor, review, note)


def _require_part(actor: Actor, project: Project, automation: Automation | None) -> None:
    """A reviewer need not wait to be asked."""
    may_review = Right.REVIEW in rights_in(actor, project)
    require(actor, project, Right.REVIEW if may_review else Right.PUBLISH, automation)


def _ask(actor: Actor, review: Review, note: str) -> Review:
    review.asked_by, review.note = actor.user, checked_note(note)
    review.save()
    record_change(actor, review.project_id, Topic.RELEASES, "review.ask", review.subject)
    review_asked.send(Review, review=review)
    return review
