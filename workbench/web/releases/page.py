"""The Releases page: the whole project's way to its environments, or one automation's gate."""

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_automation, get_project, open_draft
from workbench.apps.releases.changes import changes_since_version
from workbench.apps.releases.gate import gate, gates
from workbench.apps.releases.models import Release
from workbench.apps.releases.queries import (
    get_release,
    list_releases,
    list_versions,
)
from workbench.apps.releases.reasons import Code, besides_approval
from workbench.apps.releases.releasing import contents_of_draft, is_released, release_reasons
from workbench.apps.releases.reviews import get_review, review_standing
from workbench.apps.runs.models import ACTIVE, TestRun
from workbench.apps.runs.queries.runs import list_runs
from workbench.web.access import actor_of, page
from workbench.web.releases.checklist import Stage, checklist, needs_run, stage_of
from workbench.web.releases.diff import file_diffs
from workbench.web.releases.pipeline import pipeline

PAGE_SIZE = 10

Context = dict[str, object]


@page
@require_GET
def releases(request: HttpRequest, project: str) -> HttpResponse:
    actor = actor_of(request)
    row = get_project(actor, project)
    context = {"project": row, **abilities(actor, row)}
    if name := request.GET.get("automation"):
        automation = get_automation(actor, row, name)
        return render(request, "releases/gate.html", context | _one(request, actor, automation))
    return render(request, "releases/overview.html", context | _whole(request, actor, row))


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
        "obstacles": [reason for reason in reasons if reason.code is not Code.UNPUBLISHED],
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
    if seen is None:
        changes = changes_since_version(actor, automation)
        context["base"] = changes.base
        context["diffs"] = file_diffs(changes.files, request.GET.get("file", ""))
    return context


def _under_way(
    actor: Actor, project: Project, automation: Automation | None = None
) -> QuerySet[TestRun]:
    return list_runs(actor, project, automation).filter(status__in=ACTIVE, is_full=True)
