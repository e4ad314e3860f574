"""A tool is a function from typed arguments to an answer. Its docstring is its manual."""

import inspect
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Annotated, Any, TypeVar, get_type_hints

import msgspec
from msgspec import Meta

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right

_MOST_LINES = 20

ProjectName = Annotated[str, Meta(description="The project's name.")]
OptionalProject = Annotated[
    str | None, Meta(description="The project's name. Leave it out if only one can be meant.")
]
Environment = Annotated[str | None, Meta(description="By default, the project's first.")]


class Arguments(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    """A tool's arguments. A misspelt argument is refused, never ignored."""


A = TypeVar("A", bound=Arguments)


class ToolEffect(Enum):
    """What a call leaves behind, which is what a client's approval prompts go by."""

    NOTHING = "nothing"
    ADDS = "adds"
    REPLACES = "replaces"
    REACHES_OUT = "reaches-out"  # it may talk to a remote assistant, whose tools are real


class Caller(msgspec.Struct, frozen=True):
    actor: Actor
    # The server's address as this caller knows it, for links.
    site: str


class ToolAnswer(msgspec.Struct, frozen=True):
    text: str
    data: dict[str, Any]
    is_error: bool = False


class Tool(msgspec.Struct, frozen=True):
    title: str
    right: Right
    effect: ToolEffect
    shape: type[Arguments]
    work: Callable[[Caller, Any], ToolAnswer]

    @property
    def name(self) -> str:
        return self.work.__name__

    @property
    def description(self) -> str:
        return " ".join(inspect.cleandoc(self.work.__doc__ or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        (schema,) = msgspec.json.schema_components([self.shape])[1].values()
        return {key: value for key, value in schema.items() if key not in ("title", "description")}

    def read(self, arguments: object) -> Arguments:
        try:
            return msgspec.convert(arguments, self.shape)
        except msgspec.ValidationError as error:
            raise Invalid(f"The arguments are wrong: {error}. {self._usage()}") from None

    def _usage(self) -> str:
        schema = self.schema
        lines = (
            f"- {name}{'' if name in schema['required'] else ' (optional)'}: {about['description']}"
            for name, about in schema["properties"].items()
        )
        return "\n".join([f"{self.name} takes:", *lines])


def tool(
    title: str, right: Right, effect: ToolEffect = ToolEffect.NOTHING
) -> Callable[[Callable[[Caller, A], ToolAnswer]], Tool]:
    """`right` decides which keys are offered the tool. The services decide each call."""
    return lambda work: Tool(title, right, effect, get_type_hints(work)["given"], work)


def listing(heading: str, entries: Iterable[object], most: int = _MOST_LINES) -> str:
    lines = [f"- {entry}" for entry in entries]
    more = [f"… and {len(lines) - most:,} more."] if len(lines) > most else []
    return "\n".join([heading, *lines[:most], *more])
