"""One request that runs a suite and waits, for a CI script with nothing but curl."""

from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

import msgspec
from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter

from workbench.api.downloads import download, spooled
from workbench.api.run_views import NewRun
from workbench.api.views import ApiView, operation
from workbench.api.wire import body_of, whole_number
from workbench.apps.accounts.errors import Conflict, NotFound, Refusal
from workbench.apps.projects.models import Automation
from workbench.apps.runs.queries.report import each_result
from workbench.apps.runs.queries.runs import wait_for
from workbench.core.language.codec import to_json
from workbench.core.model.definitions import Kind
from workbench.core.model.results import CaseResult, RunStatus, Verdict

_DEFAULT_WAIT, _MAX_WAIT = 600, 3600


class CiResult(msgspec.Struct, frozen=True, rename="pascal"):
    case_id: str
    passed: bool
    message: str
    rows: tuple[Any, ...]


class CiRun(msgspec.Struct, frozen=True, rename="pascal", kw_only=True, omit_defaults=True):
    """A finished run, as a CI job reads it. `Failed` counts every case that did not pass, and
    `Tolerated`, if there are any, those of them that a `minPassRate` accepts."""

    id: UUID
    url: str
    total: int
    passed: int
    failed: int
    tolerated: int = 0
    results: list[CiResult]


class _StillRunning(Refusal):
    status = 504
    code = "still-running"


class CiRunView(ApiView):
    @operation(
        "runRuleSetAndWait",
        answer=CiRun,
        body=NewRun,
        parameters=[OpenApiParameter("wait", int, description="Seconds.", default=_DEFAULT_WAIT)],
    )
    def post(self, automation: Automation) -> HttpResponseBase:
        """Run a rule set's cases and wait. With no cases, or if the run is cut short, it is 409."""
        actor, request, id = self.actor, self.request, self.kwargs["id"]
        if automation.kind != Kind.RULESET:
            raise NotFound(f"{automation.name} is not a rule set. Use automations/{id}/test-runs.")
        asked = request.query_params.get("wait", str(_DEFAULT_WAIT))
        seconds = whole_number(asked, "wait", 0, _MAX_WAIT)
        run = body_of(request, NewRun).start(actor, automation.project, automation)
        url = self.link(run.path)
        wait_for(run, seconds)
        if run.is_active:
            raise _StillRunning(f"The run is still going after {seconds} seconds: {url}")
        # Either could have "Failed": 0, which a script would take for a pass.
        if run.status != RunStatus.FINISHED:
            raise Conflict(
                f"The run was {run.status}: {url} {run.message}".strip(), code=run.status
            )
        if not run.planned:
            why = f"exist for {automation.name}" if run.is_full else "match those filters"
            raise Conflict(f"No cases {why}, so nothing was proved.", code="no-cases")
        head = CiRun(
            id=run.pk,
            url=url,
            total=run.planned,
            passed=run.passed,
            failed=run.planned - run.passed,
            tolerated=run.tolerated,
            results=[],
        )
        return download(spooled(_blocks(head, each_result(actor, run))), "application/json")


def _blocks(head: CiRun, results: Iterable[CaseResult]) -> Iterator[bytes]:
    """The run as JSON, a result at a time. `Results` is its last field."""
    yield to_json(head).removesuffix(b"]}")
    for number, each in enumerate(results):
        told = CiResult(each.case_id, each.verdict is Verdict.PASSED, each.message, each.rows)
        yield (b"," if number else b"") + to_json(told)
    yield b"]}"
