"""Where in the workbench a request is: one automation of one project, at the newest revision."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import TypeVar
from urllib.parse import urlencode
from uuid import UUID

import msgspec
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.models import Analysis
from workbench.apps.backtests.models import Backtest
from workbench.apps.projects import models
from workbench.apps.projects.access import require, rights_in, unseen
from workbench.apps.projects.queries import get_automation, get_project, once_called, open_draft
from workbench.apps.runs.models import ActionRun, Chat
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import start_run
from workbench.core.formats.layout import owner_of
from workbench.core.model.definitions import Action, Assistant, RuleSet
from workbench.core.model.project import ParsedProject
from workbench.core.yaml.outline import tree_of
from workbench.core.yaml.tree import Tree
from workbench.web.access import View, actor_of, page
from workbench.web.forms import named_id

Own = TypeVar("Own", ActionRun, Analysis, Backtest, Chat)


class Place(msgspec.Struct, frozen=True):
    actor: Actor
    project: models.Project
    automation: models.Automation
    loaded: ParsedProject
    files: Mapping[str, bytes]
    revision: int
    rights: frozenset[Right]

    @property
    def definition(self) -> RuleSet | Action | Assistant:
        return self.loaded.automations[self.automation.name]

    @property
    def can_edit(self) -> bool:
        return Right.EDIT in self.rights

    @property
    def can_run(self) -> bool:
        """Whether its cases can be run from here."""
        return Right.TEST in self.rights

    @property
    def has_sandbox(self) -> bool:
        """Run once is for rule sets alone, so it cannot execute an action."""
        return Right.TEST in self.rights and isinstance(self.definition, RuleSet)

    @property
    def can_chat(self) -> bool:
        return Right.TEST in self.rights and isinstance(self.definition, Assistant)

    @property
    def has_runner(self) -> bool:
        return self.has_sandbox or self.can_chat

    @property
    def remote_environments(self) -> list[str]:
        """Those in which this assistant's other side runs the tools, for real."""
        name = self.automation.name
        return [each for each in self.loaded.environments if self.loaded.is_remote(name, each)]

    @property
    def is_python_agent(self) -> bool:
        return self.loaded.is_python_agent(self.automation.name)

    @property
    def can_act(self) -> bool:
        return Right.ACT in self.rights and isinstance(self.definition, Action)

    @property
    def can_publish(self) -> bool:
        return Right.PUBLISH in self.rights

    @property
    def is_owner(self) -> bool:
        return Right.ADMINISTER in self.rights

    def tree_of(self, path: str) -> Tree:
        """A saved file as it is spelled. One that is absent or cannot be read is empty."""
        return tree_of(self.files.get(path, b""))

    def own_files(self) -> dict[str, str]:
        """The paths in its folder, in order, by what they are called inside it."""
        folder = f"{self.definition.folder}/"
        return {p.removeprefix(folder): p for p in sorted(self.files) if p.startswith(folder)}

    def require(self, right: Right) -> None:
        require(self.actor, self.project, right)

    def named(
        self, find: Callable[[Actor, UUID], Own], given: QueryDict, field: str, what: str
    ) -> Own:
        """What a field names by its id. It must be this automation's."""
        found = find(self.actor, named_id(given, field, what))
        if found.automation_id != self.automation.pk:
            raise unseen(what)
        return found

    def run_case(self, case_id: str, environment: str | None) -> None:
        wanted = RunRequest(cases=(case_id,), environment=environment or None)
        start_run(self.actor, self.project, self.automation, wanted)

    def url(self, **query: object) -> str:
        return bench_url(self.project, self.automation.name, **query)


def bench_url(project: models.Project, automation: str, /, **query: object) -> str:
    """The address of an automation's workbench. What is blank is left out of its query."""
    path = reverse("workbench", args=[project.name, automation])
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def result_url(project: models.Project, automation: str, case_id: str) -> str:
    """The address of a case, with its result open."""
    return bench_url(project, automation, tab="tests", case=case_id, panel="result")


def find_place(actor: Actor, name: str, automation: str) -> Place:
    project = get_project(actor, name)
    draft = open_draft(actor, project)
    return Place(
        actor=actor,
        project=project,
        automation=get_automation(actor, project, automation),
        loaded=draft.definitions,
        files=draft.files,
        revision=draft.number,
        rights=rights_in(actor, project),
    )


def in_place(view: Callable[[HttpRequest, Place], HttpResponseBase]) -> View[...]:
    """A `page` of the automation that the address names."""

    def placed(request: HttpRequest, /, project: str, automation: str) -> HttpResponseBase:
        actor = actor_of(request)
        try:
            place = find_place(actor, project, automation)
        except NotFound:
            # A link follows a rename. A page that is still open must not save under its old paths.
            found = get_project(actor, project)
            if request.method != "GET" or not (renamed := once_called(actor, found, automation)):
                raise
            if request.headers.get("HX-Request"):
                return view(request, find_place(actor, project, renamed.name))
            query = request.GET.dict()
            if owner_of(file := query.get("file", "")) == automation:
                query["file"] = f"{renamed.folder}/{file.split('/', 2)[2]}"
            return redirect(bench_url(found, renamed.name, **query))
        return view(request, place)

    return page(wraps(view)(placed))


def require_sandbox(place: Place) -> None:
    place.require(Right.TEST)
    if not place.has_sandbox:
        raise Invalid(f"The sandbox runs only rule sets, and {place.automation.name} is not one.")
