"""Versions, releases, promotions, reviews and comments."""

import uuid

from django.db import models

from workbench.apps.accounts.models import User
from workbench.apps.projects.models import Automation, Project, Revision
from workbench.apps.runs.models import TestRun
from workbench.core.model.results import SuiteRate
from workbench.infra.fields import AnyText


class Version(models.Model):
    """One automation, frozen as it was when it passed the gate."""

    automation = models.ForeignKey(Automation, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    revision = models.ForeignKey(Revision, models.RESTRICT, related_name="+")
    content_hash = models.CharField(max_length=80)
    connections_hash = models.CharField(max_length=80, blank=True)
    certifying_run = models.ForeignKey(
        TestRun, models.RESTRICT, null=True, related_name="+", help_text="Null: none was green."
    )
    published_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    red = AnyText(blank=True, default="", help_text="What was failing, as it was confirmed.")
    red_confirmed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    note = AnyText(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["automation", "number"], name="one_version_per_number")
        ]

    @property
    def name(self) -> str:
        """What its own files call the automation."""
        row = self.automation
        return row.name_at(self.revision.number) if row.names else str(row.name)

    @property
    def accepted_rates(self) -> list[SuiteRate]:
        """Those by which its certifying run was green, although cases failed."""
        rates = self.certifying_run.accepted_rates if self.certifying_run else []
        return [each for each in rates if each.automation == self.name]


class Release(models.Model):
    """A revision of the project in which each automation is at a version, or is left out."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="releases")
    number = models.PositiveIntegerField()
    revision = models.ForeignKey(Revision, models.RESTRICT, related_name="+")
    versions = models.ManyToManyField(Version, related_name="releases")
    left_out = models.JSONField(default=list, help_text="Names. Their files never run from it.")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    note = AnyText(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "number"], name="one_release_per_number")
        ]

    @property
    def red(self) -> list[str]:
        """The automations in it that were published red."""
        return sorted(each.name for each in self.versions.all() if each.red)


class Promotion(models.Model):
    """A release went to an environment. The newest of an environment is what it serves."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="promotions")
    environment = AnyText()
    is_rollback = models.BooleanField(default=False)
    certifying_runs = models.ManyToManyField(TestRun, related_name="+")
    promoted_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True, help_text="When its environment was removed.")


class EnvironmentRule(models.Model):
    """What an environment asks of a release. The row outlives its place in project.yaml."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="environment_rules")
    environment = AnyText()
    require_approval = models.BooleanField(default=False)
    require_green_before = models.BooleanField(default=False)
    is_removed = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "environment"], name="one_rule_each")
        ]


class Review(models.Model):
    """What a reviewer is asked about: an automation's exact content, or a promotion."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="reviews")
    revision = models.ForeignKey(Revision, models.RESTRICT, related_name="+")
    automation = models.ForeignKey(Automation, models.CASCADE, null=True, related_name="reviews")
    content_hash = models.CharField(max_length=80, blank=True)
    connections_hash = models.CharField(max_length=80, blank=True)
    release = models.ForeignKey(Release, models.CASCADE, null=True, related_name="reviews")
    environment = AnyText(blank=True)
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    note = AnyText(blank=True)
    # For a promotion, when it was last asked for.
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def path(self) -> str:
        return f"/reviews/{self.id}"

    @property
    def subject(self) -> str:
        if self.release:
            return f"release {self.release.number} to {self.environment}"
        return str(self.automation)


class Decision(models.Model):
    """A reviewer's yes or no. Of each reviewer's, the newest counts."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="decisions")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    approved = models.BooleanField()
    note = AnyText(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)


class Layer(models.TextChoices):
    """Where a reviewer finds the fault."""

    CASE = "case"
    FIXTURE = "fixture"
    KNOWLEDGE = "knowledge"
    EVIDENCE = "evidence"
    RULES = "rules"
    CONNECTED_SYSTEM = "connected-system", "Connected system"
    RUNTIME = "runtime"


class Comment(models.Model):
    """A reviewer's comment. On one result of a run, or on a review."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="comments")
    run = models.ForeignKey(TestRun, models.CASCADE, null=True, related_name="comments")
    position = models.PositiveIntegerField(null=True, help_text="The result's, in the run.")
    review = models.ForeignKey(Review, models.CASCADE, null=True, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    layer = models.CharField(max_length=20, choices=Layer, blank=True)
    text = AnyText()
    created_at = models.DateTimeField(auto_now_add=True)
