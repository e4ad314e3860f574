import uuid
from typing import ClassVar

from django.db import models

from workbench.apps.accounts.fields import AnyText
from workbench.apps.projects.models import Automation, Project, Revision


class JobStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    ERROR = "error"
    INTERRUPTED = "interrupted"


ACTIVE_JOB = (JobStatus.QUEUED, JobStatus.RUNNING)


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
        return self.status in ACTIVE_JOB
