"""Evidence and its review."""

from typing import Literal

from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Wire
from workbench.apps.projects.evidence import EvidenceFile, EvidenceState, describe, list_evidence
from workbench.apps.projects.models import Project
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
        key, title = (read.key, read.title) if read else (None, None)
        return cls.copy_of(
            file, state=file.state.value, key=key, title=title, reviewer=file.reviewer or None
        )


class Review(Wire, frozen=True):
    """A decision on a piece of evidence. `digest` is the SHA-256 of the content that was reviewed,
    as the list gives it."""

    path: str
    digest: str
    state: Literal["active", "disabled", "archived"]


class EvidenceView(ApiView):
    @operation("listEvidence")
    def get(self, project: Project) -> Page[Evidence]:
        """The draft's evidence, candidates first."""
        return self.page(list_evidence(self.actor, project), Evidence.of)


class ReviewsView(ApiView):
    @operation("reviewEvidence")
    def post(self, project: Project, body: Review) -> Evidence:
        """Promote, disable or archive evidence; 409 if it has changed since it was read."""
        review_evidence(self.actor, project, body.path, EvidenceState(body.state), body.digest)
        (reviewed,) = describe(self.actor, project, newest_snapshot(project), [body.path])
        return Evidence.of(reviewed)
