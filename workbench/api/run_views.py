"""Starting, reading, comparing and cancelling test runs, and following one as server-sent events.

The events are read from the database, so a stream can be resumed at any of them.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from asgiref.sync import sync_to_async
from django.http import HttpResponseBase, StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter
from msgspec.structs import asdict, replace

from workbench.api.comment_views import Comment
from workbench.api.downloads import download, spooled
from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Wire, whole_number
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid, Refusal
from workbench.apps.projects.models import Automation, Project
from workbench.apps.releases.comments import comments_on_run
from workbench.apps.releases.services.run_release import run_released
from workbench.apps.runs.models import Result, TestRun
from workbench.apps.runs.queries.comparison import compare_runs
from workbench.apps.runs.queries.report import (
    details_of,
    each_result,
    run_bundle,
    run_report,
    untested_in,
)
from workbench.apps.runs.queries.results import list_results, results_after, with_traces
from workbench.apps.runs.queries.runs import get_run, list_runs, require_plain
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.renew_identity import renew_identity
from workbench.apps.runs.services.start_run import start_run
from workbench.core.language.codec import to_json
from workbench.core.model.observation import Usage
from workbench.core.model.results import (
    RUN_FORMAT,
    Counts,
    RunReport,
    RunStatus,
    SuiteRate,
    Verdict,
)
from workbench.core.testing.junit import junit_blocks
from workbench.core.testing.shelf import Spool
from workbench.infra.fields import storable

_VERDICTS = [verdict.value for verdict in Verdict]
_RESULTS = OpenApiParameter("results", bool, default=True)
_TRACE = OpenApiParameter("trace", bool, default=False, description="Also the long traces.")
_BATCH = 500
_POLL_SECONDS = 0.1
_POLLS_PER_KEEP_ALIVE = 100


def listed(names: str | list[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


class NewRun(Wire, frozen=True):
    """The filters and options of `casewright test`. One string means a list of one.

    With `released`, it runs the release that `environment` serves, and not the draft.
    `record` saves what models answer as files of the draft, and `replay` answers from those.
    """

    suites: str | list[str] = []
    cases: str | list[str] = []
    tags: str | list[str] = []
    environment: str | None = None
    repeat: int | None = None
    fail_fast: bool = False
    path: str | None = None
    concurrency: int | None = None
    released: bool = False
    record: bool = False
    replay: bool = False

    def start(self, actor: Actor, project: Project, automation: Automation | None) -> TestRun:
        suites, cases, tags = map(listed, (self.suites, self.cases, self.tags))
        options = self.environment, self.repeat, self.fail_fast, self.path
        request = RunRequest(
            suites,
            cases,
            tags,
            *options,
            concurrency=self.concurrency,
            record=self.record,
            replay=self.replay,
        )
        return (run_released if self.released else start_run)(actor, project, automation, request)


class CaseResult(Wire, frozen=True):
    """Only describes the core's report of a result, for the OpenAPI document."""

    automation: str
    suite: str
    case_id: str
    tags: list[str]
    file: str
    line: int
    verdict: str
    message: str
    rows: list[dict[str, Any]]
    observed: dict[str, Any] | None
    duration_ms: float
    repeats: dict[str, int] | None = None
    missing_mock: dict[str, Any] | None = None
    flaky: bool = False
    scripted: bool = False
    replayed: bool = False
    usage: Usage | None = None
    warnings: list[str] = []
    earlier: list[dict[str, Any]] = []


class Run(Wire, frozen=True, omit_defaults=True):
    """A test run. `counts` are of the results so far, and `planned` is how many there are to be.

    A run with `identityUntil` has to be renewed by its starter before then. One with
    `release` is of that release, and not of the draft. `untested`, the automations with no cases,
    comes with `results`. One with `variants` is a comparison: it counts tries, and is never green.
    """

    format: int
    id: UUID
    status: RunStatus
    green: bool
    environment: str
    url: str
    counts: Counts
    planned: int
    project: str
    revision: int
    started_by: str
    started_at: datetime
    finished_at: datetime | None
    message: str
    release: int | None = None
    variants: tuple[str, ...] = ()
    scripted: int = 0
    replayed: int = 0
    flaky: int = 0
    warned: int = 0
    untested: tuple[str, ...] = ()
    rates: tuple[SuiteRate, ...] | None = None
    usage: Usage | None = None
    identity_until: datetime | None = None
    results: list[CaseResult] | None = None

    @classmethod
    def of(cls, view: ApiView, run: TestRun, report: RunReport | None = None) -> "Run":
        return cls.copy_of(
            run,
            format=RUN_FORMAT,
            status=RunStatus(run.status),
            url=view.link(run.path),
            counts=report.counts if report else run.counts,
            project=run.project.name,
            revision=run.revision.number,
            started_by=run.started_by.username,
            started_at=run.created_at,
            variants=run.request.variants,
            untested=report.untested if report else (),
            results=report.report()["results"] if report else None,
        )


