"""Connect an assistant: its folder, and the connection that it talks through."""

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect
from msgspec.structs import replace

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require, rights_in
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.connect_assistant import connect_assistant
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.services.import_agent import connect_agent, fetch_tools
from workbench.core.connections import CONNECTIONS, PYTHON, Role, playing, plays
from workbench.core.importing.agents import model_settings
from workbench.core.language.values import Context
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import ProblemsError
from workbench.core.yaml import edits, rendering, typed
from workbench.core.yaml.nodes import plain, read_documents
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, find, to_tree
from workbench.web.access import in_project
from workbench.web.answers import announce
from workbench.web.editors.case_files import checked_name
from workbench.web.editors.editor import unused
from workbench.web.editors.starters import INSTRUCTIONS, assistant_files
from workbench.web.place import Place, bench_url, in_place
from workbench.web.settings import connection_file as connections
from workbench.web.settings.access import Owned, for_owners
from workbench.web.settings.connection_file import Listed, Proposal
from workbench.web.settings.connection_form import ConnectionForm
from workbench.web.settings.connections import outcome, tested

EXISTING = "existing"


@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])
@in_project
def new_assistant(request: HttpRequest, actor: Actor, project: Project) -> HttpResponse:
    """A refusal is a message and never the form again, so a typed secret is not sent back."""
    require(actor, project, Right.EDIT)
    draft, owned = open_draft(actor, project), Owned(actor, project)
    if request.method == "GET":
        return _dialog(request, owned, draft)
    name = request.POST.get("name", "").strip()
    try:
        connect = _connect_agent if request.POST.get("type") == PYTHON else _connect
        connect(owned, draft, checked_name(name), request.POST)
    except CannotRun as fault:
        shown = outcome(request, False, "Not saved.", str(fault))
        shown.status_code = 422  # so that the dialog keeps what was typed
        shown["HX-Retarget"], shown["HX-Reswap"] = "#checked", "innerHTML show:bottom"
        return shown
    except ProblemsError as error:
        # A new problem is in what was typed, and not at a line that anyone could open.
        known = {problem.message for problem in draft.definitions.problems}
        if new := next((each for each in error.problems if each.message not in known), None):
            raise Invalid(f"Not saved. {new.message}") from None
        raise
    return HttpResponseClientRedirect(bench_url(project, name, tab="definition"))


@sensitive_post_parameters()
@require_POST
@for_owners
def try_assistant(request: HttpRequest, owned: Owned) -> HttpResponse:
    """Test connection, for the dialog. The assistant need not have a name yet."""
    draft = open_draft(owned.actor, owned.project)
    name = checked_name(request.POST.get("name", "").strip() or "assistant")
    return tested(request, owned, draft, *_chosen(owned, draft, name, request.POST))


@require_POST
@in_place
def fetch_agents_tools(request: HttpRequest, place: Place) -> HttpResponse:
    try:
        imported = fetch_tools(place.actor, place.automation, request.POST.get("env") or None)
    except CannotRun as fault:
        return outcome(request, False, "Its tools could not be fetched.", str(fault))
    left_out = (f"{each.what}: {each.why}" for each in imported.left_out)
    said = " ".join([*imported.made, *left_out])
    return announce(HttpResponse(), said, "bad" if imported.left_out else "good")


def _connect_agent(owned: Owned, draft: Snapshot, name: str, posted: QueryDict) -> None:
    chosen, proposal = _chosen(owned, draft, name, posted)
    connections.checked_changes(owned, draft, proposal, "Not saved.")
    settings, model = _settings(chosen), None
    if posted.get("model_url", "").strip():
        own = settings.pop("model")
        model = _settings(Listed(own, "", find(read(proposal.text), ("connections", own)) or {}))
    description = posted.get("description", "").strip()
    files = assistant_files([])
    connect_agent(
        owned.actor, owned.project, name, settings, model, proposal.secrets, description, files
    )


