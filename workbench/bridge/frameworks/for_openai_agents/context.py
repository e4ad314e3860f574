"""A run's context, made from the case's."""

from contextlib import suppress
from copy import deepcopy
from typing import Any, get_args

from pydantic import TypeAdapter


class NotInContext(Exception):
    def __str__(self) -> str:
        return (
            f'The case\'s context has no "{self.args[0]}". Add it under input.context, or have a '
            'function make the context, and name that as the connection\'s "deps".'
        )


class MissingAttribute(NotInContext, AttributeError):
    pass


class MissingKey(NotInContext, KeyError):
    pass


class CaseContext(dict[str, Any]):
    """Read and written by key or by attribute, since nothing says which the agent does."""

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in self else super().__getattribute__(name)

    def __getattr__(self, name: str) -> Any:
        raise MissingAttribute(name)

    def __missing__(self, key: str) -> Any:
        raise MissingKey(key)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def context_for(agent: Any, given: dict[str, Any]) -> Any:
    """The `T` of `Agent[T]`, if the case has all that it takes. Often only tools need that."""
    declared = get_args(getattr(agent, "__orig_class__", None))
    if declared and declared[0] is not Any:
        with suppress(Exception):
            return TypeAdapter(declared[0]).validate_python(deepcopy(given))
    return _readable(given)


def _readable(value: Any) -> Any:
    if isinstance(value, dict):
        return CaseContext({key: _readable(each) for key, each in value.items()})
    return [_readable(each) for each in value] if isinstance(value, list) else value
