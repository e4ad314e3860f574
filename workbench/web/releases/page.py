"""The Releases page: the whole project's way to its environments, or one automation's gate.

Each environment shows what it serves, what could come next, and what it could go back to. The
buttons publish, release, run, promote and roll back.
"""

from collections.abc import Sequence

import msgspec
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, Refusal
from workbench.apps.accounts.rights import Right
from workbench.apps.auditing import audit_report_of
from workbench.apps.projects.access import require, rights_in
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_automation, open_draft
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.releases.approvals import is_closed
from workbench.apps.releases.changes import changes_since_version
from workbench.apps.releases.gate import gate, gates
from workbench.apps.releases.models import Promotion, Release
from workbench.apps.releases.promoting import WayIn, way_in
from workbench.apps.releases.queries import get_release, list_releases, list_versions, served
from workbench.apps.releases.reasons import ReasonCode, besides_approval, releases_of
from workbench.apps.releases.releasing import contents_of_draft, is_released, release_reasons
from workbench.apps.releases.reviews import get_review, review_standing
from workbench.apps.releases.services.make_release import make_release
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.runs.models import ACTIVE, TestRun
from workbench.apps.runs.queries.runs import list_runs
from workbench.audit_report import rendering
from workbench.web.access import in_project
from workbench.web.answers import go_to, refresh
from workbench.web.backtests.reviews import evidence_of_draft
from workbench.web.releases.checklist import Stage, checklist, needs_only, needs_run, stage_of
from workbench.web.releases.diff import file_diffs

PAGE_SIZE = 10

Context = dict[str, object]


class Offer(msgspec.Struct, frozen=True):
    """A release that an environment could take."""

    way: WayIn
    is_rollback: bool
    # A full run of it that is under way in the environment before.
    running: TestRun | None
    # The assistants whose real tools such a run uses.
    remote: list[str]

    @property
    def needs_run(self) -> bool:
        return any(
            reason.code in (ReasonCode.NOT_RUN, ReasonCode.NOT_GREEN) for reason in self.way.reasons
        )

    @property
    def needs_asking(self) -> bool:
        review = self.way.review
        return needs_only(self.way.reasons, ReasonCode.NEEDS_APPROVAL) and (
            review is None or is_closed(review)
        )


class Stop(msgspec.Struct, frozen=True):
    environment: str
    serving: Promotion | None
    offer: Offer | None
    back: WayIn | None
    # The release that it was rolled back from, for as long as there is no newer one to offer.
    left: Release | None


def pipeline(
    actor: Actor,
    project: Project,
    newest: Release | None,
    chosen: Release | None,
    active: Sequence[TestRun],
) -> list[Stop]:
    """Each is offered the chosen release, or else a newer one that the one before it serves."""
    stops, upstream = [], newest
    for environment, serving in served(actor, project).items():
        there = serving.release if serving else None
        is_newer = upstream and (there is None or upstream.number > there.number)
        left = upstream if is_newer and _was_left(upstream, serving) else None
        wanted = chosen or (upstream if is_newer and not left else None)
        way = _way(actor, wanted, environment) if wanted != there else None
        offer = _offer(way, there, active) if way else None
        back = None if chosen else _way(actor, _before(there, environment), environment)
        stops.append(Stop(environment, serving, offer, back, left))
        upstream = there
    return stops


def _was_left(release: Release | None, serving: Promotion | None) -> bool:
    if release is None or serving is None:
        return False
    return bool(release.promotions.filter(environment=serving.environment).exists())


def _offer(way: WayIn, there: Release | None, active: Sequence[TestRun]) -> Offer:
    number = way.release.number
    runs = (run for run in active if (run.release, run.environment) == (number, way.tried_in))
    definitions = snapshot_of(way.release.revision).definitions
    remote = definitions.remote_assistants(way.tried_in)
    remote = [name for name in remote if name not in way.release.left_out]
    return Offer(way, there is not None and number < there.number, next(runs, None), remote)


def _way(actor: Actor, release: Release | None, environment: str) -> WayIn | None:
    if release is None:
        return None
    try:
        return way_in(actor, release, environment)
    except Refusal:
        # The release is from a time when the project had no such environment.
        return None


def _before(there: Release | None, environment: str) -> Release | None:
    """The older release that the environment served last."""
    if there is None:
        return None
    older = Promotion.objects.filter(
        release__project=there.project_id, release__number__lt=there.number, environment=environment
    )
    last = older.select_related("release__revision", "release__project").order_by("-pk").first()
    return last.release if last else None


