"""The evidence for a release, gathered for its audit report.

It is found by each version's seal, and as it stood when the release was made. So neither the draft
nor a later run can improve a report, but what has been found against that content since is named.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.basis import Seals, basis_of
from workbench.apps.analyses.kinds import AnalysisKind, AnalysisStatus
from workbench.apps.analyses.models import Analysis
from workbench.apps.backtests.compressing import expanded
from workbench.apps.backtests.grouping import without_rare_values
from workbench.apps.backtests.models import BacktestStatus
from workbench.apps.backtests.queries import with_related
from workbench.apps.backtests.sides import versions_of
from workbench.apps.projects.access import require
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.releases.models import Comment, Decision, Release, Review, Version
from workbench.apps.releases.proof import conclusive, full_runs, newest_per
from workbench.apps.releases.releasing import held_files
from workbench.apps.releases.seals import hashes_of, seal_of
from workbench.apps.runs.models import Target
from workbench.audit_report.evidence import (
    Approval,
    Audited,
    AuditReport,
    Backtested,
    CaseLine,
    Released,
    Run,
    Signature,
    in_order,
)
from workbench.core.analysis.reports import Safety, Verification
from workbench.core.backtest.figures import Figures
from workbench.core.language.codec import unpack
from workbench.core.language.wording import count
from workbench.core.model.problems import ProblemsError
from workbench.core.model.results import CaseResult, RunStatus

_AT_A_TIME = 200


def audit_report_of(actor: Actor, release: Release) -> AuditReport:
    # It holds every automation, so the right to read one is not enough.
    require(actor, release.project, Right.READ)
    snapshot = snapshot_of(release.revision)
    with_people = release.versions.select_related("automation", "published_by", "red_confirmed_by")
    versions = {each.name: each for each in with_people}
    seals = {name: seal_of(each) for name, each in versions.items()}
    # A plug-in that it used may be gone. Half of its rules must not be shown as all of them.
    if problems := {each for name in versions for each in snapshot.definitions.problems_of(name)}:
        raise ProblemsError(sorted(problems))
    # In the order of a folder: rule sets first.
    order = list(snapshot.definitions.automations)
    subjects = (
        _subject(release, versions[name], seals) for name in sorted(versions, key=order.index)
    )
    made = Signature(release.created_by.username, "Made it.", release.created_at, release.note)
    history = in_order(_promotions(release))
    return AuditReport(
        snapshot.definitions,
        StoredFiles(held_files(snapshot, release.left_out)).read_all(),
        tuple(subjects),
        timezone.now(),
        Released(
            release.number,
            release.revision.number,
            made,
            tuple(release.left_out),
            history,
            tuple(_rejections(release)),
        ),
    )


def _subject(release: Release, version: Version, seals: Seals) -> Audited:
    analyses = _analyses(version).filter(finished_at__lte=release.created_at)
    verified = analyses.filter(kind=AnalysisKind.VERIFY).first()
    checked = _safety(release, version, analyses, seals)
    verification, safety = (each.report if each else None for each in (verified, checked))
    by, target = version.published_by.username, _target(release, version)
    return Audited(
        version.name,
        version.content_hash,
        version.connections_hash,
        version=version.number,
        published=Signature(by, "Published it.", version.created_at, version.note),
        run=_run(target, version) if target else None,
        verification=verification if isinstance(verification, Verification) else None,
        verified_at=verified.finished_at if verified else None,
        safety=safety if isinstance(safety, Safety) else None,
        safety_at=checked.finished_at if checked else None,
        approval=_approval(version),
        backtest=_backtest(release, version),
        alarms=tuple(dict.fromkeys(_alarms(release, version, target, checked))),
    )


def _analyses(version: Version) -> QuerySet[Analysis]:
    of_content = Analysis.objects.filter(automation=version.automation, **hashes_of(version))
    return of_content.filter(status=AnalysisStatus.FINISHED).order_by("-finished_at")


def _safety(
    release: Release, version: Version, analyses: QuerySet[Analysis], seals: Seals
) -> Analysis | None:
    """As at the gate, another seed clears no break, and an AI's check displaces no fuller one."""
    name, snapshot = version.name, snapshot_of(release.revision)
    current = (
        each
        for each in analyses.filter(kind=AnalysisKind.SAFETY).defer("report")
        if each.basis == basis_of(AnalysisKind.SAFETY, name, snapshot, {**each.seals, **seals})
    )
    return min(current, key=lambda a: (not a.breaks, a.by_ai and bool(a.shortfall)), default=None)


def _targets(version: Version) -> QuerySet[Target]:
    return full_runs().filter(automation=version.automation, **hashes_of(version))


def _target(release: Release, version: Version) -> Target | None:
    before = _targets(version).filter(run__finished_at__lte=release.created_at)
    before = before.select_related("run__started_by").order_by("-pk")
    opening = before.filter(run=version.certifying_run_id).first()
    # With none, a run that was cancelled must not stand in front of one that failed.
    return opening or conclusive(before).first() or before.first()


def _run(target: Target, version: Version) -> Run:
    run, doubt = target.run, ""
    if run.status != RunStatus.FINISHED or target.done < target.planned:
        doubt = f"This run was {run.status}, with {target.done:,} of {target.planned:,} cases done."
    elif run.is_laxly_judged:
        doubt = "An earlier Casewright judged this run, and it let more pass than this one does."
    role = (
        "It was published on this run"
        if run.pk == version.certifying_run_id
        else "No green run opened the gate. This is the latest run"
    )
    packed = target.results.order_by("position").values_list("detail__packed", flat=True)
    return Run(
        run.environment,
        run.finished_at or run.created_at,
        tuple(CaseLine.of(unpack(each, CaseResult)) for each in packed.iterator(_AT_A_TIME)),
        target.rates or (),
        f"{role}: {run.pk}, started by {run.started_by.username}.",
        doubt,
        in_order(_comments_on(target)),
    )


