"""The gate, versions, releases, what each environment serves, and the reviews that they need."""

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.release_shapes import (
    ChangeReview,
    Gate,
    Given,
    NewVersion,
    Promotion,
    Release,
    SeenContent,
    Version,
)
from workbench.api.wire import Wire, body_of, whole_number
from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.queries import get_automation_by_id, get_project
from workbench.apps.releases import models, queries
from workbench.apps.releases.models import Review
from workbench.apps.releases.reviews import get_review, review_standing
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.await_verification import await_verification
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.make_release import make_release
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish


class NewRelease(Wire, frozen=True):
    note: str = ""


class Destination(Wire, frozen=True):
    environment: Given


class ServedEnvironment(Wire, frozen=True):
    """An environment. `release` is the number of the one that it serves."""

    name: str
    release: int | None
    promotion: Promotion | None


class GateView(APIView):
    @operation("getGate", Gate)
    def get(self, request: Request, id: str) -> Response:
        """Whether the automation's draft may be published, and if not, why."""
        actor = actor_of(request)
        return Response(Gate.of(await_verification(actor, get_automation_by_id(actor, id))))


class VersionsView(APIView):
    @operation("listVersions", Page[Version], parameters=PAGING)
    def get(self, request: Request, id: str) -> Response:
        """The automation's versions, newest first."""
        actor = actor_of(request)
        found = queries.list_versions(actor, get_automation_by_id(actor, id))
        rows, following = page_of(request, found)
        return Response(Page([Version.of(row) for row in rows], following))

    @operation("publish", Version, body=NewVersion, status=201)
    def post(self, request: Request, id: str) -> Response:
        """Publish the draft; 409 with the `reasons` if the gate is shut."""
        actor = actor_of(request)
        automation, seen = get_automation_by_id(actor, id), body_of(request, NewVersion)
        await_verification(actor, automation)
        version = publish(
            actor, automation, seal=seen.content_hash, note=seen.note, confirm_red=seen.confirm_red
        )
        return Response(Version.of(version), 201)


class ReleasesView(APIView):
    @operation("listReleases", Page[Release], parameters=PAGING)
    def get(self, request: Request, name: str) -> Response:
        """The project's releases, newest first."""
        actor = actor_of(request)
        rows, following = page_of(request, queries.list_releases(actor, get_project(actor, name)))
        return Response(Page([Release.of(row) for row in rows], following))

    @operation("makeRelease", Release, body=NewRelease, status=201)
    def post(self, request: Request, name: str) -> Response:
        """Snapshot the draft, less what was never published; or 409 with the `reasons`."""
        actor = actor_of(request)
        project = get_project(actor, name)
        number = make_release(actor, project, body_of(request, NewRelease).note).number
        return Response(Release.of(queries.get_release(actor, project, number)), 201)


class ReleaseView(APIView):
    @operation("getRelease", Release)
    def get(self, request: Request, name: str, number: str) -> Response:
        """One release."""
        return Response(Release.of(release_at(actor_of(request), name, number)))


class PromoteView(APIView):
    @operation("promote", Promotion, body=Destination)
    def post(self, request: Request, name: str, number: str) -> Response:
        """Serve the release there, or 409 with the `reasons`. Promote an older one to roll back."""
        actor = actor_of(request)
        release = release_at(actor, name, number)
        environment = body_of(request, Destination).environment
        return Response(Promotion.of(promote(actor, release, environment)))


class EnvironmentsView(APIView):
    @operation("listEnvironments", Page[ServedEnvironment], parameters=PAGING)
    def get(self, request: Request, name: str) -> Response:
        """What each environment serves, in the order of promotion."""
        actor = actor_of(request)
        found = [
            ServedEnvironment(each, row.release.number, Promotion.of(row))
            if row
            else ServedEnvironment(each, None, None)
            for each, row in queries.served(actor, get_project(actor, name)).items()
        ]
        return Response(Page(*page_of(request, found)))


def release_at(actor: Actor, name: str, number: str) -> models.Release:
    project = get_project(actor, name)
    return queries.get_release(actor, project, whole_number(number, "The release", 0, 10**18))


class PromotionRequest(Wire, frozen=True):
    environment: Given
    note: str = ""


class DecisionNote(Wire, frozen=True):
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
