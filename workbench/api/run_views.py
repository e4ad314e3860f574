"""Starting, reading and cancelling test runs."""

from collections.abc import Iterator
from contextlib import closing

from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter
from msgspec.structs import replace
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of, link_to
from workbench.api.comment_views import Comment
from workbench.api.downloads import download, spooled
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.run_shapes import CaseResult, NewRun, Run
from workbench.api.wire import Shape, body_of
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.fields import storable
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_automation_by_id, get_project
from workbench.apps.releases.comments import comments_on_run
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.report import (
    details_of,
    each_result,
    run_bundle,
    run_report,
    untested_in,
)
from workbench.apps.runs.queries.results import list_results, with_traces
from workbench.apps.runs.queries.runs import get_run, list_runs
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.renew_identity import renew_identity
from workbench.core.language.codec import to_json
from workbench.core.model.results import Counts, RunStatus, Verdict
from workbench.core.testing.junit import junit_blocks
from workbench.core.testing.spool import Spool

_VERDICTS = [verdict.value for verdict in Verdict]
_TRACE = OpenApiParameter("trace", bool, default=False, description="Also the long traces.")


class ProjectRunsView(APIView):
    @operation("listProjectRuns", Page[Run], parameters=PAGING)
    def get(self, request: Request, name: str) -> Response:
        """The project's runs, newest first, without their results."""
        return _list(request, get_project(actor_of(request), name), None)

    @operation("startProjectRun", Run, body=NewRun, status=202)
    def post(self, request: Request, name: str) -> Response:
        """Run the cases of every automation."""
        return _start(request, get_project(actor_of(request), name), None)


class AutomationRunsView(APIView):
    @operation("listAutomationRuns", Page[Run], parameters=PAGING)
    def get(self, request: Request, id: str) -> Response:
        """The runs that included this automation, newest first, without their results."""
        automation = get_automation_by_id(actor_of(request), id)
        return _list(request, automation.project, automation)

    @operation("startAutomationRun", Run, body=NewRun, status=202)
    def post(self, request: Request, id: str) -> Response:
        """Run one automation's cases."""
        automation = get_automation_by_id(actor_of(request), id)
        return _start(request, automation.project, automation)


class RunView(APIView):
    @operation("getRun", Run, parameters=[OpenApiParameter("results", bool, default=True), _TRACE])
    def get(self, request: Request, id: str) -> HttpResponseBase:
        """The run with all its results so far. To poll a large one, pass `results=false`."""
        run = get_run(actor_of(request), id)
        if request.query_params.get("results") == "false":
            return Response(Run.of(request, run))
        return download(spooled(_with_results(request, run)), "application/json")


class ResultsView(APIView):
    @operation(
        "listResults",
        Page[CaseResult],
        parameters=[
            *PAGING,
            OpenApiParameter("verdict", str, many=True, enum=_VERDICTS),
            OpenApiParameter("case", str, description="Only this case id, with its trace."),
        ],
    )
    def get(self, request: Request, id: str) -> Response:
        """The run's results, failures first."""
        actor, verdicts = actor_of(request), request.query_params.getlist("verdict")
        run = get_run(actor, id)
        found = list_results(actor, run, verdicts)
        if set(verdicts) - set(_VERDICTS):
            raise Invalid(f"verdict must be one of {', '.join(_VERDICTS)}.")
        if case_id := request.query_params.get("case"):
            found = found.filter(case_id=storable(case_id))
        rows, following = page_of(request, found.select_related("detail"))
        results = (with_traces(run, r) if case_id else r for r in details_of(actor, run, rows))
        return Response(Page([each.report() for each in results], following))


class CancelView(APIView):
    @operation("cancelRun", Run)
    def post(self, request: Request, id: str) -> Response:
        """Let the cases in progress finish, and skip the rest."""
        actor = actor_of(request)
        return Response(Run.of(request, cancel_run(actor, get_run(actor, id))))


class Renewal(Shape, frozen=True):
    renewed: bool


class RenewView(APIView):
    @operation("renewIdentity", Renewal)
    def post(self, request: Request, id: str) -> Response:
        """Keep the starter's identity for five more minutes. Only theirs, and not after a lapse."""
        actor = actor_of(request)
        return Response(Renewal(renew_identity(actor, get_run(actor, id))))


class JunitView(APIView):
    @operation("getJunit", bytes, media_type="application/xml")
    def get(self, request: Request, id: str) -> HttpResponseBase:
        """The run as JUnit XML; 409 while it is still going."""
        run = _over(request, id)
        blocks = junit_blocks(
            RunStatus(run.status), each_result(actor_of(request), run), untested_in(run)
        )
        return download(spooled(blocks), "application/xml", f"run-{run.pk}.xml")


class BundleView(APIView):
    @operation("getBundle", bytes, media_type="application/zip")
    def get(self, request: Request, id: str) -> HttpResponseBase:
        """A zip of the run, its traces, its comments and the files that ran; 409 until it ends."""
        run = _over(request, id)
        actor = actor_of(request)
        comments = [Comment.of(request, each) for each in comments_on_run(actor, run)]
        bundle = run_bundle(actor, run, link_to(request, run.path), comments)
        return download(bundle, "application/zip", f"run-{run.pk}.zip")


def _with_results(request: Request, run: TestRun) -> Iterator[bytes]:
    """The counts stand first, and are those of the very results that follow."""
    verdicts: list[Verdict] = []
    wants_traces = request.query_params.get("trace") == "true"
    with closing(Spool()) as spool:
        for stored in each_result(actor_of(request), run):
            result = with_traces(run, stored) if wants_traces else stored
            spool.write((b"," if verdicts else b"") + to_json(result.report()))
            verdicts.append(result.verdict)
        head = replace(Run.of(request, run), counts=Counts.of(verdicts), untested=untested_in(run))
        yield to_json(head).removesuffix(b"}") + b',"results":['
        yield from spool.blocks()
        yield b"]}"


def _list(request: Request, project: Project, automation: Automation | None) -> Response:
    runs, following = page_of(request, list_runs(actor_of(request), project, automation))
    return Response(Page([Run.of(request, run) for run in runs], following))


def _start(request: Request, project: Project, automation: Automation | None) -> Response:
    actor = actor_of(request)
    run = body_of(request, NewRun).start(actor, project, automation)
    location = link_to(request, f"/api/v1/test-runs/{run.pk}")
    answer = Run.of(request, run, run_report(actor, run))
    return Response(answer, 202, headers={"Location": location})


def _over(request: Request, run_id: str) -> TestRun:
    """Half a run, as JUnit, would look like a whole one that passed."""
    run = get_run(actor_of(request), run_id)
    if run.is_active:
        raise Conflict("That run is still going. Ask again when it is over.", code="still-running")
    return run
