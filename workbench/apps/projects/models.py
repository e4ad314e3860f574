import uuid
from collections.abc import Mapping
from pathlib import Path

from django.db import models

from workbench.apps.accounts.models import User
from workbench.apps.accounts.rights import Role
from workbench.core.model.problems import Problem
from workbench.infra.fields import AnyText, PackedField


class Plan(models.TextChoices):
    FREE = "free"
    PRO = "pro"
    TEAM = "team"
    ENTERPRISE = "enterprise"


class Project(models.Model):
    name = models.CharField(max_length=100, unique=True)
    revision = models.PositiveIntegerField(default=0, help_text="The number of the newest.")
    require_tests = models.BooleanField(default=True)
    require_approval = models.BooleanField(default=False)
    require_safety = models.BooleanField(default=False)
    plan = models.CharField(max_length=16, choices=Plan, default=Plan.ENTERPRISE.value)
    folder = AnyText(blank=True, default="", help_text="Where it was uploaded from, if from here.")
    has_code_on_disk = models.BooleanField(
        default=False, help_text="An agent's `path` leads out of the project."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name

    @property
    def root(self) -> Path | None:
        return Path(self.folder) if self.folder else None


class FormerName(models.Model):
    """It still leads to its project. No other gets it, and with it those callers' inputs."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="former_names")
    name = models.CharField(max_length=100, unique=True)


class Member(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)
    group = models.CharField(
        max_length=255, blank=True, default="", help_text="Blank: the role was given by hand."
    )
    lapses_at = models.DateTimeField(
        null=True, help_text="A group's role gives no access after this, until the next sign-in."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_each")]


class GroupRole(models.Model):
    """The role that a group at the OpenID provider has in a project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="group_roles")
    group = models.CharField(max_length=255)
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "group"], name="one_role_per_group")
        ]


class Invitation(models.Model):
    """A link that gives a role to whoever uses it first. Using or revoking it deletes the row."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=16, choices=Role)
    note = AnyText(blank=True, help_text="Whom it is meant for.")
    email = AnyText(blank=True, default="", help_text="Offered to a newcomer as their address.")
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()


class Blob(models.Model):
    """A document's bytes, stored once however many revisions hold them."""

    digest = models.CharField(max_length=64, primary_key=True)
    data = models.BinaryField()


class EvidenceState(models.TextChoices):
    CANDIDATE = "candidate"
    ACTIVE = "active"
    DISABLED = "disabled"
    ARCHIVED = "archived"

    @classmethod
    def active_in(cls, reviews: Mapping[str, Mapping[str, str]]) -> frozenset[str]:
        return frozenset(path for path, review in reviews.items() if review["state"] == cls.ACTIVE)


class Revision(models.Model):
    """The whole draft after one save. It never changes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    by_ai = models.BooleanField(default=False)
    tree = models.ForeignKey(
        Blob, models.PROTECT, related_name="+", help_text="JSON: each path and its blob's digest."
    )
    changed = models.JSONField(help_text="The paths that this save wrote or removed.")
    reviews = models.JSONField(
        default=dict, help_text="Each reviewed evidence file's `state`, and who it is `by`."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "number"], name="one_revision_per_number")
        ]


class AutomationQuerySet(models.QuerySet["Automation"]):
    def present(self) -> "AutomationQuerySet":
        return self.filter(removed_at=None)


class Automation(models.Model):
    """An automation's lasting id, and what the newest revision says of it.

    The row outlives its folder, so that its runs keep their meaning and its id comes back with it.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="automations")
    name = AnyText()
    names = models.JSONField(
        default=list,
        help_text="If a rename touched it: each [revision, name from then on]. Blank: it had none.",
    )
    kind = models.CharField(max_length=16)
    folder = AnyText()
    file = AnyText()
    description = AnyText(blank=True)
    content_hash = models.CharField(max_length=80, blank=True)
    connections_hash = models.CharField(max_length=80, blank=True)
    vocabulary_hash = models.CharField(
        max_length=64,
        blank=True,
        default="",
        help_text="Of the names that its cases were read against.",
    )
    case_count = models.PositiveIntegerField(default=0)
    held_cases = models.PositiveIntegerField(
        default=0, help_text="While problems may hide some cases: how many it had before."
    )
    # Those that keep it from running: in its own files, its cases, or anything it uses.
    problems = PackedField(tuple[Problem, ...], default="[]")
    removed_at = models.DateTimeField(null=True)

    objects = AutomationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"],
                condition=models.Q(removed_at=None),
                name="one_present_per_name",
            )
        ]
        indexes = [models.Index(fields=["project", "name"], name="automation_by_name")]

    def __str__(self) -> str:
        return str(self.name)

    def name_at(self, revision: int) -> str:
        """What that revision's files call it. It is empty if its name was another's then."""
        then = (name for since, name in reversed(self.names) if since <= revision)
        return str(next(then, self.name))

    @property
    def holds_name(self) -> bool:
        """False of a removed one whose name another has taken."""
        return not self.names or bool(self.names[-1][1])

    def has_had(self, name: str) -> bool:
        return name in (self.name, *(each for _, each in self.names))


class Case(models.Model):
    """An index of the draft's cases, for lists and filters. The files are the truth."""

    automation = models.ForeignKey(Automation, models.CASCADE, related_name="cases", db_index=False)
    position = models.PositiveIntegerField()
    case_id = AnyText()
    suite = AnyText()
    file = AnyText()
    line = models.PositiveIntegerField()
    description = AnyText(blank=True)
    tags = PackedField(tuple[str, ...], default="[]")
    scripted = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["automation", "position"], name="case_in_order"),
            models.Index(fields=["automation", "case_id"], name="case_by_id"),
            models.Index(fields=["automation", "file"], name="case_by_file"),
        ]


class Mock(models.Model):
    """An index of what each case mocks. It names its case, so that both are replaced in bulk."""

    automation = models.ForeignKey(Automation, models.CASCADE, related_name="mocks")
    case_id = AnyText()
    kind = models.CharField(max_length=16)
    target = AnyText()


class Mark(models.Model):
    """An AI changed this path, and from that revision on nobody had accepted the change.

    The row outlives its acceptance: a run may have pinned a revision from in between.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="marks")
    path = AnyText()
    author = models.ForeignKey(User, models.PROTECT, related_name="+", help_text="The AI's user.")
    since = models.PositiveIntegerField(help_text="The first revision that it covers.")
    base_digest = models.CharField(max_length=64, blank=True, help_text="Blank: there was no file.")
    accepted_in = models.PositiveIntegerField(null=True, help_text="The last that it covers.")
    accepted_digest = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)


class MarkedContent(models.Model):
    """Bytes that were marked and never accepted. They bring their mark to wherever they go."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="marked_contents")
    digest = models.CharField(max_length=64)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="marked_once")]


class Secret(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="secrets")
    name = models.CharField(max_length=100)
    sealed = models.BinaryField()
    updated_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_secret_per_name")
        ]
