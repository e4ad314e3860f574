"""Reading projects. Each query checks access, as the services do."""

from typing import Any, TypeVar, cast
from uuid import UUID

import msgspec
from django.db.models import Model, OuterRef, QuerySet, Subquery

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import memberships, require, require_somewhere, unseen
from workbench.apps.projects.agent_code import follow_code
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.indexing import in_order
from workbench.apps.projects.models import Automation, Member, Project
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot, snapshot_at
from workbench.core.formats.cases import read_cases
from workbench.core.formats.layout import is_defaults
from workbench.core.model.cases import Case
from workbench.core.model.problems import Problem
from workbench.infra.fields import storable

M = TypeVar("M", bound=Model)


def among_visible(actor: Actor, rows: QuerySet[M]) -> QuerySet[M]:
    return rows.filter(project__in=memberships(actor).values("project"))


def get_visible(actor: Actor, rows: QuerySet[M], row_id: UUID | str, what: str) -> M:
    """The row with this id in any of the actor's projects. The caller checks their rights."""
    if (row := among_visible(actor, rows).filter(pk=as_id(row_id)).first()) is None:
        raise unseen(what)
    return row


def get_readable(actor: Actor, rows: QuerySet[M], row_id: UUID | str, what: str) -> M:
    """The same, of rows that have an `automation` or None, with the right to read that."""
    row: Any = get_visible(actor, rows, row_id, what)
    require(actor, row.project, Right.READ, row.automation)
    return rows.get(pk=row.pk) if follow_code(row.project) else cast(M, row)


def list_projects(actor: Actor) -> QuerySet[Project]:
    """Each comes with the actor's `role` in it."""
    actor.require_ceiling(Right.READ)
    role = memberships(actor).filter(project=OuterRef("pk")).values("role")
    return Project.objects.annotate(role=Subquery(role)).exclude(role=None).order_by("name")


def project_named(name: str) -> Project | None:
    """By its name, or by one that it had. It checks no access."""
    found = Project.objects.filter(name=storable(name)).first()
    return found or Project.objects.filter(former_names__name=storable(name)).first()


def get_project(actor: Actor, name: str) -> Project:
    project = project_named(name)
    if project is None:
        raise unseen("project")
    require_somewhere(actor, project, Right.READ)
    follow_code(project)
    return project


def list_members(actor: Actor, project: Project) -> QuerySet[Member]:
    require(actor, project, Right.READ)
    return project.members.select_related("user").order_by("user__username")


def list_automations(actor: Actor, project: Project) -> list[Automation]:
    require_somewhere(actor, project, Right.READ)
    found = project.automations.present().order_by("name")
    return list(found.filter(pk=actor.scope) if actor.scope else found)


def get_automation(actor: Actor, project: Project, name: str) -> Automation:
    require_somewhere(actor, project, Right.READ)
    automation = project.automations.present().filter(name=name).first()
    if automation is None:
        raise NotFound(f"{project.name} has no automation named {name}.")
    require(actor, project, Right.READ, automation)
    return automation


def once_called(actor: Actor, project: Project, name: str) -> Automation | None:
    """The automation of the draft that last gave up that name."""
    had = [each for each in list_automations(actor, project) if each.has_had(name)]
    return max(had, key=lambda row: [at for at, n in row.names if n == name][-1:], default=None)


def get_automation_by_id(actor: Actor, automation_id: UUID | str) -> Automation:
    present = Automation.objects.present().select_related("project")
    automation = get_visible(actor, present, automation_id, "automation")
    require(actor, automation.project, Right.READ, automation)
    return present.get(pk=automation.pk) if follow_code(automation.project) else automation


def draft_problems(actor: Actor, project: Project) -> tuple[Problem, ...]:
    require(actor, project, Right.READ)
    of_automations = (automation.problems for automation in project.automations.present())
    return in_order(newest_snapshot(project).definitions.problems, *of_automations)


def open_draft(actor: Actor, project: Project, revision: int | None = None) -> Snapshot:
    require(actor, project, Right.READ)
    return snapshot_at(project, revision)


class VisibleDraft(msgspec.Struct, frozen=True):
    """As much of a draft as an actor may read: all of it, or the automation that its key names."""

    revision: int
    files: StoredFiles


def visible_draft(actor: Actor, project: Project) -> VisibleDraft:
    if not actor.scope:
        draft = open_draft(actor, project)
        return VisibleDraft(draft.number, draft.files)
    folders = tuple(f"{each.folder}/" for each in list_automations(actor, project))
    draft = newest_snapshot(project)
    tree = {path: digest for path, digest in draft.files.tree.items() if path.startswith(folders)}
    return VisibleDraft(draft.number, StoredFiles(tree))


def visible_problems(actor: Actor, project: Project) -> tuple[Problem, ...]:
    if not actor.scope:
        return draft_problems(actor, project)
    return tuple(problem for each in list_automations(actor, project) for problem in each.problems)


def get_case(actor: Actor, automation: Automation, case_id: str) -> Case:
    require(actor, automation.project, Right.READ, automation)
    draft = newest_snapshot(automation.project)
    row = automation.cases.filter(case_id=case_id).first()
    if row and automation.name in draft.definitions.automations:
        tests = (p for p in draft.files if p.startswith(f"{automation.folder}/tests/"))
        files = draft.files.without({p for p in tests if p != row.file and not is_defaults(p)})
        for case in read_cases(draft.definitions, files, automation.name, []):
            if case.case_id == case_id:
                return case
    raise NotFound(f"{automation.name} has no case named {case_id}.")


def as_id(text: UUID | str) -> UUID:
    """Text that is no id becomes one that nothing has."""
    try:
        return UUID(str(text))
    except ValueError:
        return UUID(int=0)