class ProjectRunsView(ApiView):
    @operation("listProjectRuns")
    def get(self, project: Project) -> Page[Run]:
        """The project's runs, newest first, without their results."""
        return self.page(list_runs(self.actor, project), partial(Run.of, self))

    @operation("startProjectRun", status=202)
    def post(self, project: Project, body: NewRun) -> Run:
        """Run the cases of every automation."""
        return _started(self, body.start(self.actor, project, None))


class AutomationRunsView(ApiView):
    @operation("listAutomationRuns")
    def get(self, automation: Automation) -> Page[Run]:
        """The runs that included this automation, newest first, without their results."""
        runs = list_runs(self.actor, automation.project, automation)
        return self.page(runs, partial(Run.of, self))

    @operation("startAutomationRun", status=202)
    def post(self, automation: Automation, body: NewRun) -> Run:
        """Run one automation's cases."""
        return _started(self, body.start(self.actor, automation.project, automation))


class RunView(ApiView):
    @operation("getRun", answer=Run, parameters=[_RESULTS, _TRACE])
    def get(self, run: TestRun) -> Run | HttpResponseBase:
        """The run with all its results so far. To poll a large one, pass `results=false`."""
        if self.request.query_params.get("results") == "false":
            return Run.of(self, run)
        return download(spooled(_with_results(self, run)), "application/json")


class ResultsView(ApiView):
    @operation(
        "listResults",
        answer=Page[CaseResult],
        parameters=[
            OpenApiParameter("verdict", str, many=True, enum=_VERDICTS),
            OpenApiParameter("case", str, description="Only this case id, with its trace."),
            OpenApiParameter("variant", str, description="In a comparison, only this one's tries."),
        ],
    )
    def get(self, run: TestRun) -> Page[dict[str, Any]]:
        """The run's results, failures first."""
        verdicts = self.request.query_params.getlist("verdict")
        found = list_results(self.actor, run, verdicts)
        if set(verdicts) - set(_VERDICTS):
            raise Invalid(f"verdict must be one of {', '.join(_VERDICTS)}.")
        if case_id := self.request.query_params.get("case"):
            found = found.filter(case_id=storable(case_id))
        if variant := self.request.query_params.get("variant"):
            if variant not in run.request.variants:
                raise Invalid(f"That run has no variant {variant}.", code="no-such-variant")
            found = found.filter(target__variant=variant)
        page: Page[Result] = self.page(found.select_related("detail"))
        details = details_of(self.actor, run, page.results)
        return Page([(with_traces(run, r) if case_id else r).report() for r in details], page.next)


class CancelRunView(ApiView):
    @operation("cancelRun")
    def post(self, run: TestRun) -> Run:
        """Let the cases in progress finish, and skip the rest."""
        return Run.of(self, cancel_run(self.actor, run))


class Renewal(Wire, frozen=True):
    renewed: bool


class RenewView(ApiView):
    @operation("renewIdentity")
    def post(self, run: TestRun) -> Renewal:
        """Keep the starter's identity for five more minutes. Only theirs, and not after a lapse."""
        return Renewal(renew_identity(self.actor, run))


class JunitView(ApiView):
    @operation("getJunit", answer=bytes, media_type="application/xml")
    def get(self, run: TestRun) -> HttpResponseBase:
        """The run as JUnit XML; 409 while it is still going."""
        require_plain(run, "download it as JUnit")
        _require_over(run)
        blocks = junit_blocks(
            RunStatus(run.status), each_result(self.actor, run), untested_in(run), run.rates or ()
        )
        return download(spooled(blocks), "application/xml", f"run-{run.pk}.xml")


