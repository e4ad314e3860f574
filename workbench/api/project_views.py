"""Projects, their files and their automations."""

from datetime import datetime
from uuid import UUID

from drf_spectacular.utils import OpenApiParameter

from workbench.api.views import ApiView, Page, operation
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
from workbench.apps.projects.services.set_folder import set_folder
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


class Folder(Wire, frozen=True):
    """The project's folder on the server's machine. Blank: it has none."""

    folder: str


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
        return cls.copy_of(
            row,
            project=row.project.name,
            content_hash=row.content_hash or None,
            cases=row.case_count,
            state=found.state,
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


class MeView(ApiView):
    @operation("getIdentity")
    def get(self) -> Identity:
        """Whose key this is, and its limits."""
        key = self.actor.key
        limits = Key(key.prefix, key.access, key.is_ai, key.automation_id) if key else None
        return Identity(self.actor.name, limits)


class ProjectsView(ApiView):
    @operation("listProjects")
    def get(self) -> Page[Project]:
        """The projects of which you are a member."""
        return self.page(queries.list_projects(self.actor), Project.copy_of)

    @operation("createProject", status=201)
    def post(self, body: NewProject) -> Project:
        """Make a project, with you as its owner."""
        files = files_from_wire(body.files or {})
        return Project.copy_of(create_project(self.actor, body.name, files, body.example))


class FilesView(ApiView):
    @operation("getFiles", parameters=[OpenApiParameter("revision", int)])
    def get(self, name: str) -> Draft:
        """The whole draft, byte for byte: the newest, or an earlier revision."""
        wanted = self.request.query_params.get("revision")
        number = None if wanted is None else whole_number(wanted, "revision", 1, 10**9)
        project = queries.get_project(self.actor, name)
        draft = queries.open_draft(self.actor, project, number)
        unaccepted = [each.path for each in unaccepted_in(project, draft)]
        return Draft(draft.number, files_to_wire(draft.files.read_all()), unaccepted)

    @operation("replaceFiles", body=Draft)
    def put(self, name: str) -> SavedDraft:
        """Replace the whole draft; 409 unless `revision` is the newest. Problems are kept."""
        project, draft = queries.get_project(self.actor, name), body_of(self.request, Draft)
        saved = replace_draft(self.actor, project, draft.revision, files_from_wire(draft.files))
        return SavedDraft.copy_of(saved, problems=queries.draft_problems(self.actor, project))


class FolderView(ApiView):
    @operation("setFolder")
    def put(self, project: models.Project, body: Folder) -> Folder:
        """Say where agents' relative paths start. 409 unless the draft's project.yaml is there."""
        set_folder(self.actor, project, body.folder)
        return body


class AutomationsView(ApiView):
    @operation("listAutomations")
    def get(self, project: models.Project) -> Page[Automation]:
        """The project's automations, and where each stands."""
        return self.page(standings(self.actor, project), Automation.of)


class AutomationView(ApiView):
    @operation("getAutomation")
    def get(self, automation: models.Automation) -> Automation:
        """One automation."""
        return Automation.of(standing(self.actor, automation))


class CasesView(ApiView):
    @operation("listCases")
    def get(self, automation: models.Automation) -> Page[CaseSummary]:
        """The automation's cases, in the order of their files."""
        return self.page(list_cases(self.actor, automation), CaseSummary.copy_of)
