"""Imported transcripts, and the jobs that pull them."""

import uuid

from django.db import models

from workbench.apps.accounts.models import User
from workbench.apps.projects.models import Automation, Project
from workbench.apps.runs.models import Job
from workbench.core.assistants.transcripts import Heading, Transcript
from workbench.core.language.values import Value
from workbench.core.model.problems import Problem
from workbench.infra.fields import AnyText, PackedField


class Entry(models.Model):
    """What a list shows of a transcript, and filters by."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=16, help_text="The transcript's id, whatever its source.")
    started_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=16)
    went_wrong = models.BooleanField()
    bot = AnyText(blank=True)
    topics = AnyText(help_text="Each between line breaks.")
    tools = AnyText(help_text="Each between line breaks.")
    length = models.PositiveIntegerField(help_text="Of two copies, the longer one is kept.")
    heading = PackedField(Heading)
    imported_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    imported_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="imported_once")]
        indexes = [models.Index(fields=["project", "-started_at"], name="entry_newest_first")]


class Body(models.Model):
    """The bulk of a transcript, which a list never reads."""

    entry = models.OneToOneField(Entry, models.CASCADE, primary_key=True, related_name="body")
    words = AnyText(help_text="All that was said, case-folded, for searching.")
    transcript = PackedField(Transcript, db_column="packed", help_text="Without its activities.")
    activities = PackedField(list[Value])


class Pull(Job):
    """One fetch from a dataverse connection."""

    TASK = "transcripts.work_on_pull"

    automation = models.ForeignKey(  # type: ignore[assignment]
        Automation, models.CASCADE, null=True, related_name="+", help_text="Null: the project's."
    )
    connection = AnyText()
    since = models.DateTimeField(null=True)
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    added = models.PositiveIntegerField(default=0)
    extended = models.PositiveIntegerField(default=0)
    known = models.PositiveIntegerField(default=0)
    problems = PackedField(tuple[Problem, ...], default="[]")
