"""Reviewers' comments, on a run's results and on a review."""

from datetime import datetime
from functools import partial

from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Wire
from workbench.apps.releases import models
from workbench.apps.releases.comments import comments_on_review, comments_on_run
from workbench.apps.releases.services.add_comment import add_comment
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.results import result_of_case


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
    def of(cls, view: ApiView, comment: models.Comment) -> "Comment":
        review = comment.review
        path = review.path if review else f"/runs/{comment.run_id}/results/{comment.position}"
        return cls.copy_of(
            comment,
            author=comment.author.username,
            layer=comment.layer or None,
            url=f"{view.link(path)}#comment-{comment.pk}",
            automation=getattr(comment, "automation_name", None),
            case_id=getattr(comment, "case_id", None),
        )


class RunCommentsView(ApiView):
    @operation("listRunComments")
    def get(self, run: TestRun) -> Page[Comment]:
        """The comments on all the run's results, oldest first."""
        return self.page(comments_on_run(self.actor, run), partial(Comment.of, self))

    @operation("commentOnResult", status=201)
    def post(self, run: TestRun, body: NewResultComment) -> Comment:
        """Comment on one result. For reviewers and owners, and never with an AI key."""
        result = result_of_case(self.actor, run, body.case_id, body.automation)
        made = add_comment(self.actor, result, body.text, body.layer or "")
        return Comment.of(self, comments_on_run(self.actor, run).get(pk=made.pk))


class ReviewCommentsView(ApiView):
    @operation("listReviewComments")
    def get(self, review: models.Review) -> Page[Comment]:
        """The comments on a review, oldest first."""
        return self.page(comments_on_review(self.actor, review), partial(Comment.of, self))

    @operation("commentOnReview", status=201)
    def post(self, review: models.Review, body: NewComment) -> Comment:
        """Comment on a review. For reviewers and owners, and never with an AI key."""
        return Comment.of(self, add_comment(self.actor, review, body.text, body.layer or ""))
