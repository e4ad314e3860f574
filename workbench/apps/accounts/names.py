"""Finds a user by name as people type it: Rita is rita."""

import unicodedata

from workbench.apps.accounts.models import User
from workbench.infra.fields import storable


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name.strip()).casefold()


def namesakes(name: str) -> list[str]:
    """The stored names that are this one in any letter case."""
    # Not `iexact`: SQLite knows only the case of ASCII letters.
    wanted = folded(name)
    stored = User.objects.order_by("username").values_list("username", flat=True)
    return [each for each in stored if folded(each) == wanted]


def find_user(name: str) -> User | None:
    """Of users whose names differ only in case, each is found by the exact name alone."""
    if exact := User.objects.filter(username=storable(name)).first():
        return exact
    alike, typed = namesakes(name), unicodedata.normalize("NFKC", name.strip())
    meant = [typed] if typed in alike else alike
    return User.objects.filter(username=meant[0]).first() if len(meant) == 1 else None
