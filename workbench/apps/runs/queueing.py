"""The one way that a run starts, be it of the draft or of a release."""

from collections.abc import Iterable

import msgspec
from django.db import transaction
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.models import Automation, Project, Revision
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.identity import LIFETIME, needs_identity
from workbench.apps.runs.models import Chunk, Target, TestRun
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.runnable import choose_environment
from workbench.apps.runs.work.progress import advance
from workbench.core.limits import MAX_CASES, MAX_REPEATS
from workbench.core.model.definitions import Kind
from workbench.core.model.project import ParsedProject

MAX_CONCURRENCY = 64


class Share(msgspec.Struct, frozen=True):
    """An automation as it is in the revision that runs. Its row only knows the draft."""

    automation: Automation
    content_hash: str
    connections_hash: str
    case_count: int
    variant: str = ""


class Subject(msgspec.Struct, frozen=True):
    revision: Revision
    shares: tuple[Share, ...]
    release: int | None = None


@transaction.atomic
def queue_run(
    actor: Actor,
    project: Project,
    automation: Automation | None,
    request: RunRequest,
    subject: Subject,
) -> TestRun:
    require(actor, project, Right.TEST, automation)
    _require_within_limits(request, subject)
    if request.record:
        _require_recordable(actor, project, automation, request, subject)
    revision = snapshot_of(subject.revision)
    definitions = revision.definitions
    names = [share.automation.name_at(subject.revision.number) for share in subject.shares]
    # An AI may start them too: the cases that would act are then refused one by one.
    if not actor.is_ai and any(definitions.automations[n].kind == Kind.ACTION for n in names):
        require(actor, project, Right.ACT, automation)
    environment = choose_environment(definitions, request.environment)
    is_personal = any(
        needs_identity(revision.with_variant(name, share.variant).definitions, name, environment)
        for name, share in zip(names, subject.shares, strict=True)
    )
    owed = [share.case_count if request.takes_all else 0 for share in subject.shares]
    run = TestRun.objects.create(
        project=project,
        automation=automation,
        revision=subject.revision,
        release=subject.release,
        started_by=actor.user,
        by_ai=actor.is_ai,
        by_key=actor.key is not None,
        environment=environment,
        identity_until=timezone.now() + LIFETIME if is_personal else None,
        request=request,
        is_full=request.is_full,
        is_comparison=bool(request.variants),
        planned=sum(owed),
    )
    Target.objects.bulk_create(
        Target(
            run=run,
            automation=share.automation,
            content_hash=share.content_hash,
            connections_hash=share.connections_hash,
            is_replay=request.replay
            and _differs_in_replay(definitions, share.automation.name_at(subject.revision.number)),
            variant=share.variant,
            planned=planned,
        )
        for share, planned in zip(subject.shares, owed, strict=True)
    )
    run.chunks.create(number=Chunk.PLAN)
    advance(run)
    record_change(actor, project.pk, Topic.RUNS, "run.start", str(run.pk), run.pk)
    return run


def _differs_in_replay(definitions: ParsedProject, name: str) -> bool:
    """A rule set with no question runs in a replay just as it always does."""
    return name not in definitions.rulesets or bool(definitions.reach(name).questions)


def _require_recordable(
    actor: Actor,
    project: Project,
    automation: Automation | None,
    request: RunRequest,
    subject: Subject,
) -> None:
    require(actor, project, Right.EDIT, automation)
    if request.replay:
        raise Invalid("A run either records or replays. Choose one.")
    if (request.repeat or 1) > 1:
        raise Invalid(
            "A recording holds one round, so record with no repeat, or put repeat in the case."
        )
    if subject.release:
        raise Invalid("A release never changes, so nothing is recorded for it. Record the draft.")


def require_known(kind: str, wanted: Iterable[str], known: Iterable[str]) -> None:
    """Else a misspelt name beside a good one would quietly run less than was asked for."""
    unknown = set(wanted) - set(known)
    # If none is known nothing runs, and a run of no cases is plainly no proof.
    if unknown and unknown != set(wanted):
        raise Invalid(f"There is no {kind} named {min(unknown)}.", code=f"no-such-{kind}")


def _require_within_limits(request: RunRequest, subject: Subject) -> None:
    if request.repeat is not None and not 1 <= request.repeat <= MAX_REPEATS:
        raise Invalid(f"repeat must be between 1 and {MAX_REPEATS}.")
    if request.concurrency is not None and not 1 <= request.concurrency <= MAX_CONCURRENCY:
        raise Invalid(f"concurrency must be between 1 and {MAX_CONCURRENCY}.")
    if sum(share.case_count for share in subject.shares) > MAX_CASES:
        raise Invalid(
            f"That is over the limit of {MAX_CASES:,} cases. Run one automation at a time."
        )
