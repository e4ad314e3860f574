"""The kinds of analysis, and their statuses."""

from django.db import models

DEFAULT_EXAMPLES = 500


class AnalysisKind(models.TextChoices):
    VERIFY = "verify"
    MUTATE = "mutate"
    GENERATE = "generate"
    SAFETY = "safety"


class AnalysisStatus(models.TextChoices):
    """An analysis's status. A job's, and two more ways to end without a report."""

    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    ERROR = "error"
    INTERRUPTED = "interrupted"
    CANCELLED = "cancelled"
    NOT_DECIDED = "not-decided"
