"""Creates users and sets their passwords."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.models import Identity, User
from workbench.apps.accounts.names import find_user, namesakes


@transaction.atomic
def create_user(name: str, password: str) -> User:
    """A user of a person's own choosing. The caller has checked that they were invited."""
    user = User(username=User.normalize_username(name.strip()))
    try:
        user.clean_fields(exclude=["password"])
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    taken = Conflict(f"The name {user.username} is taken. Choose another.", code="taken")
    # Admin beside admin would be mistaken for them in an approval or the audit log.
    if namesakes(user.username):
        raise taken
    user.set_password(password)
    try:
        user.save()
    except IntegrityError:
        raise taken from None
    audit.record(Actor(user), "user.create")
    return user


def ensure_user(name: str) -> User:
    """Find or make a user. A new one has no password, and gets in with a sign-in link."""
    if found := find_user(name):
        return found
    if alike := namesakes(name):
        raise Invalid(f"{name} could be {' or '.join(alike)}. Type the name exactly.")
    user = User(username=name)
    user.set_unusable_password()
    try:
        user.clean_fields()
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    return User.objects.get_or_create(username=name, defaults={"password": user.password})[0]


def set_password(actor: Actor, new: str, current: str = "", *, by_link: bool = False) -> None:
    """`by_link`: a one-time link has just shown who this is, so the old password is not needed."""
    actor.require_in_person("set a password")
    user = actor.user
    is_providers = Identity.objects.filter(user=user, made_user=True).exists()
    # Or anyone could give themselves a way in that the provider cannot close.
    if is_providers and not user.has_usable_password() and not by_link:
        raise Invalid(
            "You come in by single sign-on. To have a password as well, ask whoever runs this "
            "server for a one-time link."
        )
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