def _comments_on(target: Target) -> Iterator[Signature]:
    comments = Comment.objects.filter(run=target.run).select_related("author")
    commented = target.results.filter(position__in=comments.values("position"))
    cases = dict(commented.values_list("position", "case_id"))
    for each in comments.filter(position__in=commented.values("position")):
        deed = f"Commented on {cases[each.position or 0]}."
        yield Signature(each.author.username, deed, each.created_at, each.text)


def _backtest(release: Release, version: Version) -> Backtested | None:
    """One that a promotion's review showed may be younger than the release, and says so."""
    of_content = with_related().filter(
        automation=version.automation,
        content_hash=version.content_hash,
        status=BacktestStatus.FINISHED,
    )
    # Against the same content nothing differs, which would say nothing of the change.
    found = of_content.exclude(against_hash=version.content_hash).order_by("by_ai", "-finished_at")
    made = found.filter(finished_at__lte=release.created_at).first() or found.first()
    if made is None or made.finished_at is None:
        return None
    there = f" in {made.environment}" if made.environment else ""
    versions = versions_of(made.against_revision, made.revision)
    by = (
        f"an AI with the key of {made.started_by.username}"
        if made.by_ai
        else made.started_by.username
    )
    return Backtested(
        f"the dataset {made.dataset.name}" if made.dataset else f"the live executions{there}",
        made.against,
        made.against_hash,
        made.finished_at,
        made.question,
        # Whoever exports it may read the rows, but whoever is handed the file may not.
        without_rare_values(expanded(made.figures, Figures), made.question, versions),
        f"Started by {by}{', after the release' * (made.created_at > release.created_at)}.",
        tuple(made.warnings),
    )


def _failed_runs(release: Release, version: Version, shown: Target | None) -> Iterator[str]:
    """Each environment's last word before the release, and since. The run that is shown may be an
    older one, or another environment's."""
    ran, made = conclusive(_targets(version)), release.created_at
    periods = {
        "Before": ran.filter(run__finished_at__lte=made),
        "Since": ran.filter(run__finished_at__gt=made),
    }
    for period, targets in periods.items():
        for target in newest_per(targets, "run__environment"):
            if target.has_failed and target != shown and (ended := target.run.finished_at):
                where = f"a full run of this content in {target.run.environment}"
                yield f"{period} the release, on {_day(ended)}, {where} gave: {target.counts}."


def _alarms(
    release: Release, version: Version, target: Target | None, shown: Analysis | None
) -> Iterator[str]:
    if version.red:
        who = version.red_confirmed_by.username if version.red_confirmed_by else "somebody"
        yield f"It was published red, which {who} confirmed. {version.red}"
    yield from _failed_runs(release, version, target)
    latest = _analyses(version).filter(kind=AnalysisKind.VERIFY).defer("report").first()
    if latest and latest.errors and (ended := latest.finished_at) and ended > release.created_at:
        yield f"Since the release, on {_day(ended)}, Verify found {count(latest.errors, 'error')}."
    # Whoever's check found it, and whenever.
    breaking = Analysis.objects.filter(project=release.project).exclude(breaks=[])
    own = version.name, seal_of(version)
    for analysis in breaking.only("breaks", "created_at").order_by("created_at"):
        for each in analysis.breaks:
            if (each.automation, each.seal) == own and not (shown and each in shown.breaks):
                yield f"Its check {each.check} was found broken on {_day(analysis.created_at)}."


def _day(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d}"


def _approval(version: Version) -> Approval | None:
    reviews = list(Review.objects.filter(automation=version.automation, **hashes_of(version)))
    if not reviews:
        return None
    last_word = _last_words(reviews)

    def names(approved: bool) -> tuple[str, ...]:
        return tuple(
            name + " (after it was published)" * (each.created_at > version.created_at)
            for name, each in last_word.items()
            if each.approved is approved
        )

    return Approval(in_order(_said_in(reviews, "this content")), names(True), names(False))


def _last_words(reviews: list[Review]) -> dict[str, Decision]:
    decisions = Decision.objects.filter(review__in=reviews).select_related("reviewer")
    return {each.reviewer.username: each for each in decisions.order_by("pk")}


def _rejections(release: Release) -> Iterator[str]:
    for review in release.reviews.order_by("environment"):
        for name, each in _last_words([review]).items():
            if not each.approved:
                yield f"On {_day(each.created_at)}, {name} rejected {review.subject}."


def _said_in(reviews: Iterable[Review], what: str = "") -> Iterator[Signature]:
    for review in reviews:
        subject, asker = what or review.subject, review.asked_by.username
        yield Signature(asker, f"Asked for approval of {subject}.", review.created_at, review.note)
        for each in review.decisions.select_related("reviewer"):
            deed = f"{'Approved' if each.approved else 'Rejected'} {subject}."
            yield Signature(each.reviewer.username, deed, each.created_at, each.note)
        for said in review.comments.select_related("author"):
            yield Signature(
                said.author.username, f"Commented on {subject}.", said.created_at, said.text
            )


def _promotions(release: Release) -> Iterator[Signature]:
    yield from _said_in(release.reviews.select_related("asked_by", "release"))
    for each in release.promotions.select_related("promoted_by").prefetch_related(
        "certifying_runs"
    ):
        deed = "Rolled {} back to this release." if each.is_rollback else "Promoted it to {}."
        runs = (
            f" It rested on run {run.pk} in {run.environment}: {run.counts}."
            for run in each.certifying_runs.all()
        )
        yield Signature(
            each.promoted_by.username,
            deed.format(each.environment) + "".join(runs),
            each.created_at,
        )
