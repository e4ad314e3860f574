"""Calls of FEEL's own functions, with FEEL's conversions and its use of null."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_DOWN, Decimal
from functools import cache
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.importing.dmn import code, moments
from workbench.core.importing.dmn.code import (
    NULL,
    Code,
    Level,
    called,
    choice,
    constant,
    is_null,
    key_of,
)
from workbench.core.importing.dmn.coercing import coerced
from workbench.core.importing.dmn.elements import Invalid, Unsupported
from workbench.core.importing.dmn.kinds import ANY, BOOLEAN, NUMBER, Base, FeelType, list_of
from workbench.core.importing.dmn.patterns import as_re2
from workbench.core.language.functions import FUNCTIONS, SPREAD, check_call

_STRING = FeelType(Base.STRING)
_KEEP_ITEMS = ("sublist", "remove", "reverse", "distinct values", "sort")
_ITEMS = {"split": _STRING, "index of": NUMBER, "mode": NUMBER}
_BY_TEXT = ("get value", "get entries", "context put")
_SEE_WHOLE = (*_BY_TEXT, "context merge", "list contains", "index of", "distinct values", "union")
# The place of a last value that means nothing if it is null.
_OPTIONAL = {"matches": 3, "replace": 4, "string join": 2, "time": 4, "substring": 3, "sublist": 3}
_NAME = re.compile(r"[\w ]+")
_WANTED = {"text": _STRING, "number": NUMBER, "list": list_of(ANY)}
_BASES = {"any": Base.ANY, "text": Base.STRING, "object": Base.CONTEXT}
# The numbers of values with which Drools gives a meaning to a call that DMN gives none.
_VENDORS = {"string": range(2, 99), "split": (3,), "date and time": (3, 6, 7)}
_SCALES = (-6111, 6176)


class FeelFunction(NamedTuple):
    """One of FEEL's functions: our name for it, what it gives, and each form's parameters."""

    ours: str
    base: Base
    forms: list[list[str]]
    takes: tuple[FeelType, ...] = ()  # the last goes for any more
    spreads: bool = False


@cache
def feel_functions() -> dict[str, FeelFunction]:
    """By FEEL's name. Plug-ins come last, so that none can take over a name."""
    found = {"is defined": FeelFunction("not", Base.BOOLEAN, [["value"]])}
    for ours, function in FUNCTIONS.items():
        if function.feel:
            name, _, listed = function.feel.removesuffix(")").partition("(")
            base = _BASES.get(function.gives) or Base(function.gives)
            forms = [form.split(", ") for form in listed.split("|")]
            takes = tuple(_WANTED.get(each.type, ANY) for each in function.parameters)
            found.setdefault(name, FeelFunction(ours, base, forms, takes, function.takes == SPREAD))
    found["range"] = found["range"]._replace(base=Base.RANGE)
    found["number"] = found["number"]._replace(takes=(_STRING,))
    found["abs"] = found["abs"]._replace(takes=())
    return found


def call_builtin(
    name: str, given: Sequence[Code], named: Mapping[str, Code], is_standard: bool
) -> Code:
    """In a standard model, a value of no known type is converted to and from a list of one."""
    converts = is_standard
    ours, base, forms, takes, spreads = feel_functions()[name]
    if named:
        form = next((each for each in forms if named.keys() <= set(each)), None)
        if form is None or given:
            raise Invalid(f"{name}() has no parameters named {', '.join(named)}")
        if "key" in named:  # a list of them goes by another name
            named = {**named, "key": coerced(named["key"], _STRING, converts)}
        given = [named.get(each, NULL) for each in form[: max(map(form.index, named)) + 1]]
        if name == "is":
            given = [named.get(each, NULL) for each in form]
    if len(given) in _VENDORS.get(name, ()):
        raise Unsupported(f"{name}() with {len(given)} values is not part of FEEL")
    try:
        check_call(ours, len(given))
    except BadValue as fault:
        raise Invalid(str(fault).replace(ours, name, 1)) from None
    if _OPTIONAL.get(name) == len(given) and not (last := given[-1]).sure:
        without = call_builtin(name, given[:-1], {}, is_standard)
        if last.text == "null":
            return without
        usual = call_builtin(name, [*given[:-1], replace(last, sure=True)], {}, is_standard)
        return choice(is_null(last), without, usual)
    if name == "number":
        given = [given[0], *map(_or_empty, given[1:])]
    if name in _BY_TEXT and (odd := [n for n in given[0].kind.fields if n and n != key_of(n)]):
        raise Unsupported(f'{name}() would see the name "{odd[0]}" as "{key_of(odd[0])}"')
    if name == "string" and not all(map(_NAME.fullmatch, given[0].kind.member.fields)):
        raise Unsupported("string() of a context would not quote a key that is no name")
    if spreads:
        given = [code.listed(given)] if len(given) > 1 else given
        takes, converts = (list_of(ANY),), converts and name == "sum"
    wanted = [*takes, *(takes[-1:] or [ANY]) * len(given)]
    before, given = (
        given,
        [_converted(*each, converts) for each in zip(given, wanted, strict=False)],
    )
    if any(new is NULL and old.text != "null" for old, new in zip(before, given, strict=True)):
        raise Invalid(f"{name}() is given a value of a type that it does not take")
    if name in _SEE_WHOLE:
        given = [*map(moments.read_through, given)]
    kind = FeelType(base)
    if given and name in ("min", "max", *_KEEP_ITEMS):
        kind = list_of(given[0].kind.member) if base is Base.LIST else given[0].kind.member
    if name in ("concatenate", "union"):
        kind = list_of(code.shared_kind(Code(kind=each.kind.member) for each in given))
    if name in ("append", "insert before", "list replace"):
        new = given[1:] if name == "append" else given[2:]
        kind = list_of(code.shared_kind([Code(kind=given[0].kind.member), *new]))
    if name == "flatten":
        kind = list_of(given[0].kind.member)
        while kind.member.base is Base.LIST:
            kind = kind.member
    if name in _ITEMS:
        kind = list_of(_ITEMS[name])
    if name in ("abs", "sum"):
        found = given[0].kind.member.base
        kind = FeelType(found) if found in (Base.DURATION, Base.ANY) else NUMBER
        given = [coerced(given[0], kind)] if name == "abs" else given
    if made := moments.constructed(name, given):
        return made
    if forms[0][1:] == ["scale"] and given[1:]:
        return _rounded(ours, *given)
    return _with_null(name, ours, given, kind) or _call(name, ours, given, kind, is_standard)


