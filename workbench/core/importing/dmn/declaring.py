"""Input data and their item definitions, as a rule set's declared inputs."""

from collections.abc import Callable
from decimal import Decimal

from workbench.core.importing.dmn.cells import listed_values
from workbench.core.importing.dmn.code import key_of
from workbench.core.importing.dmn.kinds import Base, Kind
from workbench.core.importing.dmn.scanning import Node
from workbench.core.importing.dmn.scopes import Scope
from workbench.core.importing.dmn.translating import Translator
from workbench.core.language.values import Value, ValueType

_TYPES = {
    Base.NUMBER: ValueType.NUMBER,
    Base.BOOLEAN: ValueType.BOOLEAN,
    Base.DATE: ValueType.DATE,
    Base.DATE_TIME: ValueType.DATE_TIME,
    Base.LIST: ValueType.LIST,
    Base.CONTEXT: ValueType.OBJECT,
} | dict.fromkeys((Base.STRING, Base.TIME, Base.DURATION), ValueType.STRING)
_MAX_NESTING = 8
Declared = dict[str, dict[str, Value]]


def declarations(key: str, kind: Kind, limits: Callable[[Kind], Value], depth: int = 0) -> Declared:
    if kind.base is Base.ANY or depth > _MAX_NESTING:
        return {}
    found = {key: {"type": str(_TYPES[kind.base]), **(limits(kind) or {})}}
    inner: Declared = {}
    for name, each in kind.member.fields.items():
        inner |= declarations(key_of(name), each, limits, depth + 1)
    if kind.base is not Base.LIST:
        return found | {f"{key}.{name}": each for name, each in inner.items()}
    if inner:
        found[key]["items"] = inner
    return found


def limits_of(kind: Kind, scope: Scope, translator: Translator) -> dict[str, Value] | None:
    """`values`, `min` and `max`, or None for allowed values that these cannot say."""
    allowed = kind.member.allowed
    if allowed is None or (tests := scope.parse(allowed, tests=True)).kind == "anything":
        return {}
    if values := listed_values(tests, scope, translator):
        wanted = {Base.STRING: str, Base.NUMBER: Decimal, Base.BOOLEAN: bool}.get(kind.member.base)
        values = [each for each in values if each is not None]
        return {"values": values} if all(type(each) is wanted for each in values) else None
    test = tests.parts[0]
    names = {"[]": ("min", "max"), ">=": ("min",), "<=": ("max",)}
    if (
        kind.base is not Base.NUMBER
        or len(tests.parts) > 1
        or test.kind not in ("range", "compared")
    ):
        return None
    ends = listed_values(Node("tests", None, test.parts), scope, translator)
    return (
        dict(zip(names[test.detail], ends, strict=True)) if ends and test.detail in names else None
    )
