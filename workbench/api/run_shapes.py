"""What is sent to start a run, and what comes back."""

from datetime import datetime
from typing import Any
from uuid import UUID

from rest_framework.request import Request

from workbench.api.authentication import link_to
from workbench.api.wire import Wire
from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Automation, Project
from workbench.apps.releases.services.run_release import run_released
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import start_run
from workbench.core.model.observation import Usage
from workbench.core.model.results import RUN_FORMAT, Counts, RunReport, RunStatus


class NewRun(Wire, frozen=True):
    """The filters and options of `casewright test`. One string means a list of one.

    With `released`, it runs the release that `environment` serves, and not the draft.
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

    def start(self, actor: Actor, project: Project, automation: Automation | None) -> TestRun:
        start = run_released if self.released else start_run
        return start(actor, project, automation, self.request())

    def request(self) -> RunRequest:
        suites, cases, tags = (
            (names,) if isinstance(names, str) else tuple(names)
            for names in (self.suites, self.cases, self.tags)
        )
        return RunRequest(
            suites,
            cases,
            tags,
            self.environment,
            self.repeat,
            self.fail_fast,
            self.path,
            concurrency=self.concurrency,
        )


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
    usage: Usage | None = None
    warnings: list[str] = []
    earlier: list[dict[str, Any]] = []


class Run(Wire, frozen=True, omit_defaults=True):
    """A test run. `counts` are of the results so far, and `planned` is how many there are to be.

    A run with `identityUntil` has to be renewed by its starter before then. One with
    `release` is of that release, and not of the draft. `untested`, the automations with no cases,
    comes with `results`.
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
    scripted: int = 0
    flaky: int = 0
    warned: int = 0
    untested: tuple[str, ...] = ()
    usage: Usage | None = None
    identity_until: datetime | None = None
    results: list[CaseResult] | None = None

    @classmethod
    def of(cls, request: Request, run: TestRun, report: RunReport | None = None) -> "Run":
        return cls(
            format=RUN_FORMAT,
            id=run.pk,
            status=RunStatus(run.status),
            green=run.green,
            environment=run.environment,
            url=link_to(request, run.path),
            counts=report.counts if report else run.counts,
            planned=run.planned,
            project=run.project.name,
            revision=run.revision.number,
            started_by=run.started_by.username,
            started_at=run.created_at,
            finished_at=run.finished_at,
            message=run.message,
            release=run.release,
            scripted=run.scripted,
            flaky=run.flaky,
            warned=run.warned,
            untested=report.untested if report else (),
            usage=run.usage,
            identity_until=run.identity_until,
            results=report.report()["results"] if report else None,
        )