def _converted(value: Code, wanted: FeelType, converts: bool) -> Code:
    # No operator gives a list, and our functions refuse any other wrong type themselves.
    may_be_list = value.level in (Level.ATOM, Level.OPEN)
    return coerced(value, wanted, converts and (may_be_list or wanted.base is Base.LIST))


def _call(name: str, ours: str, given: list[Code], kind: FeelType, is_standard: bool) -> Code:
    match name, given:
        case "is defined", [value]:
            return is_null(value, "!=")
        case "not", [value]:
            return code.negated(value)
        case "sum", [items] if not items.text.startswith("[") or not items.sure or items.literal:
            is_empty = code.joined(called("count", given), "=", constant(Decimal(0)))
            is_empty = replace(is_empty, sure=True)  # null sums to null
            return choice(is_empty, NULL, called(ours, [items], kind))
        case "min" | "max", [items] if kind.base is Base.STRING:
            return Code(f"sort({items.at()})[{1 if name == 'min' else -1}]", kind=kind)
        case "matches" | "replace" | "split", [text, Code(literal=(str(source),)), *rest]:
            flags = rest[-1].literal if len(rest) > (name == "replace") else ("",)
            if flags and type(flags[0]) is str:
                given = [text, constant(as_re2(source, flags[0], is_standard)), *rest]
    return called(ours, given, kind)


def _or_empty(text: Code) -> Code:
    if text.text == "null":
        return constant("")
    return text if text.sure else choice(is_null(text), constant(""), text)


def _whole(number: Code) -> Code:
    """FEEL drops the fraction of a position or a scale."""
    if number.literal and type(value := number.literal[0]) is Decimal:
        return constant(value.to_integral_value(ROUND_DOWN))
    return called("roundDown", [number], NUMBER) if number.kind.base is Base.NUMBER else number


def _rounded(ours: str, number: Code, scale: Code) -> Code:
    result = called(ours, [number, scale := _whole(scale)], NUMBER)
    if scale.literal and type(places := scale.literal[0]) is Decimal:
        if not _SCALES[0] <= places <= _SCALES[1]:
            raise Invalid(f"a scale of {places} is out of range")
        return result
    test = f"{scale.at(Level.SUM)} in [{_SCALES[0]}..{_SCALES[1]}]"
    return choice(Code(test, Level.RELATION, BOOLEAN, True), result, NULL)


# What each gives if its last value is null, for which ours give null. No value stands where
# a name that is bound here could hide one of the model's.
_IF_NULL = {
    "list contains": "some each_ in {0} satisfies each_ = null",
    "index of": "{{v_: {0}, result: if count(v_) = 0 then [] else "
    "(for at_ in 1..count(v_) return if v_[at_] = null then at_ else 0)[item > 0]}}.result",
    "insert before": "for each_ in insertBefore(for each_ in {0} return [each_], {1}, [null]) "
    "return each_[1]",
    "list replace": "for each_ in listReplace(for each_ in {0} return [each_], {1}, [null]) "
    "return each_[1]",
    "context put": "{{put: function(holder, keys) contextMerge([holder, context([{{key: keys[1], "
    "value: if count(keys) = 1 then null else put(getValue(holder, keys[1]), sublist(keys, 2))"
    '}}])])}}.put({0}, coerce({1}, "list"))',
}
_REPLACED_BY_NULL = (
    "(function(items, holds) for each in items return if holds(each, null) then null else each)"
    "({0}, {1})"
)


def _with_null(name: str, ours: str, given: list[Code], kind: FeelType) -> Code | None:
    """In FEEL null is an item like any other."""
    if name == "list replace":
        given[1] = _whole(given[1])
    if name == "append" and not all(each.sure for each in given[1:]):
        return called("concatenate", [given[0], code.listed(given[1:])], kind)
    if name not in _IF_NULL or (last := given[-1]).sure:
        return None
    usual = called(ours, given, kind)
    if name == "context put" and given[1].kind.base is Base.STRING:
        entry = code.listed([code.record({"key": given[1], "value": last})])
        return called("contextMerge", [code.listed([given[0], called("context", [entry])])], kind)
    is_test = name == "list replace" and given[1].kind.base is Base.FUNCTION
    text = (_REPLACED_BY_NULL if is_test else _IF_NULL[name]).format(
        *(each.at(Level.OR) for each in given)
    )
    missing = Code(text, Level.OPEN, kind)
    return missing if last.text == "null" else choice(is_null(last), missing, usual)
