"""Reading projects. Each query checks access, as the services do."""

from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import memberships, require, require_somewhere, unseen
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.indexing import in_order
from workbench.apps.projects.models import Automation, Member, Project
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot, numbered_snapshot
from workbench.core.formats.cases import read_cases
from workbench.core.formats.layout import is_defaults
from workbench.core.model.cases import Case
from workbench.core.model.problems import Problem
from workbench.infra.fields import storable


def list_projects(actor: Actor) -> QuerySet[Project]:
    """Each comes with the actor's `role` in it."""
    actor.require_ceiling(Right.READ)
    role = memberships(actor).filter(project=OuterRef("pk")).values("role")
    return Project.objects.annotate(role=Subquery(role)).exclude(role=None).order_by("name")


def get_project(actor: Actor, name: str) -> Project:
    project = Project.objects.filter(name=storable(name)).first()
    if project is None:
        raise unseen("project")
    require_somewhere(actor, project, Right.READ)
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


def get_automation_by_id(actor: Actor, automation_id: UUID | str) -> Automation:
    visible = Automation.objects.present().filter(project__in=memberships(actor).values("project"))
    automation = visible.filter(pk=as_id(automation_id)).select_related("project").first()
    if automation is None:
        raise unseen("automation")
    require(actor, automation.project, Right.READ, automation)
    return automation


def draft_problems(actor: Actor, project: Project) -> tuple[Problem, ...]:
    require(actor, project, Right.READ)
    of_automations = (automation.problems for automation in project.automations.present())
    return in_order(newest_snapshot(project).definitions.problems, *of_automations)


def open_draft(actor: Actor, project: Project, revision: int | None = None) -> Snapshot:
    require(actor, project, Right.READ)
    if revision is None:
        return newest_snapshot(project)
    if snapshot := numbered_snapshot(project, revision):
        return snapshot
    raise NotFound(f"{project.name} has no revision {revision}.")


def get_case(actor: Actor, automation: Automation, case_id: str) -> Case:
    require(actor, automation.project, Right.READ, automation)
    draft = newest_snapshot(automation.project)
    row = automation.cases.filter(case_id=case_id).first()
    if row and automation.name in draft.definitions.automations:
        files = _with_one_case_file(draft.files, automation, row.file)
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


def _with_one_case_file(files: StoredFiles, automation: Automation, file: str) -> StoredFiles:
    def is_needed(path: str) -> bool:
        in_tests = path.startswith(f"{automation.folder}/tests/")
        return not in_tests or path == file or is_defaults(path)

    return StoredFiles({path: digest for path, digest in files.tree.items() if is_needed(path)})
