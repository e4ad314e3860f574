"""Test runs with their chunks and results, the base of all jobs, and action runs and chats."""

import uuid
from datetime import timedelta
from decimal import Decimal
from typing import Any, ClassVar

from django.db import models
from django.utils import timezone

from workbench.apps.accounts.models import User
from workbench.apps.projects.models import Automation, Project, Revision
from workbench.apps.projects.snapshots import Snapshot, snapshot_of
from workbench.apps.runs.request import RunRequest
from workbench.core.language.codec import from_json
from workbench.core.model.cases import Case
from workbench.core.model.observation import Observation, Usage
from workbench.core.model.results import CaseResult, Counts, RunStatus, SuiteRate, Verdict
from workbench.core.testing.selection import Selection
from workbench.infra.fields import AnyText, PackedField

# A job and an analysis have these two statuses as well.
ACTIVE = (RunStatus.QUEUED, RunStatus.RUNNING)
# Raise it in a release that fails cases which the last one passed. 0.1.0 had the first.
JUDGE = 2


class Tally(models.Model):
    """How many cases are owed, and how many have each verdict so far."""

    planned = models.PositiveIntegerField(default=0)
    passed = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    error = models.PositiveIntegerField(default=0)
    soft = models.PositiveIntegerField(default=0)
    incomplete = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0)
    # Not verdicts: these cases are counted above too.
    scripted = models.PositiveIntegerField(default=0)
    replayed = models.PositiveIntegerField(default=0)
    flaky = models.PositiveIntegerField(default=0)
    warned = models.PositiveIntegerField(default=0)
    # Both are set as the run finishes.
    tolerated = models.PositiveIntegerField(default=0, help_text="Failed, and a rate accepts them.")
    rates = PackedField[tuple[SuiteRate, ...] | None](tuple[SuiteRate, ...], blank=True, default="")

    class Meta:
        abstract = True

    @property
    def done(self) -> int:
        return sum(getattr(self, verdict.value) for verdict in Verdict)

    @property
    def counts(self) -> Counts:
        return Counts(total=self.done, **{v.value: getattr(self, v.value) for v in Verdict})

    @property
    def is_good(self) -> bool:
        """Whether every case that is owed has passed, or a pass rate accepts its failure."""
        return self.planned == self.done and self.counts.is_green_with(self.tolerated)

    @property
    def has_failed(self) -> bool:
        return bool(self.failed > self.tolerated)

    @property
    def accepted_rates(self) -> list[SuiteRate]:
        return [each for each in self.rates or () if each.accepted]


class Stop(models.TextChoices):
    """Why the cases that have not started yet are to be skipped."""

    CANCELLED = "cancelled"
    FAIL_FAST = "fail-fast"


class TestRun(Tally):
    __test__ = False  # pytest would take it for a test by its name

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs", db_index=False)
    automation = models.ForeignKey(
        Automation, models.CASCADE, null=True, related_name="+", help_text="Null: all of them."
    )
    revision = models.ForeignKey(Revision, models.RESTRICT, related_name="+")
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    by_ai = models.BooleanField(default=False)
    by_key = models.BooleanField(default=False, help_text="A program started it, as CI does.")
    environment = AnyText()
    request = PackedField(RunRequest)
    release = models.PositiveIntegerField(null=True, help_text="Its number. Null: the draft.")
    is_full = models.BooleanField(help_text="No filter left a case out.")
    is_comparison = models.BooleanField(
        default=False, help_text="Of an assistant's variants, so it says nothing of the draft."
    )
    judge = models.PositiveSmallIntegerField(default=JUDGE, help_text="The edition that judged it.")
    status = models.CharField(max_length=16, default=RunStatus.QUEUED.value, db_index=True)
    stop = models.CharField(max_length=16, choices=Stop, blank=True)
    message = AnyText(blank=True, help_text="Why it was interrupted.")
    usage = PackedField[Usage | None](Usage, blank=True, default="")
    identity_until = models.DateTimeField(null=True, help_text="Null: it needs no identity.")
    identity_lapse = AnyText(blank=True, default="", help_text="Why the identity is gone for good.")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["project", "-created_at"], name="run_newest_first")]

    @property
    def selection(self) -> Selection:
        return self.request.selection

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def green(self) -> bool:
        return self.status == RunStatus.FINISHED and self.is_good and not self.is_comparison

    @property
    def is_laxly_judged(self) -> bool:
        """Its failures stand, but a case that passed in it might not pass now."""
        return bool(self.judge < JUDGE)

    @property
    def path(self) -> str:
        return f"/runs/{self.id}"


