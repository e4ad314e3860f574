"""FEEL's dates, times and durations: their literals, and those that come in as ISO text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from decimal import Decimal

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import NULL, Code, Level, called, joined
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.dmn.kinds import BOOLEAN, Base, FeelType
from workbench.core.language.numbers import whole
from workbench.core.language.temporal import (
    DAY,
    Days,
    FarDate,
    Months,
    Stamp,
    TimeOfDay,
    date_at,
    ordinal_of,
    read_temporal,
)

# These come in as text, since a DateTime would lose its zone, or that it has none.
READERS = {Base.DURATION: "duration", Base.TIME: "time", Base.DATE_TIME: "dateAndTimeAsWritten"}
TEMPORAL = (Base.DATE, *READERS)
_BASES = {date: Base.DATE, FarDate: Base.DATE, TimeOfDay: Base.TIME, Stamp: Base.DATE_TIME}
_BASES |= dict.fromkeys((Days, Months), Base.DURATION)
_MAX_NESTING = 4
_TOO_FINE = re.compile(r'@"[^"]*:\d\d\.\d{4}')


def literal(text: str) -> Code:
    """What `@"…"` holds. Null if that is nothing."""
    if (value := read_temporal(text)) is None:
        return NULL
    form = 'date("{}")' if type(value) is date else '@"{}"'
    return Code(form.format(value), kind=FeelType(_BASES[type(value)]), sure=True)


def from_text(value: Code) -> Code:
    """An input, or a field of one, as the value that its type says it is."""
    if value.kind.member.base not in READERS:
        return value
    if value.kind.base is not Base.LIST:
        return called(READERS[value.kind.base], [value], value.kind)
    each = from_text(Code("each_", kind=value.kind.member))
    return Code(f"for each_ in {value.at(Level.OR)} return {each.text}", Level.OPEN, value.kind)


def read_through(value: Code, depth: int = 0) -> Code:
    """An object, or a list of them, with such fields read. `from_text` reads one where a path
    names it, which is too late for a value that is compared whole or loses its type."""
    kind, own = value.kind, f"each{depth}_"
    if depth > _MAX_NESTING or value.spell or value.literal or kind.member.is_mixed:
        return value
    if kind.base is Base.LIST:
        each = read_through(Code(own, kind=kind.member), depth + 1)
        text = f"for {own} in {value.at(Level.OR)} return {each.text}"
        return value if each.text == own else Code(text, Level.OPEN, kind, value.sure)
    read = {}
    for name, inner in kind.fields.items():
        field = Code(f"{own}.{code.quoted(code.key_of(name))}", kind=inner)
        if (made := read_through(from_text(field), depth + 1)) is not field:
            read[name] = made
    if not read:
        return value
    merged = f"if {own} = null then null else contextMerge([{own}, {code.record(read).text}])"
    return Code(f"{{{own}: {value.at()}, result: {merged}}}.result", kind=kind, sure=value.sure)


def side_by_side(values: Sequence[Code]) -> Sequence[Code]:
    """The items of a list or the branches of an `if`, which lose their types if those differ."""
    shared = code.shared_kind(values).member
    return [*map(read_through, values)] if shared.base is Base.ANY or shared.is_mixed else values


def constructed(name: str, given: Sequence[Code]) -> Code | None:
    """A call of one of FEEL's functions, if it is a literal or ours would not mean the same."""
    values = [each.literal[0] for each in given if each.literal]
    is_constant = len(values) == len(given)
    match name, values if is_constant else None:
        case "date" | "time" | "duration" | "date and time", [str(text)]:
            made = literal(text)
            if made.kind.base.lower() == name.replace(" and ", ""):
                return made
        case "date", [Decimal(), Decimal(), Decimal()]:
            year, month, day = map(whole, values)
            with suppress(ValueError, OverflowError):
                if year is not None and month and day:
                    return literal(str(date_at(ordinal_of(year, month, day) * DAY)))
    match name, given:
        case "date and time", [_, zone] if zone.literal and type(zone.literal[0]) is str:
            if not isinstance(read_temporal(zone.literal[0]), TimeOfDay):
                raise Unsupported("date and time() with a zone is a vendor's own function")
        case "time", [a] if a.kind.base is Base.DATE:
            return code.choice(code.is_null(a), NULL, literal("00:00:00Z"))
        case "is", [a, b]:
            either, both = (
                joined(code.is_null(a), word, code.is_null(b)) for word in ("or", "and")
            )
            same = replace(called("is", given, BOOLEAN), sure=True)
            return same if a.sure and b.sure else code.choice(either, both, same)
    return None


def check_resolution(*sides: Code) -> None:
    if any(_TOO_FINE.match(each.text) for each in sides):
        raise Unsupported(
            "it asks whether times are equal to less than a millisecond, on which engines differ"
        )


def is_plain_text(value: Code) -> Code:
    """Here a duration or a time of day is text too, and text that spells one counts as one."""
    return called("is", [value, called("string", [value])], BOOLEAN)
