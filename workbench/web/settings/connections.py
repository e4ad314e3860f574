"""Settings: the connections in project.yaml, and which of them is the project's AI."""

import re

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST
from msgspec.structs import replace

from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.secrets import list_secrets
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.services.check_connection import check_connection
from workbench.core.connections import CONNECTIONS, Role, declared, plays
from workbench.core.model.project import PROJECT_FILE
from workbench.core.yaml import edits, typed
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, find
from workbench.web.editors.case_files import checked_name
from workbench.web.editors.forms import fields
from workbench.web.editors.project_editor import ORDER
from workbench.web.forms import number
from workbench.web.settings.access import Owned, changed, for_owners
from workbench.web.settings.connection_file import (
    Listed,
    Proposal,
    checked_changes,
    data_of,
    find_listed,
    listed_in,
    propose,
    required_by,
    save,
    text_of,
    with_new,
)
from workbench.web.settings.connection_form import ConnectionForm

_REMEDIES = {
    r"answered 40[13]\b(?!\. Check)": "Check the key, secret or token.",
    r"answered 404\b": "Check the address and the names. A model’s address often ends in /v1.",
    r"answered 429\b": "Check the account’s quota, or try again later.",
}


def tested(
    request: HttpRequest, owned: Owned, draft: Snapshot, chosen: Listed, proposal: Proposal
) -> HttpResponse:
    """Test connection: it tries what a form holds, and stores nothing."""
    checked = check_connection(
        owned.actor,
        owned.project,
        chosen.name,
        chosen.environment or _environment_using(draft, chosen.name),
        secrets=proposal.secrets,
        changes=checked_changes(owned, draft, proposal, "Not tested."),
    )
    said = checked.message.removeprefix(f"The connection {chosen.name} failed. ")
    lead, rest = chosen.kind.checked
    if not checked.ok:
        found = (remedy for sign, remedy in _REMEDIES.items() if re.search(sign, said))
        lead, rest = "It does not work yet.", next(found, "")
    return outcome(request, checked.ok, lead, said, rest)


def outcome(
    request: HttpRequest, works: bool, lead: str, said: str, rest: str = ""
) -> HttpResponse:
    context = {"works": works, "lead": lead, "said": said, "rest": rest}
    return render(request, "settings/checked.html", context)


def _environment_using(draft: Snapshot, name: str) -> str:
    """In one that has its own connection of that name, the wrong one would be tested."""
    for environment, each in draft.definitions.environments.items():
        if name not in each.connections:
            return environment
    raise EditRefused(f"Every environment has its own {name}, so this one is never used.")


def section(owned: Owned) -> dict[str, object]:
    draft = open_draft(owned.actor, owned.project)
    data = data_of(draft)
    unset = {each.name for each in list_secrets(owned.actor, owned.project) if not each.is_set}
    listed = list(listed_in(data))
    return {
        "connections": [(each, sorted(required_by(each.written) & unset)) for each in listed],
        "types": list(CONNECTIONS.items()),
        "models": sorted({each.name for each in listed if plays(each.type, Role.MODEL)}),
        "ai": typed.shown_text(find(data, ("ai",))),
        "problems": [each for each in draft.definitions.problems if each.file == PROJECT_FILE],
        "any_automation": next(iter(draft.definitions.automations), ""),
    }


def required_secrets(owned: Owned) -> set[str]:
    data = data_of(open_draft(owned.actor, owned.project))
    return required_by([each.written for each in listed_in(data)])


@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])
@for_owners
def edit_connection(request: HttpRequest, owned: Owned) -> HttpResponse:
    """With a `type` a new one, and else the one of that `name` and `environment`."""
    draft = open_draft(owned.actor, owned.project, number(request.POST.get("revision")) or None)
    if request.method == "GET":
        return _dialog(request, owned.project, draft)
    chosen = _posted(request.POST, draft)
    proposal = propose(owned, text_of(draft), chosen, request.POST)
    if "is-ai" in request.POST:
        text = edits.set_value(proposal.text, ("ai",), chosen.name, ORDER)
        proposal = replace(proposal, text=text)
    save(owned, draft, proposal)
    return changed(f"Saved {chosen.name}")


@sensitive_post_parameters()
@require_POST
@for_owners
def try_connection(request: HttpRequest, owned: Owned) -> HttpResponse:
    draft = open_draft(owned.actor, owned.project)
    chosen = _posted(request.POST, draft)
    return tested(
        request, owned, draft, chosen, propose(owned, text_of(draft), chosen, request.POST)
    )


@require_POST
@for_owners
def remove_connection(request: HttpRequest, owned: Owned) -> HttpResponse:
    draft = open_draft(owned.actor, owned.project)
    chosen = find_listed(text_of(draft), request.POST)
    text = fields.pruning(chosen.path, len(chosen.path) - 2)(text_of(draft))
    data = read(text)
    if find(data, ("ai",)) == chosen.name and all(
        each.name != chosen.name for each in listed_in(data)
    ):
        text = edits.remove(text, ("ai",))
    save(owned, draft, Proposal(text), f"{chosen.name} is still in use.")
    return changed(f"{chosen.name} was removed")


@require_POST
@for_owners
def choose_ai(request: HttpRequest, owned: Owned) -> HttpResponse:
    draft = open_draft(owned.actor, owned.project)
    text, name = text_of(draft), request.POST.get("name", "")
    text = edits.set_value(text, ("ai",), name, ORDER) if name else edits.remove(text, ("ai",))
    save(owned, draft, Proposal(text))
    return changed(f"The project’s AI is {name}" if name else "The project has no AI now")


def _dialog(request: HttpRequest, project: Project, draft: Snapshot) -> HttpResponse:
    if is_new := "type" in request.GET:
        chosen = Listed("new", "", {"type": _offered_type(request.GET)})
        text = with_new("", chosen)
    else:
        text = text_of(draft)
        chosen = find_listed(text, request.GET)
    context = {
        "project": project,
        "connection": chosen,
        "is_new": is_new,
        "kind": chosen.kind,
        "offers_ai": is_new and plays(chosen.type, Role.MODEL) and not draft.definitions.ai,
        "environments": list(draft.definitions.environments),
        "revision": draft.number,
        **ConnectionForm(chosen.path).shown(text),
    }
    return render(request, "settings/connection.html", context)


def _offered_type(given: QueryDict) -> str:
    if not declared(kind := given.get("type", "")):
        raise EditRefused(f"Choose a type: {', '.join(CONNECTIONS)}.")
    return kind


def _posted(posted: QueryDict, draft: Snapshot) -> Listed:
    if "type" not in posted:
        return find_listed(text_of(draft), posted)
    name, environment = (posted.get(key, "").strip() for key in ("name", "environment"))
    if environment and environment not in draft.definitions.environments:
        raise EditRefused(f"There is no environment named {environment}.")
    new = Listed(checked_name(name), environment, {"type": _offered_type(posted)})
    if find(read(text_of(draft)), new.path) is not None:
        raise EditRefused(f"There is already a connection named {name}.")
    return new
