"""The one page that a reviewer is sent to, with what test runs tell them; asking and deciding."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_automation
from workbench.apps.releases.changes import changes_in_release, changes_since_version
from workbench.apps.releases.gate import gate
from workbench.apps.releases.models import Release, Review, Version
from workbench.apps.releases.promoting import way_in
from workbench.apps.releases.proof import full_runs, newest_per
from workbench.apps.releases.reviews import (
    ReviewStanding,
    ReviewState,
    replaced_by,
    review_standing,
)
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.decide import decide
from workbench.apps.runs.models import Target, TestRun
from workbench.apps.runs.queries.comparison import Shift, compare_runs
from workbench.web.access import in_project, of_review
from workbench.web.answers import refresh
from workbench.web.backtests.reviews import evidence_of_review
from workbench.web.comments import thread_of_review
from workbench.web.forms import OneOf, PlainForm, TextField
from workbench.web.releases.diff import file_diffs
from workbench.web.releases.page import Context, abilities, release_numbered


class Difference(msgspec.Struct, frozen=True):
    title: str
    tone: str
    shifts: list[Shift]


class Against(msgspec.Struct, frozen=True):
    """A run beside the one that let the last version through."""

    earlier: TestRun
    differences: list[Difference]


def against_version(actor: Actor, target: Target | None, base: Version | None) -> Against | None:
    if target is None or base is None or base.certifying_run is None:
        return None
    found = compare_runs(actor, base.certifying_run, target.run)
    kinds = (
        ("Newly failing", "bad", found.newly_failing),
        ("Still failing", "bad", found.still_failing),
        ("Flaky", "warn", found.flaky),
        # Deleting a case that would fail is the easy way to a green run.
        ("Cases removed", "warn", found.removed),
        ("Fixed", "good", found.fixed),
        ("Cases added", "quiet", found.added),
    )
    # Either run may have been of the whole project.
    name = target.automation.name
    differences = [
        Difference(title, tone, [shift for shift in shifts if shift.automation == name])
        for title, tone, shifts in kinds
    ]
    return Against(base.certifying_run, [each for each in differences if each.shifts])


def runs_of_release(release: Release, environment: str) -> list[Target]:
    """Each automation's latest full run of the release there."""
    ran = full_runs().filter(run__revision=release.revision, run__environment=environment)
    latest = [target.pk for target in newest_per(ran, "automation") if target.planned]
    found = Target.objects.filter(pk__in=latest).select_related("run", "automation")
    return [t for t in found.order_by("automation__name") if t.name not in release.left_out]


class DecisionForm(PlainForm):
    decision = OneOf(("approve", "reject"), "Choose Approve or Reject.")
    note = TextField(strip=False)


@of_review
@require_GET
def review_page(request: HttpRequest, actor: Actor, review: Review) -> HttpResponse:
    standing = review_standing(actor, review)
    unfolded = request.GET.get("file", "")
    if review.release:
        subject = _promotion(actor, standing, review.release, unfolded)
    else:
        assert review.automation is not None
        subject = _change(actor, standing, review.automation, unfolded)
    context = {
        "project": review.project,
        "review": review,
        "standing": standing,
        "own": next((d for d in standing.decisions if d.reviewer_id == actor.user.pk), None),
        "backtests": evidence_of_review(actor, review),
        "thread": thread_of_review(request, review),
        **abilities(actor, review.project),
        **subject,
    }
    return render(request, "releases/review.html", context)


@in_project
@require_POST
def ask(request: HttpRequest, actor: Actor, project: Project, automation: str) -> HttpResponse:
    row = get_automation(actor, project, automation)
    ask_for_review(actor, row, seal=request.POST.get("seal"), note=request.POST.get("note", ""))
    return refresh()


@in_project
@require_POST
def ask_promotion(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    chosen = release_numbered(actor, project, request.POST.get("release", ""))
    ask_to_promote(actor, chosen, request.POST.get("env", ""))
    return refresh()


@of_review
@require_POST
def decide_on(request: HttpRequest, actor: Actor, review: Review) -> HttpResponse:
    form = DecisionForm(request.POST).cleaned()
    approved = form["decision"] == "approve"
    decide(actor, review, approved, form["note"])
    return refresh("Approved" if approved else "Rejected")


def _change(
    actor: Actor, standing: ReviewStanding, automation: Automation, unfolded: str
) -> Context:
    review = standing.review
    changes = changes_since_version(actor, automation, review.revision)
    now = None if automation.removed_at else gate(actor, automation)
    is_current = now is not None and now.review == review
    return {
        "automation": automation,
        "base": changes.base,
        "diffs": file_diffs(changes.files, unfolded),
        "against": against_version(actor, standing.run, changes.base),
        "gate": now if is_current else None,
        "successor": now.review if now and not is_current else None,
    }


def _promotion(actor: Actor, standing: ReviewStanding, release: Release, unfolded: str) -> Context:
    review = standing.review
    way = way_in(actor, release, review.environment)
    serving = replaced_by(standing)
    kept = set(serving.versions.all()) if serving else set()
    versions = release.versions.select_related("automation", "certifying_run").order_by(
        "automation__name"
    )
    return {
        "release": release,
        "is_over": standing.state in (ReviewState.DONE, ReviewState.OUTDATED),
        "way": way,
        "serving": serving,
        "diffs": file_diffs(changes_in_release(actor, release, serving), unfolded),
        "versions": [(version, version not in kept) for version in versions],
        "is_rollback": serving is not None and release.number < serving.number,
        "targets": runs_of_release(release, way.before) if way.before else [],
    }
