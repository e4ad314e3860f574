"""A person's own password and API keys."""

from uuid import UUID

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import KeyAccess
from workbench.apps.accounts.services import keys
from workbench.apps.accounts.services.users import set_password
from workbench.apps.projects.access import memberships
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.queries import get_automation_by_id, get_project, list_automations
from workbench.web.access import actor_of, address_of, page
from workbench.web.accounts.signin import BY_LINK, came_by_link
from workbench.web.accounts.snippets import ci_snippets, mcp_snippets

_KINDS = {**{each.value: each for each in KeyAccess}, "ai": KeyAccess.FULL, "ci": KeyAccess.FULL}


@page
@require_GET
def account(request: HttpRequest) -> HttpResponse:
    return _show(request, "accounts/account.html")


@page
@require_POST
def change_password(request: HttpRequest) -> HttpResponse:
    actor, form = actor_of(request), request.POST
    try:
        if form.get("new") != form.get("again"):
            raise Invalid("The two new passwords differ.")
        new, current = form.get("new", ""), form.get("current", "")
        set_password(actor, new, current, by_link=came_by_link(request))
    except Invalid as error:
        return _show(request, "accounts/account.html", fault=error.message)
    request.session.pop(BY_LINK, None)
    update_session_auth_hash(request, actor.user)
    messages.success(request, "Password saved")
    return redirect("account")


@page
@require_POST
def create_key(request: HttpRequest) -> HttpResponse:
    actor, form, address = actor_of(request), request.POST, address_of(request)
    kind, name = form.get("access") or "full", form.get("name", "").strip()
    if kind not in _KINDS:
        raise Invalid(f"Choose a kind of key: {', '.join(_KINDS)}.")
    project = _project(request)
    chosen = get_automation_by_id(actor, form["automation"]) if form.get("automation") else None
    scope = chosen.pk if chosen else None
    shown: dict[str, object] = {"may_log_in": kind in ("full", "read-only") and not chosen}
    if kind == "ci":
        if chosen is None:
            raise Invalid("Choose the automation that CI will test.")
        name = f"CI for {chosen.name}"
        shown |= {"ci": ci_snippets(address, chosen), "chosen": chosen}
    issued = keys.create_key(actor, name, _KINDS[kind], kind == "ai", scope)
    if kind == "ai":
        shown["snippets"] = mcp_snippets(address, issued.secret)
    return _show(request, "accounts/keys.html", project, secret=issued.secret, **shown)


@page
@require_POST
def revoke_key(request: HttpRequest) -> HttpResponse:
    project = _project(request)
    keys.revoke_key(actor_of(request), request.POST.get("prefix", ""))
    return _show(request, "accounts/keys.html", project)


def keys_context(actor: Actor, address: str, project: Project | None) -> dict[str, object]:
    """For accounts/keys.html. In a project's Settings it also offers that project's automations."""
    own = list(keys.list_keys(actor))
    reached = Automation.objects.filter(
        pk__in=[key.automation_id for key in own if key.automation_id],
        project__in=memberships(actor).values("project"),
    )
    names: dict[UUID | None, str] = dict(reached.values_list("pk", "name"))
    return {
        "keys": [(key, names.get(key.automation_id)) for key in own],
        "address": address,
        "project": project,
        "automations": list_automations(actor, project) if project else [],
    }


def _project(request: HttpRequest) -> Project | None:
    name = request.POST.get("project")
    return get_project(actor_of(request), name) if name else None


def _show(
    request: HttpRequest, template: str, project: Project | None = None, **extra: object
) -> HttpResponse:
    context = keys_context(actor_of(request), address_of(request), project)
    return render(request, template, context | {"by_link": came_by_link(request)} | extra)
