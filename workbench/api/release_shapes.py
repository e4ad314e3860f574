"""Gates, versions, releases and reviews, as the API gives them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated
from uuid import UUID

import msgspec
from rest_framework.request import Request

from workbench.api.authentication import link_to
from workbench.api.wire import Wire
from workbench.apps.releases import models
from workbench.apps.releases.gate import Gate as DecidedGate
from workbench.apps.releases.reasons import Reason, ReasonCode
from workbench.apps.releases.reviews import ReviewStanding, ReviewState

# An unset variable in a script must not turn a pin into no pin.
Given = Annotated[str, msgspec.Meta(min_length=1)]


class GateReason(Wire, frozen=True):
    code: ReasonCode
    message: str


def reasons_of(reasons: Iterable[Reason]) -> list[GateReason]:
    return [GateReason(each.code, each.message) for each in reasons]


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

    @classmethod
    def of(cls, gate: DecidedGate) -> "Gate":
        return cls(
            open=gate.open,
            reasons=reasons_of(gate.reasons),
            content_hash=gate.automation.content_hash or None,
            seal=gate.seal,
            published=gate.is_published,
            latest_version=gate.latest.number if gate.latest else None,
            certifying_run_id=gate.certifying.run_id if gate.certifying else None,
            review_id=gate.review.pk if gate.review else None,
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

    @classmethod
    def of(cls, row: models.Version) -> "Version":
        return cls(
            number=row.number,
            content_hash=row.content_hash,
            certifying_run_id=row.certifying_run_id,
            revision=row.revision.number,
            published_by=row.published_by.username,
            published_at=row.created_at,
            red=row.red or None,
            red_confirmed_by=row.red_confirmed_by.username if row.red_confirmed_by else None,
            note=row.note,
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
        versions = sorted((each.automation.name, each.number) for each in row.versions.all())
        return cls(
            number=row.number,
            revision=row.revision.number,
            versions=dict(versions),
            left_out=row.left_out,
            red=row.red,
            created_by=row.created_by.username,
            created_at=row.created_at,
            note=row.note,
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

    @classmethod
    def of(cls, request: Request, standing: ReviewStanding) -> "ChangeReview":
        row = standing.review
        return cls(
            id=row.pk,
            url=link_to(request, row.path),
            state=standing.state,
            project=row.project.name,
            revision=row.revision.number,
            automation=row.automation.name if row.automation else None,
            content_hash=row.content_hash or None,
            release=row.release.number if row.release else None,
            environment=row.environment or None,
            asked_by=row.asked_by.username,
            asked_at=row.created_at,
            note=row.note,
            decisions=[
                ReviewDecision(each.reviewer.username, each.approved, each.note, each.created_at)
                for each in standing.decisions
            ],
            refusal=standing.refusal,
            reasons=reasons_of(standing.reasons),
            run_id=standing.run.run_id if standing.run else None,
        )
