"""ZEN's dates, in UTC: `d()` with its methods, and the older functions that count seconds.

A date that ZEN calls invalid is null here.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import NULL, Code, Level
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.dmn.kinds import BOOLEAN, NUMBER, Base, FeelType
from workbench.core.importing.jdm.functions import applied
from workbench.core.importing.jdm.pieces import (
    BROKEN,
    MOMENT,
    STRING,
    Piece,
    by_kind,
    despite,
    holds,
    is_null,
    negated,
    once,
    only,
    otherwise,
    plain,
    strict,
    written,
)
from workbench.core.language.functions.epochs import DIRECTIVES

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_UNITS = {name + end: name for name in (*_SECONDS, *_MONTHS) for end in ("", "s")} | {
    **dict.fromkeys(("s", "sec", "secs"), "second"),
    **dict.fromkeys(("m", "min", "mins"), "minute"),
    **dict.fromkeys(("h", "hr", "hrs"), "hour"),
    **dict.fromkeys(("M", "mo"), "month"),
    **dict.fromkeys(("q", "qtr"), "quarter"),
    "d": "day",
    "w": "week",
    "y": "year",
}
# How long duration() takes a month and a year to be.
_AVERAGES = _SECONDS | {"month": 2630016, "year": 31557600}
_NOW = Code("fromEpochSeconds(epochSeconds(now()))", kind=MOMENT, sure=True)
_EARLIEST = Code('@"0001-01-01T00:00:00Z"', kind=MOMENT, sure=True)
_PARTS: dict[str, tuple[str, FeelType]] = {
    **{n: (f"{{0}}.{n}", NUMBER) for n in ("minute", "hour", "day", "weekday", "month", "year")},
    "second": ("floor({0}.second)", NUMBER),
    "dayOfYear": ("dayOfYear({a[0]})", NUMBER),
    "week": ("weekOfYear({a[0]})", NUMBER),
    "quarter": ("ceiling({0}.month / 3)", NUMBER),
    "timestamp": ("floor(epochSeconds({a[0]}) * 1000)", NUMBER),
    "isLeapYear": ("(dayOfYear(date({0}.year, 12, 31)) = 366)", BOOLEAN),
    **{
        name: (f"(date({{a[0]}}) = addDays(date({_NOW.text}), {days}))", BOOLEAN)
        for name, days in (("isYesterday", -1), ("isToday", 0), ("isTomorrow", 1))
    },
}
_OLDER_PARTS = {
    "year": _PARTS["year"],
    "monthOfYear": _PARTS["month"],
    "dayOfMonth": _PARTS["day"],
    "dayOfWeek": _PARTS["weekday"],
    "dayOfYear": _PARTS["dayOfYear"],
    "weekOfYear": _PARTS["week"],
    "monthString": ('formatDate({a[0]}, "%b")', STRING),
    "weekdayString": ('formatDate({a[0]}, "%a")', STRING),
    "dateString": ('formatDate({a[0]}, "%F %T")', STRING),
}
_ORDERS = {"Same": "=", "Before": "<", "After": ">", "SameOrBefore": "<=", "SameOrAfter": ">="}


def _spelt(piece: Piece, what: str) -> str:
    if not piece.code.literal or type(piece.code.literal[0]) is not str:
        raise Unsupported(f"{what} is imported only where it is written out")
    return piece.code.literal[0]


def _unit(piece: Piece) -> str:
    if (name := _spelt(piece, "a unit of time")) not in _UNITS:
        raise Unsupported(f'"{name}" is not a unit of time')
    return _UNITS[name]


def _amounts(piece: Piece) -> list[tuple[int, str]]:
    text = _spelt(piece, "a duration")
    if not re.fullmatch(r"(?:\s*\d{1,12}\s*[A-Za-z]+)+\s*", text):
        raise Unsupported(f'"{text}" is not a duration such as "1d 12h"')
    return [(int(n), _unit(plain(unit))) for n, unit in re.findall(r"(\d+)\s*([A-Za-z]+)", text)]


def _seconds(of: Piece) -> Piece:
    value = of.value
    moment = "now()" if value.literal == ("now",) else "{a[0]}"
    forms = {
        Base.STRING: written(f"floor(epochSeconds({moment}))", NUMBER, value),
        Base.NUMBER: code.called("roundDown", [value], NUMBER),
    }
    return strict(replace(by_kind(value, forms), sure=value.literal == ("now",)))


def _moment(of: Piece) -> Code:
    return code.called("fromEpochSeconds", [_seconds(of).value], MOMENT)


def _time(of: Piece) -> Piece:
    """Seconds since midnight."""
    value = of.value
    clock = written('"1970-01-01 " + {0}', STRING, value, level=Level.SUM)
    is_clock = written('matches({a[0]}, "^[0-9]+:")', BOOLEAN, value)
    padded = written('replace({a[0]}, " ([0-9]):", " 0$1:")', STRING, clock)
    form = "modulo(floor(epochSeconds(if {a[0]} then {a[1]} else {a[2]})), 86400)"
    of_text = written(form, NUMBER, is_clock, padded, _NOW if value.literal == ("now",) else value)
    if value.literal and (parts := re.fullmatch(r"(\d\d?):([0-5]\d)", str(value.literal[0]))):
        return plain(int(parts[1]) * 3600 + int(parts[2]) * 60) if int(parts[1]) < 24 else BROKEN
    return strict(by_kind(value, {Base.STRING: of_text, Base.NUMBER: value}))


def _duration(of: Piece) -> Piece:
    if of.base is Base.NUMBER:
        return strict(code.called("roundDown", [of.value], NUMBER))
    amounts = _amounts(of)
    if any(unit not in _AVERAGES for _, unit in amounts):
        return BROKEN
    return plain(sum(amount * _AVERAGES[unit] for amount, unit in amounts))


def _shifted(moment: Code, amount: Code, unit: str) -> Code:
    if unit in _MONTHS:
        return written(f"addMonths({{a[0]}}, {{1}} * {_MONTHS[unit]})", MOMENT, moment, amount)
    form = f"fromEpochSeconds(epochSeconds({{a[0]}}) + roundDown({{1}} * {_SECONDS[unit]}))"
    return written(form, MOMENT, moment, amount)


def _start(moment: Code, unit: str) -> Code:
    return code.called("startOf", [moment, code.constant(unit)], MOMENT)


def _end(moment: Code, unit: str) -> Code:
    following = _shifted(_start(moment, unit), plain(1).code, unit)
    return _shifted(following, plain(-1).code, "second")


def _older_edge(edge: Callable[[Code, str], Code], of: Piece, unit: Piece) -> Piece:
    return strict(code.called("epochSeconds", [edge(_moment(of), _unit(unit))], NUMBER))


def _d(of: Piece | None = None, zone: Piece | None = None) -> Piece:
    if of is None:
        return Piece(_NOW)
    value = of.code
    is_zone = value.literal and re.match(r"[A-Z]", str(value.literal[0]))
    if (named := of if is_zone else zone) and named.code.literal != ("UTC",):
        raise Unsupported("a time zone is imported only in tz(), right before a part or format()")
    if is_zone:
        return Piece(_NOW)
    if value.literal and re.fullmatch(r"\d{4}-\d\d-\d\d", day := str(value.literal[0])):
        with suppress(ValueError):
            return Piece(Code(f'@"{date.fromisoformat(day)}T00:00:00Z"', kind=MOMENT, sure=True))
    # ZEN keeps the clock of a text, and drops its offset.
    form = 'fromEpochSeconds(epochSeconds(replace({a[0]}, "[-+][0-9][0-9]:[0-9][0-9]$", "Z")))'
    forms = {
        Base.STRING: written(form, MOMENT, value),
        Base.NUMBER: written("fromEpochSeconds(roundDown({a[0]}) / 1000)", MOMENT, value),
        Base.DATE_TIME: value,
    }
    return despite(replace(by_kind(value, forms), kind=MOMENT), of.fault)


def ordered(sign: str, left: Piece, right: Piece) -> Piece:
    """An invalid date comes before every other."""
    sides = [
        otherwise(each.code, _EARLIEST) if each.base is Base.DATE_TIME else only(each, MOMENT)
        for each in (left, right)
    ]
    compared = code.joined(sides[0], sign, sides[1])
    found = strict(replace(compared, sure=all(side.sure for side in sides)))
    is_safe = left.is_safe and right.is_safe
    return found if is_safe else despite(found.code, found.fault, left.fault, right.fault)


def _add(sign: int, moment: Code, amount: Piece, unit: Piece | None = None) -> Piece:
    if unit is None:
        for number, name in sorted(_amounts(amount), key=lambda each: each[1] in _MONTHS):
            moment = _shifted(moment, plain(sign * number).code, name)
        return Piece(moment)
    given = only(amount, NUMBER)
    signed = given if sign > 0 else written("-{0}", NUMBER, given, level=Level.SIGNED)
    return despite(_shifted(moment, signed, _unit(unit)), is_null(given))


def _difference(moment: Code, other: Piece, unit: Piece | None = None) -> Piece:
    name = _unit(unit) if unit else ""
    form = "roundDown((epochSeconds({a[0]}) - epochSeconds({a[1]})) "
    form += f"/ {_SECONDS[name]})" if name in _SECONDS else "* 1000)"
    if name in _MONTHS:
        # Months are counted from whichever has the later day of the month.
        form = (
            "{{n_: ({0}.year - {1}.year) * 12 + {0}.month - {1}.month, over_: if {0}.day < {1}.day "
            "then epochSeconds({0}) - epochSeconds(addMonths({1}, n_)) "
            "else epochSeconds(addMonths({0}, -n_)) - epochSeconds({1}), "
            "r_: roundDown((if n_ * over_ < 0 then n_ - n_ / abs(n_) else n_) "
            f"/ {_MONTHS[name]})}}}}.r_"
        )
    return Piece(once(partial(written, form, NUMBER), moment, _d(other).code))


def _compared(sign: str, moment: Code, other: Piece, unit: Piece | None = None) -> Piece:
    sides = [_start(each, _unit(unit)) if unit else each for each in (moment, _d(other).code)]
    return Piece(holds(code.joined(sides[0], sign, sides[1])))


def _set(moment: Code, unit: Piece, amount: Piece) -> Piece:
    name, value = _unit(unit), only(amount, NUMBER)
    if name in ("week", "quarter"):
        return despite(moment, is_null(value))
    step = written(f"{{1}} - {_PARTS[name][0]}", NUMBER, moment, value, level=Level.SUM)
    moved = _shifted(moment, step, name)
    kept = " and {0}.day = {2}.day" if name in _MONTHS else ""
    form = f"if {_PARTS[name][0]} = {{1}}{kept} then {{0}} else null"
    return despite(written(form, MOMENT, moved, value, moment, level=Level.OPEN), is_null(value))


def _format(moment: Code, pattern: Piece | None = None) -> Piece:
    text = _spelt(pattern, "a date's format") if pattern else "%F %T UTC"
    if odd := [each for each in re.findall(r"%-?(.?)", text) if each not in DIRECTIVES]:
        raise Unsupported(f"%{odd[0]} is not imported in a date's format")
    spelt = code.called("formatDate", [moment, code.constant(text)], STRING)
    return Piece(otherwise(spelt, code.constant("Invalid date")))


def _part(form: str, kind: FeelType, moment: Code) -> Piece:
    return Piece(written(form, kind, moment))


def _older_part(form: str, kind: FeelType, of: Piece) -> Piece:
    return strict(written(form, kind, _moment(of)))


FUNCTIONS: dict[str, Callable[..., Piece]] = {
    "d": _d,
    "date": _seconds,
    "time": _time,
    "duration": _duration,
    "startOf": partial(_older_edge, _start),
    "endOf": partial(_older_edge, _end),
    **{name: partial(_older_part, *part) for name, part in _OLDER_PARTS.items()},
}
_METHODS: dict[str, Callable[..., Piece]] = {
    "add": partial(_add, 1),
    "sub": partial(_add, -1),
    "diff": _difference,
    "set": _set,
    "format": _format,
    "startOf": lambda moment, unit: Piece(_start(moment, _unit(unit))),
    "endOf": lambda moment, unit: Piece(_end(moment, _unit(unit))),
    "isValid": lambda moment: Piece(negated(is_null(moment))),
    "tz": lambda moment, zone: _d(Piece(moment), zone),
    "offsetName": lambda moment: plain("UTC"),
    **{f"is{name}": partial(_compared, sign) for name, sign in _ORDERS.items()},
    **{name: partial(_part, *part) for name, part in _PARTS.items()},
}


def call(name: str, given: Sequence[Piece]) -> Piece:
    return applied(name, FUNCTIONS[name], given)


def method_in_zone(name: str, of: Piece, zone: Piece, *given: Piece) -> Piece:
    """`of.tz(zone).name(…)`."""
    if zone.code.literal == ("UTC",):
        return method(name, of, *given)
    is_part = name in _PARTS and _PARTS[name][1] is NUMBER
    if not is_part and not (name == "format" and given):
        return _d(of, zone)
    form = "fromEpochSeconds(epochSeconds({a[0]}), {a[1]})"
    there = written(form, MOMENT, only(of, MOMENT), zone.value)
    return method(name, despite(there, of.fault, is_null(only(zone, STRING))), *given)


def method(name: str, of: Piece, *given: Piece) -> Piece:
    if name not in _METHODS:
        raise Unsupported(f"the method {name}() is not known")
    moment = of.code if of.base is Base.DATE_TIME else only(of, MOMENT)
    if moment is NULL:
        return BROKEN
    found = applied(name, partial(_METHODS[name], moment), given)
    missing = of.fault if of.base is Base.DATE_TIME else is_null(moment)
    return despite(found.code, found.fault, missing, *(each.fault for each in given))
