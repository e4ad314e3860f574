"""Pages of the API's lists."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

from workbench.api.authentication import link_to
from workbench.api.wire import Wire, whole_number

T = TypeVar("T")

_DEFAULT_LIMIT, _MAX_LIMIT = 200, 1000

PAGING = [
    OpenApiParameter("limit", int, description=f"{_DEFAULT_LIMIT}, and at most {_MAX_LIMIT}."),
    OpenApiParameter("offset", int),
]


class Page(Wire, Generic[T], frozen=True):
    results: list[T]
    next: str | None


def page_of(request: Request, rows: QuerySet[Any] | Sequence[Any]) -> tuple[list[Any], str | None]:
    """The rows asked for, and the address of those that follow."""
    query = request.query_params.copy()
    limit = whole_number(query.get("limit", str(_DEFAULT_LIMIT)), "limit", 1, _MAX_LIMIT)
    offset = whole_number(query.get("offset", "0"), "offset", 0, 10**9)
    found = list(rows[offset : offset + limit + 1])
    if len(found) <= limit:
        return found, None
    query["offset"] = str(offset + limit)
    return found[:limit], link_to(request, f"{request.path}?{query.urlencode()}")
