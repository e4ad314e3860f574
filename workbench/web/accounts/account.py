"""A person's own password and API keys."""

from uuid import UUID

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.core.exceptions import ValidationError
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
from workbench.web.accounts.mail import mail_context
from workbench.web.accounts.signin import BY_LINK, came_by_link
from workbench.web.accounts.snippets import ci_snippets, mcp_snippets
from workbench.web.forms import OneOf, PasswordField, PlainForm, TextField

_KINDS = {**{each.value: each for each in KeyAccess}, "ai": KeyAccess.FULL, "ci": KeyAccess.FULL}


class PasswordForm(PlainForm):
    current = PasswordField()
    new = PasswordField()
    again = PasswordField()

    def clean(self) -> None:
        if self.cleaned_data["new"] != self.cleaned_data["again"]:
            raise ValidationError("The two new passwords differ.")


class KeyForm(PlainForm):
    name = TextField()
    access = OneOf(_KINDS, f"Choose a kind of key: {', '.join(_KINDS)}.", required=False)
    automation = TextField()


@page
@require_GET
def account(request: HttpRequest) -> HttpResponse:
    return _show(request, "accounts/account.html")


@page
@require_POST
def change_password(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    try:
        form = PasswordForm(request.POST).cleaned()
        set_password(actor, form["new"], form["current"], by_link=came_by_link(request))
    except Invalid as error:
        return _show(request, "accounts/account.html", fault=error.message)
    request.session.pop(BY_LINK, None)
    update_session_auth_hash(request, actor.user)
    messages.success(request, "Password saved")
    return redirect("account")


@page
@require_POST
def create_key(request: HttpRequest) -> HttpResponse:
    actor, form, address = actor_of(request), KeyForm(request.POST).cleaned(), address_of(request)
    kind, name = form["access"] or "full", form["name"]
    project = _project(request)
    chosen = get_automation_by_id(actor, form["automation"]) if form["automation"] else None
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
        "key_form": KeyForm(),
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
    context |= {"form": PasswordForm(), "by_link": came_by_link(request)}
    context |= mail_context(actor_of(request))
    return render(request, template, context | extra)
