"""Verify, mutation, generated cases and safety."""

from datetime import datetime
from typing import Any
from uuid import UUID

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.wire import Wire, body_of
from workbench.apps.analyses import models
from workbench.apps.analyses.kinds import AnalysisKind
from workbench.apps.analyses.queries import get_analysis, report_of, wait_for_analysis
from workbench.apps.analyses.services.cancel_analysis import cancel_analysis
from workbench.apps.analyses.services.save_counterexample import save_counterexample
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.projects.queries import get_automation_by_id
from workbench.apps.suggestions.queries import get_suggestion
from workbench.apps.suggestions.services.save_suggested_case import (
    save_suggested_case,
    save_suggested_cases,
)

# Longer than a verify may take, so that its own limit is what answers.
_PATIENCE = 150


class NewAnalysis(Wire, frozen=True):
    """A request for an analysis. `kind` is verify, mutate, generate or safety. Only safety takes
    `seed` and `examples`."""

    kind: str
    seed: int | None = None
    examples: int | None = None


class Analysis(Wire, frozen=True):
    """An analysis and its report. `report` is the command's JSON once `status` is finished. Else
    `message` says why not."""

    id: UUID
    kind: str
    automation: str
    status: str
    message: str
    content_hash: str
    stale: bool
    done: int
    total: int
    doing: str
    started_at: datetime
    finished_at: datetime | None
    report: Any

    @classmethod
    def of(cls, row: models.Analysis) -> "Analysis":
        return cls(
            id=row.pk,
            kind=row.kind,
            automation=row.automation.name,
            status=row.status,
            message=row.message,
            content_hash=row.content_hash,
            stale=row.is_stale,
            done=row.done,
            total=row.total,
            doing=row.doing,
            started_at=row.created_at,
            finished_at=row.finished_at,
            report=row.report,
        )


class Verification(Wire, frozen=True):
    """What Verify found. Each finding has a code, severity, automation, subject, file, line,
    message and fix."""

    score: float
    findings: list[dict[str, Any]]
    unchecked: list[dict[str, Any]]


class WantedCounterexample(Wire, frozen=True):
    """The counterexample to save as a case. `automation` is whose check it is, where several have
    one of that name."""

    check: str
    automation: str | None = None


class AddedCases(Wire, frozen=True):
    case_ids: list[str]


class VerifyView(APIView):
    @operation("verify", Verification)
    def get(self, request: Request, id: str) -> Response:
        """Waits, then answers as `casewright verify` does. 409 if it was not decided."""
        actor = actor_of(request)
        row = start_analysis(actor, get_automation_by_id(actor, id), AnalysisKind.VERIFY)
        wait_for_analysis(row, _PATIENCE)
        return Response(report_of(row))


class AnalysesView(APIView):
    @operation("startAnalysis", Analysis, body=NewAnalysis, status=202)
    def post(self, request: Request, id: str) -> Response:
        """Analyse the draft. Asking again meanwhile gives the same analysis."""
        actor = actor_of(request)
        automation, new = get_automation_by_id(actor, id), body_of(request, NewAnalysis)
        row = start_analysis(actor, automation, new.kind, seed=new.seed, examples=new.examples)
        return Response(Analysis.of(row), 202)


class AnalysisView(APIView):
    @operation("getAnalysis", Analysis)
    def get(self, request: Request, id: str) -> Response:
        """Its progress, and at last its report."""
        return Response(Analysis.of(get_analysis(actor_of(request), id)))


class CancelAnalysisView(APIView):
    @operation("cancelAnalysis", Analysis)
    def post(self, request: Request, id: str) -> Response:
        """End it. One that has ended stays as it is."""
        actor = actor_of(request)
        return Response(Analysis.of(cancel_analysis(actor, get_analysis(actor, id))))


class CounterexamplesView(APIView):
    @operation("saveCounterexample", AddedCases, body=WantedCounterexample, status=201)
    def post(self, request: Request, id: str) -> Response:
        """Save a broken check's input as a case, in tests/counterexamples.yaml."""
        actor = actor_of(request)
        row, wanted = get_analysis(actor, id), body_of(request, WantedCounterexample)
        case_id = save_counterexample(actor, row, wanted.check, wanted.automation)
        return Response(AddedCases([case_id]), 201)


class SuggestedCaseView(APIView):
    @operation("saveGeneratedCase", AddedCases, status=201)
    def post(self, request: Request, id: str) -> Response:
        """Save one generated case, in tests/generated.yaml."""
        actor = actor_of(request)
        return Response(AddedCases([save_suggested_case(actor, get_suggestion(actor, id))]), 201)


class GeneratedCasesView(APIView):
    @operation("saveGeneratedCases", AddedCases, status=201)
    def post(self, request: Request, id: str) -> Response:
        """Save all the generated cases that are waiting."""
        actor = actor_of(request)
        case_ids = save_suggested_cases(actor, get_automation_by_id(actor, id))
        return Response(AddedCases(case_ids), 201)
