"""Settings: the project's name."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from workbench.apps.projects.services.rename_project import rename_project
from workbench.web.answers import go_to
from workbench.web.settings.access import Owned, for_owners


def section(owned: Owned) -> dict[str, object]:
    return {"former": owned.project.former_names.order_by("name").values_list("name", flat=True)}


@require_POST
@for_owners
def rename(request: HttpRequest, owned: Owned) -> HttpResponse:
    rename_project(owned.actor, owned.project, request.POST.get("name", "").strip())
    messages.success(request, f"The project is called {owned.project.name}")
    return go_to(request, reverse("settings", args=[owned.project.name]) + "?tab=project")
