from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.releases.approvals import is_closed, reopen
from workbench.apps.releases.comments import checked_note
from workbench.apps.releases.models import Decision, Review
from workbench.apps.releases.reasons import Reason, ReasonCode, Shut
from workbench.apps.releases.reviews import OWN_CHANGE, ReviewState, review_standing
from workbench.apps.releases.signals import review_decided

_UNDECIDED = (ReviewState.WAITING, ReviewState.REJECTED)


def decide(actor: Actor, review: Review, approved: bool, note: str = "") -> Decision:
    """Approve or reject. The rest of the gate holds for approving: nobody vouches for a red run."""
    require(actor, review.project, Right.REVIEW, review.automation)
    # This look parses what is under review, so that the one under the lock need not.
    review_standing(actor, review)
    return _decide(actor, review, approved, note)


@atomic_on_draft
def _decide(actor: Actor, review: Review, approved: bool, note: str) -> Decision:
    standing = review_standing(actor, review)
    if standing.refusal == OWN_CHANGE:
        raise Forbidden(OWN_CHANGE, code="own-change")
    if standing.refusal:
        raise Shut([Reason(ReasonCode.CHANGED, standing.refusal, review.path)])
    if approved and standing.reasons:
        raise Shut(standing.reasons)
    if approved and review.release and standing.state in _UNDECIDED and is_closed(review):
        # This approves going back to it, which has yet to be done.
        reopen(review)
    decision = review.decisions.create(
        reviewer=actor.user, approved=approved, note=checked_note(note)
    )
    action = "review.approve" if approved else "review.reject"
    record_change(actor, review.project_id, Topic.RELEASES, action, review.subject)
    review_decided.send(Decision, decision=decision)
    return decision
