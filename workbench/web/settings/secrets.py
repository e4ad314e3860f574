"""Settings: the project's secrets, which go in and never come out."""

from django.forms import PasswordInput
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.services import secrets
from workbench.web.forms import PlainForm, TextField
from workbench.web.settings.access import Owned, changed, for_owners
from workbench.web.settings.connections import required_secrets


class SecretForm(PlainForm):
    name = TextField()
    value = TextField(widget=PasswordInput)


def section(owned: Owned) -> dict[str, object]:
    listed = secrets.list_secrets(owned.actor, owned.project)
    return {"secrets": listed, "required": required_secrets(owned)}


@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])
@for_owners
def set_secret(request: HttpRequest, owned: Owned) -> HttpResponse:
    """With `?name=` it sets or replaces that one. Without, it adds one, and replaces none."""
    chosen = request.GET.get("name", "")
    taken = {each.name for each in secrets.list_secrets(owned.actor, owned.project) if each.is_set}
    if request.method == "GET":
        context = {"form": SecretForm(), "name": chosen, "is_set": chosen in taken}
        return render(request, "settings/secret.html", context)
    form = SecretForm(request.POST).cleaned()
    name = chosen or form["name"]
    if not chosen and name in taken:
        raise Invalid(f"{name} is already set. Use Replace beside it, or choose another name.")
    secrets.set_secret(owned.actor, owned.project, name, form["value"])
    return changed(f"{name} is set")


@require_POST
@for_owners
def remove_secret(request: HttpRequest, owned: Owned) -> HttpResponse:
    name = request.POST.get("name", "")
    secrets.remove_secret(owned.actor, owned.project, name)
    return changed(f"{name} was removed")
