"""Who is sent e-mail of an event. It is asked when the event happens, and again before each try."""

from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.models import User
from workbench.apps.accounts.rights import OF_ROLE, Right
from workbench.apps.executions.models import Status
from workbench.apps.notifications.models import TEST, Delivery, NoticeEvent
from workbench.apps.releases.reviews import ReviewState, get_review, review_standing

# What it takes to act on each.
_RIGHTS: dict[str, Right] = {
    NoticeEvent.REVIEW_ASKED: Right.REVIEW,
    NoticeEvent.REVIEW_DECIDED: Right.READ,
    NoticeEvent.STEP_WAITING: Right.ANSWER,
    NoticeEvent.RELEASE_PROMOTED: Right.PUBLISH,
    NoticeEvent.RUN_RED: Right.EDIT,
    TEST: Right.ADMINISTER,
}


def readers(project_id: int, event: str) -> QuerySet[User]:
    """The members who can act on it, have an address, and have not switched it off."""
    if not settings.EMAIL_HOST:
        return User.objects.none()
    roles = [role for role, rights in OF_ROLE.items() if {Right.READ, _RIGHTS[event]} <= rights]
    holds = Q(memberships__lapses_at=None) | Q(memberships__lapses_at__gt=Now())
    members = User.objects.filter(
        holds, memberships__project=project_id, memberships__role__in=roles
    )
    return members.filter(is_active=True).exclude(email="").exclude(muted_events__event=event)


def why_not_mailed(delivery: Delivery, user: User) -> str | None:
    if not settings.EMAIL_HOST:
        return "E-mail has been switched off on this server."
    if not readers(delivery.project_id, delivery.event).filter(pk=user.pk).exists():
        return "Their role, their address or their choices have changed."
    if delivery.event == NoticeEvent.REVIEW_ASKED and not _can_decide(delivery, Actor(user)):
        return "The review is not theirs to decide, or needs no decision now."
    if delivery.event == NoticeEvent.STEP_WAITING and not _still_waits(delivery):
        return "It no longer waits."
    return None


def _can_decide(delivery: Delivery, actor: Actor) -> bool:
    standing = review_standing(actor, get_review(actor, delivery.facts["review"]))
    # A promotion that was once rejected can be asked for again.
    is_open = standing.state in (ReviewState.WAITING, ReviewState.REJECTED)
    is_answered = any(each.created_at >= delivery.created_at for each in standing.decisions)
    return is_open and not is_answered and standing.refusal is None


def _still_waits(delivery: Delivery) -> bool:
    waiting, facts = delivery.project.executions.filter(status=Status.WAITING), delivery.facts
    if delivery.count == 1:
        waiting = waiting.filter(pk=facts["execution"], waiting_step=facts["step"])
    return waiting.exists()
