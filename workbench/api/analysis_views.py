"""Verify, mutation, generated cases and safety."""

from datetime import datetime
from typing import Any
from uuid import UUID

from msgspec.structs import asdict

from workbench.api.views import ApiView, operation
from workbench.api.wire import Wire
from workbench.apps.analyses import models
from workbench.apps.analyses.kinds import AnalysisKind
from workbench.apps.analyses.queries import report_of
from workbench.apps.analyses.services.cancel_analysis import cancel_analysis
from workbench.apps.analyses.services.save_counterexample import save_counterexample
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.projects.models import Automation
from workbench.apps.runs.queries.runs import wait_for
from workbench.apps.suggestions.models import Suggestion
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
        return cls.copy_of(
            row, automation=row.automation.name, stale=row.is_stale, started_at=row.created_at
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


class VerifyView(ApiView):
    @operation("verify", answer=Verification)
    def get(self, automation: Automation) -> models.Report:
        """Waits, then answers as `casewright verify` does. 409 if it was not decided."""
        row = start_analysis(self.actor, automation, AnalysisKind.VERIFY)
        wait_for(row, _PATIENCE)
        return report_of(row)


class AnalysesView(ApiView):
    @operation("startAnalysis", status=202)
    def post(self, automation: Automation, body: NewAnalysis) -> Analysis:
        """Analyse the draft. Asking again meanwhile gives the same analysis."""
        return Analysis.of(start_analysis(self.actor, automation, **asdict(body)))


class AnalysisView(ApiView):
    @operation("getAnalysis")
    def get(self, row: models.Analysis) -> Analysis:
        """Its progress, and at last its report."""
        return Analysis.of(row)


class CancelAnalysisView(ApiView):
    @operation("cancelAnalysis")
    def post(self, row: models.Analysis) -> Analysis:
        """End it. One that has ended stays as it is."""
        return Analysis.of(cancel_analysis(self.actor, row))


class CounterexamplesView(ApiView):
    @operation("saveCounterexample", status=201)
    def post(self, row: models.Analysis, body: WantedCounterexample) -> AddedCases:
        """Save a broken check's input as a case, in tests/counterexamples.yaml."""
        return AddedCases([save_counterexample(self.actor, row, body.check, body.automation)])


class SuggestedCaseView(ApiView):
    @operation("saveGeneratedCase", status=201)
    def post(self, suggestion: Suggestion) -> AddedCases:
        """Save one generated case, in tests/generated.yaml."""
        return AddedCases([save_suggested_case(self.actor, suggestion)])


class GeneratedCasesView(ApiView):
    @operation("saveGeneratedCases", status=201)
    def post(self, automation: Automation) -> AddedCases:
        """Save all the generated cases that are waiting."""
        return AddedCases(save_suggested_cases(self.actor, automation))