class Target(Tally):
    """One automation's share of a run, with the hash of the content that ran.

    A comparison has one for each round of each variant, so every try is a result of its own.
    """

    run = models.ForeignKey(TestRun, models.CASCADE, related_name="targets")
    automation = models.ForeignKey(Automation, models.CASCADE, related_name="targets")
    content_hash = models.CharField(max_length=80)
    connections_hash = models.CharField(max_length=80, blank=True)
    is_replay = models.BooleanField(
        default=False, help_text="Recordings stood in for its models, so no gate goes by it."
    )
    variant = AnyText(blank=True, default="", help_text="Blank unless the run is a comparison.")
    min_pass_rates = PackedField[dict[str, dict[str, Decimal]] | None](
        dict[str, dict[str, Decimal]], blank=True, default=""
    )

    @property
    def green(self) -> bool:
        return self.run.status == RunStatus.FINISHED and self.is_good

    @property
    def name(self) -> str:
        """What its run's files call the automation."""
        row = self.automation
        return row.name_at(self.run.revision.number) if row.names else str(row.name)

    def snapshot(self, revision: Revision) -> Snapshot:
        """Its run's revision, as its cases see it."""
        return snapshot_of(revision).with_variant(self.name, self.variant)

    def vouches_for(self, automation: Automation) -> bool:
        """Whether what ran, and the connections that it ran on, are still what is there."""
        ran = (self.content_hash, self.connections_hash)
        return ran == (automation.content_hash, automation.connections_hash)

    @property
    def is_stale(self) -> bool:
        return not self.vouches_for(self.automation)


class Chunk(models.Model):
    """A piece of a run that one worker leases. The first plans the run; the others hold cases."""

    PLAN = 0

    class State(models.TextChoices):
        WAITING = "waiting"
        QUEUED = "queued"
        LEASED = "leased"
        DONE = "done"

    class Nature(models.TextChoices):
        QUICK = "quick"
        # Its cases wait on something outside. A run has one such chunk under way at a time.
        WAITS = "waits"
        # They may also change something there, so it is never leased a second time.
        ACTS = "acts"

    run = models.ForeignKey(TestRun, models.CASCADE, related_name="chunks", db_index=False)
    number = models.PositiveIntegerField()
    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    due_at = models.DateTimeField(null=True, help_text="When a queue entry or a lease is given up.")
    leases = models.PositiveIntegerField(default=0, help_text="Only the latest one may commit.")
    nature = models.CharField(max_length=8, choices=Nature, default=Nature.QUICK)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_chunk_each")]
        indexes = [models.Index(fields=["run", "state", "number"], name="chunk_by_state")]


class ChunkCases(models.Model):
    """A chunk's cases, apart from the row that every lease rewrites."""

    chunk = models.OneToOneField(Chunk, models.CASCADE, primary_key=True, related_name="cases")
    target = models.ForeignKey(Target, models.CASCADE, related_name="+")
    first_position = models.PositiveIntegerField()
    cases = PackedField(tuple[Case, ...], db_column="packed")


class Pulse(models.Model):
    """One row: when a worker last swept."""

    seen_at = models.DateTimeField()

    @classmethod
    def beat(cls) -> None:
        cls.objects.update_or_create(pk=1, defaults={"seen_at": timezone.now()})

    @classmethod
    def is_recent(cls) -> bool:
        return cls.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=30)).exists()


# The order in which results are listed. Rows store their place in it, so it must not change.
WORST_FIRST = (
    Verdict.ERROR,
    Verdict.FAILED,
    Verdict.INCOMPLETE,
    Verdict.SOFT,
    Verdict.SKIPPED,
    Verdict.PASSED,
)


