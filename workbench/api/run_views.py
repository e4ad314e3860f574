"""Starting, reading, comparing and cancelling test runs, and following one as server-sent events.

The events are read from the database, so a stream can be resumed at any of them.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from uuid import UUID

from asgiref.sync import sync_to_async
from django.http import HttpResponseBase, StreamingHttpResponse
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
from workbench.api.wire import Wire, body_of, whole_number
from workbench.apps.accounts.errors import Conflict, Invalid, Refusal
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_automation_by_id, get_project
from workbench.apps.releases.comments import comments_on_run
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.comparison import Shift, compare_runs
from workbench.apps.runs.queries.report import (
    details_of,
    each_result,
    run_bundle,
    run_report,
    untested_in,
)
from workbench.apps.runs.queries.results import list_results, results_after, with_traces
from workbench.apps.runs.queries.runs import get_run, list_runs
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.renew_identity import renew_identity
from workbench.core.language.codec import to_json
from workbench.core.model.results import Counts, RunStatus, Verdict
from workbench.core.testing.junit import junit_blocks
from workbench.core.testing.shelf import Spool
from workbench.infra.fields import storable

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


class CancelRunView(APIView):
    @operation("cancelRun", Run)
    def post(self, request: Request, id: str) -> Response:
        """Let the cases in progress finish, and skip the rest."""
        actor = actor_of(request)
        return Response(Run.of(request, cancel_run(actor, get_run(actor, id))))


class Renewal(Wire, frozen=True):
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


class CaseShift(Wire, frozen=True):
    """A case whose verdict differs between two runs. A verdict is null where that run has no such
    case. `message` is the later run's."""

    automation: str
    case_id: str
    before: Verdict | None
    after: Verdict | None
    message: str


class RunsCompared(Wire, frozen=True):
    """Two runs, compared. `before` is the run that started first. A flaky case flipped on the same
    content."""

    before: UUID
    after: UUID
    url: str
    newly_failing: list[CaseShift]
    fixed: list[CaseShift]
    flaky: list[CaseShift]
    still_failing: list[CaseShift]
    added: list[CaseShift]
    removed: list[CaseShift]


class ComparisonView(APIView):
    @operation("compareRuns", RunsCompared, parameters=[OpenApiParameter("with", required=True)])
    def get(self, request: Request, id: str) -> Response:
        """Compare with the run whose id is `with`; 409 while either is still going."""
        actor = actor_of(request)
        run = get_run(actor, id)
        if not (other := request.query_params.get("with")):
            raise Invalid("Name the other run: add ?with= and its id.")
        before, after = sorted((run, get_run(actor, other)), key=lambda each: each.created_at)
        # Half a run would show nothing newly failing.
        if before.is_active or after.is_active:
            message = "One of these runs is still going. Ask again when it is over."
            raise Conflict(message, code="still-running")
        found = compare_runs(actor, before, after)
        return Response(
            RunsCompared(
                before=before.pk,
                after=after.pk,
                url=link_to(request, f"{after.path}/compare?with={before.pk}"),
                newly_failing=_listed(found.newly_failing),
                fixed=_listed(found.fixed),
                flaky=_listed(found.flaky),
                still_failing=_listed(found.still_failing),
                added=_listed(found.added),
                removed=_listed(found.removed),
            )
        )


def _listed(shifts: tuple[Shift, ...]) -> list[CaseShift]:
    return [CaseShift(s.automation, s.case_id, s.before, s.after, s.message) for s in shifts]


_BATCH = 500
_POLL_SECONDS = 0.1
_POLLS_PER_KEEP_ALIVE = 100


class EventsView(APIView):
    @operation(
        "followRun",
        bytes,
        media_type="text/event-stream",
        parameters=[OpenApiParameter("Last-Event-ID", int, OpenApiParameter.HEADER)],
    )
    def get(self, request: Request, id: str) -> StreamingHttpResponse:
        """`result` for each case, `progress` as the counts move, and `end` with the run."""
        get_run(actor_of(request), id)
        seen = whole_number(request.headers.get("Last-Event-ID") or "0", "Last-Event-ID", 0, 2**62)
        return StreamingHttpResponse(
            _Follower(request, id, seen).stream(),
            content_type="text/event-stream",
            headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
        )


class _Follower:
    def __init__(self, request: Request, run_id: str, seen: int) -> None:
        self._request, self._run_id, self._seen = request, run_id, seen
        self._shown: Run | None = None
        self._over = False

    async def stream(self) -> AsyncIterator[bytes]:
        quiet = 0
        while not self._over:
            try:
                news = await sync_to_async(self._news)()
            except Refusal:  # no longer a member
                return
            if news or quiet == _POLLS_PER_KEEP_ALIVE:
                quiet = 0
                yield news or b": still here\n\n"
            else:
                quiet += 1
                await asyncio.sleep(_POLL_SECONDS)

    def _news(self) -> bytes:
        actor = actor_of(self._request)
        # The run is read first: if it is over, every result is already there to be read.
        run = get_run(actor, self._run_id)
        rows = list(results_after(actor, run, self._seen)[:_BATCH])
        events = [
            b"id: %d\n" % row.pk + _event(b"result", result.report())
            for row, result in zip(rows, details_of(actor, run, rows), strict=True)
        ]
        if rows:
            self._seen = rows[-1].pk
        state = Run.of(self._request, run)
        self._over = not run.is_active and len(rows) < _BATCH
        if self._over:
            events.append(_event(b"end", state))
        elif state != self._shown:
            events.append(_event(b"progress", state))
        self._shown = state
        return b"".join(events)


def _event(name: bytes, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name, to_json(data))
