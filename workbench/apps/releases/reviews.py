"""Reviews: who wrote a change, where its review stands, who is awaited, and what was said."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from uuid import UUID

import msgspec
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import REVIEWING_ROLES, Right
from workbench.apps.projects import parsing
from workbench.apps.projects.access import memberships, require, rights_in
from workbench.apps.projects.hash_cache import cached_content_hash
from workbench.apps.projects.models import Revision
from workbench.apps.projects.named_as import NamedAsIn
from workbench.apps.projects.queries import among_visible, get_readable
from workbench.apps.projects.snapshots import Snapshot, snapshot_of
from workbench.apps.releases.approvals import PROMOTED, SUPERSEDED, decisions_on
from workbench.apps.releases.comments import with_cases
from workbench.apps.releases.gate import gate_of
from workbench.apps.releases.models import Comment, Decision, Promotion, Release, Review, Version
from workbench.apps.releases.promoting import way_in
from workbench.apps.releases.proof import full_runs
from workbench.apps.releases.queries import released_before, released_in
from workbench.apps.releases.reasons import Reason, ReasonCode, besides_approval
from workbench.apps.releases.seals import OF_THE_DRAFT, hashes_of
from workbench.apps.runs.models import Result, Target, TestRun
from workbench.core.formats.hashing import connections_hash
from workbench.core.formats.layout import SHARED_FILES
from workbench.core.formats.renames import RENAMES_FILE

OWN_CHANGE = "You have a hand in this change, so another reviewer has to decide on it."
_SAME = Q(content_hash=OuterRef("content_hash"), connections_hash=OuterRef("connections_hash"))
_SINCE = Q(created_at__gte=OuterRef("created_at"))
_PUBLISHED = Q(Exists(Version.objects.filter(_SAME, _SINCE, automation=OuterRef("automation"))))
_DONE = _PUBLISHED | PROMOTED
_IN_THE_DRAFT = OF_THE_DRAFT & Q(automation__removed_at=None)
_CURRENT = Q(release__isnull=False) | _IN_THE_DRAFT


def written_by(user_id: int, reviews: Sequence[Review]) -> set[Review]:
    """Those in which they, or an AI with their key, have a hand. Two queries for any number."""
    found = {each for each in reviews if each.release and each.release.created_by_id == user_id}
    spans = _spans([each for each in reviews if each.automation])
    of_project: dict[int, list[Review]] = defaultdict(list)
    for review in spans:
        of_project[review.project_id].append(review)
    for save in _saves(user_id, spans):
        for review in of_project[save.project_id]:
            if review not in found and save.number in spans[review] and _changed(review, save):
                found.add(review)
    return found


def _spans(reviews: Sequence[Review]) -> dict[Review, range]:
    """For each, the revisions since the last version that had other content."""
    earlier = Version.objects.filter(
        ~_SAME, automation=OuterRef("automation"), revision__number__lt=OuterRef("revision__number")
    )
    last = Subquery(earlier.order_by("-number").values("revision__number")[:1])
    since = dict(Review.objects.filter(pk__in=[r.pk for r in reviews]).values_list("pk", last))
    return {each: range((since[each.pk] or 0) + 1, each.revision.number + 1) for each in reviews}


def _saves(user_id: int, spans: dict[Review, range]) -> Iterator[Revision]:
    """Theirs, in any of the spans. Each has the `tree_before` it."""
    numbers: dict[int, list[int]] = defaultdict(list)
    for review, span in spans.items():
        numbers[review.project_id] += span.start, span.stop - 1
    within = Q(pk__in=[])
    for project_id, ends in numbers.items():
        within |= Q(project=project_id, number__range=(min(ends), max(ends)))
    before = Revision.objects.filter(project=OuterRef("project"), number=OuterRef("number") - 1)
    theirs = Revision.objects.filter(within, author=user_id)
    return theirs.annotate(tree_before=Subquery(before.values("tree"))).iterator()


def _changed(review: Review, save: Revision) -> bool:
    assert review.automation is not None
    name, reviewed = review.automation.name_at(review.revision.number), snapshot_of(review.revision)
    changed = save.changed
    if review.automation.names or RENAMES_FILE in reviewed.files:
        changed = NamedAsIn(review.project_id, reviewed.number).paths(save, changed)
    touched = [path for path in changed if reviewed.definitions.touches(name, path)]
    if not touched:
        return False
    tree_before = vars(save)["tree_before"]
    if tree_before is None or any(path not in SHARED_FILES for path in touched):
        return True
    # Everything depends on a part of these files, so the question is whether it was that part.
    before, after = Snapshot(save.number - 1, tree_before), snapshot_of(save)
    return _shared_part(before, reviewed, name) != _shared_part(after, reviewed, name)


@lru_cache(maxsize=256)
def _shared_part(snapshot: Snapshot, reviewed: Snapshot, name: str) -> tuple[str, str]:
    """The hashes of the reviewed automation, had it the shared files of another revision."""
    files = reviewed.files.changed_by({path: snapshot.files.get(path) for path in SHARED_FILES})
    definitions = parsing.load(files).definitions
    return cached_content_hash(definitions, files, name), connections_hash(definitions, name)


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
    # Of a promotion: the release's runs that the environment asks for.
    release_runs: tuple[TestRun, ...]


def get_review(actor: Actor, review_id: UUID | str) -> Review:
    return get_readable(actor, _reviews(), review_id, "review")


def review_standing(actor: Actor, review: Review) -> ReviewStanding:
    require(actor, review.project, Right.READ, review.automation)
    decisions = decisions_on([review])[review.pk]
    is_current = Review.objects.filter(_CURRENT, pk=review.pk).exists()
    reasons: tuple[Reason, ...] = ()
    tried: tuple[TestRun, ...] = ()
    run, state = None, _state(review, decisions, is_current)
    if review.release:
        way = way_in(actor, review.release, review.environment)
        reasons, tried = way.reasons, way.certifying_runs
        lacks = any(reason.code is ReasonCode.NEEDS_APPROVAL for reason in reasons)
        is_served = released_in(review.project, review.environment) == review.release
        if state is ReviewState.DONE and lacks and not is_served:
            # It was there once, but to go back it needs an approval again.
            state = _decided(decisions)
    elif review.automation:
        reasons = gate_of(review.automation).reasons if is_current else ()
        ran = full_runs().filter(automation=review.automation, **hashes_of(review))
        run = ran.select_related("run").order_by("-pk").first()
    refusal = _refusal(actor, review, is_current)
    return ReviewStanding(review, state, decisions, refusal, besides_approval(reasons), run, tried)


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
    current = _reviews().filter(_CURRENT, project__in=theirs).exclude(_DONE | SUPERSEDED)
    if actor.scope:
        current = current.filter(automation=actor.scope)
    asked = list(current.order_by("created_at"))
    decided = decisions_on(asked)
    undecided = [each for each in asked if not decided[each.pk]]
    own = written_by(actor.user.pk, undecided)
    return [each for each in undecided if each not in own]


def _reviews() -> QuerySet[Review]:
    related = ("project", "automation__project", "release__project", "revision", "asked_by")
    return Review.objects.select_related(*related)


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


class Said(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    COMMENTED = "commented"


class ReviewerAnswer(msgspec.Struct, frozen=True):
    """What reviewers said to someone's request. One for each review or result, however much was
    said about it."""

    said: Said
    by: str
    project: str
    subject: str
    text: str
    layer: str
    path: str
    at: datetime


def answers_to(actor: Actor) -> list[ReviewerAnswer]:
    """What was said to their requests and runs while it is theirs to act on, newest first."""
    if Right.READ not in actor.ceiling or actor.scope:
        return []
    answers = _on_requests(actor) + _on_results(actor)
    return sorted(answers, key=lambda each: each.at, reverse=True)


def _on_requests(actor: Actor) -> list[ReviewerAnswer]:
    reviews = list(_open_requests(actor))
    decided = decisions_on(reviews)
    comments = Comment.objects.filter(review__in=reviews).exclude(author=actor.user)
    newest = {each.review_id: each for each in comments.select_related("author").order_by("pk")}
    answers = []
    for review in reviews:
        about = review.project.name, review.subject
        if decisions := decided[review.pk]:
            # One no outweighs any yes.
            it = max(decisions, key=lambda each: (not each.approved, each.pk))
            said = Said.APPROVED if it.approved else Said.REJECTED
            answers.append(
                ReviewerAnswer(
                    said, it.reviewer.username, *about, it.note, "", review.path, it.created_at
                )
            )
        elif comment := newest.get(review.pk):
            answers.append(_commented(comment, *about, review.path))
    return answers


def _open_requests(actor: Actor) -> QuerySet[Review]:
    """Until the draft moves on or is published, or the request is superseded or overtaken."""
    promoted = Promotion.objects.filter(
        _SINCE, release__project=OuterRef("project"), environment=OuterRef("environment")
    )
    # Content has one review, whoever asked first, so its last author hears the answer too.
    mine = Q(asked_by=actor.user) | Q(revision__author=actor.user, release=None)
    of_release = Q(release__isnull=False) & ~Exists(promoted) & ~SUPERSEDED
    reviews = Review.objects.filter(mine, (_IN_THE_DRAFT & ~_PUBLISHED) | of_release)
    return among_visible(actor, reviews).select_related("project", "automation", "release")


def _on_results(actor: Actor) -> list[ReviewerAnswer]:
    """Until that case is run again."""
    again = Result.objects.filter(
        automation=OuterRef("automation"),
        case_id=OuterRef("case_id"),
        target__gt=OuterRef("target"),
        run__is_comparison=False,
    )
    latest = Result.objects.filter(
        ~Exists(again),
        run=OuterRef("run"),
        position=OuterRef("position"),
        automation__removed_at=None,
        automation__cases__case_id=F("case_id"),
    )
    comments = Comment.objects.filter(Exists(latest), run__started_by=actor.user)
    others = with_cases(among_visible(actor, comments).exclude(author=actor.user))
    others = others.select_related("author", "project")
    newest = {(each.run_id, each.position): each for each in others.order_by("pk")}
    return [
        _commented(each, each.project.name, vars(each)["case_id"], f"/runs/{run}/results/{at}")
        for (run, at), each in newest.items()
    ]


def _commented(comment: Comment, project: str, subject: str, path: str) -> ReviewerAnswer:
    return ReviewerAnswer(
        said=Said.COMMENTED,
        by=comment.author.username,
        project=project,
        subject=subject,
        text=comment.text,
        layer=comment.get_layer_display().lower(),
        path=f"{path}#comment-{comment.pk}",
        at=comment.created_at,
    )
