"""JSON in and out through the core's codec, so that numbers cross the API exactly."""

import base64
from collections.abc import Iterable, Mapping
from typing import IO, Annotated, Any, Self, TypeVar

import msgspec
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from workbench.apps.accounts.errors import Invalid
from workbench.core.language.codec import BadValue, from_json, to_json

T = TypeVar("T")


class Wire(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """A request or an answer. A misspelt field is refused, never ignored."""

    @classmethod
    def copy_of(cls, source: object, /, **others: Any) -> Self:
        """Each field that is not among the `others` is the source's attribute of that name."""
        same = {name: getattr(source, name) for name in cls.__struct_fields__ if name not in others}
        return cls(**same, **others)


class Binary(Wire, frozen=True):
    """A file that is not UTF-8."""

    base64: str


WireFiles = dict[str, str | Binary]
# An unset variable in a script must not turn a pin into no pin.
Given = Annotated[str, msgspec.Meta(min_length=1)]


class ExactParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        data = stream.read(limit + 1)
        if len(data) > limit:
            raise RequestDataTooBig
        try:
            return from_json(data) if data.strip() else {}
        except BadValue as error:
            raise Invalid(f"The body cannot be read: {error}.", code="bad-json") from None


class ExactRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self, data: Any, accepted_media_type: Any = None, renderer_context: Any = None
    ) -> bytes:
        return to_json(data)


class AlwaysJson(BaseContentNegotiation):
    """Negotiation that always chooses JSON. `curl -d` calls its body a form, and a stream's client
    accepts no JSON even for errors."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: Any = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


def body_of(request: Request, shape: type[T]) -> T:
    return shaped({} if request.stream is None else request.data, shape)


def shaped(data: object, shape: type[T], what: str = "body") -> T:
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        fields = ", ".join(field.encode_name for field in msgspec.structs.fields(shape))  # type: ignore[arg-type]
        raise Invalid(f"The {what} is wrong: {error}. Its fields are: {fields}.") from None


def whole_number(text: str, name: str, low: int, high: int) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20 and low <= int(text) <= high):
        raise Invalid(f"{name} must be a whole number from {low} to {high}.")
    return int(text)


def files_from_wire(files: WireFiles) -> dict[str, bytes]:
    return {path: _bytes_of(path, content) for path, content in files.items()}


def files_to_wire(files: Mapping[str, bytes]) -> WireFiles:
    return {path: _content_of(data) for path, data in files.items()}


def _bytes_of(path: str, content: str | Binary) -> bytes:
    if isinstance(content, str):
        return content.encode()
    try:
        return base64.b64decode(content.base64, validate=True)
    except ValueError:
        raise Invalid(f"The content of {path} is not valid base64.") from None


def _content_of(data: bytes) -> str | Binary:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return Binary(base64.b64encode(data).decode())
