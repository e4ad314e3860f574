"""Where in the workbench a request is: one automation of one project, at the newest revision."""

from collections.abc import Mapping
from urllib.parse import urlencode

import msgspec
from django.http import HttpRequest
from django.urls import reverse

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects import models
from workbench.apps.projects.access import require, rights_in
from workbench.apps.projects.queries import get_automation, get_project, open_draft
from workbench.core.model.definitions import Action, Assistant, RuleSet
from workbench.core.model.project import ParsedProject
from workbench.core.yaml.encoding import open_text
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, Tree
from workbench.web.access import actor_of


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
        """Run once and What if are for rule sets alone, so neither can execute an action."""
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
    def can_act(self) -> bool:
        return Right.ACT in self.rights and isinstance(self.definition, Action)

    @property
    def can_suggest(self) -> bool:
        return Right.TEST in self.rights

    @property
    def can_publish(self) -> bool:
        return Right.PUBLISH in self.rights

    @property
    def is_owner(self) -> bool:
        return Right.ADMINISTER in self.rights

    def tree_of(self, path: str) -> Tree:
        """A saved file as it is spelled. One that is absent or cannot be read is empty."""
        try:
            return read(open_text(self.files.get(path, b"")))
        except EditRefused:
            return {}

    def url(self, **query: object) -> str:
        path = reverse("workbench", args=[self.project.name, self.automation.name])
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{path}?{urlencode(given)}" if given else path

    def url_of(self, automation: str) -> str:
        return reverse("workbench", args=[self.project.name, automation])


def find_place(request: HttpRequest, project: str, automation: str) -> Place:
    actor = actor_of(request)
    row = get_project(actor, project)
    draft = open_draft(actor, row)
    return Place(
        actor=actor,
        project=row,
        automation=get_automation(actor, row, automation),
        loaded=draft.definitions,
        files=draft.files,
        revision=draft.number,
        rights=rights_in(actor, row),
    )


def find_sandbox(request: HttpRequest, project: str, automation: str) -> Place:
    place = find_place(request, project, automation)
    require(place.actor, place.project, Right.TEST)
    if not place.has_sandbox:
        raise Invalid(f"The sandbox runs only rule sets, and {automation} is not one.")
    return place
