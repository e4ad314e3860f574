"""A person's own pages: their projects, the way into the example, a new project, and the inbox."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.executions.queries import WaitingStep, waiting_for
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.evidence import Candidate, candidates_for
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import list_automations, list_projects
from workbench.apps.projects.services.create_project import create_project
from workbench.apps.projects.services.first_start import EXAMPLE
from workbench.apps.releases.models import Review
from workbench.apps.releases.reviews import ReviewerAnswer, answers_to, awaiting
from workbench.apps.runs.queries.runs import list_runs
from workbench.core.formats.examples import example_names
from workbench.web.access import actor_of, page
from workbench.web.answers import go_to
from workbench.web.forms import PlainForm, TextField, form_dialog

TOUR_PROJECT, TOUR_RULESET = EXAMPLE, "refund-policy"
# Among the examples to start from, but no folder can have these names.
CONNECT, IMPORT = "/assistant", "/import"
_THEN_OPEN = {CONNECT: "?connect=1", IMPORT: "?import=1"}
SHOWN_OF_EACH = 50


class NewProjectForm(PlainForm):
    name = TextField()
    example = TextField()


@page
@require_GET
def home(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    projects = list(list_projects(actor))
    context = {"projects": projects, "tour": _tour(actor, projects)}
    return render(request, "projects/home.html", context)


@page
@require_http_methods(["GET", "POST"])
def new_project(request: HttpRequest) -> HttpResponse:
    def create(name: str, example: str) -> HttpResponse:
        then_open = _THEN_OPEN.get(example, "")
        made = create_project(
            actor_of(request), name, example=None if then_open else example or None
        )
        return go_to(request, reverse("project", args=[made.name]) + then_open)

    starts = {"examples": example_names(), "connect": CONNECT, "import": IMPORT}
    return form_dialog(request, "projects/new.html", NewProjectForm, create, starts)


def _tour(actor: Actor, projects: list[Project]) -> Automation | None:
    """The example's rule set, until somebody has run it."""
    example = next((each for each in projects if each.name == TOUR_PROJECT), None)
    if not example or Right.TEST not in rights_in(actor, example):
        return None
    if list_runs(actor, example).exists():
        return None
    return next((a for a in list_automations(actor, example) if a.name == TOUR_RULESET), None)


class Inbox(msgspec.Struct, frozen=True):
    """What awaits a person, over all their projects."""

    reviews: list[Review]
    steps: list[WaitingStep]
    evidence: list[Candidate]
    answers: list[ReviewerAnswer]

    @classmethod
    def of(cls, actor: Actor) -> "Inbox":
        return cls(awaiting(actor), waiting_for(actor), candidates_for(actor), answers_to(actor))

    @property
    def count(self) -> int:
        return len(self.reviews) + len(self.steps) + len(self.evidence) + len(self.answers)


@page
@require_GET
def inbox(request: HttpRequest) -> HttpResponse:
    context = {"inbox": Inbox.of(actor_of(request)), "shown": SHOWN_OF_EACH}
    return render(request, "inbox/page.html", context)


@page
@require_GET
def count(request: HttpRequest) -> HttpResponse:
    """The header asks for it once the page is drawn, so that no page waits for it."""
    return render(request, "inbox/count.html", {"count": Inbox.of(actor_of(request)).count})
