"""An agent's `deps_type`, made from a case's context."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn, get_origin, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError

from ...host import Host

_REMEDY = 'or name a function that makes the deps from the context, as "deps" in the connection.'
_USES = "getattr str repr format bool eq lt le gt ge hash len iter contains getitem call int float"


class DepsMaker:
    """What the context does not give is missed only when it is used.

    Most often that is a client which only the tools' bodies need.
    """

    def __init__(self, kind: Any, host: Host) -> None:
        self._kind, self._host = kind, host

    def make(self, context: dict[str, Any]) -> Any:
        kind = self._kind
        if kind in (None, type(None)):
            return None
        if kind in (object, Any):
            return context or None
        with suppress(ValidationError):
            if adapter := _adapter(kind):
                return adapter.validate_python(context)
        kind = get_origin(kind) or kind
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            required = {name: field.is_required() for name, field in kind.model_fields.items()}
            return kind.model_construct(**self._fields(kind, required, context))
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            fields = (each for each in dataclasses.fields(kind) if each.init)
            required = {each.name: each.default is each.default_factory for each in fields}
            return kind(**self._fields(kind, required, context))
        if "deps" in context:
            return self._value("deps", self._kind, context["deps"])
        return self._missing("its deps", "deps")

    def _fields(self, kind: Any, required: dict[str, bool], context: Any) -> dict[str, Any]:
        hints = _hints(kind)
        return {
            name: self._value(name, hints.get(name, Any), context[name])
            if name in context
            else self._missing(f"{kind.__name__}.{name}", name)
            for name, is_required in required.items()
            if is_required or name in context
        }

    def _value(self, name: str, kind: Any, value: Any) -> Any:
        adapter, fault = _adapter(kind), "Its type cannot be made from data"
        try:
            if adapter:
                return adapter.validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]["msg"]
        return self._host.refuse(
            f"The context's {name} does not fit the agent's deps. {fault}. Change it, {_REMEDY}"
        )

    def _missing(self, what: str, key: str) -> Any:
        reason = f"The agent used {what}. Give {key} in the case's context, {_REMEDY}"
        return _stand_in(self._host.refuse, reason)


@cache
def _stand_in(refuse: Callable[[str], NoReturn], reason: str) -> Any:
    def use(*args: Any, **named: Any) -> NoReturn:
        refuse(reason)

    return type("Missing", (), {f"__{each}__": use for each in _USES.split()})()


@cache
def _adapter(kind: Any) -> Any:
    with suppress(PydanticUserError):
        adapter = TypeAdapter(kind)
        return adapter if adapter.pydantic_complete else None
    return None


@cache
def _hints(kind: Any) -> dict[str, Any]:
    """A type may be imported only for type checkers."""
    with suppress(NameError):
        return get_type_hints(kind, include_extras=True)
    return {}
