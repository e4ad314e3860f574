"""Starting and stopping test runs, and the pages that a run's link leads to."""

from functools import lru_cache
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import get_automation
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.projects.sql import has_any
from workbench.apps.releases.comments import layers_by_position
from workbench.apps.releases.models import Comment, Layer
from workbench.apps.runs.models import Result, Target, TestRun
from workbench.apps.runs.queries.comparison import compare_runs
from workbench.apps.runs.queries.report import untested_in
from workbench.apps.runs.queries.results import case_history, get_result, list_results
from workbench.apps.runs.queries.runs import get_run, list_runs
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.renew_identity import renew_identity
from workbench.apps.runs.services.start_run import rerun_failed, start_run
from workbench.core.model.definitions import Kind
from workbench.core.model.results import Verdict
from workbench.web.access import in_project, of_run
from workbench.web.answers import go_to, refresh
from workbench.web.comments import thread_of_result
from workbench.web.outcome import present
from workbench.web.place import bench_url
from workbench.web.variants import grid_page

PAGE_SIZE = 50
COMPARABLE_RUNS = 15
FILTER_ORDER = ("failed", "error", "incomplete", "soft", "skipped", "passed")


@in_project
@require_POST
def start(
    request: HttpRequest, actor: Actor, project: Project, automation: str | None = None
) -> HttpResponse:
    target = get_automation(actor, project, automation) if automation else None
    wanted = RunRequest(
        cases=tuple(request.POST.getlist("case")),
        environment=request.POST.get("env") or None,
        record=request.POST.get("models") == "record",
        replay=request.POST.get("models") == "replay",
    )
    start_run(actor, project, target, wanted)
    if request.headers.get("HX-Request"):
        return refresh()
    if automation:
        return redirect(bench_url(project, automation))
    return redirect("project", project.name)


@of_run
@require_POST
def cancel(request: HttpRequest, actor: Actor, run: TestRun) -> HttpResponse:
    cancel_run(actor, run)
    return refresh()


@of_run
@require_POST
def renew(request: HttpRequest, actor: Actor, run: TestRun) -> HttpResponse:
    """The starter's open page keeps a run speaking as them. Anyone else's changes nothing."""
    renew_identity(actor, run)
    return HttpResponse(status=204)


@of_run
@require_POST
def run_failed_again(request: HttpRequest, actor: Actor, run: TestRun) -> HttpResponse:
    return go_to(request, rerun_failed(actor, run).path)


@in_project
@require_GET
def history(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    runs = Paginator(list_runs(actor, project), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "runs/history.html", {"project": project, "page": runs, "runs": runs})


@of_run
@require_GET
def run_page(request: HttpRequest, actor: Actor, run: TestRun) -> HttpResponse:
    if run.is_comparison:
        return grid_page(request, actor, run)
    verdict = request.GET.get("verdict", "")
    chosen = (Verdict(verdict),) if verdict in FILTER_ORDER else ()
    results = list_results(actor, run, chosen, request.GET.get("q", "").strip())
    has_comments = has_any(run.project, Comment)
    commented = run.comments.values("position").distinct()
    if verdict == "flaky":
        results = results.filter(passes__gt=0, passes__lt=F("times"))
    elif verdict == "warn":
        results = results.exclude(warning="")
    elif verdict == "commented":
        results = results.filter(position__in=commented)
    positions = results.prefetch_related(None).values_list("position", flat=True)
    listed = Paginator(positions, PAGE_SIZE).get_page(request.GET.get("page"))
    layers = layers_by_position(actor, run, listed) if has_comments else {}
    rows = tuple((position, *_remarks(layers.get(position, []))) for position in listed)
    targets = run.targets.exclude(planned=0) if run.planned else run.targets.all()
    shown = list(targets.select_related("automation").order_by("automation__name"))
    others = (
        list_runs(actor, run.project, run.automation).exclude(pk=run.pk).filter(is_comparison=False)
    )
    counted = [(name, getattr(run, name)) for name in (*FILTER_ORDER, "flaky")]
    context = {
        "project": run.project,
        "run": run,
        "targets": shown,
        "remote": _remote(run, shown),
        "verdict": verdict if chosen or verdict in ("flaky", "warn", "commented") else "",
        "filters": [*counted, ("warn", run.warned)],
        "untested": untested_in(run) if run.planned and not run.automation_id else (),
        "commented": commented.count() if has_comments else 0,
        "page": listed,
        "rows": _drawn(run.pk, run.automation_id is not None, rows) if rows else "",
        "others": others[:COMPARABLE_RUNS],
        "can_run": Right.TEST in rights_in(actor, run.project),
    }
    return render(request, "runs/run.html", context)


@lru_cache(maxsize=32)
def _drawn(run_id: UUID, is_of_one: bool, rows: tuple[tuple[int, int, str], ...]) -> str:
    """A result never changes, and an open page asks for the same fifty many times a second."""
    found = Result.objects.filter(run=run_id, position__in=[row[0] for row in rows])
    results = {each.position: each for each in found.prefetch_related("automation")}
    shown = [(results[position], *remarks) for position, *remarks in rows]
    return render_to_string("runs/rows.html", {"rows": shown, "is_of_one": is_of_one})


def _remarks(layers: list[str]) -> tuple[int, str]:
    """How many comments there are, and the layers that they blame."""
    blamed = (Layer(layer).label.lower() for layer in dict.fromkeys(layers) if layer)
    return len(layers), ", ".join(blamed)


def _remote(run: TestRun, targets: list[Target]) -> list[str]:
    names = [each.name for each in targets if each.automation.kind == Kind.ASSISTANT]
    if not names:
        return []
    definitions = snapshot_of(run.revision).definitions
    return [name for name in names if definitions.is_remote(name, run.environment)]


@of_run
@require_GET
def result_page(request: HttpRequest, actor: Actor, run: TestRun, position: int) -> HttpResponse:
    opened = get_result(actor, run, position)
    context = {
        "project": run.project,
        "run": run,
        "row": opened.row,
        "description": opened.case.description,
        "can_edit": Right.EDIT in rights_in(actor, run.project),
        "outcome": present(opened.definitions, opened.result),
        "past": case_history(actor, opened.row),
        "thread": thread_of_result(request, run, position),
    }
    return render(request, "runs/result.html", context)


@of_run
@require_GET
def comparison_page(request: HttpRequest, actor: Actor, run: TestRun) -> HttpResponse:
    other = get_run(actor, _run_id(request.GET.get("with", "")))
    before, after = sorted((run, other), key=lambda each: each.created_at)
    found = compare_runs(actor, before, after)
    sections = {
        "newly-failing": ("Newly failing", "bad", found.newly_failing),
        "flaky": ("Flaky", "warn", found.flaky),
        "fixed": ("Fixed", "good", found.fixed),
        "still-failing": ("Still failing", "bad", found.still_failing),
        "added": ("Only in the later run", "quiet", found.added),
        "removed": ("Only in the earlier run", "quiet", found.removed),
    }
    shown = request.GET.get("show", "")
    if shown not in sections:
        shown = next((key for key, (_, _, shifts) in sections.items() if shifts), "newly-failing")
    context = {
        "project": run.project,
        "run": run,
        "runs": {"Earlier": before, "Later": after},
        "before": before,
        "after": after,
        "sections": sections,
        "shown": shown,
        "page": Paginator(sections[shown][2], PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "runs/comparison.html", context)


def _run_id(link: str) -> UUID:
    """People have a run's link at hand more often than its id."""
    try:
        return UUID(link.strip().rpartition("/runs/")[2][:36])
    except ValueError:
        raise Invalid("That is not the link or the id of a run.") from None
