"""The workbench page, and the parts of it that follow the project live."""

from collections.abc import Callable
from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET

from workbench.apps.projects.queries import list_projects
from workbench.apps.projects.sql import has_any
from workbench.apps.projects.unaccepted import list_unaccepted
from workbench.apps.runs.models import ActionRun, TestRun
from workbench.apps.runs.queries.cases import case_named, latest_result, with_verdicts
from workbench.apps.runs.queries.results import case_history, get_result, list_results
from workbench.apps.runs.queries.runs import list_runs
from workbench.apps.runs.queries.standing import DraftState, Standing, standings
from workbench.apps.suggestions.models import Suggestion
from workbench.apps.suggestions.queries import list_suggested_cases
from workbench.apps.suggestions.strip import strip_entries, unlisted_suggestions
from workbench.core.model.definitions import Kind
from workbench.core.model.results import Verdict
from workbench.web.analyses.safety import safety_pane
from workbench.web.analyses.verify import verify_pane
from workbench.web.backtests.panel import latest_backtest
from workbench.web.bench.runner import runner_pane
from workbench.web.bench.tree import build_tree
from workbench.web.bench.whatif import subject_of
from workbench.web.chat.pane import chat_context
from workbench.web.editors.accept import can_accept
from workbench.web.editors.panes import definition_pane, tests_pane
from workbench.web.history.page import history_pane
from workbench.web.outcome import present
from workbench.web.place import Place, in_place

PANES: dict[str, Callable[[HttpRequest, Place], str]] = {
    "definition": definition_pane,
    "tests": tests_pane,
    "runner": runner_pane,
    "verify": verify_pane,
    "safety": safety_pane,
    "history": history_pane,
}
# These tabs hold no editor, so they follow the project live too.
LIVE_PANES = ("verify", "safety", "history")
PANELS = {"result": "Result", "whatif": "What if", "trace": "Trace"}
QUIET = (DraftState.NO_CASES, DraftState.NOT_RUN, DraftState.STALE, DraftState.GREEN)
STRIP_ENTRIES = 30
STRIP_FAILURES = 5
LISTED_FAILURES = 20
NOT_PASSED = tuple(verdict for verdict in Verdict if verdict is not Verdict.PASSED)

Context = dict[str, object]


@in_place
@require_GET
def workbench(request: HttpRequest, place: Place) -> HttpResponse:
    context = _regions(request, place)
    # A new case is run from the pane, which is there from the start so that saving moves nothing.
    is_wanted = request.GET.get("panel") or request.GET.get("new")
    context["is_side_idle"] = not (is_wanted or _has_outcome(context))
    if place.can_chat and context["tab"] == "runner":
        context |= chat_context(request, place)
        context["work"] = render_to_string("chat/pane.html", context, request)
    else:
        context["work"] = PANES[_tab(request, place)](request, place)
    if request.headers.get("HX-Request"):
        return render(request, "workbench/panes.html", context)
    return render(
        request, "workbench/page.html", context | {"projects": list_projects(place.actor)}
    )


@in_place
@require_GET
def regions(request: HttpRequest, place: Place) -> HttpResponse:
    """Everything that a run or someone's save can change. It never holds an editor."""
    context = _regions(request, place)
    if (tab := _tab(request, place)) in LIVE_PANES:
        pane = partial(verify_pane, is_live=True) if tab == "verify" else PANES[tab]
        context["work"] = pane(request, place)
    if place.has_sandbox and request.GET.get("over") == "dataset":
        context |= {"follows_backtest": True, "latest": latest_backtest(place)}
    return render(request, "workbench/regions.html", context)


def _has_outcome(context: Context) -> bool:
    """Whether the right-hand pane has more to say than the standing in the header does."""
    standing = context["standing"]
    is_quiet = isinstance(standing, Standing) and standing.state in QUIET
    shown = (context.get(key) for key in ("case_id", "problems", "failing", "warned"))
    return context["tab"] == "runner" or not is_quiet or any(shown)


