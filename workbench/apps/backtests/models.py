"""Datasets in their pieces, and back-tests in their parts."""

import uuid

from django.db import models

from workbench.apps.accounts.models import User
from workbench.apps.projects.models import Automation, Project, Revision
from workbench.apps.releases.models import Release
from workbench.apps.runs.models import ACTIVE
from workbench.core.backtest.question import Question
from workbench.core.datasets.records import Layout
from workbench.infra.fields import AnyText, PackedField


class DatasetState(models.TextChoices):
    ARRIVING = "arriving"
    READY = "ready"
    GOING = "going"


class Dataset(models.Model):
    """An uploaded file of rows. It never changes, and is no part of the project's files."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    name = AnyText(help_text="The file's.")
    size = models.PositiveBigIntegerField(help_text="The file's, in bytes.")
    rows = models.PositiveIntegerField()
    layout = PackedField(Layout)
    state = models.CharField(
        max_length=8, choices=DatasetState, default=DatasetState.ARRIVING.value
    )
    due_at = models.DateTimeField(null=True, help_text="When one that is not ready is swept away.")
    uploaded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


class StoredPiece(models.Model):
    """Some rows of a dataset, as they were read from its file."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="pieces", db_index=False)
    number = models.PositiveIntegerField(help_text="The first is 0.")
    data = models.BinaryField(help_text="Compressed.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dataset", "number"], name="each_piece_once")
        ]


class BacktestStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    INTERRUPTED = "interrupted"
    CANCELLED = "cancelled"


class Backtest(models.Model):
    """One rule set in two revisions, over a dataset or, with none, over its live executions."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="backtests")
    automation = models.ForeignKey(Automation, models.CASCADE, related_name="backtests")
    revision = models.ForeignKey(Revision, models.RESTRICT, related_name="+")
    content_hash = models.CharField(max_length=80)
    against_revision = models.ForeignKey(Revision, models.RESTRICT, related_name="+")
    against_release = models.ForeignKey(Release, models.CASCADE, null=True, related_name="+")
    against_hash = models.CharField(max_length=80)
    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, related_name="backtests")
    environment = AnyText(blank=True, help_text="The one whose live executions it takes, or all.")
    question = PackedField(Question)
    basis = models.CharField(max_length=64, help_text="A digest of all that its figures rest on.")
    status = models.CharField(
        max_length=16, choices=BacktestStatus, default=BacktestStatus.QUEUED.value, db_index=True
    )
    message = AnyText(blank=True, help_text="Why it did not finish.")
    total = models.PositiveIntegerField(help_text="Rows.")
    done = models.PositiveIntegerField(default=0)
    # Whoever shows them asks `figures_of`, which knows what the reader may see.
    figures = models.BinaryField(null=True, help_text="Compressed, and only once it has finished.")
    warnings = models.JSONField(default=list, help_text="To be shown with the figures.")
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    by_ai = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)
    chosen_at = models.DateTimeField(null=True, help_text="When a person last asked for it.")
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["automation", "basis"], name="backtests_by_basis")]

    @property
    def path(self) -> str:
        return f"/backtests/{self.id}"

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def is_finished(self) -> bool:
        return self.status == BacktestStatus.FINISHED

    @property
    def against(self) -> str:
        if self.against_release:
            return f"release {self.against_release.number}"
        return f"revision {self.against_revision.number}"

    @property
    def against_argument(self) -> str:
        """`against` as a request spells it: `release:N` or `revision:N`."""
        return self.against.replace(" ", ":")


class PartState(models.TextChoices):
    WAITING = "waiting"
    QUEUED = "queued"
    LEASED = "leased"
    DONE = "done"


class BacktestPart(models.Model):
    """A back-test's work on one piece, and what came of it. It holds no input and no output."""

    backtest = models.ForeignKey(Backtest, models.CASCADE, related_name="parts", db_index=False)
    number = models.PositiveIntegerField(help_text="Its piece's.")
    executions = models.BinaryField(null=True, help_text="Their ids, if they are its piece.")
    state = models.CharField(max_length=8, choices=PartState, default=PartState.WAITING.value)
    leases = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True)
    figures = models.BinaryField(null=True, help_text="Compressed.")
    notes = models.BinaryField(null=True, help_text="Compressed. Which figures each row is in.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["backtest", "number"], name="each_part_once")
        ]
        indexes = [models.Index(fields=["backtest", "state", "number"], name="parts_by_state")]
