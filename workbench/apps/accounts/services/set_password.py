from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid


def set_password(actor: Actor, new: str, current: str = "", *, by_link: bool = False) -> None:
    """`by_link`: a one-time link has just shown who this is, so the old password is not needed."""
    actor.require_in_person("set a password")
    user = actor.user
    if user.has_usable_password() and not by_link and not user.check_password(current):
        raise Invalid("That is not your current password.")
    try:
        validate_password(new, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    user.set_password(new)
    with transaction.atomic():
        user.save(update_fields=["password"])
        audit.record(actor, "password.set")
