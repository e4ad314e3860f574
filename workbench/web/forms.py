"""The id or the number that a form or an address names. Anyone may have mistyped it."""

import re
from uuid import UUID

from django.http import QueryDict

from workbench.apps.accounts.errors import Invalid
from workbench.apps.projects.access import unseen

# Nine digits fit a database's integer.
_WHOLE = re.compile(r"[0-9]{1,9}")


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
