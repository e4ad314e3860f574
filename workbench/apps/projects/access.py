"""The one place that decides whether an actor may do something in a project."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden, NotFound
from workbench.apps.accounts.rights import OF_ROLE, Right, Role
from workbench.apps.projects.models import Automation, Member, Project
from workbench.core.model.project import PROJECT_FILE
from workbench.infra.prepared import FirstOf

_roles: ContextVar[dict[tuple[int, UUID | None, int], Role]] = ContextVar("roles")


@contextmanager
def roles_remembered() -> Iterator[None]:
    """For one request that only reads: a page asks for the same role some twenty times."""
    token = _roles.set({})
    try:
        yield
    finally:
        _roles.reset(token)


def memberships(actor: Actor) -> QuerySet[Member]:
    """To a key that is scoped to an automation, the user's other projects do not exist."""
    return _memberships(actor.user.pk, actor.scope)


def rights_in(actor: Actor, project: Project) -> frozenset[Right]:
    role = _role(actor, project)
    return actor.rights_as(role) if role else frozenset()


def require(
    actor: Actor, project: Project, right: Right, automation: Automation | None = None
) -> None:
    """Insist on a right over one automation or, with none, over the whole project."""
    require_somewhere(actor, project, right)
    if automation and automation.project_id != project.pk:
        raise NotFound(f"{project.name} has no automation named {automation.name}.")
    if actor.scope and (automation is None or automation.pk != actor.scope):
        raise Forbidden("This key is limited to one automation. Use a key without that limit.")


def require_somewhere(actor: Actor, project: Project, right: Right) -> None:
    """Insist on a right, leaving it to the caller to narrow things to the actor's scope."""
    role = _role(actor, project)
    if role is None:
        raise unseen("project")
    if right not in OF_ROLE[role]:
        raise Forbidden(f"As {role} of {project.name} you may not {right.value}. Ask an owner.")
    actor.require_ceiling(right)


def require_paths(actor: Actor, project: Project, paths: list[str]) -> None:
    """Insist on the right to change each of these files."""
    require_somewhere(actor, project, Right.EDIT)
    if PROJECT_FILE in paths:
        require(actor, project, Right.ADMINISTER)
    if actor.scope:
        own = Automation.objects.get(pk=actor.scope)
        for path in paths:
            if not own.holds_name:
                raise Forbidden(f"This key is for a removed automation. {own.name} is now another.")
            if not path.startswith(f"{own.folder}/"):
                raise Forbidden(f"This key may change only files in {own.folder}, and not {path}.")


def may_edit(actor: Actor, project: Project, path: str) -> bool:
    try:
        require_paths(actor, project, [path])
    except (Forbidden, NotFound):
        return False
    return True


def unseen(what: str) -> NotFound:
    """The same words for what is not there and what is not yours."""
    return NotFound(f"There is no such {what}, or you have not been given access to it.")


def _role(actor: Actor, project: Project) -> Role | None:
    known, key = _roles.get({}), (actor.user.pk, actor.scope, project.pk)
    if key not in known:
        user, scope = actor.user.pk, actor.scope
        member = _scoped_member(user, scope, project.pk) if scope else _member(user, project.pk)
        if member is None:
            return None
        known[key] = Role(member.role)
    return known[key]


def members_in_force() -> QuerySet[Member]:
    """Those whose role gives access now: it is not paused, and its user is active."""
    # The database's clock, since a prepared statement would keep Python's.
    return Member.objects.filter(Q(lapses_at=None) | Q(lapses_at__gt=Now()), user__is_active=True)


def _memberships(user: int, scope: UUID | None) -> QuerySet[Member]:
    members = members_in_force().filter(user=user)
    return members.filter(project__automations=scope) if scope else members


@FirstOf
def _member(user: int, project: int) -> QuerySet[Member]:
    return _memberships(user, None).filter(project=project)


@FirstOf
def _scoped_member(user: int, scope: UUID, project: int) -> QuerySet[Member]:
    return _memberships(user, scope).filter(project=project)
