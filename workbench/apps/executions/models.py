"""Live executions, and the journal of their effects."""

import uuid
from typing import Any

from django.db import models

from workbench.apps.accounts.models import ApiKey, User
from workbench.apps.projects.models import Automation, Project
from workbench.apps.releases.models import Release
from workbench.apps.runs.inputs import opened
from workbench.core.language.codec import from_json, unpack
from workbench.core.language.values import Context
from workbench.core.model.observation import Entry, Observation
from workbench.infra.fields import AnyText, PackedField


class Status(models.TextChoices):
    RUNNING = "running"
    WAITING = "waiting"  # for a person
    STALLED = "stalled"  # its process died between two effects, so it can go on
    COMPLETED = "completed"
    FAILED = "failed"  # as the rules decided, or an action did
    ERROR = "error"  # an effect could not be had
    INTERRUPTED = "interrupted"  # its process died inside an effect
    CANCELLED = "cancelled"
    TIMED_OUT = "timed-out"  # nobody answered a human step in time
    ERASED = "erased"  # only that it took place is left


OPEN = (Status.RUNNING, Status.WAITING, Status.STALLED)
DECIDED = (Status.COMPLETED, Status.FAILED)
_UNDECIDED = {
    Status.RUNNING: "It is still running",
    Status.WAITING: "It is waiting for a person",
    Status.STALLED: "It has stalled",
    Status.ERROR: "It stopped with an error",
    Status.INTERRUPTED: "It was interrupted",
    Status.CANCELLED: "It was cancelled",
    Status.TIMED_OUT: "Nobody answered it in time",
    Status.ERASED: "It has been erased",
}
LONGEST_REFERENCE = 255
_ENTRY: Any = Entry  # to a type checker, a union is not a class


class Execution(models.Model):
    """One real run of a released rule set. Tests never make one."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="executions", db_index=False)
    automation = models.ForeignKey(
        Automation, models.CASCADE, related_name="executions", db_index=False
    )
    release = models.ForeignKey(Release, models.RESTRICT, related_name="executions")
    environment = AnyText()
    status = models.CharField(max_length=16, choices=Status, default=Status.RUNNING.value)
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    key = models.ForeignKey(ApiKey, models.PROTECT, null=True, related_name="+")
    idempotency_key = models.CharField(max_length=255, blank=True)
    position = models.PositiveIntegerField(default=0, help_text="Among those of one request.")
    reference = models.CharField(
        max_length=LONGEST_REFERENCE, null=True, help_text="The caller's own text, to find it by."
    )
    input_text = models.TextField(default="{}", help_text="JSON, as the caller gave it.")
    sealed_inputs = models.BinaryField(null=True, help_text="With its secrets, until it is over.")
    sealed_digest = models.BinaryField(null=True, help_text="Of the inputs, if any is secret.")
    as_of = models.DateTimeField(help_text="Its one reading of the clock.")
    # All that happened if it is completed or failed; otherwise as far as it got.
    observed = PackedField[Observation | None](Observation, blank=True)
    message = AnyText(blank=True, help_text="Why it stopped, if the rules did not end it.")
    waiting_step = models.PositiveIntegerField(null=True, help_text="Its place in the journal.")
    waiting_name = AnyText(blank=True)
    waiting_prompt = AnyText(blank=True)
    claims = models.PositiveIntegerField(default=1, help_text="Only the newest claim may write.")
    due_at = models.DateTimeField(
        null=True, help_text="When that claim lapses unless renewed, or its human step times out."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)
    erased_by = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        help_text="Null: the retention period, if it is erased.",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["automation", "idempotency_key", "position"],
                condition=~models.Q(idempotency_key=""),
                name="one_execution_per_key",
            )
        ]
        indexes = [
            models.Index(fields=["project", "-created_at"], name="executions_of_project"),
            models.Index(fields=["automation", "-created_at"], name="executions_of_automation"),
            models.Index(fields=["status", "due_at"], name="executions_by_status"),
            models.Index(
                fields=["project", "reference", "-created_at"],
                condition=models.Q(reference__isnull=False),
                name="executions_by_reference",
            ),
        ]

    @property
    def path(self) -> str:
        return f"/executions/{self.id}"

    @property
    def name(self) -> str:
        """What its release calls the rule set."""
        row = self.automation
        return row.name_at(self.release.revision.number) if row.names else str(row.name)

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_erased(self) -> bool:
        return self.status == Status.ERASED

    @property
    def why_undecided(self) -> str | None:
        """Why the rules came to no end in it, if they did not."""
        return _UNDECIDED.get(Status(self.status))

    @property
    def input(self) -> Context:
        """With its secrets masked, like all else that is stored."""
        given: Context = from_json(self.input_text)
        return given

    def real_input(self) -> Context:
        """To go on with, while it is open. Raises CannotRun."""
        sealed = self.sealed_inputs
        given: Context = from_json(opened(self.project_id, sealed)) if sealed else self.input
        return given

    @property
    def errors(self) -> list[str]:
        if self.message:
            return [self.message]
        return self.observed.errors if self.observed else []


class Effect(models.Model):
    """A line of the journal. It is committed before the effect, and answered after it."""

    execution = models.ForeignKey(Execution, models.CASCADE, related_name="effects", db_index=False)
    step = models.PositiveIntegerField(help_text="The first is 1.")
    name = AnyText(help_text="The action, the key of an ai clause, or the human step.")
    inputs = PackedField(Context, default="{}")
    answer = PackedField[Entry | None](_ENTRY, blank=True)
    sealed_answer = models.BinaryField(null=True, help_text="With its secrets, until the end.")
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["execution", "step"], name="each_step_once")]

    def real_answer(self) -> Entry | None:
        if not self.sealed_answer:
            return self.answer
        entry: Entry = unpack(opened(self.execution.project_id, self.sealed_answer), _ENTRY)
        return entry
