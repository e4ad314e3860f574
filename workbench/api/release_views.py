"""The gate, versions, releases, and what each environment serves."""

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.release_shapes import Gate, Given, NewVersion, Promotion, Release, Version
from workbench.api.wire import Shape, body_of, whole_number
from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.queries import get_automation_by_id, get_project
from workbench.apps.releases import models, queries
from workbench.apps.releases.services.await_verification import await_verification
from workbench.apps.releases.services.make_release import make_release
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish


class NewRelease(Shape, frozen=True):
    note: str = ""


class Destination(Shape, frozen=True):
    environment: Given


class ServedEnvironment(Shape, frozen=True):
    """`release` is the number of the one that it serves."""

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
