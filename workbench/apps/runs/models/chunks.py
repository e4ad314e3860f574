"""The pieces of a run that workers lease, and whether any worker is alive."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from workbench.apps.runs.models.runs import Target, TestRun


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
    packed = models.TextField()


class Pulse(models.Model):
    """One row: when a worker last swept."""

    seen_at = models.DateTimeField()

    @classmethod
    def beat(cls) -> None:
        cls.objects.update_or_create(pk=1, defaults={"seen_at": timezone.now()})

    @classmethod
    def is_recent(cls) -> bool:
        return cls.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=30)).exists()
