"""A run's context, made from the case's."""

from contextlib import suppress
from typing import Any, get_args

from pydantic import TypeAdapter


class CaseContext(dict[str, Any]):
    """Read and written by key or by attribute, since nothing says which the agent does."""

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in self else super().__getattribute__(name)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f'The case\'s context has no "{name}". Add it under input.context, or have a function '
            'make the context, and name that as the connection\'s "deps".'
        )

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def context_for(agent: Any, given: dict[str, Any]) -> Any:
    """The `T` of `Agent[T]`, if the case has all that it takes. Often only tools need that."""
    declared = get_args(getattr(agent, "__orig_class__", None))
    if declared and declared[0] is not Any:
        with suppress(Exception):
            return TypeAdapter(declared[0]).validate_python(given)
    return _readable(given)


def _readable(value: Any) -> Any:
    if isinstance(value, dict):
        return CaseContext({key: _readable(each) for key, each in value.items()})
    return [_readable(each) for each in value] if isinstance(value, list) else value
