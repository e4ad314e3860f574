"""Where a review stands, and which ones wait for whom."""

from enum import StrEnum
from uuid import UUID

import msgspec
from django.db.models import Exists, OuterRef, Q, QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import REVIEWING_ROLES, Right
from workbench.apps.projects.access import memberships, require, rights_in, unseen
from workbench.apps.projects.queries import as_id
from workbench.apps.releases.approvals import PROMOTED, SUPERSEDED, decisions_on
from workbench.apps.releases.authors import written_by
from workbench.apps.releases.gate import gate_of
from workbench.apps.releases.models import Decision, Release, Review, Version
from workbench.apps.releases.promoting import way_in
from workbench.apps.releases.proof import full_runs
from workbench.apps.releases.queries import released_before, released_in
from workbench.apps.releases.reasons import Code, Reason, besides_approval
from workbench.apps.releases.seals import OF_THE_DRAFT, hashes_of
from workbench.apps.runs.models import Target

OWN_CHANGE = "You have a hand in this change, so another reviewer has to decide on it."


class ReviewState(StrEnum):
    WAITING = "waiting"
    APPROVED = "approved"
    REJECTED = "rejected"
    # The draft has moved on, or a newer release has taken its place.
    OUTDATED = "outdated"
    # It was published, or promoted.
    DONE = "done"


class ReviewStanding(msgspec.Struct, frozen=True):
    review: Review
    state: ReviewState
    decisions: tuple[Decision, ...]
    # Why the one who asked cannot decide on it.
    refusal: str | None
    # What else keeps it from being approved. It can be rejected all the same.
    reasons: tuple[Reason, ...]
    run: Target | None


def get_review(actor: Actor, review_id: UUID | str) -> Review:
    review = _visible(actor).filter(pk=as_id(review_id)).first()
    if review is None:
        raise unseen("review")
    require(actor, review.project, Right.READ, review.automation)
    return review


def review_standing(actor: Actor, review: Review) -> ReviewStanding:
    require(actor, review.project, Right.READ, review.automation)
    decisions = decisions_on([review])[review.pk]
    is_current = Review.objects.filter(_CURRENT, pk=review.pk).exists()
    reasons: tuple[Reason, ...] = ()
    run, state = None, _state(review, decisions, is_current)
    if review.release:
        reasons = way_in(actor, review.release, review.environment).reasons
        lacks = any(reason.code is Code.NEEDS_APPROVAL for reason in reasons)
        is_served = released_in(review.project, review.environment) == review.release
        if state is ReviewState.DONE and lacks and not is_served:
            # It was there once, but to go back it needs an approval again.
            state = _decided(decisions)
    elif review.automation:
        reasons = gate_of(review.automation).reasons if is_current else ()
        ran = full_runs().filter(automation=review.automation, **hashes_of(review))
        run = ran.select_related("run").order_by("-pk").first()
    refusal = _refusal(actor, review, is_current)
    return ReviewStanding(review, state, decisions, refusal, besides_approval(reasons), run)


def replaced_by(standing: ReviewStanding) -> Release | None:
    """What a promotion is compared with. Once it is closed, that is what its reviewer saw."""
    review = standing.review
    if standing.state not in (ReviewState.DONE, ReviewState.OUTDATED):
        return released_in(review.project, review.environment)
    assert review.release is not None
    since = {"created_at__gte": review.created_at}
    there = review.release.promotions.filter(environment=review.environment, **since)
    decisions, moment = review.decisions.filter(**since), review.created_at
    if promotion := there.order_by("pk").first():
        decisions = decisions.filter(created_at__lt=promotion.created_at)
        moment = promotion.created_at
    if approval := decisions.filter(approved=True).order_by("-pk").first():
        moment = approval.created_at
    return released_before(review.project, review.environment, moment)


def awaiting(actor: Actor) -> list[Review]:
    """In all their projects: those that nobody has decided on, and that they may."""
    if Right.REVIEW not in actor.ceiling:
        return []
    theirs = memberships(actor).filter(role__in=REVIEWING_ROLES).values("project")
    current = _visible(actor).filter(_CURRENT, project__in=theirs).exclude(_DONE | SUPERSEDED)
    if actor.scope:
        current = current.filter(automation=actor.scope)
    asked = list(current.order_by("created_at"))
    decided = decisions_on(asked)
    undecided = [each for each in asked if not decided[each.pk]]
    own = written_by(actor.user.pk, undecided)
    return [each for each in undecided if each not in own]


_CURRENT = Q(release__isnull=False) | (OF_THE_DRAFT & Q(automation__removed_at=None))
_DONE = (
    Q(
        Exists(
            Version.objects.filter(
                automation=OuterRef("automation"),
                content_hash=OuterRef("content_hash"),
                connections_hash=OuterRef("connections_hash"),
                created_at__gte=OuterRef("created_at"),
            )
        )
    )
    | PROMOTED
)


def _visible(actor: Actor) -> QuerySet[Review]:
    reviews = Review.objects.filter(project__in=memberships(actor).values("project"))
    return reviews.select_related(
        "project", "automation__project", "release__project", "revision", "asked_by"
    )


def _state(review: Review, decisions: tuple[Decision, ...], is_current: bool) -> ReviewState:
    if Review.objects.filter(_DONE, pk=review.pk).exists():
        return ReviewState.DONE
    if not is_current or Review.objects.filter(SUPERSEDED, pk=review.pk).exists():
        return ReviewState.OUTDATED
    return _decided(decisions)


def _decided(decisions: tuple[Decision, ...]) -> ReviewState:
    if not decisions:
        return ReviewState.WAITING
    return ReviewState.APPROVED if all(d.approved for d in decisions) else ReviewState.REJECTED


def _refusal(actor: Actor, review: Review, is_current: bool) -> str | None:
    if Right.REVIEW not in rights_in(actor, review.project):
        return "Only a reviewer or an owner can approve or reject."
    if not is_current:
        return "The draft has changed since this review was asked for. It needs a new one."
    return OWN_CHANGE if written_by(actor.user.pk, [review]) else None
