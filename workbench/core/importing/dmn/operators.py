"""FEEL's operators, paths and literals, on operands that are already translated."""

from dataclasses import replace
from decimal import Decimal

from workbench.core.importing.dmn import code, moments
from workbench.core.importing.dmn.code import Code, Level, constant, joined
from workbench.core.importing.dmn.coercing import spelt
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.dmn.kinds import (
    ANY,
    BOOLEAN,
    NUMBER,
    Base,
    FeelType,
    base_named,
    list_of,
)

_MOMENTS = (Base.DATE, Base.DATE_TIME, Base.TIME)
_OF_ZONES = {"timezone": Base.STRING, "time offset": Base.DURATION}


def binary(left: Code, symbol: str, right: Code) -> Code:
    if symbol in ("and", "or"):
        return joined(left, symbol, right)
    if symbol == "!=" and "null" in (left.text, right.text):
        return code.is_null(right if left.text == "null" else left, "!=")
    if symbol in ("=", "!="):
        moments.check_resolution(left, right)
        same = code.equal(moments.read_through(left), moments.read_through(right))
        return same if symbol == "=" else code.negated(same)
    bases = {left.kind.base, right.kind.base}
    if Base.STRING in bases and not bases.isdisjoint(moments.TEMPORAL) and symbol[0] not in "<>":
        return code.NULL  # ours would join them, or read the text
    if symbol[0] in "<>":
        return joined(left, symbol, right)
    return joined(left, symbol, right, _result(left.kind, symbol, right.kind))


def _result(left: FeelType, symbol: str, right: FeelType) -> FeelType:
    bases = (left.base, right.base)
    if left.base in _MOMENTS and right.base in _MOMENTS:
        return FeelType(Base.DURATION)
    if moment := next((each for each in bases if each in _MOMENTS), None):
        return ANY if Base.ANY in bases and symbol == "-" else FeelType(moment)
    if Base.DURATION in bases:
        is_ratio = symbol == "/" and left.base is right.base
        return NUMBER if is_ratio else ANY if Base.ANY in bases else FeelType(Base.DURATION)
    if left.base is right.base or symbol in "+-":
        return FeelType(right.base if left.base is Base.ANY else left.base)
    return ANY


def negative(value: Code) -> Code:
    if value.literal and isinstance(value.literal[0], Decimal):
        return constant(value.literal[0].copy_negate())
    return Code(f"-{value.at(Level.ATOM)}", Level.SIGNED, value.kind)


def field(holder: Code, name: str) -> Code:
    if name in holder.members:
        return holder.members[name]
    kind = holder.kind.member.fields.get(name, ANY)
    if holder.kind.base in (*_MOMENTS, Base.DURATION):
        kind = FeelType(_OF_ZONES[name]) if name in _OF_ZONES else NUMBER
        return Code(f"{holder.at(Level.ATOM)}.{code.quoted(name)}", kind=kind)
    if holder.kind.base is Base.LIST:
        kind = list_of(kind)
    text = f"{holder.at(Level.ATOM)}.{code.quoted(code.key_of(name))}"
    is_key = holder.key and holder.kind.base is Base.CONTEXT
    key = f"{holder.key}.{code.key_of(name)}" if is_key else ""
    return moments.from_text(Code(text, kind=kind, key=key))


def instance(value: Code, name: str, kind: FeelType) -> Code:
    if kind.base is Base.ANY and not base_named(name):
        raise Unsupported(f'the model has no type "{name}"')
    if Base.ANY not in (kind.base, value.kind.base) and kind.base is not value.kind.base:
        return code.FALSE
    if value.text == "null":
        return code.FALSE
    test = Code(f"{value.at(Level.SUM)} instance of {spelt(kind)}", Level.RELATION, BOOLEAN, True)
    if value.kind.base is Base.ANY and kind.base is Base.STRING:
        test = moments.is_plain_text(value)
    elif value.kind.base is Base.ANY and kind.base in (Base.TIME, Base.DURATION):
        test = joined(test, "and", code.negated(moments.is_plain_text(value)))
    return replace(
        test if value.sure else joined(code.is_null(value, "!="), "and", test), sure=True
    )


def span(brackets: str, start: Code, end: Code) -> Code:
    opening, closing = "(["[brackets[0] == "["], ")]"[brackets[1] == "]"]
    text = f"{opening}{start.at(Level.SUM)}..{end.at(Level.SUM)}{closing}"
    return Code(text, kind=FeelType(Base.RANGE, code.shared_kind((start, end))))