def _tab(request: HttpRequest, place: Place) -> str:
    tab = request.GET.get("tab", "")
    return tab if tab in PANES and (tab != "runner" or place.has_runner) else "definition"


def _regions(request: HttpRequest, place: Place) -> Context:
    every = standings(place.actor, place.project)
    standing = next((each for each in every if each.automation == place.automation), None)
    tab, panel = _tab(request, place), request.GET.get("panel", "")
    # An assistant's What if starts from a saved case, and its Runner from none.
    has_whatif = place.has_sandbox if tab == "runner" else place.has_runner
    absent = {"whatif": not has_whatif, "trace": place.automation.kind == Kind.ACTION}
    panels = {key: title for key, title in PANELS.items() if not absent.get(key)}
    case_id = request.GET.get("case", "")
    context: Context = {
        "place": place,
        "project": place.project,
        "automation": place.automation,
        "standing": standing,
        "tab": tab,
        "panels": panels,
        "panel": panel if panel in panels else "result",
        "case_id": case_id,
        "tree": build_tree(place, every, request.GET),
        "problems": place.automation.problems,
        **_strip(place),
    }
    if tab == "runner":
        return context
    return context | (_case(place, case_id) if case_id else _summary(place, standing))


def _strip(place: Place) -> Context:
    entries = strip_entries(place.actor, place.project, STRIP_ENTRIES)
    runs = (each.item for each in entries if isinstance(each.item, TestRun))
    newest = next((run for run in runs if run.release is None and not run.is_comparison), None)
    if newest is None:
        every = list_runs(place.actor, place.project)
        newest = every.filter(release=None, is_comparison=False).first()
    failures = list_results(place.actor, newest, NOT_PASSED)[:STRIP_FAILURES] if newest else ()
    since = (each.item for each in entries if not newest or each.at > newest.created_at)
    tried = (run for run in since if isinstance(run, ActionRun) and not run.is_active)
    return {
        "entries": entries,
        "unlisted": unlisted_suggestions(place.actor, place.project, entries),
        "waiting_cases": list_suggested_cases(place.actor, place.automation).count()
        if has_any(place.project, Suggestion)
        else 0,
        "newest": newest,
        "newest_failures": failures,
        # The header is all that a closed strip shows, so a newer failure takes its place.
        "failed_since": next((run for run in tried if not run.succeeded), None),
    }


def _summary(place: Place, standing: Standing | None) -> Context:
    if not (standing and standing.latest):
        return {}
    run = standing.latest.run
    run.project = place.project
    results = list_results(place.actor, run, NOT_PASSED).prefetch_related(None)
    found: Context = {"failing": results.filter(automation=place.automation)[:LISTED_FAILURES]}
    if standing.latest.warned:
        passed = list_results(place.actor, run, [Verdict.PASSED]).prefetch_related(None)
        warned = passed.filter(automation=place.automation).exclude(warning="")
        found["warned"] = warned[:LISTED_FAILURES]
    return found


def _case(place: Place, case_id: str) -> Context:
    row = next(iter(with_verdicts(case_named(place.actor, place.automation, case_id))), None)
    context: Context = {"case_row": row}
    if row is None:
        return context
    if stored := latest_result(place.actor, place.automation, case_id):
        stored.run.project = place.project
        if stored.run.automation_id == place.automation.pk:
            stored.run.automation = place.automation
        opened = get_result(place.actor, stored.run, stored.position)
        rows = enumerate(opened.result.rows) if place.can_edit else ()
        context |= {
            "stored": stored,
            "past": case_history(place.actor, opened.row),
            "outcome": present(opened.definitions, opened.result),
            "acceptable": [at for at, each in rows if can_accept(each)],
        }
        if stored.verdict == Verdict.ERROR:
            context["unaccepted"] = list_unaccepted(place.actor, place.project, place.automation)
    if place.has_runner and not place.automation.problems:
        context["whatif_subject"] = subject_of(place, row)
    return context
