"""What reviewers said to someone's requests and runs, for as long as it is theirs to act on."""

from datetime import datetime
from enum import StrEnum

import msgspec
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import memberships
from workbench.apps.releases.approvals import SUPERSEDED, decisions_on
from workbench.apps.releases.comments import with_cases
from workbench.apps.releases.models import Comment, Decision, Promotion, Review, Version
from workbench.apps.releases.seals import OF_THE_DRAFT
from workbench.apps.runs.models import Result


class Said(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    COMMENTED = "commented"


class Answer(msgspec.Struct, frozen=True):
    """One for each review or result, however much was said about it."""

    said: Said
    by: str
    project: str
    subject: str
    text: str
    layer: str
    path: str
    at: datetime


def answers_to(actor: Actor) -> list[Answer]:
    """Over all their projects, newest first."""
    if Right.READ not in actor.ceiling or actor.scope:
        return []
    answers = _on_requests(actor) + _on_results(actor)
    return sorted(answers, key=lambda each: each.at, reverse=True)


def _on_requests(actor: Actor) -> list[Answer]:
    reviews = list(_open_requests(actor))
    decided = decisions_on(reviews)
    comments = Comment.objects.filter(review__in=reviews).exclude(author=actor.user)
    newest = {each.review_id: each for each in comments.select_related("author").order_by("pk")}
    answers = []
    for review in reviews:
        about = review.project.name, review.subject
        if decisions := decided[review.pk]:
            it = _deciding(decisions)
            said = Said.APPROVED if it.approved else Said.REJECTED
            answers.append(
                Answer(said, it.reviewer.username, *about, it.note, "", review.path, it.created_at)
            )
        elif comment := newest.get(review.pk):
            answers.append(_commented(comment, *about, review.path))
    return answers


def _deciding(decisions: tuple[Decision, ...]) -> Decision:
    """One no outweighs any yes."""
    return max(decisions, key=lambda each: (not each.approved, each.pk))


def _open_requests(actor: Actor) -> QuerySet[Review]:
    """Until the draft moves on or is published, or the request is superseded or overtaken."""
    since = {"created_at__gte": OuterRef("created_at")}
    published = Version.objects.filter(automation=OuterRef("automation"), **since)
    promoted = Promotion.objects.filter(
        release__project=OuterRef("project"), environment=OuterRef("environment"), **since
    )
    # Content has one review, whoever asked first, so its last author hears the answer too.
    mine = Q(asked_by=actor.user) | Q(revision__author=actor.user, release=None)
    same = {name: OuterRef(name) for name in ("content_hash", "connections_hash")}
    of_draft = OF_THE_DRAFT & Q(automation__removed_at=None) & ~Exists(published.filter(**same))
    of_release = Q(release__isnull=False) & ~Exists(promoted) & ~SUPERSEDED
    theirs = memberships(actor).values("project")
    reviews = Review.objects.filter(mine, of_draft | of_release, project__in=theirs)
    return reviews.select_related("project", "automation", "release")


def _on_results(actor: Actor) -> list[Answer]:
    """Until that case is run again."""
    again = Result.objects.filter(
        automation=OuterRef("automation"),
        case_id=OuterRef("case_id"),
        target__gt=OuterRef("target"),
    )
    latest = Result.objects.filter(
        ~Exists(again),
        run=OuterRef("run"),
        position=OuterRef("position"),
        automation__removed_at=None,
        automation__cases__case_id=F("case_id"),
    )
    comments = Comment.objects.filter(
        Exists(latest), run__started_by=actor.user, project__in=memberships(actor).values("project")
    )
    others = with_cases(comments.exclude(author=actor.user)).select_related("author", "project")
    newest = {(each.run_id, each.position): each for each in others.order_by("pk")}
    return [
        _commented(each, each.project.name, vars(each)["case_id"], f"/runs/{run}/results/{at}")
        for (run, at), each in newest.items()
    ]


def _commented(comment: Comment, project: str, subject: str, path: str) -> Answer:
    return Answer(
        said=Said.COMMENTED,
        by=comment.author.username,
        project=project,
        subject=subject,
        text=comment.text,
        layer=comment.get_layer_display().lower(),
        path=f"{path}#comment-{comment.pk}",
        at=comment.created_at,
    )
