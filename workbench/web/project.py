"""The Project page: how every automation stands."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import draft_problems, open_draft
from workbench.apps.projects.unaccepted import unaccepted_paths
from workbench.apps.releases.gate import gates
from workbench.apps.runs.queries.runs import list_runs
from workbench.apps.runs.queries.standing import Standing, standings
from workbench.core.formats.layout import owner_of
from workbench.core.model.definitions import Kind
from workbench.web.access import in_project
from workbench.web.groups import by_kind

RECENT_RUNS = 8
LISTED_PROBLEMS = 20


@in_project
@require_GET
def overview(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    rights = rights_in(actor, project)
    problems = draft_problems(actor, project)
    every = standings(actor, project)
    names = [each.automation.name for each in every]
    # A file that the project shares opens in any automation's editor.
    other = next(iter(names), None)
    unaccepted = unaccepted_paths(actor, project)
    context = {
        "project": project,
        "groups": by_kind(every),
        "gates": {each.automation.pk: each for each in gates(actor, project)},
        "unaccepted": set(map(owner_of, unaccepted)),
        "unaccepted_count": len(unaccepted),
        "remote": _remote(actor, project, every),
        "has_cases": any(each.automation.case_count for each in every),
        "problem_count": len(problems),
        "problems": [
            (problem, owner if (owner := owner_of(problem.file)) in names else other)
            for problem in problems[:LISTED_PROBLEMS]
        ],
        "runs": list_runs(actor, project)[:RECENT_RUNS],
        "can_edit": Right.EDIT in rights,
        "can_run": Right.TEST in rights,
    }
    return render(request, "projects/project.html", context)


def _remote(actor: Actor, project: Project, every: list[Standing]) -> list[str]:
    """The assistants whose real tools Run all would use."""
    if all(each.automation.kind != Kind.ASSISTANT for each in every):
        return []
    return open_draft(actor, project).definitions.remote_assistants()
