"""FEEL's operators, paths and literals, on operands that are already translated."""

import re
from dataclasses import replace
from decimal import Decimal

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import Code, Level, called, constant, joined, timed
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.dmn.kinds import ANY, NUMBER, Base, FeelType, base_named, list_of

_MOMENTS = (Base.DATE, Base.DATE_TIME, Base.TIME)
_DURATIONS = {
    "days and time duration": "daysAndTimeDuration",
    "years and months duration": "yearsAndMonthsDuration",
}


def binary(left: Code, symbol: str, right: Code) -> Code:
    if symbol in ("and", "or"):
        return joined(left, symbol, right)
    if symbol == "!=" and "null" in (left.text, right.text):
        return code.is_null(right if left.text == "null" else left, "!=")
    if symbol in ("=", "!="):
        same = code.equal(left, right)
        return same if symbol == "=" else code.negated(same)
    if symbol[0] in "<>":
        return joined(timed(left), symbol, timed(right))
    return joined(timed(left), symbol, timed(right), _result(left.kind, symbol, right.kind))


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
    return Code(f"-{timed(value).at(Level.ATOM)}", Level.SIGNED, value.kind)


def moment(text: str) -> Code:
    """What `@"…"` holds."""
    if re.match("-?P", text):
        return called("duration", [constant(text)], FeelType(Base.DURATION))
    if re.match(r"\d\d:", text):
        return called("time", [constant(text)], FeelType(Base.TIME))
    if "T" in text:
        return called("dateAndTime", [constant(text)], FeelType(Base.DATE_TIME))
    return called("date", [constant(text)], FeelType(Base.DATE))


def field(holder: Code, name: str) -> Code:
    if name in holder.members:
        return holder.members[name]
    kind = holder.kind.member.fields.get(name, ANY)
    if holder.kind.base in (*_MOMENTS, Base.DURATION):
        if name in ("timezone", "time offset"):
            raise Unsupported(f"times keep no {name} here")
        return Code(f"{timed(holder).at(Level.ATOM)}.{code.quoted(name)}", kind=NUMBER)
    if holder.kind.base is Base.LIST:
        kind = list_of(kind)
    text = f"{holder.at(Level.ATOM)}.{code.quoted(code.key_of(name))}"
    is_key = holder.key and holder.kind.base is Base.CONTEXT
    return Code(text, kind=kind, key=f"{holder.key}.{code.key_of(name)}" if is_key else "")


def instance(value: Code, name: str, kind: FeelType) -> Code:
    if kind.fields or kind.item or (kind.base is Base.ANY and not base_named(name)):
        raise Unsupported(f"`instance of {name}` needs a type that values do not carry here")
    if Base.ANY not in (kind.base, value.kind.base) and kind.base is not value.kind.base:
        return code.FALSE
    test = Code(
        f"{value.at(Level.SUM)} instance of {_DURATIONS.get(name, kind.base)}", Level.RELATION
    )
    return replace(joined(code.is_null(value, "!="), "and", test), sure=True)
