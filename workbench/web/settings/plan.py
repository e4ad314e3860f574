"""Settings: the plan, and how much of it each automation uses."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from workbench.apps.projects.plans import CASE_LIMITS, case_limit
from workbench.apps.projects.queries import list_automations
from workbench.apps.projects.services.set_plan import may_set_plan, set_plan
from workbench.web.settings.access import Owned, changed, for_owners


def section(owned: Owned) -> dict[str, object]:
    automations = list_automations(owned.actor, owned.project)
    return {
        "limit": case_limit(owned.project),
        "plans": CASE_LIMITS.items(),
        "may_set": may_set_plan(owned.actor),
        "automations": sorted(automations, key=lambda each: -each.case_count),
    }


@require_POST
@for_owners
def choose_plan(request: HttpRequest, owned: Owned) -> HttpResponse:
    set_plan(owned.actor, owned.project, request.POST.get("plan", ""))
    return changed(f"{owned.project.name} is on the {owned.project.plan} plan")
