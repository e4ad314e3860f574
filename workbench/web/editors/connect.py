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
from workbench.core.connections import CONNECTIONS, Role, playing, plays
from workbench.core.language.values import Context
from workbench.core.model.problems import ProblemsError
from workbench.core.yaml import rendering
from workbench.core.yaml.nodes import plain, read_documents
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, find, to_tree
from workbench.web.access import in_project
from workbench.web.editors.case_files import checked_name
from workbench.web.editors.editor import unused
from workbench.web.editors.forms import typed
from workbench.web.editors.starters import INSTRUCTIONS, assistant_files
from workbench.web.place import bench_url
from workbench.web.settings import connection_file as connections
from workbench.web.settings.access import Owned, for_owners
from workbench.web.settings.connection_file import Listed, Proposal
from workbench.web.settings.connection_form import ConnectionForm
from workbench.web.settings.connections import tested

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
        _connect(owned, draft, checked_name(name), request.POST)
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


def _connect(owned: Owned, draft: Snapshot, name: str, posted: QueryDict) -> None:
    chosen, proposal = _chosen(owned, draft, name, posted)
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
        context |= ConnectionForm(new.path).shown(connections.with_new("", new))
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
