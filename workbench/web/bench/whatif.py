"""What if: a case beside a changed copy of it, with only the flips shown. Nothing is stored."""

from hashlib import sha256
from urllib.parse import urlsplit

import msgspec
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.projects.models import Case
from workbench.apps.projects.queries import get_case
from workbench.apps.runs.services.sandbox_run import draft_case
from workbench.apps.runs.services.what_if import what_if
from workbench.core.formats.documents import case_document
from workbench.core.formats.layout import is_defaults
from workbench.core.language.codec import pack
from workbench.core.language.values import Context, Value
from workbench.core.model.definitions import Assistant
from workbench.web.bench.save_test import ran_context
from workbench.web.chat import whatif as talking
from workbench.web.flips import CAUSES, flips_of
from workbench.web.outcome import live_answers
from workbench.web.place import Place, in_place, require_sandbox
from workbench.web.scenario.form import ScenarioForm, read_scenario, scenario_form
from workbench.web.scenario.sheet import abridged, carried, unabridged

SUPPLIED = ("input", "mocks", "asOf", "allowLiveAi")


class Baseline(msgspec.Struct, frozen=True):
    """A saved case, by its id, or a run of the Runner, as its packed document."""

    scenario: ScenarioForm
    steps: int
    case_id: str = ""
    document: str = ""


def saved_document(place: Place, case_id: str) -> Context:
    return case_document(get_case(place.actor, place.automation, case_id))


def scenario_of(document: Context) -> Context:
    """What a case supplies. Of several steps, the last is the one that can be varied."""
    merged = document | (document["steps"][-1] if document.get("steps") else {})
    return {key: merged[key] for key in SUPPLIED if key in merged}


def subject_of(place: Place, case: Case) -> str:
    """Changes when the form has to be drawn again. Editing a rule leaves what was typed in it."""
    tests = f"{place.automation.folder}/tests/"
    sources = [path for path in place.files if path.startswith(tests) and is_defaults(path)]
    instructions = place.definition.instructions if isinstance(place.definition, Assistant) else ""
    digest = sha256(f"{_form(place, {})!r}{instructions}".encode(errors="replace"))
    for path in case.file, *sources:
        digest.update(place.files.get(path, b""))
    return digest.hexdigest()


def baseline_of(place: Place, document: Context) -> Baseline:
    return Baseline(_form(place, document), 1, document=pack(document))


@in_place
@require_GET
def seed(request: HttpRequest, place: Place) -> HttpResponse:
    """The form for a saved case. It is fetched when first seen: the case's file may be large."""
    if place.can_chat:
        return talking.seed(request, place, _is_beside_a_case(request))
    require_sandbox(place)
    case_id = request.GET.get("case", "")
    document = saved_document(place, case_id)
    baseline = Baseline(_form(place, document), len(document.get("steps", ())), case_id=case_id)
    context = {"place": place, "baseline": baseline, "keeps_edits": _is_beside_a_case(request)}
    return render(request, "workbench/whatif.html", context)


@in_place
@require_POST
def compare(request: HttpRequest, place: Place) -> HttpResponse:
    if place.can_chat:
        return talking.compare(request, place, _is_beside_a_case(request))
    require_sandbox(place)
    form = request.POST
    saved = form.get("case", "")
    document = saved_document(place, saved) if saved else carried(form.get("baseline", ""), dict)
    baseline = draft_case(place.actor, place.automation, document)
    held: dict[str, Value] = {}
    _shown(document, held)
    varied = _varied(document, unabridged(read_scenario(form, "whatif"), held))
    modified = draft_case(place.actor, place.automation, varied)
    found = what_if(place.actor, place.automation, baseline, modified, form.get("env") or None)
    if observed := found.modified.observed:
        modified = msgspec.structs.replace(modified, as_of=observed.as_of)
    mocks = (baseline.mocks, modified.mocks)
    groups = flips_of(found, mocks, place.loaded.zone, judged=bool(saved))
    context = ran_context(place, modified, found.modified, place.revision) | {
        "comparison": found,
        "keeps_edits": _is_beside_a_case(request),
        "groups": groups,
        "live": live_answers(found.baseline) or live_answers(found.modified),
        "flipped": any(group.title != CAUSES for group in groups),
    }
    return render(request, "workbench/comparison.html", context)


def _is_beside_a_case(request: HttpRequest) -> bool:
    """An edited rule is saved so that it is tried. What if never writes to a case."""
    address = urlsplit(request.headers.get("HX-Current-URL", ""))
    return QueryDict(address.query).get("tab") == "tests"


def _form(place: Place, document: Context) -> ScenarioForm:
    return scenario_form(place.loaded, place.automation.name, _shown(document, {}), "whatif")


def _shown(document: Context, held: dict[str, Value]) -> Context:
    scenario = scenario_of(document)
    if context := scenario.get("input", {}).get("context"):
        scenario["input"] = scenario["input"] | {"context": abridged(context, held)}
    return scenario


def _varied(document: Context, scenario: Context) -> Context:
    rest = {key: value for key, value in document.items() if key not in SUPPLIED}
    if not document.get("steps"):
        return rest | scenario
    *earlier, last = document["steps"]
    shared = {key: value for key, value in scenario.items() if key != "input"}
    return rest | shared | {"steps": [*earlier, last | {"input": scenario.get("input", {})}]}
