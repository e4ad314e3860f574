"""The Runner: one run in the sandbox, from a form."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from workbench.apps.accounts.errors import NotFound
from workbench.apps.projects.vault import seal, unseal
from workbench.apps.runs.inputs import SEALED_AS
from workbench.apps.runs.services.sandbox_run import draft_case, sandbox_run
from workbench.core.language.codec import pack
from workbench.core.language.values import Context
from workbench.core.model.problems import ProblemsError
from workbench.web.analyses.witness import witness_document
from workbench.web.bench.save_test import ran_context
from workbench.web.bench.whatif import baseline_of, saved_document, scenario_of
from workbench.web.place import Place, in_place, require_sandbox
from workbench.web.scenario.form import read_scenario, scenario_form
from workbench.web.scenario.sheet import carried

# The last inputs wait in the session while their author goes off to change a rule.
REMEMBERED = "sealed-runner"
REMEMBERED_BYTES = 50_000


def runner_pane(request: HttpRequest, place: Place) -> str:
    scenario = scenario_form(place.loaded, place.automation.name, _seed(request, place), "run")
    context = {"place": place, "scenario": scenario}
    return render_to_string("workbench/runner.html", context, request)


@in_place
@require_POST
def run_once(request: HttpRequest, place: Place) -> HttpResponse:
    require_sandbox(place)
    document = read_scenario(request.POST, "run")
    remember(request, place, document)
    case = draft_case(place.actor, place.automation, document)
    ran = sandbox_run(place.actor, place.automation, case, request.POST.get("env") or None)
    context = ran_context(place, ran.case, ran.result, ran.revision)
    context["baseline"] = baseline_of(place, document)
    return render(request, "workbench/ran.html", context)


def remember(request: HttpRequest, place: Place, document: Context) -> None:
    """Sealed, since sessions are stored and an input may be secret."""
    if len(packed := pack(document)) < REMEMBERED_BYTES:
        sealed = seal(place.project, SEALED_AS, packed)
        request.session[REMEMBERED] = [str(place.automation.pk), sealed.hex()]


def _seed(request: HttpRequest, place: Place) -> Context:
    if analysis := request.GET.get("analysis"):
        return witness_document(place, analysis, request.GET.get("witness", ""))
    owner, sealed = request.session.get(REMEMBERED, ("", ""))
    is_its_own = owner == str(place.automation.pk)
    if is_its_own and (packed := unseal(place.project.pk, SEALED_AS, bytes.fromhex(sealed))):
        return carried(packed, dict)
    try:
        return scenario_of(saved_document(place, request.GET["case"]))
    except (KeyError, NotFound, ProblemsError):
        return {}
