"""ZEN's functions of numbers, texts, lists and objects, in terms of ours."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import signature

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import FALSE, NULL, TRUE, Code, Level
from workbench.core.importing.dmn.elements import Invalid, Unsupported
from workbench.core.importing.dmn.kinds import ANY, BOOLEAN, NUMBER, Base, FeelType, list_of
from workbench.core.importing.jdm.pieces import (
    LIST,
    OBJECT,
    STRING,
    Piece,
    both,
    by_kind,
    choice,
    despite,
    is_name,
    is_null,
    negated,
    once,
    only,
    otherwise,
    plain,
    strict,
    written,
)

_NUMBERS = list_of(NUMBER)
# Our name for each function that differs in nothing else, what it takes, and what it gives.
_ALIKE = {
    "abs": ("abs", NUMBER, NUMBER),
    "ceil": ("ceiling", NUMBER, NUMBER),
    "floor": ("floor", NUMBER, NUMBER),
    "round": ("round", NUMBER, NUMBER),
    "trunc": ("roundDown", NUMBER, NUMBER),
    "upper": ("upperCase", STRING, STRING),
    "lower": ("lowerCase", STRING, STRING),
    "trim": ("trim", STRING, STRING),
    "startsWith": ("startsWith", STRING, BOOLEAN),
    "endsWith": ("endsWith", STRING, BOOLEAN),
    "matches": ("matches", STRING, BOOLEAN),
    "extract": ("extract", STRING, list_of(STRING)),
    "sum": ("sum", _NUMBERS, NUMBER),
    "avg": ("mean", _NUMBERS, NUMBER),
    "median": ("median", _NUMBERS, NUMBER),
    "min": ("min", _NUMBERS, NUMBER),
    "max": ("max", _NUMBERS, NUMBER),
}
TAKES = {name: takes for name, (_, takes, _) in _ALIKE.items()} | {"split": STRING}
_NOT_IMPORTED = {
    "rand": "rand() is random, and a rule set decides the same every time",
    "fuzzyMatch": "there is no function like fuzzyMatch()",
}
_SCALARS = (Base.NUMBER, Base.STRING, Base.BOOLEAN)


def call(name: str, given: Sequence[Piece]) -> Piece:
    if name in _NOT_IMPORTED:
        raise Unsupported(_NOT_IMPORTED[name])
    if name in _ALIKE and given:
        return _alike(name, *given)
    if name not in _OTHERS:
        raise Unsupported(f"the function {name}() is not known")
    return applied(name, _OTHERS[name], given)


def applied(name: str, function: Callable[..., Piece], given: Sequence[Piece]) -> Piece:
    try:
        signature(function).bind(*given)
    except TypeError:
        raise Invalid(f"{name}() does not take that number of values") from None
    return function(*given)


def _alike(name: str, first: Piece, *others: Piece) -> Piece:
    ours, takes, gives = _ALIKE[name]
    value = first.value
    if takes is _NUMBERS:
        # An item with a fault is null, which these pass on.
        is_written = first.code.text.startswith("[") and first.code.kind.member.base is Base.NUMBER
        value = first.code if is_written and " then null " not in first.code.text else value
        value = value if first.base is Base.LIST else only(first, LIST)
        if name in ("min", "max") and value.kind.member.base is Base.DATE_TIME:
            gives = value.kind.member
    return strict(code.called(ours, [value, *(each.value for each in others)], gives))


def record(pairs: Sequence[tuple[Piece, Piece]]) -> Piece:
    """The last value of a name wins."""
    faults = [each.fault for pair in pairs for each in pair]
    names = [name.code.literal[0] if name.code.literal else None for name, _ in pairs]
    if all(type(name) is str and is_name(name) for name in names):
        values = {str(name): value.code for name, (_, value) in zip(names, pairs, strict=True)}
        return despite(code.record(dict(reversed(values.items()))), *faults)
    entries = [code.record({"key": as_text(name).code, "value": each.code}) for name, each in pairs]
    singles = [code.called("context", [code.listed([entry])]) for entry in entries]
    made = code.called("contextMerge", [code.listed(singles)], OBJECT)
    return despite(made, is_null(made), *faults)


def has_item(items: Code, value: Code) -> Code:
    """Null only if there is no list."""
    kind = items.kind.member.base if items.kind.base is Base.LIST else Base.ANY
    if items.literal and kind is value.kind.base and None not in items.literal[0]:
        listed = code.joined(value, "in", items)
        return replace(both([negated(is_null(value)), listed]), sure=True)
    missing = written("count({0}[item = null]) > 0", BOOLEAN, items, level=Level.RELATION)
    found = code.called("listContains", [items, value], BOOLEAN)
    is_sure = items.sure and items.kind.base is Base.LIST
    return replace(choice(is_null(value), missing, found), sure=is_sure)


def _contains(whole: Piece, part: Piece) -> Piece:
    holder = whole.value
    forms = {
        Base.STRING: code.called("contains", [holder, part.code], BOOLEAN),
        Base.LIST: has_item(holder, part.code),
    }
    found = strict(by_kind(holder, forms))
    return found if part.is_safe else despite(found.code, found.fault, part.fault)


def _length(of: Piece) -> Piece:
    value = of.value
    names = {Base.LIST: "count", Base.STRING: "byteLength"}
    return strict(by_kind(value, {k: code.called(n, [value], NUMBER) for k, n in names.items()}))


def _of_any(piece: Piece, forms: dict[Base, Code], rest: Code, of_null: Code) -> Piece:
    """For a function that has an answer for null."""
    value = piece.code
    is_total = rest.sure or (piece.base in forms and forms[piece.base].sure)
    answer = choice(is_null(value), of_null, by_kind(value, forms, rest))
    found = strict(replace(answer, sure=is_total and of_null.sure))
    return found if piece.is_safe else despite(found.code, found.fault, piece.fault)


def as_text(of: Piece) -> Piece:
    spelt = replace(code.called("string", [of.code], STRING), sure=True)
    if of.is_solid and of.base in _SCALARS:
        return of if of.base is Base.STRING else strict(replace(spelt, sure=of.code.sure))
    return _of_any(of, dict.fromkeys(_SCALARS, spelt), NULL, plain("null").code)


def _as_number(of: Piece) -> Piece:
    value = of.value
    forms = {
        Base.NUMBER: value,
        Base.STRING: written("number(trim({a[0]}))", NUMBER, value),
        Base.BOOLEAN: choice(value, plain(1).code, plain(0).code),
    }
    return strict(by_kind(value, forms))


def _is_numeric(of: Piece) -> Piece:
    form = r'matches({a[0]}, "^\\s*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?\\s*$")'
    forms = {Base.NUMBER: TRUE, Base.STRING: written(form, BOOLEAN, of.code)}
    return _of_any(of, forms, FALSE, FALSE)


def _as_truth(of: Piece) -> Piece:
    value, relation = of.code, Level.RELATION
    forms = {
        Base.BOOLEAN: value,
        Base.NUMBER: written("{0} != 0", BOOLEAN, value, level=relation),
        Base.STRING: written('{0} = "" or trim({a[0]}) = "true"', BOOLEAN, value, level=Level.OR),
    }
    return _of_any(of, forms, TRUE, FALSE)


def _type(of: Piece) -> Piece:
    names = {Base.NUMBER: "number", Base.STRING: "string", Base.BOOLEAN: "bool"}
    names |= {Base.LIST: "array", Base.DATE_TIME: "date"}
    forms = {base: plain(name).code for base, name in names.items()}
    return _of_any(of, forms, plain("object").code, plain("null").code)


def _keys(of: Piece) -> Piece:
    value = of.value
    places = "if count({a[0]}) = 0 then [] else for n in 0..count({a[0]}) - 1 return n"
    forms = {
        Base.CONTEXT: written("getEntries({a[0]}).key", list_of(STRING), value),
        Base.LIST: written(places, _NUMBERS, value, level=Level.OPEN),
    }
    return strict(by_kind(value, forms))


def _split(text: Piece, between: Piece) -> Piece:
    if between.code.literal == ("",):
        raise Unsupported("split() is not imported with an empty separator")
    form = r'split({a[0]}, "\\Q" + {1} + "\\E")'
    return strict(written(form, list_of(STRING), text.value, between.value))


def _flatten(of: Piece) -> Piece:
    """By one level."""
    value = of.value
    inner = value.kind.member.member if value.kind.base is Base.LIST else ANY
    form = "for a in {0}, b in (if a != null and a instance of list then a else [a]) return b"
    return strict(written(form, list_of(inner), value, level=Level.OPEN))


def _merge(of: Piece) -> Piece:
    present = written("{0}[item != null]", of.code.kind, of.value)
    objects = code.called("contextMerge", [present], OBJECT)
    form = "for a in {0}, b in a return b"
    lists = written(form, LIST, present, level=Level.OPEN)
    first = written("{0}[1]", ANY, present)
    return strict(
        choice(code.holds(written("({0} instance of list)", BOOLEAN, first)), lists, objects)
    )


def _formed(form: str, kind: FeelType) -> Callable[[Piece], Piece]:
    return lambda of: strict(written(form, kind, of.value))


def patched(below: Code, above: Code) -> Code:
    """One value laid over another, as ZEN merges them. Null leaves what is below."""
    bases = {below.kind.base, above.kind.base}
    if "null" in (below.text, above.text) or not bases <= {Base.CONTEXT, Base.ANY}:
        return otherwise(above, below)

    def merge(under: Code, over: Code) -> Code:
        merged = code.called("mergePatch", [under, over], ANY if Base.ANY in bases else OBJECT)
        return choice(is_null(under), over, choice(is_null(over), under, merged))

    return once(merge, below, above)


_OTHERS: dict[str, Callable[..., Piece]] = {
    "contains": _contains,
    "len": _length,
    "string": as_text,
    "number": _as_number,
    "isNumeric": _is_numeric,
    "bool": _as_truth,
    "type": _type,
    "keys": _keys,
    "values": _formed("getEntries({a[0]}).value", LIST),
    "mode": _formed("mode({a[0]})[-1]", NUMBER),
    "mergeDeep": _formed("mergeDeep({0}[item != null])", OBJECT),
    "split": _split,
    "flatten": _flatten,
    "merge": _merge,
}
