"""What every view shares. A handler is a method from typed arguments to an answer."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Generic, TypeVar, get_origin, get_type_hints

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.openapi import described
from workbench.api.wire import Wire, body_of, whole_number
from workbench.apps.accounts.actor import Actor

T = TypeVar("T")

_DEFAULT_LIMIT, _MAX_LIMIT = 200, 1000
PAGING = [
    OpenApiParameter("limit", int, description=f"{_DEFAULT_LIMIT}, and at most {_MAX_LIMIT}."),
    OpenApiParameter("offset", int),
]


class Page(Wire, Generic[T], frozen=True):
    results: list[T]
    next: str | None


class ApiView(APIView):
    """A route. `find` looks up what its path names, from the values that `find_by` lists."""

    find: Callable[..., object] | None = None
    find_by: Sequence[str] = ()

    @property
    def actor(self) -> Actor:
        actor: object = self.request.auth
        assert isinstance(actor, Actor)
        return actor

    def link(self, path: str) -> str:
        public = settings.PUBLIC_URL
        return public + path if public else self.request.build_absolute_uri(path)

    def page(
        self, rows: QuerySet[Any] | Sequence[Any], shown: Callable[[Any], T] = lambda row: row
    ) -> Page[T]:
        """The rows asked for, and the address of those that follow."""
        offset, limit = self.window()
        found = list(rows[offset : offset + limit + 1])
        following = self.following() if len(found) > limit else None
        return Page([shown(row) for row in found[:limit]], following)

    def window(self) -> tuple[int, int]:
        """The offset and the limit that are asked for."""
        query = self.request.query_params
        limit = whole_number(query.get("limit", str(_DEFAULT_LIMIT)), "limit", 1, _MAX_LIMIT)
        return whole_number(query.get("offset", "0"), "offset", 0, 10**9), limit

    def following(self) -> str:
        """The address of the next page."""
        query = self.request.query_params.copy()
        query["offset"] = str(sum(self.window()))
        return self.link(f"{self.request.path}?{query.urlencode()}")


def operation(
    name: str,
    *,
    answer: Any = None,
    body: Any = None,
    status: int = 200,
    outcomes: Mapping[int, str] | None = None,
    media_type: str = "application/json",
    parameters: Sequence[OpenApiParameter] = (),
) -> Callable[[Callable[..., object]], Callable[..., HttpResponseBase]]:
    """Make a method a handler, and describe it in the OpenAPI document from its own types.

    It is given what the view finds, any other values in the path, and its parameter `body`. The
    body is read last, so an outsider is refused whatever they send. A method that reads its own
    body, or makes its own response, names their types here as `body` and `answer`.
    `outcomes` tells what each status means, if the same answer comes with several.
    """

    def decorate(method: Callable[..., object]) -> Callable[..., HttpResponseBase]:
        types = get_type_hints(method)
        takes, gives = body or types.get("body"), answer or types["return"]
        query = [*parameters, *PAGING] if get_origin(gives) is Page else parameters

        @described(name, takes, gives, outcomes or {status: "Done."}, media_type, query)
        @wraps(method)
        def handle(view: ApiView, request: Request, **given: Any) -> HttpResponseBase:
            found = [view.find(view.actor, *map(given.pop, view.find_by))] if view.find else []
            if "body" in types:
                given["body"] = body_of(request, types["body"])
            result = method(view, *found, **given)
            return result if isinstance(result, HttpResponseBase) else Response(result, status)

        return handle

    return decorate
