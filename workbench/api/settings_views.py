"""A project's settings (its gate, plan and environments' rules), its secrets and its audit log.

Secrets and the audit log are for owners. No route gives a secret's value back.
"""

from datetime import datetime

from drf_spectacular.utils import OpenApiParameter
from msgspec.structs import asdict

from workbench.api.views import ApiView, Page, operation
from workbench.api.wire import Given, Wire
from workbench.apps.accounts import models
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.operations.services.delete_project import delete_project
from workbench.apps.projects.audit_log import AREAS, Via, in_words, list_entries
from workbench.apps.projects.erasure import Erasure
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.projects.models import Project
from workbench.apps.projects.services.group_roles import list_group_roles, set_group_roles
from workbench.apps.projects.services.rename_project import rename_project
from workbench.apps.projects.services.secrets import list_secrets, remove_secret, set_secret
from workbench.apps.projects.services.set_plan import may_set_plan, set_plan
from workbench.apps.releases.queries import environment_rules
from workbench.apps.releases.services.set_gate import set_environment_rule, set_gate


class PromotionRule(Wire, frozen=True):
    """What an environment asks of a release."""

    require_approval: bool | None = None
    require_green_before: bool | None = None


class ProjectSettings(Wire, frozen=True):
    """A project with its gate and plan. `environments` is empty for a key that is limited to one
    automation."""

    name: str
    revision: int
    created_at: datetime
    updated_at: datetime
    require_tests: bool
    require_approval: bool
    require_safety: bool
    plan: str
    environments: dict[str, PromotionRule]

    @classmethod
    def of(cls, actor: Actor, row: Project) -> "ProjectSettings":
        rules = [] if actor.scope else environment_rules(actor, row)
        environments = {rule.environment: PromotionRule.copy_of(rule) for rule in rules}
        return cls.copy_of(row, environments=environments)


class ProjectChange(Wire, frozen=True):
    """A change to a project's settings. What is left out stays as it is."""

    name: Given | None = None
    require_tests: bool | None = None
    require_approval: bool | None = None
    require_safety: bool | None = None
    plan: str | None = None
    environments: dict[Given, PromotionRule] = {}


class Confirmation(Wire, frozen=True):
    confirm: str = ""


class ProjectView(ApiView):
    @operation("getProject")
    def get(self, project: Project) -> ProjectSettings:
        """One project."""
        return ProjectSettings.of(self.actor, project)

    @operation("deleteProject")
    def delete(self, project: Project, body: Confirmation) -> Erasure:
        """An owner deletes it, with all that it holds. The body is `{"confirm": its name}`."""
        return delete_project(self.actor, project, body.confirm)

    @operation("changeProject")
    def patch(self, project: Project, body: ProjectChange) -> ProjectSettings:
        """An owner changes the gate or the name, and the server's admin the plan. It is all or
        nothing, and a new name is sent by itself."""
        if body.name is None or body.name == project.name:
            _change(self.actor, project, body)
        elif body == ProjectChange(name=body.name):
            rename_project(self.actor, project, body.name)
        else:
            raise Invalid("Send a new name by itself, and the other changes in another request.")
        return ProjectSettings.of(self.actor, project)


@atomic_on_draft
def _change(actor: Actor, project: Project, change: ProjectChange) -> None:
    # The admin need not be an owner.
    only_plan = change.plan is not None and change == ProjectChange(plan=change.plan)
    if not (only_plan and may_set_plan(actor)):
        set_gate(
            actor,
            project,
            require_tests=change.require_tests,
            require_approval=change.require_approval,
            require_safety=change.require_safety,
        )
    for name, rule in change.environments.items():
        set_environment_rule(actor, project, name, **asdict(rule))
    # An owner may send back the plan that they read.
    if change.plan is not None and change.plan != project.plan:
        set_plan(actor, project, change.plan)


class GroupRoles(Wire, frozen=True):
    """Each group at the OpenID provider that has a role in the project, and that role."""

    groups: dict[Given, str]


class GroupRolesView(ApiView):
    @operation("getGroupRoles")
    def get(self, project: Project) -> GroupRoles:
        """The roles that people get from their groups when they come in by single sign-on."""
        return GroupRoles(list_group_roles(self.actor, project))

    @operation("setGroupRoles")
    def put(self, project: Project, body: GroupRoles) -> GroupRoles:
        """Replace them all. The people of a group that is left out lose its role at once."""
        set_group_roles(self.actor, project, body.groups)
        return GroupRoles(list_group_roles(self.actor, project))


class NewSecret(Wire, frozen=True):
    value: str


class SecretState(Wire, frozen=True):
    name: str
    is_set: bool


class Secret(SecretState, frozen=True):
    connections: tuple[str, ...]
    updated_at: datetime | None


class SecretsView(ApiView):
    @operation("listSecrets")
    def get(self, project: Project) -> Page[Secret]:
        """The names that are set or that a connection asks for, and which connections use each."""
        return self.page(list_secrets(self.actor, project), Secret.copy_of)


class SecretView(ApiView):
    @operation("setSecret")
    def put(self, project: Project, secret: str, body: NewSecret) -> SecretState:
        """Set or replace a secret."""
        set_secret(self.actor, project, secret, body.value)
        return SecretState(secret, is_set=True)

    @operation("removeSecret")
    def delete(self, project: Project, secret: str) -> SecretState:
        """Remove a secret."""
        remove_secret(self.actor, project, secret)
        return SecretState(secret, is_set=False)


_FILTERS = [
    OpenApiParameter("user", str),
    OpenApiParameter("area", str, enum=list(AREAS)),
    OpenApiParameter("via", str, enum=[each.value for each in Via]),
]


class AuditEntry(Wire, frozen=True):
    """A line of the audit log. `key` is the prefix of the key that was used. `text` is `action` and
    `subject` in words."""

    id: int
    user: str
    key: str | None
    ai: bool
    action: str
    subject: str
    text: str
    created_at: datetime

    @classmethod
    def of(cls, row: models.AuditEntry) -> "AuditEntry":
        key = row.key.prefix if row.key else None
        return cls.copy_of(row, user=row.user.username, key=key, ai=row.by_ai, text=in_words(row))


class AuditLogView(ApiView):
    @operation("listAuditEntries", parameters=_FILTERS)
    def get(self, project: Project) -> Page[AuditEntry]:
        """Who did what in the project, newest first."""
        filters = {each.name: self.request.query_params.get(each.name, "") for each in _FILTERS}
        return self.page(list_entries(self.actor, project, **filters), AuditEntry.of)
