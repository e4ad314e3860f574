"""Analyses: the jobs that verify, mutate, generate cases and check safety, with their reports."""

from functools import cached_property
from typing import Any

import msgspec
from django.db import models

from workbench.apps.accounts.models import User
from workbench.apps.analyses.basis import basis_of, seals_in
from workbench.apps.analyses.kinds import AnalysisKind, AnalysisStatus
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.runs.models import Job
from workbench.core.analysis.reports import GeneratedCase, Mutation, Safety, Verification
from workbench.infra.fields import AnyText, PackedField

Report = Verification | Mutation | Safety | list[GeneratedCase]

_SHAPES: dict[AnalysisKind, Any] = {
    AnalysisKind.VERIFY: Verification,
    AnalysisKind.MUTATE: Mutation,
    AnalysisKind.GENERATE: list[GeneratedCase],
    AnalysisKind.SAFETY: Safety,
}


class Break(msgspec.Struct, frozen=True):
    """A broken check, with the seal that its automation had."""

    automation: str
    seal: str
    check: str


class Analysis(Job):
    """One analysis of one automation, as it was in one revision."""

    TASK = "analyses.work_on_analysis"
    WHEN_STOPPED = "The worker stopped during this analysis, so nothing is decided. Run it again."

    kind = models.CharField(max_length=16, choices=AnalysisKind)
    status = models.CharField(
        max_length=16, choices=AnalysisStatus, default=AnalysisStatus.QUEUED.value, db_index=True
    )
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    by_ai = models.BooleanField()
    content_hash = models.CharField(max_length=80)
    connections_hash = models.CharField(max_length=80, blank=True)
    basis = models.CharField(max_length=64)
    seals = models.JSONField(default=dict, help_text="Its own, and those of all that it uses.")
    seed = models.PositiveBigIntegerField(null=True, help_text="Only for safety.")
    examples = models.PositiveIntegerField(null=True, help_text="Only for safety.")
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    doing = AnyText(blank=True)
    report = PackedField[Report | None](_SHAPES, by="kind", blank=True)
    # What the gate needs, so that it never opens a report.
    breaks = PackedField(list[Break], default="[]")
    shortfall = AnyText(blank=True, help_text="What is unmet or not decided.")
    errors = models.PositiveIntegerField(null=True, help_text="How many Verify found.")
    suggested = models.PositiveIntegerField(default=0, help_text="Generated cases that were new.")

    class Meta:
        indexes = [
            models.Index(fields=["automation", "kind", "-created_at"], name="analysis_newest_first")
        ]

    @cached_property
    def is_stale(self) -> bool:
        draft, seals = newest_snapshot(self.project), seals_in(self.project)
        return self.basis != basis_of(AnalysisKind(self.kind), self.automation.name, draft, seals)

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        vars(self).pop("is_stale", None)
        super().refresh_from_db(*args, **kwargs)
