"""A project's settings (its gate, plan and environments' rules), its secrets and its audit log.

Secrets and the audit log are for owners. No route gives a secret's value back.
"""

from datetime import datetime

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.release_shapes import Given
from workbench.api.wire import Wire, body_of
from workbench.apps.accounts import models
from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.audit_log import AREAS, Via, in_words, list_entries
from workbench.apps.projects.locking import atomic_on_draft
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import get_project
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
        return cls(
            name=row.name,
            revision=row.revision,
            created_at=row.created_at,
            updated_at=row.updated_at,
            require_tests=row.require_tests,
            require_approval=row.require_approval,
            require_safety=row.require_safety,
            plan=row.plan,
            environments={
                rule.environment: PromotionRule(rule.require_approval, rule.require_green_before)
                for rule in rules
            },
        )


class ProjectChange(Wire, frozen=True):
    """A change to a project's settings. What is left out stays as it is."""

    require_tests: bool | None = None
    require_approval: bool | None = None
    require_safety: bool | None = None
    plan: str | None = None
    environments: dict[Given, PromotionRule] = {}


class ProjectView(APIView):
    @operation("getProject", ProjectSettings)
    def get(self, request: Request, name: str) -> Response:
        """One project."""
        actor = actor_of(request)
        return Response(ProjectSettings.of(actor, get_project(actor, name)))

    @operation("changeProject", ProjectSettings, body=ProjectChange)
    def patch(self, request: Request, name: str) -> Response:
        """An owner changes the gate, and the server's admin the plan. It is all or nothing."""
        actor = actor_of(request)
        project = get_project(actor, name)
        _change(actor, project, body_of(request, ProjectChange))
        return Response(ProjectSettings.of(actor, project))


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
        set_environment_rule(
            actor,
            project,
            name,
            require_approval=rule.require_approval,
            require_green_before=rule.require_green_before,
        )
    # An owner may send back the plan that they read.
    if change.plan is not None and change.plan != project.plan:
        set_plan(actor, project, change.plan)


class NewSecret(Wire, frozen=True):
    value: str


class SecretState(Wire, frozen=True):
    name: str
    is_set: bool


class Secret(SecretState, frozen=True):
    connections: tuple[str, ...]
    updated_at: datetime | None


class SecretsView(APIView):
    @operation("listSecrets", Page[Secret], parameters=PAGING)
    def get(self, request: Request, name: str) -> Response:
        """The names that are set or that a connection asks for, and which connections use each."""
        actor = actor_of(request)
        rows, following = page_of(request, list_secrets(actor, get_project(actor, name)))
        secrets = [Secret(row.name, row.is_set, row.connections, row.updated_at) for row in rows]
        return Response(Page(secrets, following))


class SecretView(APIView):
    @operation("setSecret", SecretState, body=NewSecret)
    def put(self, request: Request, name: str, secret: str) -> Response:
        """Set or replace a secret."""
        actor = actor_of(request)
        set_secret(actor, get_project(actor, name), secret, body_of(request, NewSecret).value)
        return Response(SecretState(secret, is_set=True))

    @operation("removeSecret", SecretState)
    def delete(self, request: Request, name: str, secret: str) -> Response:
        """Remove a secret."""
        actor = actor_of(request)
        remove_secret(actor, get_project(actor, name), secret)
        return Response(SecretState(secret, is_set=False))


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
        return cls(
            id=row.pk,
            user=row.user.username,
            key=row.key.prefix if row.key else None,
            ai=row.by_ai,
            action=row.action,
            subject=row.subject,
            text=in_words(row),
            created_at=row.created_at,
        )


class AuditLogView(APIView):
    @operation("listAuditEntries", Page[AuditEntry], parameters=[*_FILTERS, *PAGING])
    def get(self, request: Request, name: str) -> Response:
        """Who did what in the project, newest first."""
        actor = actor_of(request)
        filters = {each.name: request.query_params.get(each.name, "") for each in _FILTERS}
        rows, following = page_of(request, list_entries(actor, get_project(actor, name), **filters))
        return Response(Page([AuditEntry.of(row) for row in rows], following))
