"""Reading what a page sends: plain Django forms, and the lone id or number that a button names.

A form checks only the shape of what was sent. What the product allows is for the services to say.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.projects.access import unseen
from workbench.core.yaml.tree import EditRefused

# Nine digits fit a database's integer.
_WHOLE = re.compile(r"[0-9]{1,9}")


class PlainForm(forms.Form):
    """A form whose first error is a refusal like any service's, and is shown the same way."""

    def cleaned(self) -> dict[str, Any]:
        for errors in self.errors.values():
            raise Invalid(str(errors[0]))
        return self.cleaned_data


class TextField(forms.CharField):
    """Text that may be empty or hold NUL, since the service has the better message for either."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)
        self.validators.clear()


class PasswordField(TextField):
    """Text that keeps its spaces, and is never drawn back into a page."""

    widget = forms.PasswordInput

    def __init__(self) -> None:
        super().__init__(strip=False)


class OneOf(forms.TypedChoiceField):
    """One of these words. The message is for any other, and for none."""

    def __init__(self, words: Iterable[str], message: str, **options: Any) -> None:
        errors = {"required": message, "invalid_choice": message}
        super().__init__(choices=[(each, each) for each in words], error_messages=errors, **options)


def form_dialog(
    request: HttpRequest,
    template: str,
    form_class: type[PlainForm],
    submit: Callable[..., HttpResponse],
    context: Mapping[str, object],
    **initial: str,
) -> HttpResponse:
    """Draws the form or calls `submit` with its values. A refusal draws it again, as typed."""
    if request.method == "GET":
        return render(request, template, {**context, "form": form_class(initial=initial)})
    form = form_class(request.POST)
    try:
        return submit(**form.cleaned())
    except (Invalid, Conflict, EditRefused) as error:
        return render(request, template, {**context, "form": form, "fault": str(error)}, status=422)


def named_id(given: QueryDict, field: str, what: str) -> UUID:
    try:
        return UUID(given.get(field, ""))
    except ValueError:
        raise unseen(what) from None


def number(text: str | None, default: int = 0) -> int:
    return int(text) if text and _WHOLE.fullmatch(text) else default


def whole(text: str | None) -> int | None:
    """For a number that must not be guessed at: nothing is None, and anything else is refused."""
    if text and not _WHOLE.fullmatch(text):
        raise Invalid("The address or the form has a number that is none. Reload the page.")
    return int(text) if text else None
