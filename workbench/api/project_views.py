"""Projects, their files and their automations."""

from datetime import datetime
from uuid import UUID

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.wire import (
    Wire,
    WireFiles,
    body_of,
    files_from_wire,
    files_to_wire,
    whole_number,
)
from workbench.apps.projects import models, queries
from workbench.apps.projects.services.create_project import create_project
from workbench.apps.projects.services.edit_files import replace_draft
from workbench.apps.projects.unaccepted import unaccepted_in
from workbench.apps.runs.queries.cases import list_cases
from workbench.apps.runs.queries.standing import DraftState, Standing, standing, standings
from workbench.core.model.problems import Problem


class Key(Wire, frozen=True):
    prefix: str
    access: str
    ai: bool
    automation: UUID | None


class Identity(Wire, frozen=True):
    user: str
    key: Key | None


class Project(Wire, frozen=True):
    name: str
    revision: int
    created_at: datetime
    updated_at: datetime

    @classmethod
    def of(cls, row: models.Project) -> "Project":
        return cls(row.name, row.revision, row.created_at, row.updated_at)


class NewProject(Wire, frozen=True):
    """A project to create. With neither `files` nor `example`, the project starts empty."""

    name: str
    files: WireFiles | None = None
    example: str | None = None


class Draft(Wire, frozen=True):
    """A project's files. `unaccepted`: the paths that an AI changed and no person has accepted. A
    PUT ignores it."""

    revision: int
    files: WireFiles
    unaccepted: list[str] = []


class SavedDraft(Wire, frozen=True):
    revision: int
    changed: tuple[str, ...]
    problems: tuple[Problem, ...]


class Automation(Wire, frozen=True):
    id: UUID
    name: str
    kind: str
    project: str
    description: str
    content_hash: str | None
    cases: int
    state: DraftState
    problems: tuple[Problem, ...]

    @classmethod
    def of(cls, found: Standing) -> "Automation":
        row = found.automation
        return cls(
            id=row.pk,
            name=row.name,
            kind=row.kind,
            project=row.project.name,
            description=row.description,
            content_hash=row.content_hash or None,
            cases=row.case_count,
            state=found.state,
            problems=row.problems,
        )


class CaseSummary(Wire, frozen=True):
    """A case in a list. `verdict` is from the case's latest run, and `stale` if the content has
    changed since."""

    case_id: str
    suite: str
    tags: tuple[str, ...]
    file: str
    line: int
    verdict: str | None
    stale: bool
    scripted: bool


class MeView(APIView):
    @operation("getIdentity", Identity)
    def get(self, request: Request) -> Response:
        """Whose key this is, and its limits."""
        actor = actor_of(request)
        key = actor.key
        limits = Key(key.prefix, key.access, key.is_ai, key.automation_id) if key else None
        return Response(Identity(actor.name, limits))


class ProjectsView(APIView):
    @operation("listProjects", Page[Project], parameters=PAGING)
    def get(self, request: Request) -> Response:
        """The projects of which you are a member."""
        rows, following = page_of(request, queries.list_projects(actor_of(request)))
        return Response(Page([Project.of(row) for row in rows], following))

    @operation("createProject", Project, body=NewProject, status=201)
    def post(self, request: Request) -> Response:
        """Make a project, with you as its owner."""
        new = body_of(request, NewProject)
        files = files_from_wire(new.files or {})
        project = create_project(actor_of(request), new.name, files, new.example)
        return Response(Project.of(project), 201)


class FilesView(APIView):
    @operation("getFiles", Draft, parameters=[OpenApiParameter("revision", int)])
    def get(self, request: Request, name: str) -> Response:
        """The whole draft, byte for byte: the newest, or an earlier revision."""
        actor, wanted = actor_of(request), request.query_params.get("revision")
        number = None if wanted is None else whole_number(wanted, "revision", 1, 10**9)
        project = queries.get_project(actor, name)
        draft = queries.open_draft(actor, project, number)
        unaccepted = [each.path for each in unaccepted_in(project, draft)]
        return Response(Draft(draft.number, files_to_wire(draft.files.read_all()), unaccepted))

    @operation("replaceFiles", SavedDraft, body=Draft)
    def put(self, request: Request, name: str) -> Response:
        """Replace the whole draft; 409 unless `revision` is the newest. Problems are kept."""
        actor = actor_of(request)
        project = queries.get_project(actor, name)
        draft = body_of(request, Draft)
        saved = replace_draft(actor, project, draft.revision, files_from_wire(draft.files))
        problems = queries.draft_problems(actor, project)
        return Response(SavedDraft(saved.revision, saved.changed, problems))


class AutomationsView(APIView):
    @operation("listAutomations", Page[Automation], parameters=PAGING)
    def get(self, request: Request, name: str) -> Response:
        """The project's automations, and where each stands."""
        actor = actor_of(request)
        found, following = page_of(request, standings(actor, queries.get_project(actor, name)))
        return Response(Page([Automation.of(each) for each in found], following))


class AutomationView(APIView):
    @operation("getAutomation", Automation)
    def get(self, request: Request, id: str) -> Response:
        """One automation."""
        actor = actor_of(request)
        return Response(Automation.of(standing(actor, queries.get_automation_by_id(actor, id))))


class CasesView(APIView):
    @operation("listCases", Page[CaseSummary], parameters=PAGING)
    def get(self, request: Request, id: str) -> Response:
        """The automation's cases, in the order of their files."""
        actor = actor_of(request)
        found = list_cases(actor, queries.get_automation_by_id(actor, id))
        rows, following = page_of(request, found)
        cases = [
            CaseSummary(r.case_id, r.suite, r.tags, r.file, r.line, r.verdict, r.stale, r.scripted)
            for r in rows
        ]
        return Response(Page(cases, following))
