"""Comparing an assistant's variants: the dialog that starts it, its grid, and a cell of that."""

from urllib.parse import urlencode

import msgspec
from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_http_methods

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in, unseen
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.models import Result, TestRun
from workbench.apps.runs.queries.results import OpenedResult, get_result, result_at
from workbench.apps.runs.queries.variants import grid_of, rates_of, telling_pair, tries_of
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.runnable import choose_environment
from workbench.apps.runs.services.start_comparison import MAX_ROUNDS, start_comparison
from workbench.core.formats.definition_shapes import VARIANT
from workbench.core.language.values import as_text
from workbench.core.model.definitions import ASK, BASE, Assistant, AssistantVariant, Automation
from workbench.core.model.project import ParsedProject
from workbench.core.testing.parting import parting
from workbench.web.access import of_run
from workbench.web.answers import go_to
from workbench.web.forms import PlainForm, TextField, form_dialog, number
from workbench.web.place import Place, in_place

PAGE_SIZE = 50
USUAL_ROUNDS = 4
Setting = tuple[str, str]


class ComparisonForm(PlainForm):
    env = TextField()
    repeat = forms.IntegerField(
        error_messages=dict.fromkeys(("required", "invalid"), "Give the tries as a whole number.")
    )


@require_http_methods(["GET", "POST"])
@in_place
def start(request: HttpRequest, place: Place) -> HttpResponse:
    place.require(Right.TEST)
    if not isinstance(assistant := place.definition, Assistant):
        raise Invalid(f"Only an assistant has variants, and {assistant.name} is not one.")
    is_sent = request.method == "POST"
    given = request.POST if is_sent else request.GET
    environment = choose_environment(place.loaded, given.get("env"))
    remote = _remote(place.loaded, assistant.name, (BASE, *assistant.variants), environment)
    # One whose tools are real has to be asked for.
    harmless = [name for name in assistant.variants if name not in remote]
    chosen = given.getlist("variant") if is_sent else harmless

    def submit(env: str, repeat: int) -> HttpResponse:
        wanted = RunRequest(environment=env or None, repeat=repeat, variants=tuple(chosen))
        run = start_comparison(place.actor, place.project, place.automation, wanted)
        return go_to(request, run.path)

    context = {
        "place": place,
        "variants": list(assistant.variants.items()),
        "chosen": chosen,
        "environment": environment,
        "remote": remote,
        "most": MAX_ROUNDS,
    }
    return form_dialog(
        request, "variants/start.html", ComparisonForm, submit, context, repeat=str(USUAL_ROUNDS)
    )


def _remote(project: ParsedProject, name: str, variants: tuple[str, ...], env: str) -> list[str]:
    """The variants whose other side runs the tools, for real."""
    return [each for each in variants if project.with_variant(name, each).is_remote(name, env)]


def grid_page(request: HttpRequest, actor: Actor, run: TestRun) -> HttpResponse:
    """What a comparison's link shows, in the place of a run's list of results."""
    assert run.automation
    rows, variants = grid_of(actor, run), run.request.variants
    definitions = snapshot_of(run.revision).definitions
    name = run.automation.name_at(run.revision.number)
    context = {
        "project": run.project,
        "run": run,
        "rates": rates_of(actor, run),
        "changes": _changes(definitions.automations[name], variants),
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
        "differing": sum(bool(row.gap) for row in rows),
        "remote": _remote(definitions, name, variants, run.environment),
        "can_run": Right.TEST in rights_in(actor, run.project),
    }
    return render(request, "variants/grid.html", context)


def _changes(assistant: Automation, names: tuple[str, ...]) -> list[tuple[str, list[Setting]]]:
    """Each variant's keys as they were when it ran, since the draft may have moved on."""
    assert isinstance(assistant, Assistant)

    def settings(variant: AssistantVariant) -> list[Setting]:
        fields = {"description": variant.description or None, **variant.changes}
        if "tools" in fields:
            fields["tools"] = ", ".join([*fields["tools"], *[ASK] * fields["asks_user"]]) or "none"
        known = ((key, fields.get(field)) for field, key in VARIANT.keys.items())
        return [(key, as_text(value)) for key, value in known if value is not None]

    return [(name, settings(assistant.variants[name])) for name in names if name != BASE]


class Side(msgspec.Struct, frozen=True):
    """One half of a cell's page: the try on show, and each of its variant's with its query."""

    key: str
    variant: str
    opened: OpenedResult
    tries: list[tuple[Result, str]]


@of_run
@require_GET
def cell_page(request: HttpRequest, actor: Actor, run: TestRun, position: int) -> HttpResponse:
    """Base beside the variant whose result that is. `left` and `right` choose other tries."""
    if not run.is_comparison:
        raise unseen("comparison")
    row = result_at(actor, run, position)
    tries = {name: found for name, found in tries_of(actor, run, row).items() if found}
    others = {name: found[0] for name, found in tries.items() if name != BASE}
    variant = row.target.variant if row.target.variant in others else next(iter(others), BASE)
    variants = {"left": BASE if BASE in tries else variant, "right": variant}
    usual = telling_pair(*(tries[name] for name in variants.values()))
    shown = {key: each.position for key, each in zip(variants, usual, strict=True)}
    for key, name in variants.items():
        if (wanted := number(request.GET.get(key))) in (each.position for each in tries[name]):
            shown[key] = wanted
    left, right = (
        Side(
            key,
            name,
            get_result(actor, run, shown[key]),
            [(each, urlencode(shown | {key: each.position})) for each in tries[name]],
        )
        for key, name in variants.items()
    )
    context = {
        "project": run.project,
        "run": run,
        "row": row,
        "description": left.opened.case.description,
        "variant": variant,
        "others": list(others.items()),
        "sides": (left, right),
        "parting": parting(left.opened.result, right.opened.result),
    }
    return render(request, "variants/cell.html", context)