def _with_model(owned: Owned, agent: Listed, proposal: Proposal, posted: QueryDict) -> Proposal:
    """The address and key of an agent's model become a connection, as its own form makes it."""
    if not find(read(proposal.text), (*agent.path, "path")):
        raise EditRefused("Give the folder of the agent’s code.")
    if not (url := posted.get("model_url", "").strip()):
        return proposal
    taken = {each.name for each in connections.listed_in(read(proposal.text))}
    kind = model_settings(url)["type"]
    model = Listed(unused(f"{agent.name}-model", taken), "", to_tree({"type": kind}))
    entered = QueryDict(mutable=True)
    entered.update({"url:value": url, "key:value": posted.get("model_key", "")})
    added = connections.propose(owned, proposal.text, model, entered)
    text = edits.set_value(added.text, (*agent.path, "model"), to_tree(model.name))
    return Proposal(text, {**proposal.secrets, **added.secrets})


def _connect(owned: Owned, draft: Snapshot, name: str, posted: QueryDict) -> None:
    chosen, proposal = _chosen(owned, draft, name, posted)
    is_new_model = posted.get("type") != EXISTING and plays(chosen.type, Role.MODEL)
    if is_new_model and "model" in chosen.kind.keys and not find(chosen.written, ("model",)):
        raise EditRefused("Not saved. Name the model that the assistant runs on.")
    command = typed.as_list(find(chosen.written, ("command",)))
    connect_assistant(
        owned.actor,
        owned.project,
        name,
        None if posted.get("type") == EXISTING else _settings(chosen),
        proposal.secrets,
        connection=chosen.name,
        description=posted.get("description", "").strip(),
        instructions=INSTRUCTIONS if plays(chosen.type, Role.MODEL) else "",
        files=assistant_files([typed.shown_text(word) for word in command]),
    )


def _dialog(request: HttpRequest, owned: Owned, draft: Snapshot) -> HttpResponse:
    """With `?type=`, only the fields of that choice."""
    is_owner, usable = Right.ADMINISTER in rights_in(owned.actor, owned.project), _usable(draft)
    types = playing(Role.ASSISTANT)
    kind = request.GET.get("type", next(iter(types))) if is_owner else EXISTING
    context: dict[str, object] = {
        "project": owned.project,
        "is_owner": is_owner,
        "types": types.items(),
        "type": kind,
        "existing": usable.values(),
        "remote_types": list(playing(Role.REMOTE)),
    }
    if kind in types:
        new = _new("new", kind)
        context |= ConnectionForm(new.path, folded=("model",) * (kind == PYTHON)).shown(
            connections.with_new("", new)
        )
    part = "connect_fields" if "type" in request.GET else "connect"
    return render(request, f"editors/{part}.html", context)


def _chosen(owned: Owned, draft: Snapshot, name: str, posted: QueryDict) -> tuple[Listed, Proposal]:
    """A saved connection, or else a new one that is named after its assistant."""
    if posted.get("type") == EXISTING:
        if saved := _usable(draft).get(posted.get("connection", "")):
            return saved, Proposal(connections.text_of(draft))
        raise EditRefused("Choose one of the project’s connections.")
    require(owned.actor, owned.project, Right.ADMINISTER)
    if not plays(kind := posted.get("type", ""), Role.ASSISTANT):
        raise EditRefused("Choose what the assistant runs on.")
    taken = {each.name for each in connections.listed_in(connections.data_of(draft))}
    new = _new(unused(name, taken), kind)
    proposal = connections.propose(owned, connections.text_of(draft), new, posted)
    if kind == PYTHON:
        proposal = _with_model(owned, new, proposal, posted)
    return replace(new, written=find(read(proposal.text), new.path) or {}), proposal


def _new(name: str, kind: str) -> Listed:
    return Listed(name, "", to_tree({"type": kind, **CONNECTIONS[kind].starter}))


def _usable(draft: Snapshot) -> dict[str, Listed]:
    usable: dict[str, Listed] = {}
    for each in connections.listed_in(connections.data_of(draft)):
        if plays(each.type, Role.ASSISTANT):
            usable.setdefault(each.name, each)
    return usable


def _settings(connection: Listed) -> Context:
    settings: Context = plain(next(read_documents(rendering.block(connection.written, 0).encode())))
    return settings
