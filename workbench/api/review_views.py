"""Asking for a review, of an automation's content or of a promotion, and deciding on it."""

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.release_shapes import ChangeReview, Given, SeenContent
from workbench.api.release_views import release_at
from workbench.api.wire import Shape, body_of
from workbench.apps.projects.queries import get_automation_by_id
from workbench.apps.releases.models import Review
from workbench.apps.releases.reviews import get_review, review_standing
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.decide import decide


class PromotionRequest(Shape, frozen=True):
    environment: Given
    note: str = ""


class DecisionNote(Shape, frozen=True):
    note: str = ""


class ContentReviewsView(APIView):
    @operation("askForReview", ChangeReview, body=SeenContent, status=201)
    def post(self, request: Request, id: str) -> Response:
        """Ask for a review of the draft as it is now. The same content has the same review."""
        actor = actor_of(request)
        automation, seen = get_automation_by_id(actor, id), body_of(request, SeenContent)
        review = ask_for_review(actor, automation, seal=seen.content_hash, note=seen.note)
        return _answer(request, review, 201)


class PromotionReviewsView(APIView):
    @operation("askToPromote", ChangeReview, body=PromotionRequest, status=201)
    def post(self, request: Request, name: str, number: str) -> Response:
        """Ask for a review of this release for an environment."""
        actor = actor_of(request)
        release, asked = release_at(actor, name, number), body_of(request, PromotionRequest)
        return _answer(request, ask_to_promote(actor, release, asked.environment, asked.note), 201)


class ReviewView(APIView):
    @operation("getReview", ChangeReview)
    def get(self, request: Request, id: str) -> Response:
        """Where a review stands."""
        return _answer(request, get_review(actor_of(request), id))


class ApproveView(APIView):
    @operation("approve", ChangeReview, body=DecisionNote)
    def post(self, request: Request, id: str) -> Response:
        """Approve; 403 for whoever wrote the change, and 409 while the rest of the gate is shut."""
        return _decide(request, id, approved=True)


class RejectView(APIView):
    @operation("reject", ChangeReview, body=DecisionNote)
    def post(self, request: Request, id: str) -> Response:
        """Reject. Of each reviewer's decisions, the newest counts."""
        return _decide(request, id, approved=False)


def _decide(request: Request, review_id: str, *, approved: bool) -> Response:
    actor = actor_of(request)
    review = get_review(actor, review_id)
    decide(actor, review, approved, body_of(request, DecisionNote).note)
    return _answer(request, review)


def _answer(request: Request, review: Review, status: int = 200) -> Response:
    return Response(ChangeReview.of(request, review_standing(actor_of(request), review)), status)
