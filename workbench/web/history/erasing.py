"""The buttons that erase one execution, or all that have a reference."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.executions.models import Execution, Status
from workbench.apps.operations.services.erase_executions import erase_by_reference, erase_execution
from workbench.apps.projects.erasure import Erasure
from workbench.apps.projects.models import Project
from workbench.web.access import in_project, of_execution
from workbench.web.answers import go_to


def go_on_from(request: HttpRequest, erasure: Erasure, url: str) -> HttpResponse:
    (messages.success if erasure.complete else messages.error)(request, erasure.message)
    return go_to(request, url)


@of_execution
@require_POST
def erase(request: HttpRequest, actor: Actor, execution: Execution) -> HttpResponse:
    return go_on_from(request, erase_execution(actor, execution), execution.path)


@in_project
@require_POST
def erase_reference(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    erasure = erase_by_reference(actor, project, request.POST.get("reference", ""))
    history = reverse("history", args=[project.name])
    return go_on_from(request, erasure, f"{history}?status={Status.ERASED}")