class Result(models.Model):
    """The summary of one case in one run."""

    run = models.ForeignKey(TestRun, models.CASCADE, related_name="results")
    target = models.ForeignKey(Target, models.CASCADE, related_name="results", db_index=False)
    automation = models.ForeignKey(Automation, models.CASCADE, related_name="+", db_index=False)
    case_id = AnyText()
    repeat = models.PositiveIntegerField(default=0, help_text="0: the verdict over all repeats.")
    position = models.PositiveIntegerField(help_text="The case's number in the run, from 1.")
    suite = AnyText()
    file = AnyText()
    line = models.PositiveIntegerField()
    verdict = models.CharField(max_length=16)
    rank = models.PositiveSmallIntegerField(help_text="The verdict's place, worst first.")
    message = AnyText(blank=True)
    warning = AnyText(blank=True, default="", help_text="The first, so that a list can show it.")
    scripted = models.BooleanField(default=False)
    replayed = models.BooleanField(default=False)
    times = models.PositiveIntegerField(default=1, help_text="How often it was repeated.")
    passes = models.PositiveIntegerField(default=0, help_text="How many of those passed.")

    class Meta:
        constraints = [
            # A target is one automation in one run. This order also finds a case's latest result.
            models.UniqueConstraint(
                fields=["automation", "case_id", "target", "repeat"], name="one_result_each"
            )
        ]
        indexes = [
            models.Index(fields=["run", "position"], name="result_in_order"),
            models.Index(fields=["run", "rank", "position"], name="result_worst_first"),
        ]

    @property
    def is_flaky(self) -> bool:
        return 0 < self.passes < self.times

    @property
    def is_of_blank_file(self) -> bool:
        """It stands for a file with no case in it, so the workbench has no case to open."""
        return self.file.endswith(f"/tests/{self.case_id}")

    @property
    def path(self) -> str:
        return f"/runs/{self.run_id}/results/{self.position}"


class ResultDetail(models.Model):
    """The heavy part of a result: its rows and its observation."""

    result = models.OneToOneField(Result, models.CASCADE, primary_key=True, related_name="detail")
    case_result = PackedField(CaseResult, db_column="packed")


class JobStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    ERROR = "error"
    INTERRUPTED = "interrupted"


class Job(models.Model):
    """One piece of work that reaches the outside world, and so is started at most once."""

    TASK: ClassVar[str]
    WHEN_STOPPED: ClassVar[str] = (
        "The worker stopped while this was under way, so it may or may not have had its effect. "
        "It was not repeated. Check before you run it again."
    )

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    automation = models.ForeignKey(Automation, models.CASCADE, related_name="+")
    revision = models.ForeignKey(Revision, models.RESTRICT, related_name="+")
    environment = AnyText()
    status = models.CharField(
        max_length=16, choices=JobStatus, default=JobStatus.QUEUED.value, db_index=True
    )
    message = AnyText(blank=True, help_text="Why it did not finish.")
    due_at = models.DateTimeField(null=True, help_text="When its worker is given up for dead.")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE


class WithInputs(models.Model):
    inputs_json = models.TextField()

    class Meta:
        abstract = True

    @property
    def inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = from_json(self.inputs_json)
        return inputs


class ActionRun(Job, WithInputs):
    """One try by a person: of an action, or of a suggested rule set in the sandbox."""

    TASK = "runs.work_on_action"

    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    dry = models.BooleanField()
    content_hash = models.CharField(max_length=80)
    rehearsal = models.CharField(
        max_length=64, blank=True, help_text="A digest of what a dry run has to have in common."
    )
    # Not a foreign key: suggestions know of runs, and not the other way round.
    suggestion_id = models.UUIDField(null=True, db_index=True)
    observed = PackedField[Observation | None](
        Observation, blank=True, db_column="packed_observation"
    )
    sealed_inputs = models.BinaryField(null=True, help_text="With its secrets, until it is over.")
    sealed_digest = models.BinaryField(null=True, help_text="Of the inputs, if any is secret.")

    class Meta:
        indexes = [models.Index(fields=["project", "-created_at"], name="action_run_newest_first")]

    @property
    def succeeded(self) -> bool:
        observed = self.observed
        return self.status == JobStatus.FINISHED and observed is not None and not observed.errors


class Chat(models.Model):
    """A conversation with one revision of an assistant."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    automation = models.ForeignKey(Automation, models.CASCADE, related_name="+")
    revision = models.ForeignKey(Revision, models.RESTRICT, related_name="+")
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    by_ai = models.BooleanField()
    environment = AnyText()
    content_hash = models.CharField(max_length=80)
    suggestion_id = models.UUIDField(null=True, db_index=True)
    case = PackedField(Case, help_text="Its one step has every turn's actor and context.")
    busy_until = models.DateTimeField(null=True, help_text="A turn is being taken.")
    created_at = models.DateTimeField(auto_now_add=True)


class ChatTurn(models.Model):
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="turns", db_index=False)
    number = models.PositiveIntegerField()
    packed = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "number"], name="one_turn_each")]
