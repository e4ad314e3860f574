from django.core.exceptions import ValidationError

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.models import User
from workbench.apps.accounts.names import find_user, namesakes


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
