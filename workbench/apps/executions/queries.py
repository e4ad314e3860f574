"""Reading executions. Each query checks access."""

from uuid import UUID

import msgspec
from django.db.models import Q, QuerySet
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden, NotFound
from workbench.apps.accounts.rights import OF_ROLE, Right
from workbench.apps.executions.models import Execution, Status
from workbench.apps.projects.access import memberships, require, require_somewhere, unseen
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import as_id, get_visible, project_named
from workbench.apps.releases.queries import released_in
from workbench.infra.fields import storable
from workbench.infra.leases import lapsed
from workbench.infra.prepared import FirstOf

RELATED = ("project", "automation", "release__revision", "started_by")


class WaitingStep(msgspec.Struct, frozen=True):
    """Hand `step` back with the answer, so that it cannot land on a later question."""

    execution: Execution
    name: str
    prompt: str
    step: int


def get_execution(actor: Actor, execution_id: UUID | str) -> Execution:
    rows = Execution.objects.select_related(*RELATED)
    execution = get_visible(actor, rows, execution_id, "execution")
    require_sight(actor, execution)
    return execution


def require_sight(actor: Actor, execution: Execution) -> None:
    """A key that may only execute sees what it started, and one that may only answer, any."""
    is_own = actor.key is not None and actor.key.pk == execution.key_id
    enough = [Right.READ, Right.ANSWER, *([Right.EXECUTE] if is_own else [])]
    right = next((each for each in enough if each in actor.ceiling), Right.READ)
    require(actor, execution.project, right, execution.automation)


def list_executions(
    actor: Actor,
    project: Project,
    automation: Automation | None = None,
    environment: str | None = None,
    status: str | None = None,
    reference: str | None = None,
) -> QuerySet[Execution]:
    """Newest first. A key that may only execute must give a reference, and finds only its own."""
    require_somewhere(actor, project, _right_to_list(actor) if reference else Right.READ)
    if automation:
        require(actor, project, Right.READ, automation)
    wanted = {
        "automation": automation,
        "environment": environment,
        "status": status,
        "reference": reference and storable(reference),
    }
    found = _in_sight(actor, project).select_related(*RELATED).order_by("-created_at", "pk")
    return found.filter(**{field: value for field, value in wanted.items() if value})


def monthly_count(actor: Actor, project: Project) -> int:
    """Those started in this calendar month, in UTC, among those that the actor may see."""
    require_somewhere(actor, project, _right_to_list(actor))
    first = timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return _in_sight(actor, project).filter(created_at__gte=first).count()


def searchable(actor: Actor, name: str) -> Project:
    """A project whose executions the actor may look for."""
    if (project := project_named(name)) is None:
        raise unseen("project")
    require_somewhere(actor, project, _right_to_list(actor))
    return project


def _right_to_list(actor: Actor) -> Right:
    only_executes = Right.READ not in actor.ceiling and Right.EXECUTE in actor.ceiling
    return Right.EXECUTE if only_executes else Right.READ


def _in_sight(actor: Actor, project: Project) -> QuerySet[Execution]:
    found = project.executions.all()
    if actor.scope:
        found = found.filter(automation=actor.scope)
    return found if Right.READ in actor.ceiling else found.filter(key=actor.key)


def waiting_step(execution: Execution) -> WaitingStep | None:
    if execution.status != Status.WAITING or execution.waiting_step is None:
        return None
    name, prompt = execution.waiting_name, execution.waiting_prompt
    return WaitingStep(execution, name, prompt, execution.waiting_step)


def waiting_for(actor: Actor) -> list[WaitingStep]:
    """What this actor can answer, over all their projects, oldest first."""
    if not {Right.READ, Right.ANSWER} <= actor.ceiling:
        return []
    roles = [role for role, rights in OF_ROLE.items() if Right.ANSWER in rights]
    projects = memberships(actor).filter(role__in=roles).values("project")
    found = Execution.objects.filter(status=Status.WAITING, project__in=projects)
    found = found.exclude(lapsed())
    if actor.scope:
        found = found.filter(automation=actor.scope)
    rows = found.select_related(*RELATED).defer("observed").order_by("created_at")
    return [step for row in rows if (step := waiting_step(row))]


