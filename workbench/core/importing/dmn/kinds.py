"""What is known of a value's type: FEEL's own types, and a model's item definitions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from workbench.core.importing.dmn.elements import Element


class Base(StrEnum):
    ANY = "Any"
    NUMBER = "number"
    STRING = "string"
    BOOLEAN = "boolean"
    DATE = "date"
    DATE_TIME = "dateTime"
    TIME = "time"
    DURATION = "duration"
    LIST = "list"
    CONTEXT = "context"
    RANGE = "range"
    FUNCTION = "function"


@dataclass(frozen=True, eq=False)
class FeelType:
    """`item` is that of a list's items, a range's ends or a function's result. With `is_mixed`, a
    value may lack some of the fields. `variety` names one of the two kinds of duration."""

    base: Base = Base.ANY
    item: "FeelType | None" = None
    fields: Mapping[str, "FeelType"] = field(default_factory=dict)
    allowed: Element | None = None
    is_mixed: bool = False
    variety: str = ""
    is_whole: bool = False  # XML Schema's and Camunda's integers

    @property
    def member(self) -> "FeelType":
        return (self.item or ANY) if self.base is Base.LIST else self

    @property
    def is_single(self) -> bool:
        return self.base not in (Base.ANY, Base.LIST)


ANY, NUMBER, BOOLEAN = FeelType(), FeelType(Base.NUMBER), FeelType(Base.BOOLEAN)
FUNCTION = FeelType(Base.FUNCTION)
_INTEGERS = ("integer", "int", "long")
# XML Schema's and Camunda's names are here too.
_BASES = {base.lower(): base for base in Base} | {
    **dict.fromkeys((*_INTEGERS, "double", "decimal", "float"), Base.NUMBER),
    **dict.fromkeys(("daytimeduration", "daysandtimeduration"), Base.DURATION),
    **dict.fromkeys(("yearmonthduration", "yearsandmonthsduration"), Base.DURATION),
    "dateandtime": Base.DATE_TIME,
}


def list_of(item: FeelType) -> FeelType:
    return FeelType(Base.LIST, item)


def base_named(name: str) -> Base | None:
    return _BASES.get(name.rpartition(":")[2].replace(" ", "").lower())


def _built_in(name: str) -> FeelType:
    base = base_named(name) or Base.ANY
    varieties = {"day": "daysAndTimeDuration", "yea": "yearsAndMonthsDuration"}
    variety = varieties.get(name.lower()[:3], "") * (base is Base.DURATION)
    return FeelType(base, variety=variety, is_whole=name.rpartition(":")[2].lower() in _INTEGERS)


def _listed(text: str) -> list[str]:
    """The parts between the commas that are outside any angle brackets."""
    parts, depth = [""], 0
    for piece in re.findall(r"->|.", text):
        depth += (piece == "<") - (piece == ">")
        if piece == "," and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return parts


class Kinds:
    """A model's types. `imported` is by the name of the import, and is filled in once every model
    is read."""

    def __init__(self, root: Element) -> None:
        self.definitions = {each.name: each for each in root.all("itemDefinition")}
        self.imported: dict[str, Kinds] = {}
        self._known: dict[str, FeelType] = {}

    @property
    def names(self) -> list[str]:
        others = (f"{at}.{name}" for at, each in self.imported.items() for name in each.definitions)
        return [*self.definitions, *others]

    def named(self, reference: str) -> FeelType:
        name = " ".join(reference.split())
        if generic := re.fullmatch(r"(list|range|context|function) ?<(.*)", name):
            return self._generic(Base(generic[1]), generic[2].removesuffix(">"))
        prefix, _, rest = name.partition(".")
        if name not in self.definitions:
            if rest and prefix in self.imported:
                return self.imported[prefix].named(rest)
            name = name.rpartition("}")[2].rpartition(":")[2]
        if name not in self.definitions:
            others = (each for each in self.imported.values() if name in each.definitions)
            other = next(others, None)
            return other.named(name) if other else _built_in(name)
        if name not in self._known:
            self._known[name] = FeelType(
                base_named(name) or Base.ANY
            )  # for a type that holds itself
            self._known[name] = self._defined(self.definitions[name])
        return self._known[name]

    def _generic(self, base: Base, inner: str) -> FeelType:
        if base is Base.FUNCTION:
            return FUNCTION if inner.replace(" ", "") == ">->Any" else FeelType(base, ANY)
        if base is not Base.CONTEXT:
            return FeelType(base, self.named(inner))
        pairs = (each.partition(":") for each in _listed(inner))
        return FeelType(base, fields={name.strip(): self.named(kind) for name, _, kind in pairs})

    def of(self, holder: Element | None) -> FeelType:
        """The type of an element's variable, or else its own."""
        if holder is None:
            return ANY
        variable = holder.first("variable")
        return self.named((variable and variable.get("typeRef")) or holder.get("typeRef"))

    def _defined(self, item: Element) -> FeelType:
        if components := item.all("itemComponent"):
            kind = FeelType(Base.CONTEXT, fields={c.name: self._defined(c) for c in components})
        elif function := item.first("functionItem"):
            kind = FeelType(Base.FUNCTION, self.named(function.get("outputTypeRef")))
        else:
            kind = self.named(item.text_of("typeRef") or item.get("typeRef"))
        allowed = item.first("allowedValues", "typeConstraint")
        if allowed and allowed.text_of("text"):
            kind = replace(kind, allowed=allowed)
        return list_of(kind) if item.flag("isCollection") else kind
