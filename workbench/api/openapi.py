"""The OpenAPI document and its browser, both served from here."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from workbench.api.authentication import KeyAuthentication, ReadingSession

F = TypeVar("F", bound=Callable[..., Any])

_components: dict[str, Any] = {}


class Error(msgspec.Struct):
    """A refusal. Some errors add details: `problems`, a shut gate's `reasons`, or the newest
    `revision`."""

    code: str
    message: str


class EitherShape:
    """An answer that has one of several shapes, which no tag tells apart."""

    def __init__(self, *shapes: Any) -> None:
        self.shapes = shapes


def described(
    name: str,
    body: Any,
    answer: Any,
    outcomes: Mapping[int, str],
    media_type: str,
    parameters: Sequence[OpenApiParameter],
) -> Callable[[F], F]:
    """Describe a route from the very types that it reads and writes."""
    sent_as = "application/octet-stream" if body is bytes else "application/json"
    done = {
        (status, media_type): OpenApiResponse(_schema(answer), meaning)
        for status, meaning in outcomes.items()
    }
    return extend_schema(
        operation_id=name,
        request={sent_as: _schema(body)} if body else None,
        responses={**done, "4XX": OpenApiResponse(_schema(Error), "Refused.")},
        parameters=parameters,
    )


def _schema(shape: Any) -> dict[str, Any]:
    if isinstance(shape, EitherShape):
        return {"oneOf": [_schema(each) for each in shape.shapes]}
    if shape is bytes:
        return {"type": "string", "format": "binary"}
    (schema,), components = msgspec.json.schema_components(
        [shape], ref_template="#/components/schemas/{name}"
    )
    _components.update(components)
    return schema


def add_components(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"] = dict(sorted(_components.items()))
    return result


class _KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "apiKey", "in": "header", "name": "X-API-KEY"}


class _SessionScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = ReadingSession
    name: list[str] = []

    def get_security_requirement(self, auto_schema: Any) -> list[Any]:
        return []

    def get_security_definition(self, auto_schema: Any) -> list[Any]:
        return []


class Document(SpectacularAPIView):
    renderer_classes = [OpenApiJsonRenderer]


class Browser(SpectacularSwaggerSplitView):
    """The page that shows the OpenAPI document. The split view keeps its script out of the page, as
    the content security policy asks."""

    url_name = "api-schema"
    template_name = "api/browser.html"
