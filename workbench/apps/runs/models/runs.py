"""A test run, and each automation's share of it."""

import uuid

import msgspec
from django.db import models

from workbench.apps.accounts.fields import AnyText
from workbench.apps.accounts.models import User
from workbench.apps.projects.models import Automation, Project, Revision
from workbench.apps.runs.request import RunRequest
from workbench.core.language.codec import unpack
from workbench.core.model.observation import Usage
from workbench.core.model.results import Counts, RunStatus, Verdict
from workbench.core.testing.selection import Selection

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
    flaky = models.PositiveIntegerField(default=0)
    warned = models.PositiveIntegerField(default=0)

    class Meta:
        abstract = True

    @property
    def done(self) -> int:
        return sum(getattr(self, verdict.value) for verdict in Verdict)

    @property
    def counts(self) -> Counts:
        return Counts(total=self.done, **{v.value: getattr(self, v.value) for v in Verdict})

    @property
    def all_passed(self) -> bool:
        return 0 < self.planned == self.passed == self.done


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
    environment = AnyText()
    packed_request = models.TextField()
    release = models.PositiveIntegerField(null=True, help_text="Its number. Null: the draft.")
    is_full = models.BooleanField(help_text="No filter left a case out.")
    judge = models.PositiveSmallIntegerField(default=JUDGE, help_text="The edition that judged it.")
    status = models.CharField(max_length=16, default=RunStatus.QUEUED.value, db_index=True)
    stop = models.CharField(max_length=16, choices=Stop, blank=True)
    message = AnyText(blank=True, help_text="Why it was interrupted.")
    packed_usage = models.TextField(blank=True, default="")
    identity_until = models.DateTimeField(null=True, help_text="Null: it needs no identity.")
    identity_lapse = AnyText(blank=True, default="", help_text="Why the identity is gone for good.")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["project", "-created_at"], name="run_newest_first")]

    @property
    def request(self) -> RunRequest:
        return msgspec.json.decode(self.packed_request, type=RunRequest)

    @property
    def usage(self) -> Usage | None:
        return unpack(self.packed_usage, Usage) if self.packed_usage else None

    @property
    def selection(self) -> Selection:
        return self.request.selection

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def green(self) -> bool:
        return self.status == RunStatus.FINISHED and self.all_passed

    @property
    def is_laxly_judged(self) -> bool:
        """Its failures stand, but a case that passed in it might not pass now."""
        return bool(self.judge < JUDGE)

    @property
    def path(self) -> str:
        return f"/runs/{self.id}"


class Target(Tally):
    """One automation's share of a run, with the hash of the content that ran."""

    run = models.ForeignKey(TestRun, models.CASCADE, related_name="targets")
    automation = models.ForeignKey(Automation, models.CASCADE, related_name="targets")
    content_hash = models.CharField(max_length=80)
    connections_hash = models.CharField(max_length=80, blank=True)

    @property
    def green(self) -> bool:
        return self.run.status == RunStatus.FINISHED and self.all_passed

    def vouches_for(self, automation: Automation) -> bool:
        """Whether what ran, and the connections that it ran on, are still what is there."""
        ran = (self.content_hash, self.connections_hash)
        return ran == (automation.content_hash, automation.connections_hash)

    @property
    def is_stale(self) -> bool:
        return not self.vouches_for(self.automation)