@in_project
@require_GET
def releases(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    context = {"project": project, **abilities(actor, project)}
    if name := request.GET.get("automation"):
        automation = get_automation(actor, project, name)
        return render(request, "releases/gate.html", context | _one(request, actor, automation))
    return render(request, "releases/overview.html", context | _whole(request, actor, project))


def abilities(actor: Actor, project: Project) -> Context:
    rights = rights_in(actor, project)
    return {
        "can_run": Right.TEST in rights,
        "can_publish": Right.PUBLISH in rights,
        "can_ask": bool(rights & {Right.PUBLISH, Right.REVIEW}),
        "is_owner": Right.ADMINISTER in rights,
    }


def release_numbered(actor: Actor, project: Project, typed: str) -> Release:
    if not (typed.isascii() and typed.isdecimal() and len(typed) < 20):
        raise Invalid("Name a release by its number.")
    return get_release(actor, project, int(typed))


def _whole(request: HttpRequest, actor: Actor, project: Project) -> Context:
    every = gates(actor, project)
    pending = [each for each in every if not each.is_published]
    made = list_releases(actor, project)
    newest, typed = made.first(), request.GET.get("release")
    chosen = release_numbered(actor, project, typed) if typed else None
    active = list(_under_way(actor, project))
    contents = contents_of_draft(project)
    reasons = release_reasons(actor, project, contents)
    is_releasable = not reasons and not (newest and is_released(project, contents, newest))
    stops = pipeline(actor, project, newest, chosen, active)
    next_stop = next((stop for stop in stops if stop.offer), None)
    retreat = next((stop for stop in stops if stop.left), None)
    # What a release leaves out is the next step only when there is no other.
    is_idle = not (reasons or is_releasable or next_stop or retreat)
    owed = [each for each in pending if is_idle or each.automation in contents.versions]
    ready = [
        each for each in pending if each.open and not each.red and (each in owed or each.certifying)
    ]
    return {
        "gates": pending + [each for each in every if each.is_published],
        "pending": owed,
        "left_out": contents.left_out,
        "ready": ready,
        "unproven": [each for each in ready if stage_of(each) is Stage.UNGUARDED],
        "unrun": [each for each in owed if needs_run(each.reasons)],
        "running": next((run for run in active if run.release is None), None),
        "remote": open_draft(actor, project).definitions.remote_assistants(),
        "obstacles": [reason for reason in reasons if reason.code is not ReasonCode.UNPUBLISHED],
        "is_releasable": is_releasable,
        "next_number": newest.number + 1 if newest else 1,
        "newest": newest,
        "chosen": chosen,
        "stops": stops,
        "next_stop": next_stop,
        "retreat": retreat,
        "page": Paginator(made, PAGE_SIZE).get_page(request.GET.get("page")),
    }


def _one(request: HttpRequest, actor: Actor, automation: Automation) -> Context:
    found = gate(actor, automation)
    project = automation.project
    # An open page asks again with the seal of the diff that it shows. Its buttons must never come
    # to stand for content that its reader has not seen.
    seen = request.GET.get("seen")
    versions = list_versions(actor, automation)
    review = get_review(actor, found.review.pk) if found.review else None
    is_remote = open_draft(actor, project).definitions.is_remote(automation.name)
    context: Context = {
        "automation": automation,
        "gate": found,
        "has_moved": seen is not None and seen != found.seal,
        "is_pending": not found.is_published or found.red is not None,
        "checks": checklist(found),
        "needs_run": needs_run(found.reasons),
        "obstacles": besides_approval(found.reasons),
        "running": _under_way(actor, project, automation).filter(release=None).first(),
        "remote": [automation.name] if is_remote else [],
        "standing": review_standing(actor, review) if review else None,
        "next_number": found.latest.number + 1 if found.latest else 1,
        "page": Paginator(versions, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    if not context["has_moved"]:
        context["backtests"] = evidence_of_draft(actor, automation)
    if seen is None:
        changes = changes_since_version(actor, automation)
        context["base"] = changes.base
        context["diffs"] = file_diffs(changes.files, request.GET.get("file", ""))
    return context


def _under_way(
    actor: Actor, project: Project, automation: Automation | None = None
) -> QuerySet[TestRun]:
    return list_runs(actor, project, automation).filter(status__in=ACTIVE, is_full=True)


@in_project
@require_POST
def publish_one(
    request: HttpRequest, actor: Actor, project: Project, automation: str
) -> HttpResponse:
    row = get_automation(actor, project, automation)
    seal, note = request.POST.get("seal"), request.POST.get("note", "")
    version = publish(actor, row, seal=seal, note=note, confirm_red="confirm_red" in request.POST)
    messages.success(request, f"Published {row.name} as version {version.number}")
    return go_to(request, releases_of(row))


@in_project
@require_POST
def publish_ready(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    """All that the page showed as ready, or none of them if one no longer is."""
    require(actor, project, Right.PUBLISH)
    shown = [each.partition(" ") for each in request.POST.getlist("ready")]
    if not shown:
        raise Invalid("Nothing is ready to publish.")
    _publish_all(actor, project, shown)
    return refresh(f"Published {shown[0][2] if len(shown) == 1 else f'{len(shown)} automations'}")


@atomic_on_draft
def _publish_all(actor: Actor, project: Project, shown: list[tuple[str, str, str]]) -> None:
    for seal, _, name in shown:
        publish(actor, get_automation(actor, project, name), seal=seal)


@in_project
@require_POST
def release(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    made = make_release(actor, project, request.POST.get("note", ""))
    without = f", without {', '.join(made.left_out)}" if made.left_out else ""
    messages.success(request, f"Made release {made.number}{without}")
    return go_to(request, reverse("releases", args=[project.name]))


@in_project
@require_POST
def run(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    chosen = release_numbered(actor, project, request.POST.get("release", ""))
    run_release(actor, chosen, request.POST.get("env", ""))
    return refresh()


@in_project
@require_GET
def audit_report(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    chosen = release_numbered(actor, project, request.GET.get("release", ""))
    report = audit_report_of(actor, chosen)
    headers = {"Content-Disposition": content_disposition_header(True, report.filename)}
    return HttpResponse(rendering.render(report).html, headers=headers)


@in_project
@require_POST
def promote_to(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    chosen = release_numbered(actor, project, request.POST.get("release", ""))
    promotion = promote(actor, chosen, request.POST.get("env", ""))
    return refresh(f"{promotion.environment} now serves release {chosen.number}")
