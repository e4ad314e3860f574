"""Settings: the retention periods, the copies that erasures left, and deleting the project."""

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from msgspec.structs import asdict

from workbench.apps.accounts.errors import Invalid
from workbench.apps.operations.erasing import copies_of_erased
from workbench.apps.operations.periods import MOST_DAYS, Periods, count_overdue, periods_of
from workbench.apps.operations.services.delete_project import delete_project
from workbench.apps.operations.services.set_retention import set_retention
from workbench.web.forms import PlainForm
from workbench.web.history.erasing import go_on_from
from workbench.web.settings.access import Owned, changed, for_owners


def _days() -> forms.IntegerField:
    message = "A retention period is a whole number of days, or empty to keep for ever."
    return forms.IntegerField(required=False, error_messages={"invalid": message})


class PeriodsForm(PlainForm):
    execution_days = _days()
    transcript_days = _days()
    dataset_days = _days()


def section(owned: Owned) -> dict[str, object]:
    actor, project = owned.actor, owned.project
    periods = periods_of(actor, project)
    return {
        "form": PeriodsForm(initial=asdict(periods)),
        "most": MOST_DAYS,
        "overdue": count_overdue(actor, project, periods),
        "copies": copies_of_erased(project, project.executions.all()),
    }


@require_GET
@for_owners
def count(request: HttpRequest, owned: Owned) -> HttpResponse:
    try:
        context = {"overdue": count_overdue(owned.actor, owned.project, _sent(request.GET))}
    except Invalid as refusal:
        return render(request, "settings/overdue.html", {"fault": refusal.message})
    return render(request, "settings/overdue.html", context)


@require_POST
@for_owners
def save(request: HttpRequest, owned: Owned) -> HttpResponse:
    set_retention(owned.actor, owned.project, _sent(request.POST))
    return changed("Saved the retention periods")


@require_POST
@for_owners
def delete(request: HttpRequest, owned: Owned) -> HttpResponse:
    erasure = delete_project(owned.actor, owned.project, request.POST.get("confirm", "").strip())
    return go_on_from(request, erasure, reverse("home"))


def _sent(values: QueryDict) -> Periods:
    return Periods(**PeriodsForm(values).cleaned())
