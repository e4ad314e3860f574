"""The page behind an invitation's link. It is open to people who have no account yet."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms import EmailInput
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from workbench.apps.accounts.errors import Conflict, Invalid, NotFound
from workbench.apps.accounts.models import User
from workbench.apps.projects.access import members_in_force
from workbench.apps.projects.models import Invitation
from workbench.apps.projects.services.invitations import find_invitation, join, join_as_new_user
from workbench.web.accounts.signin import start_session
from workbench.web.errors import refusal
from workbench.web.forms import PasswordField, PlainForm, TextField


class SignUpForm(PlainForm):
    username = TextField(strip=False)
    password = PasswordField()
    again = PasswordField()
    email = TextField(widget=EmailInput)

    def clean(self) -> None:
        if self.cleaned_data["password"] != self.cleaned_data["again"]:
            raise ValidationError("The two passwords differ.")


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    try:
        found = find_invitation(token)
        return _accept(request, found, token) if request.method == "POST" else _ask(request, found)
    except NotFound as error:
        return refusal(request, 404, "This link no longer works", error.message)


def _accept(request: HttpRequest, found: Invitation, token: str) -> HttpResponse:
    try:
        if isinstance(request.user, User):
            member = join(request.user, token)
        else:
            form = SignUpForm(request.POST).cleaned()
            member = join_as_new_user(token, form["username"], form["password"], form["email"])
            start_session(request, member.user)
    except (Invalid, Conflict) as error:
        return _ask(request, found, error.message)
    messages.success(request, f"You are now {member.role} of {found.project.name}")
    return redirect("project", found.project.name)


def _ask(request: HttpRequest, found: Invitation, fault: str = "") -> HttpResponse:
    user = request.user
    context = {
        "invitation": found,
        "member": members_in_force().filter(project=found.project, user=user).first()
        if isinstance(user, User)
        else None,
        "fault": fault,
        "form": SignUpForm(request.POST or None, initial={"email": found.email}),
        "sends_mail": bool(settings.EMAIL_HOST),
    }
    return render(request, "accounts/invitation.html", context)
