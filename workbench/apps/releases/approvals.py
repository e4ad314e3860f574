"""Whose word counts, and what it adds up to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from workbench.apps.accounts.rights import REVIEWING_ROLES
from workbench.apps.releases.models import Decision, EnvironmentRule, Promotion, Review
from workbench.apps.releases.reasons import Reason, ReasonCode

_THERE = {"environment": OuterRef("environment"), "release__project": OuterRef("project")}
_SINCE = {"created_at__gte": OuterRef("created_at")}
_NEWER = {"release__number__gt": OuterRef("release__number"), **_THERE, **_SINCE}
_SERVED = Promotion.objects.filter(release=OuterRef("release"), **_THERE)
_LISTED = EnvironmentRule.objects.filter(
    project=OuterRef("project"), environment=OuterRef("environment"), is_removed=False
)
# Of reviews: the release went there after it was asked for.
PROMOTED = Q(Exists(_SERVED.filter(**_SINCE)))
# A newer release went there or was asked for, or the environment is gone. A request to roll back
# does not give way to a mere request.
SUPERSEDED = Q(release__isnull=False) & (
    Q(Exists(Promotion.objects.filter(**_NEWER)))
    | (Q(Exists(Review.objects.filter(**_NEWER))) & ~Exists(_SERVED))
    | ~Exists(_LISTED)
)


def is_closed(review: Review) -> bool:
    """Whether a request for a promotion has run its course, and is in nobody's inbox."""
    return Review.objects.filter(PROMOTED | SUPERSEDED, pk=review.pk).exists()


def reopen(review: Review) -> None:
    """Its decisions stand, so that asking again sheds no rejection."""
    review.created_at = timezone.now()
    review.save(update_fields=["created_at"])


def decisions_on(reviews: Iterable[Review]) -> dict[UUID, tuple[Decision, ...]]:
    """Each reviewer's newest. Someone who may no longer review neither vouches nor blocks."""
    standing = Decision.objects.filter(
        review__in=list(reviews),
        reviewer__is_active=True,
        reviewer__memberships__project=F("review__project"),
        reviewer__memberships__role__in=REVIEWING_ROLES,
    )
    newest: dict[UUID, dict[int, Decision]] = defaultdict(dict)
    for decision in standing.select_related("reviewer").order_by("pk"):
        newest[decision.review_id][decision.reviewer_id] = decision
    return defaultdict(tuple, {key: tuple(each.values()) for key, each in newest.items()})


def approvals_in(decisions: Sequence[Decision]) -> tuple[Decision, ...]:
    return tuple(decision for decision in decisions if decision.approved)


def lacking_approval(
    what: str, review: Review | None, decisions: Sequence[Decision], ask_at: str
) -> list[Reason]:
    """One no outweighs any yes, until that reviewer changes their mind."""
    against = [decision.reviewer.username for decision in decisions if not decision.approved]
    if review is None:
        message = f"Nobody has approved {what}. Ask for a review."
        return [Reason(ReasonCode.NEEDS_APPROVAL, message, ask_at)]
    if against:
        message = f"{' and '.join(against)} rejected {what}. See what they said."
        return [Reason(ReasonCode.NEEDS_APPROVAL, message, review.path)]
    if not decisions:
        message = f"A reviewer who did not make the change has to approve {what}."
        return [Reason(ReasonCode.NEEDS_APPROVAL, message, review.path)]
    return []
