"""The thread under a result or a review, and adding to it."""

from collections.abc import Iterable
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString
from django.views.decorators.http import require_POST

from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Project
from workbench.apps.releases.comments import MAX_NOTE, comments_on_review, comments_on_run
from workbench.apps.releases.models import Comment, Layer, Review
from workbench.apps.releases.reviews import get_review
from workbench.apps.releases.services.add_comment import add_comment
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.results import result_at
from workbench.apps.runs.queries.runs import get_run
from workbench.web.access import actor_of, page


def thread_of_review(request: HttpRequest, review: Review) -> SafeString:
    """It holds a form, so place it outside any `data-live` region. Its list is one itself."""
    comments = comments_on_review(actor_of(request), review)
    return _thread(
        request, review.project, comments, reverse("comment-on-review", args=[review.pk])
    )


def thread_of_result(request: HttpRequest, run: TestRun, position: int) -> SafeString:
    comments = comments_on_run(actor_of(request), run, position)
    action = reverse("comment-on-result", args=[run.pk, position])
    return _thread(request, run.project, comments, action)


@page
@require_POST
def on_review(request: HttpRequest, review_id: UUID) -> HttpResponse:
    actor = actor_of(request)
    review = get_review(actor, review_id)
    add_comment(actor, review, request.POST.get("text", ""), request.POST.get("layer", ""))
    if request.headers.get("HX-Request"):
        return HttpResponse(thread_of_review(request, review))
    return redirect(f"{review.path}#comments")


@page
@require_POST
def on_result(request: HttpRequest, run_id: UUID, position: int) -> HttpResponse:
    actor = actor_of(request)
    run = get_run(actor, run_id)
    result = result_at(actor, run, position)
    add_comment(actor, result, request.POST.get("text", ""), request.POST.get("layer", ""))
    if request.headers.get("HX-Request"):
        return HttpResponse(thread_of_result(request, run, position))
    return redirect(f"{result.path}#comments")


def _thread(
    request: HttpRequest, project: Project, comments: Iterable[Comment], action: str
) -> SafeString:
    context = {
        "comments": list(comments),
        "action": action,
        "can_comment": Right.REVIEW in rights_in(actor_of(request), project),
        "layers": Layer.choices,
        "longest": MAX_NOTE,
    }
    return render_to_string("comments/thread.html", context, request)
