"""Reviewers' comments, on a run's results and on a review."""

from datetime import datetime

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of, link_to
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.wire import Wire, body_of
from workbench.apps.releases import models
from workbench.apps.releases.comments import comments_on_review, comments_on_run
from workbench.apps.releases.reviews import get_review
from workbench.apps.releases.services.add_comment import add_comment
from workbench.apps.runs.queries.results import result_of_case
from workbench.apps.runs.queries.runs import get_run


class NewComment(Wire, frozen=True):
    """A comment to add. `layer` is case, fixture, knowledge, evidence, rules, connected-system or
    runtime."""

    text: str
    layer: str | None = None


class NewResultComment(Wire, frozen=True):
    """A comment to add to a result. `automation` is needed only when several in the run have a case
    of that id."""

    case_id: str
    text: str
    layer: str | None = None
    automation: str | None = None


class Comment(Wire, frozen=True):
    """A reviewer's comment. On a review, `automation` and `caseId` are null."""

    id: int
    author: str
    text: str
    layer: str | None
    created_at: datetime
    url: str
    automation: str | None
    case_id: str | None

    @classmethod
    def of(cls, request: Request, comment: models.Comment) -> "Comment":
        review = comment.review
        path = review.path if review else f"/runs/{comment.run_id}/results/{comment.position}"
        return cls(
            id=comment.pk,
            author=comment.author.username,
            text=comment.text,
            layer=comment.layer or None,
            created_at=comment.created_at,
            url=f"{link_to(request, path)}#comment-{comment.pk}",
            automation=getattr(comment, "automation_name", None),
            case_id=getattr(comment, "case_id", None),
        )


class RunCommentsView(APIView):
    @operation("listRunComments", Page[Comment], parameters=PAGING)
    def get(self, request: Request, id: str) -> Response:
        """The comments on all the run's results, oldest first."""
        actor = actor_of(request)
        found, following = page_of(request, comments_on_run(actor, get_run(actor, id)))
        return Response(Page([Comment.of(request, each) for each in found], following))

    @operation("commentOnResult", Comment, body=NewResultComment, status=201)
    def post(self, request: Request, id: str) -> Response:
        """Comment on one result. For reviewers and owners, and never with an AI key."""
        actor = actor_of(request)
        run = get_run(actor, id)
        new = body_of(request, NewResultComment)
        result = result_of_case(actor, run, new.case_id, new.automation)
        made = add_comment(actor, result, new.text, new.layer or "")
        return Response(Comment.of(request, comments_on_run(actor, run).get(pk=made.pk)), 201)


class ReviewCommentsView(APIView):
    @operation("listReviewComments", Page[Comment], parameters=PAGING)
    def get(self, request: Request, id: str) -> Response:
        """The comments on a review, oldest first."""
        actor = actor_of(request)
        found, following = page_of(request, comments_on_review(actor, get_review(actor, id)))
        return Response(Page([Comment.of(request, each) for each in found], following))

    @operation("commentOnReview", Comment, body=NewComment, status=201)
    def post(self, request: Request, id: str) -> Response:
        """Comment on a review. For reviewers and owners, and never with an AI key."""
        actor = actor_of(request)
        review = get_review(actor, id)
        new = body_of(request, NewComment)
        made = add_comment(actor, review, new.text, new.layer or "")
        return Response(Comment.of(request, made), 201)
