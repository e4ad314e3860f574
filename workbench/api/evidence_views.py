"""Evidence and its review."""

from typing import Literal

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.wire import Wire, body_of
from workbench.apps.projects.evidence import EvidenceFile, EvidenceState, describe, list_evidence
from workbench.apps.projects.queries import get_project
from workbench.apps.projects.services.review_evidence import review_evidence
from workbench.apps.projects.snapshots import newest_snapshot


class Evidence(Wire, frozen=True):
    """A piece of evidence, and where it stands. `key` and `title` are null while the file has
    problems."""

    path: str
    assistant: str
    digest: str
    state: str
    key: str | None
    title: str | None
    authors: tuple[str, ...]
    reviewer: str | None

    @classmethod
    def of(cls, file: EvidenceFile) -> "Evidence":
        read = file.evidence
        return cls(
            path=file.path,
            assistant=file.assistant,
            digest=file.digest,
            state=file.state.value,
            key=read.key if read else None,
            title=read.title if read else None,
            authors=file.authors,
            reviewer=file.reviewer or None,
        )


class Review(Wire, frozen=True):
    """A decision on a piece of evidence. `digest` is the SHA-256 of the content that was reviewed,
    as the list gives it."""

    path: str
    digest: str
    state: Literal["active", "disabled", "archived"]


class EvidenceView(APIView):
    @operation("listEvidence", Page[Evidence], parameters=PAGING)
    def get(self, request: Request, name: str) -> Response:
        """The draft's evidence, candidates first."""
        actor = actor_of(request)
        found, following = page_of(request, list_evidence(actor, get_project(actor, name)))
        return Response(Page([Evidence.of(each) for each in found], following))


class ReviewsView(APIView):
    @operation("reviewEvidence", Evidence, body=Review)
    def post(self, request: Request, name: str) -> Response:
        """Promote, disable or archive evidence; 409 if it has changed since it was read."""
        actor = actor_of(request)
        project = get_project(actor, name)
        new = body_of(request, Review)
        review_evidence(actor, project, new.path, EvidenceState(new.state), new.digest)
        (reviewed,) = describe(actor, project, newest_snapshot(project), [new.path])
        return Response(Evidence.of(reviewed))