def executable(actor: Actor, automation_id: UUID | str) -> Automation:
    """Also one that has left the draft, since a release may still serve it."""
    if (automation := _with_id(as_id(automation_id))) is None:
        raise unseen("automation")
    try:
        require_execute(actor, automation)
    except NotFound:
        raise unseen("automation") from None
    return automation


def executable_named(actor: Actor, project_name: str, environment: str, name: str) -> Automation:
    """The same by name. Only a promotion changes which rule set a name leads to there."""
    automation = _named(storable(project_name), storable(name))
    if (project := automation.project if automation else project_named(project_name)) is None:
        raise unseen("project")
    if automation is None or automation.names:
        automation = _last_called(project, environment, name)
    if automation:
        require_execute(actor, automation)
        return automation
    # Whoever could not execute it is not told whether there is one.
    require(actor, project, Right.EXECUTE)
    raise NotFound(f"{project.name} has no rule set named {storable(name)}.")


def _last_called(project: Project, environment: str, name: str) -> Automation | None:
    """The last to be served there under that name, up to the release that is served now.

    If none was, the last to be given the name up to that release, or else the first after it.
    """
    release = released_in(project, environment)
    served = release.revision.number if release else project.revision
    given = {
        since: row
        for row in _ever_called(project, name)
        for since, called in row.names or [[0, row.name]]
        if called == name
    }
    if len(rows := {row.pk: row for row in given.values()}) > 1:
        been_there = project.releases.filter(
            promotions__environment=storable(environment),
            revision__number__lte=served,
            versions__automation__in=list(rows),
        )
        held = been_there.values_list("revision__number", "versions__automation").distinct()
        for revision, pk in held.order_by("-revision__number"):
            if rows[pk].name_at(revision) == name:
                return rows[pk]
    return given[max((n for n in given if n <= served), default=min(given))] if given else None


def _ever_called(project: Project, name: str) -> list[Automation]:
    alike = project.automations.filter(Q(name=storable(name)) | ~Q(names=[]))
    return [row for row in alike if row.has_had(name)]


def called(project: Project, name: str) -> Q:
    """The executions of the rule set that has or had that name. Where several have had it, those
    whose own release gave it to them, so that a rename in the draft hides none from a caller."""
    rows = _ever_called(project, name)
    found = Q(automation__in=rows if len(rows) == 1 else [])
    if len(rows) > 1:
        releases = dict(project.releases.values_list("pk", "revision__number"))
        for row in rows:
            under_it = [pk for pk, revision in releases.items() if row.name_at(revision) == name]
            found |= Q(automation=row, release__in=under_it)
    return found


@FirstOf
def _with_id(automation_id: UUID) -> QuerySet[Automation]:
    return Automation.objects.select_related("project").filter(pk=automation_id)


@FirstOf
def _named(project: str, name: str) -> QuerySet[Automation]:
    return Automation.objects.select_related("project").filter(project__name=project, name=name)


def require_execute(actor: Actor, automation: Automation, right: Right = Right.EXECUTE) -> None:
    if actor.is_ai:
        require(actor, automation.project, Right.READ, automation)
        raise Forbidden(
            "An AI never starts or continues a live execution. Try it in the sandbox instead.",
            code="ai-never-executes",
        )
    require(actor, automation.project, right, automation)


def require_control(actor: Actor, execution: Execution) -> None:
    """To resume it or cancel it."""
    require_execute(actor, execution.automation)
    require_sight(actor, execution)


def require_erase(actor: Actor, project: Project, automation: Automation | None = None) -> None:
    """With no automation, of those executions that the actor may see."""
    require_somewhere(actor, project, Right.EDIT)
    if automation:
        require(actor, project, Right.EDIT, automation)
    if actor.is_ai:
        raise Forbidden("An AI may not erase executions. Ask a person to do that in History.")


def require_answer(actor: Actor, execution: Execution) -> None:
    """A right of its own, or the caller that asks a manager could answer for them."""
    require_execute(actor, execution.automation, Right.ANSWER)
    require_sight(actor, execution)