class BundleView(ApiView):
    @operation("getBundle", answer=bytes, media_type="application/zip")
    def get(self, run: TestRun) -> HttpResponseBase:
        """A zip of the run, its traces, its comments and the files that ran; 409 until it ends."""
        _require_over(run)
        comments = [Comment.of(self, each) for each in comments_on_run(self.actor, run)]
        bundle = run_bundle(self.actor, run, self.link(run.path), comments)
        return download(bundle, "application/zip", f"run-{run.pk}.zip")


def _with_results(view: ApiView, run: TestRun) -> Iterator[bytes]:
    """The counts stand first, and are those of the very results that follow."""
    verdicts: list[Verdict] = []
    wants_traces = view.request.query_params.get("trace") == "true"
    with closing(Spool()) as spool:
        for stored in each_result(view.actor, run):
            result = with_traces(run, stored) if wants_traces else stored
            spool.write((b"," if verdicts else b"") + to_json(result.report()))
            verdicts.append(result.verdict)
        head = replace(Run.of(view, run), counts=Counts.of(verdicts), untested=untested_in(run))
        yield to_json(head).removesuffix(b"}") + b',"results":['
        yield from spool.blocks()
        yield b"]}"


def _started(view: ApiView, run: TestRun) -> Run:
    view.headers["Location"] = view.link(f"/api/v1/test-runs/{run.pk}")
    return Run.of(view, run, run_report(view.actor, run))


def _require_over(run: TestRun) -> None:
    """Half a run, as JUnit, would look like a whole one that passed."""
    if run.is_active:
        raise Conflict("That run is still going. Ask again when it is over.", code="still-running")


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


class ComparisonView(ApiView):
    @operation("compareRuns", parameters=[OpenApiParameter("with", required=True)])
    def get(self, run: TestRun) -> RunsCompared:
        """Compare with the run whose id is `with`; 409 while either is still going."""
        if not (other := self.request.query_params.get("with")):
            raise Invalid("Name the other run: add ?with= and its id.")
        before, after = sorted((run, get_run(self.actor, other)), key=lambda each: each.created_at)
        # Half a run would show nothing newly failing.
        if before.is_active or after.is_active:
            message = "One of these runs is still going. Ask again when it is over."
            raise Conflict(message, code="still-running")
        groups = asdict(compare_runs(self.actor, before, after))
        shifts = {name: [CaseShift.copy_of(each) for each in groups[name]] for name in groups}
        url = self.link(f"{after.path}/compare?with={before.pk}")
        return RunsCompared(before.pk, after.pk, url, **shifts)


class EventsView(ApiView):
    @operation(
        "followRun",
        answer=bytes,
        media_type="text/event-stream",
        parameters=[OpenApiParameter("Last-Event-ID", int, OpenApiParameter.HEADER)],
    )
    def get(self, run: TestRun) -> StreamingHttpResponse:
        """`result` for each case, `progress` as the counts move, and `end` with the run."""
        last = self.request.headers.get("Last-Event-ID") or "0"
        seen = whole_number(last, "Last-Event-ID", 0, 2**62)
        return StreamingHttpResponse(
            _Follower(self, run.pk, seen).stream(),
            content_type="text/event-stream",
            headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
        )


class _Follower:
    def __init__(self, view: ApiView, run_id: UUID, seen: int) -> None:
        self._view, self._run_id, self._seen = view, run_id, seen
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
        actor = self._view.actor
        # The run is read first: if it is over, every result is already there to be read.
        run = get_run(actor, self._run_id)
        rows = list(results_after(actor, run, self._seen)[:_BATCH])
        events = [
            b"id: %d\n" % row.pk + _event(b"result", result.report())
            for row, result in zip(rows, details_of(actor, run, rows), strict=True)
        ]
        if rows:
            self._seen = rows[-1].pk
        state = Run.of(self._view, run)
        self._over = not run.is_active and len(rows) < _BATCH
        if self._over:
            events.append(_event(b"end", state))
        elif state != self._shown:
            events.append(_event(b"progress", state))
        self._shown = state
        return b"".join(events)


def _event(name: bytes, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name, to_json(data))
