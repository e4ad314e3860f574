from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.models import User
from workbench.apps.accounts.names import namesakes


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
