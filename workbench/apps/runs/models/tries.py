"""What is tried by hand: one run of an action, or a chat."""

import uuid
from functools import cached_property
from typing import Any

from django.db import models

from workbench.apps.accounts.fields import AnyText
from workbench.apps.accounts.models import User
from workbench.apps.projects.models import Automation, Project, Revision
from workbench.apps.runs.models.jobs import Job, JobStatus
from workbench.core.language.codec import from_json, unpack
from workbench.core.model.cases import Case
from workbench.core.model.observation import Observation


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
    packed_observation = models.TextField(blank=True)
    sealed_inputs = models.BinaryField(null=True, help_text="With its secrets, until it is over.")
    sealed_digest = models.BinaryField(null=True, help_text="Of the inputs, if any is secret.")

    class Meta:
        indexes = [models.Index(fields=["project", "-created_at"], name="action_run_newest_first")]

    @cached_property
    def observed(self) -> Observation | None:
        return unpack(self.packed_observation, Observation) if self.packed_observation else None

    @property
    def succeeded(self) -> bool:
        observed = self.observed
        return self.status == JobStatus.FINISHED and observed is not None and not observed.errors

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        vars(self).pop("observed", None)
        super().refresh_from_db(*args, **kwargs)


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
    packed_case = models.TextField(help_text="Its one step has every turn's actor and context.")
    busy_until = models.DateTimeField(null=True, help_text="A turn is being taken.")
    created_at = models.DateTimeField(auto_now_add=True)

    @cached_property
    def case(self) -> Case:
        return unpack(self.packed_case, Case)


class ChatTurn(models.Model):
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="turns", db_index=False)
    number = models.PositiveIntegerField()
    packed = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "number"], name="one_turn_each")]
