"""Suggested tests, who has seen them, and the jobs that ask a model for more."""

import uuid

from django.db import models

from workbench.apps.accounts.models import User
from workbench.apps.projects.models import Project
from workbench.apps.runs.models import Job, WithInputs
from workbench.core.language.values import Context
from workbench.core.model.definitions import Kind
from workbench.infra.fields import AnyText, PackedField

AI = "ai"
SOLVER = "solver"
KINDS = {
    "action-type": Kind.ACTION,
    "tool": Kind.ACTION,
    "action": Kind.ACTION,
    "ruleset": Kind.RULESET,
    "assistant": Kind.ASSISTANT,
}


class Suggestion(WithInputs):
    """Inputs that are worth a try. Nothing ran, so it has nothing of a run.

    It names its item, with no foreign key, so it outlives the item.
    """

    status = "suggested"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="suggestions", db_index=False)
    author = AnyText(help_text='"ai", or else its real source.')
    by_ai = models.BooleanField(help_text="A user can be named ai too.")
    user = models.ForeignKey(User, models.PROTECT, related_name="+", help_text="On whose behalf.")
    type = models.CharField(max_length=16)
    name = AnyText()
    reason = AnyText(blank=True)
    # As it would stand in a file of cases.
    case = PackedField[Context | None](
        Context, blank=True, default="", help_text="A whole case, if generated."
    )
    fingerprint = models.CharField(max_length=64, blank=True, default="")
    saved_as = AnyText(blank=True, default="", help_text="The id of the case that it became.")
    created_at = models.DateTimeField(auto_now_add=True)
    dismissed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["project", "-created_at"], name="suggestion_newest_first")]

    @property
    def kind(self) -> Kind:
        return KINDS[self.type]


class Sighting(models.Model):
    """This user has had this suggestion before their eyes."""

    suggestion = models.ForeignKey(Suggestion, models.CASCADE, related_name="sightings")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["suggestion", "user"], name="seen_once")]


class Asking(Job):
    """One press of "Suggest tests"."""

    TASK = "suggestions.work_on_asking"

    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    count = models.PositiveIntegerField(default=0, help_text="How many suggestions it gave.")
    dismissed_at = models.DateTimeField(null=True)
