"""The gate, versions, releases, what each environment serves, and the reviews that they need."""

from datetime import datetime
from uuid import UUID

from django.http import HttpResponseBase

from workbench.api.downloads import download, spooled
from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Given, Wire, whole_number
from workbench.apps.accounts.actor import Actor
from workbench.apps.auditing import audit_report_of
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_project
from workbench.apps.releases import models, queries
from workbench.apps.releases.gate import Gate as DecidedGate
from workbench.apps.releases.reasons import ReasonCode
from workbench.apps.releases.reviews import ReviewState, review_standing
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.await_verification import await_verification
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.make_release import make_release
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish
from workbench.audit_report.rendering import render
from workbench.core.model.results import SuiteRate


class GateReason(Wire, frozen=True):
    code: ReasonCode
    message: str


class Gate(Wire, frozen=True):
    """Whether a draft may be published. `seal` names the content and its connections. `published`:
    the draft is some version.

    `red` is what fails, where tests are not required. Publishing then takes `confirmRed`.
    """

    open: bool
    reasons: list[GateReason]
    content_hash: str | None
    seal: str
    published: bool
    latest_version: int | None
    certifying_run_id: UUID | None
    review_id: UUID | None
    red: str | None
    accepted_rates: list[SuiteRate]

    @classmethod
    def of(cls, gate: DecidedGate) -> "Gate":
        return cls.copy_of(
            gate,
            reasons=[GateReason.copy_of(each) for each in gate.reasons],
            content_hash=gate.automation.content_hash or None,
            published=gate.is_published,
            latest_version=gate.latest.number if gate.latest else None,
            certifying_run_id=gate.certifying.run_id if gate.certifying else None,
            review_id=gate.review.pk if gate.review else None,
            accepted_rates=gate.certifying.accepted_rates if gate.certifying else [],
            red=gate.red.message if gate.red else None,
        )


class SeenContent(Wire, frozen=True):
    """The content that the caller has seen. With `contentHash`, or the gate's `seal` in its place,
    a draft that has moved is refused."""

    content_hash: Given | None = None
    note: str = ""


class NewVersion(SeenContent, frozen=True):
    """A request to publish. `confirmRed` publishes a draft whose tests fail, where tests are not
    required."""

    confirm_red: bool = False


class Version(Wire, frozen=True):
    """A published version of an automation. `red` is what was failing, if `redConfirmedBy`
    published it all the same."""

    number: int
    content_hash: str
    certifying_run_id: UUID | None
    revision: int
    published_by: str
    published_at: datetime
    red: str | None
    red_confirmed_by: str | None
    note: str
    accepted_rates: list[SuiteRate]

    @classmethod
    def of(cls, row: models.Version) -> "Version":
        return cls.copy_of(
            row,
            revision=row.revision.number,
            published_by=row.published_by.username,
            published_at=row.created_at,
            red=row.red or None,
            red_confirmed_by=row.red_confirmed_by.username if row.red_confirmed_by else None,
        )


class Release(Wire, frozen=True):
    """A release of the project. `versions` has each automation's version number, and `red` names
    those published red."""

    number: int
    revision: int
    versions: dict[str, int]
    left_out: list[str]
    red: list[str]
    created_by: str
    created_at: datetime
    note: str

    @classmethod
    def of(cls, row: models.Release) -> "Release":
        versions = dict(sorted((each.name, each.number) for each in row.versions.all()))
        return cls.copy_of(
            row, revision=row.revision.number, versions=versions, created_by=row.created_by.username
        )


class Promotion(Wire, frozen=True):
    release: int
    environment: str
    rollback: bool
    promoted_by: str
    promoted_at: datetime

    @classmethod
    def of(cls, row: models.Promotion) -> "Promotion":
        by = row.promoted_by.username
        return cls(row.release.number, row.environment, row.is_rollback, by, row.created_at)


class ReviewDecision(Wire, frozen=True):
    reviewer: str
    approved: bool
    note: str
    decided_at: datetime


class ChangeReview(Wire, frozen=True):
    """A review. Of an automation's content, or of a release for an environment.

    `refusal` is why you cannot decide on it, and `reasons` what else keeps it from being approved.
    """

    id: UUID
    url: str
    state: ReviewState
    project: str
    revision: int
    automation: str | None
    content_hash: str | None
    release: int | None
    environment: str | None
    asked_by: str
    asked_at: datetime
    note: str
    decisions: list[ReviewDecision]
    refusal: str | None
    reasons: list[GateReason]
    run_id: UUID | None
    accepted_rates: list[SuiteRate]

    @classmethod
    def of(cls, view: ApiView, row: models.Review) -> "ChangeReview":
        standing = review_standing(view.actor, row)
        rates = standing.run.accepted_rates if standing.run else []
        if row.release:
            versions = row.release.versions.select_related("automation", "certifying_run")
            found = [rate for each in versions for rate in each.accepted_rates]
            found += (rate for each in standing.release_runs for rate in each.accepted_rates)
            rates = list(dict.fromkeys(found))
        return cls.copy_of(
            row,
            url=view.link(row.path),
            state=standing.state,
            project=row.project.name,
            revision=row.revision.number,
            automation=row.automation.name if row.automation else None,
            content_hash=row.content_hash or None,
            release=row.release.number if row.release else None,
            environment=row.environment or None,
            asked_by=row.asked_by.username,
            asked_at=row.created_at,
            decisions=[
                ReviewDecision(each.reviewer.username, each.approved, each.note, each.created_at)
                for each in standing.decisions
            ],
            refusal=standing.refusal,
            reasons=[GateReason.copy_of(each) for each in standing.reasons],
            accepted_rates=rates,
            run_id=standing.run.run_id if standing.run else None,
        )


