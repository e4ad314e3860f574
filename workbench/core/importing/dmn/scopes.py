"""What the names in a FEEL expression stand for: FEEL's functions, and the model's own names."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from workbench.core.importing.dmn import code, moments
from workbench.core.importing.dmn.boxes import foreign_language
from workbench.core.importing.dmn.code import NULL, Code, called, choice, coerced, constant
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import ANY, NUMBER, Base, FeelType, Kinds, list_of
from workbench.core.importing.dmn.parsing import Node, Parser
from workbench.core.language.functions import FUNCTIONS, SPREAD

_KEEP_ITEMS = ("sublist", "remove", "reverse", "distinct values", "sort")
_ORDER = re.compile(r"([ab])((?:\.\w+|\.`[^`]+`)*) ([<>])=? ([ab])\2")
_WANTED = {"string": FeelType(Base.STRING), "number": NUMBER, "list": list_of(ANY)}
_BASES = {"any": Base.ANY, "text": Base.STRING, "object": Base.CONTEXT}


class FeelFunction(NamedTuple):
    """One of FEEL's functions: our name for it, what it gives, and each form's parameters."""

    ours: str
    base: Base
    forms: list[list[str]]
    spreads: bool = False


@cache
def feel_functions() -> dict[str, FeelFunction]:
    """By FEEL's name. Plug-ins come last, so that none can take over a name."""
    found = {"is defined": FeelFunction("isDefined", Base.BOOLEAN, [["value"]])}
    for ours, function in FUNCTIONS.items():
        if function.feel:
            name, _, listed = function.feel.removesuffix(")").partition("(")
            base = _BASES.get(function.gives) or Base(function.gives)
            forms = [form.split(", ") for form in listed.split("|")]
            found.setdefault(name, FeelFunction(ours, base, forms, function.takes == SPREAD))
    return found


def call_builtin(name: str, given: Sequence[Code], named: Mapping[str, Code]) -> Code:
    ours, base, forms, spreads = feel_functions()[name]
    if named:
        form = next((each for each in forms if named.keys() <= set(each)), None)
        if form is None:
            raise Unsupported(f"{name}() has no parameters named {', '.join(named)}")
        given = [named.get(each, NULL) for each in form[: max(map(form.index, named)) + 1]]
    if spreads and len(given) > 1:
        given = [code.listed(given)]
    wanted = [_WANTED.get(each, ANY) for each in forms[0]] + [ANY] * len(given)
    given = [coerced(each, kind) for each, kind in zip(given, wanted, strict=False)]
    kind = FeelType(base)
    if given and name in ("min", "max", *_KEEP_ITEMS):
        kind = list_of(given[0].kind.member) if base is Base.LIST else given[0].kind.member
    if given and name in ("abs", "sum"):
        found = given[0].kind.member.base
        kind = FeelType(found) if found in (Base.DURATION, Base.ANY) else NUMBER
    if made := moments.constructed(name, given):
        return made
    match name, given:
        case "is defined", [value]:
            return code.is_null(value, "!=")
        case "not", [value]:
            return code.negated(value)
        case "sum", [items] if not items.text.startswith("[") or not items.sure or items.literal:
            is_empty = code.joined(called("count", given), "=", constant(Decimal(0)))
            is_empty = Code(is_empty.text, is_empty.level, is_empty.kind, True)  # null sums to null
            return choice(is_empty, NULL, called(ours, [items], kind))
        case "sort", [items, precedes]:
            return _sorted(items, precedes, kind)
        case "number", [text, *marks]:
            given = [text, *(constant("") if each.text == "null" else each for each in marks)]
        case "matches" | "replace" | "string join" | "time", [_, *_, last] if last.text == "null":
            given = given[:-1] if len(given) == len(forms[-1]) else given
        case "string", [_, _, *_]:
            raise Unsupported("string() with a format is not part of FEEL")
    return called(ours, given, kind)


def _sorted(items: Code, precedes: Code, kind: FeelType) -> Code:
    """Ours takes no function, so the order has to be that of the items, or of one field."""
    order = None
    if precedes.apply and len(precedes.parameters) == 2:
        order = _ORDER.fullmatch(precedes.apply([Code("a"), Code("b")]).text)
    if order is None or order[1] == order[4]:
        raise Unsupported(
            "sort() can only order by the items themselves, or by one of their fields"
        )
    field, source = order[2], items.at(code.Level.ATOM)
    keys = called("distinctValues", [Code(source + field)]) if field else items
    keys = called("sort", [keys], kind)
    if (order[1] == "a") != (order[3] == "<"):
        keys = called("reverse", [keys], kind)
    if not field:
        return keys
    text = f"for key_ in {keys.text}, each_ in {source}[item{field} = key_] return each_"
    return Code(text, code.Level.OPEN, kind)


@dataclass(frozen=True)
class FeelScope:
    """What the names in an expression stand for. `outer` gives what the model calls by a name.
    `item` is known inside a filter."""

    kinds: Kinds
    names: Collection[str]
    fields: Collection[str]
    outer: Callable[[str], Code]
    local: Mapping[str, Code]
    item: FeelType | None = None

    def with_names(self, more: Mapping[str, Code]) -> "FeelScope":
        return replace(self, local={**self.local, **more})

    def parse(self, element: Element, tests: bool = False) -> Node:
        if language := foreign_language(element):
            raise Unsupported(f"it is written in {language}, not in FEEL")
        inner = (name for each in self.local.values() for name in each.kind.member.fields)
        parser = Parser(
            element.text_of("text"),
            [*self.local, *self.names, *feel_functions()],
            [*self.fields, *inner],
        )
        parser.filters = int(self.item is not None)
        if parser.ended and not tests:
            return Node("constant", None)
        return parser.whole(parser.tests if tests else parser.expression)
