"""Why a service said no. Each front door turns these into its own kind of answer."""

from django.core.exceptions import PermissionDenied
from django.http import Http404


class Refusal(Exception):
    status = 400
    code = "invalid"

    def __init__(self, message: str, *, code: str | None = None, **details: object) -> None:
        super().__init__(message)
        self.message, self.code, self._details = message, code or self.code, details

    def details(self) -> dict[str, object]:
        """What a program needs, beside the code and the message, to put it right."""
        return self._details


class Invalid(Refusal):
    pass


class Forbidden(Refusal, PermissionDenied):
    status = 403
    code = "forbidden"


class NotFound(Refusal, Http404):
    """There is no such thing. Also what an outsider gets, so that nobody learns what exists."""

    status = 404
    code = "not-found"


class Conflict(Refusal):
    status = 409
    code = "conflict"
