"""FEEL's conversions to a declared type: here if the model shows the types, else at run time."""

from dataclasses import replace
from decimal import Decimal

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import NULL, Code, Level, called, choice, constant
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.dmn.kinds import Base, FeelType
from workbench.core.language.conformance import Type

_MOST_PARTS = 500


def coerced(value: Code, wanted: FeelType, checks: bool = True) -> Code:
    """The value, a list of it or its only item, and else null. Without `checks`, a value of no
    known type is taken to be of this one."""
    if (
        wanted.base is Base.ANY
        or value.spell
        or (value.text in ("null", "[]") and (value.text == "null" or wanted.base is Base.LIST))
    ):
        return value
    found = value.kind
    if wanted.base is Base.LIST and found.is_single:
        if (item := coerced(value, wanted.member, checks)) is NULL:
            return NULL
        one = code.listed([item])
        return one if item.sure else choice(code.is_null(item), NULL, one)
    if wanted.is_single and found.base is Base.LIST:
        if (fit := _fits(found.member, wanted)) is False:
            return NULL
        if fit or not checks:
            is_one = code.joined(called("count", [value]), "=", constant(Decimal(1)))
            return choice(is_one, Code(f"{value.at(Level.ATOM)}[1]", kind=wanted), NULL)
    elif (found.base, wanted.base) == (Base.DATE, Base.DATE_TIME):
        return called("dateAndTimeAsWritten", [value, Code('@"00:00:00Z"')], wanted)
    elif (fit := _fits(found, wanted)) is False:
        return NULL
    elif fit or not checks:
        is_vague = found.member.base is Base.ANY and wanted.member.base is not Base.ANY
        is_told = found.base is Base.ANY or is_vague or wanted.fields
        return replace(value, kind=wanted) if is_told else value
    return called("coerce", [value, constant(spelt(wanted, is_exact=False))], wanted)


def _fits(found: FeelType, wanted: FeelType) -> bool | None:
    """Whether values of one type conform to another. None if that depends on the value."""
    waiting, seen, answer = [(found, wanted)], set(), True
    while waiting:
        a, b = pair = waiting.pop()
        if a is b or pair in seen or b.base is Base.ANY:
            continue
        seen.add(pair)
        if a.base is not b.base:
            if pair == (found, wanted) and a.base is not Base.ANY:
                return False
            answer = False
        elif b.variety:
            answer &= a.variety == b.variety
        elif b.base is Base.LIST:
            waiting.append((a.member, b.member))
        elif b.fields:
            answer &= b.fields.keys() <= a.fields.keys() and not a.is_mixed
            waiting += [(a.fields[name], each) for name, each in b.fields.items() if answer]
    return answer or None


def spelt(kind: FeelType, is_exact: bool = True) -> str:
    """As our expressions write the type. Unless `is_exact`, any function will do for one."""
    parts = 0

    def ours(kind: FeelType) -> Type:
        nonlocal parts
        if (parts := parts + 1) > _MOST_PARTS:
            raise Unsupported(f"a type that has to be checked has over {_MOST_PARTS} parts")
        if kind.base is Base.FUNCTION and kind.item and is_exact:
            raise Unsupported("a function does not show the types that it takes and gives")
        if kind.base is Base.ANY:
            return Type("any")
        item = ours(kind.item) if kind.item and kind.base is not Base.FUNCTION else None
        fields = tuple((code.key_of(name), ours(each)) for name, each in kind.fields.items())
        return Type(kind.variety or kind.base, None if item == Type("any") else item, fields)

    return str(ours(kind))
