"""The thread under a result or a review, and adding to it."""

from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString
from django.views.decorators.http import require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Project
from workbench.apps.releases.comments import MAX_NOTE, comments_on_review, comments_on_run
from workbench.apps.releases.models import Comment, Layer, Review
from workbench.apps.releases.services.add_comment import add_comment
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.results import result_at
from workbench.web.access import actor_of, of_review, of_run


def thread_of_review(request: HttpRequest, review: Review) -> SafeString:
    """It holds a form, so place it outside any `data-live` region. Its list is one itself."""
    action = reverse("comment-on-review", args=[review.pk])
    return _thread(request, review.project, comments_on_review(actor_of(request), review), action)


def thread_of_result(request: HttpRequest, run: TestRun, position: int) -> SafeString:
    comments = comments_on_run(actor_of(request), run, position)
    action = reverse("comment-on-result", args=[run.pk, position])
    return _thread(request, run.project, comments, action)


@of_review
@require_POST
def on_review(request: HttpRequest, actor: Actor, review: Review) -> HttpResponse:
    add_comment(actor, review, request.POST.get("text", ""), request.POST.get("layer", ""))
    if request.headers.get("HX-Request"):
        return HttpResponse(thread_of_review(request, review))
    return redirect(f"{review.path}#comments")


@of_run
@require_POST
def on_result(request: HttpRequest, actor: Actor, run: TestRun, position: int) -> HttpResponse:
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