class NewRelease(Wire, frozen=True):
    note: str = ""


class Destination(Wire, frozen=True):
    environment: Given


class ServedEnvironment(Wire, frozen=True):
    """An environment. `release` is the number of the one that it serves."""

    name: str
    release: int | None
    promotion: Promotion | None


class GateView(ApiView):
    @operation("getGate")
    def get(self, automation: Automation) -> Gate:
        """Whether the automation's draft may be published, and if not, why."""
        return Gate.of(await_verification(self.actor, automation))


class VersionsView(ApiView):
    @operation("listVersions")
    def get(self, automation: Automation) -> Page[Version]:
        """The automation's versions, newest first."""
        return self.page(queries.list_versions(self.actor, automation), Version.of)

    @operation("publish", status=201)
    def post(self, automation: Automation, body: NewVersion) -> Version:
        """Publish the draft; 409 with the `reasons` if the gate is shut."""
        await_verification(self.actor, automation)
        seal, confirmed = body.content_hash, body.confirm_red
        version = publish(self.actor, automation, seal=seal, note=body.note, confirm_red=confirmed)
        return Version.of(version)


class ReleasesView(ApiView):
    @operation("listReleases")
    def get(self, project: Project) -> Page[Release]:
        """The project's releases, newest first."""
        return self.page(queries.list_releases(self.actor, project), Release.of)

    @operation("makeRelease", status=201)
    def post(self, project: Project, body: NewRelease) -> Release:
        """Snapshot the draft, less what was never published; or 409 with the `reasons`."""
        number = make_release(self.actor, project, body.note).number
        return Release.of(queries.get_release(self.actor, project, number))


class ReleaseView(ApiView):
    @operation("getRelease")
    def get(self, release: models.Release) -> Release:
        """One release."""
        return Release.of(release)


class PromoteView(ApiView):
    @operation("promote")
    def post(self, release: models.Release, body: Destination) -> Promotion:
        """Serve the release there, or 409 with the `reasons`. Promote an older one to roll back."""
        return Promotion.of(promote(self.actor, release, body.environment))


class EnvironmentsView(ApiView):
    @operation("listEnvironments")
    def get(self, project: Project) -> Page[ServedEnvironment]:
        """What each environment serves, in the order of promotion."""
        found = [
            ServedEnvironment(each, row.release.number, Promotion.of(row))
            if row
            else ServedEnvironment(each, None, None)
            for each, row in queries.served(self.actor, project).items()
        ]
        return self.page(found)


def release_at(actor: Actor, name: str, number: str) -> models.Release:
    project = get_project(actor, name)
    return queries.get_release(actor, project, whole_number(number, "The release", 0, 10**18))


class PromotionRequest(Wire, frozen=True):
    environment: Given
    note: str = ""


class DecisionNote(Wire, frozen=True):
    note: str = ""


class ContentReviewsView(ApiView):
    @operation("askForReview", status=201)
    def post(self, automation: Automation, body: SeenContent) -> ChangeReview:
        """Ask for a review of the draft as it is now. The same content has the same review."""
        review = ask_for_review(self.actor, automation, seal=body.content_hash, note=body.note)
        return ChangeReview.of(self, review)


class AuditReportView(ApiView):
    @operation("getAuditReport", answer=bytes, media_type="text/html")
    def get(self, release: models.Release) -> HttpResponseBase:
        """One self-contained page of the release's rules, and of the evidence for them."""
        report = audit_report_of(self.actor, release)
        return download(spooled([render(report).html]), "text/html; charset=utf-8", report.filename)


class PromotionReviewsView(ApiView):
    @operation("askToPromote", status=201)
    def post(self, release: models.Release, body: PromotionRequest) -> ChangeReview:
        """Ask for a review of this release for an environment."""
        review = ask_to_promote(self.actor, release, body.environment, body.note)
        return ChangeReview.of(self, review)


class ReviewView(ApiView):
    @operation("getReview")
    def get(self, review: models.Review) -> ChangeReview:
        """Where a review stands."""
        return ChangeReview.of(self, review)


class ApproveView(ApiView):
    @operation("approve")
    def post(self, review: models.Review, body: DecisionNote) -> ChangeReview:
        """Approve; 403 for whoever wrote the change, and 409 while the rest of the gate is shut."""
        decide(self.actor, review, approved=True, note=body.note)
        return ChangeReview.of(self, review)


class RejectView(ApiView):
    @operation("reject")
    def post(self, review: models.Review, body: DecisionNote) -> ChangeReview:
        """Reject. Of each reviewer's decisions, the newest counts."""
        decide(self.actor, review, approved=False, note=body.note)
        return ChangeReview.of(self, review)
