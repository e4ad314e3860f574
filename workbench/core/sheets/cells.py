"""Reads a column's cells as values. The column as a whole settles what one cell leaves open."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.language.numbers import ARITHMETIC, to_number
from workbench.core.language.times import instant, parse_time, time_text
from workbench.core.language.values import Value, ValueType, as_text, show
from workbench.core.yaml.nodes import parse_value

_CURRENCY = r"(?:[$€£¥]|EUR|USD|GBP|CHF|kr\.?)"
_DRESSED = re.compile(rf"([-+]?)\s*{_CURRENCY}?\s*([-+]?[\d.,'’\s]+?)\s*(?:{_CURRENCY}|(%))?(-?)")
_CODE = re.compile(r"0\d|\+\d+ ")
_NUMERAL = rf"[-+]?\s*{_CURRENCY}?\s*[-+]?\d[\d.,]*+"
_UNIT = r"[kKmMgGtT]?[gB]|[kcm]?m[²³]?|m?[sl]|h|min|pcs|lbs?|oz|kWh?|°[CF]?"
_MEASURE = re.compile(
    rf"{_NUMERAL}(?:\s+[^\W\d][\w/.]*|\s*(?:{_UNIT}|{_CURRENCY}|[%+]|(?:[-–]|to ){_NUMERAL}))"
    rf"|[-+]?{_CURRENCY}\s*[-+]?\d[\d.,]*"
)
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {
    0x2212: ord("-"),
    0x3000: ord(" "),
    0xFFE5: ord("¥"),
}


def _grammar(point: str, groups: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}([{groups} '’\u00a0\u202f\u2009])(?:\d{{2,3}}\1)*\d{{3}}"
    return re.compile(
        rf"[-+]?(?:(?:{grouped}|\d+)(?:[{point}]\d+)?|[{point}]\d+)(?:[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
# It can be read in one way only, unless it has the three decimals of 1.234.
_USUAL_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,15})(?:([.,])[0-9]{1,15})?")


def narrowed(text: str) -> str:
    """Full-width digits and signs, as East Asian keyboards type them, are the usual ones."""
    return text if text.isascii() else text.translate(_NARROW)


def is_measure(text: str) -> bool:
    """`5 kg`, `15%`, `10-20` or `100+`: text that says how much, as a number would."""
    return bool(_MEASURE.fullmatch(narrowed(text)))


def number_readings(text: str, declared: bool) -> dict[str, Decimal]:
    """The number under each decimal mark that makes sense of `12,5`, `1 234.50`, `15 %` or `€ 20`.

    Currency, percent and leading zeros are numbers only in a column that is declared so:
    elsewhere `007` is a code, which reading it as 7 would spoil.
    """
    text, percent = narrowed(text), False
    if declared:
        if text[:1] == "(" and text[-1:] == ")":
            text = "-" + text[1:-1]
        if dressed := _DRESSED.fullmatch(text):
            text, percent = dressed[1] + dressed[4] + dressed[2], bool(dressed[3])
    elif _CODE.match(text):
        return {}
    if not percent and (usual := _USUAL_NUMBER.fullmatch(text)) and text[-4:-3] != usual[1]:
        return dict.fromkeys(usual[1] or _GRAMMARS, Decimal(text.replace(",", ".")))
    readings = {}
    for point, grammar in _GRAMMARS.items():
        if found := grammar.fullmatch(text):
            digits = text.replace(found[1], "") if found[1] else text
            number = to_number(digits.replace(point, "."))
            readings[point] = number.scaleb(-2, ARITHMETIC) if percent else number
    return readings


DAY_FIRST, MONTH_FIRST = "day first", "month first"
EPOCH = date(1899, 12, 30)  # day 0 of Excel, LibreOffice and Google Sheets
# Five digits are 1927 to 2173. A shorter number is more likely a year.
SERIAL = re.compile(r"([1-9][0-9]{4})(?:[.,]([0-9]+))?")
_MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_CLOCK = re.compile(r",?[ T]+(\d{1,2}):(\d\d)(?::(\d\d))?\s*(?:([ap])\.?m\.?)?$", re.IGNORECASE)
_DIGITS = re.compile(r"(\d{1,4})([-./]) ?(\d{1,2})\2 ?(\d{1,4})")
_USUAL_DAY = re.compile(r"([0-9]{1,2})([-./])([0-9]{1,2})\2([1-9][0-9]{3})")
_WORDED = re.compile(
    r"(?:[a-z]{3,9}, )?(?:(\d{1,2})(?:st|nd|rd|th|\.)?[ -]([a-z]{3,9})\.?"
    r"|([a-z]{3,9})\.? (\d{1,2})(?:st|nd|rd|th)?),?[ -](\d{4}|\d\d)"
)


def date_readings(text: str, zone: tzinfo, declared: bool) -> dict[str, date]:
    """The date under each order of day and month that makes sense of text like `1/2/2026`."""
    if (usual := _usual_days(text)) is not None:
        return usual
    text = narrowed(text)
    if moment := parse_time(text, zone):
        return {DAY_FIRST: moment, MONTH_FIRST: moment}
    clock = _CLOCK.search(text)
    readings = {}
    for order, (year, month, day) in _parts(
        text[: clock.start()] if clock else text, declared
    ).items():
        try:
            found = date(int(year), int(month), int(day))
            readings[order] = (
                instant(datetime.combine(found, _time(clock)), zone) if clock else found
            )
        except ValueError:
            continue
        if len(year) < 4:
            raise BadValue(f'"{text}" does not say its century. Write it like 2026-01-31')
    return readings


def _usual_days(text: str) -> dict[str, date] | None:
    """`date_readings` of a day and a month in digits, before a whole year."""
    if not (found := _USUAL_DAY.fullmatch(text)):
        return None
    first, second, year = int(found[1]), int(found[3]), int(found[4])
    try:
        if found[2] == "." or first == second:
            return dict.fromkeys((DAY_FIRST, MONTH_FIRST), date(year, second, first))
        if first > 12:
            return {DAY_FIRST: date(year, second, first)}
        if second > 12:
            return {MONTH_FIRST: date(year, first, second)}
        return {DAY_FIRST: date(year, second, first), MONTH_FIRST: date(year, first, second)}
    except ValueError:
        return {}


def serial_date(text: str, zone: tzinfo, epoch: date = EPOCH) -> date | None:
    """`46053`, or `46053.5` for noon: what a spreadsheet shows of a date that lost its format."""
    if not (serial := SERIAL.fullmatch(text)):
        return None
    day = epoch + timedelta(int(serial[1]))
    seconds = timedelta(seconds=round(float(f"0.{serial[2] or 0}") * 86400))
    return instant(datetime.combine(day, time()) + seconds, zone) if seconds else day


def _parts(text: str, declared: bool) -> dict[str, tuple[str, str, str]]:
    if digits := _DIGITS.fullmatch(text):
        first, mark, second, third = digits.groups()
        if len(first) == 4:
            return dict.fromkeys((DAY_FIRST, MONTH_FIRST), (first, second, third))
        if len(third) != 4 and not (len(third) == 2 and (declared or mark == "/")):
            return {}
        if mark == ".":  # nobody puts the month first with dots
            return dict.fromkeys((DAY_FIRST, MONTH_FIRST), (third, second, first))
        return {DAY_FIRST: (third, second, first), MONTH_FIRST: (third, first, second)}
    if worded := _WORDED.fullmatch(text.lower()):
        word, day = worded[2] or worded[3], worded[1] or worded[4]
        for number, month in enumerate(_MONTHS, 1):
            if month.startswith(word):
                return dict.fromkeys((DAY_FIRST, MONTH_FIRST), (worded[5], str(number), day))
    return {}


def _time(clock: re.Match[str]) -> time:
    hour = int(clock[1])
    if clock[4]:
        hour = hour % 12 + (12 if clock[4].lower() == "p" else 0)
    return time(hour, int(clock[2]), int(clock[3] or 0))


_BOOLEANS = {"true": True, "false": False}
# What people type, and what spreadsheets in other languages save, in a column declared Boolean.
_DECLARED_BOOLEANS = {
    word: value
    for words, value in (
        ("true yes y 1 wahr vrai verdadero vero waar tosi sant", True),
        ("false no n 0 falsch faux falso onwaar epätosi falskt", False),
    )
    for word in words.split()
}
# `#DIV/0!` and `#NAME?` have one shape in every language, and `#N/A` has not.
_ERROR = re.compile(
    r"#[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я0/_. ]+[!?]|#(?:N/[ABD]|NV|I/T|Н/Д|GETTING_DATA|#{4,})|Err:5\d\d"
)
_KEPT_AS_TEXT = re.compile(rf"""="(.*)"|'('*(?:[-+=@](?s:.*)|{_ERROR.pattern})|[\d$€£¥][^']*)""")
_PLACEHOLDERS = ("n/a", "na", "none", "tbd", "?")
NULL = ("null", "NULL")
_BLANKS = frozenset(("", "-", "–", "—", *NULL))
_ACCOUNTED = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
_SIGNED = re.compile(r"[^\d\s.,()+-]")  # with a currency or a percent sign, and so no code like 007
_AMOUNT = re.compile(r"-?\d[\d.,]*")
_TIMES = (ValueType.DATE, ValueType.DATE_TIME)
# Text that is what it says in a column declared String, and in one that is not declared.
_USUAL_TEXT = re.compile(r"(?!(?:null|NULL)\Z|Err:)\w")
_USUAL_LABEL = re.compile(
    rf"0[0-9]+\Z|(?!(?:{_CURRENCY}|(?<=\d)[eE]|[\W\d])*+\Z|(?i:null|true|false)\Z)\w"
)
_PRICE = re.compile(r"[$€£¥] ?[\d.,]{1,30}|[\d.,]{1,30} ?[$€£¥%]")
_TIMELIKE = re.compile(rf":\d\d|(?:{'|'.join(month[:3] for month in _MONTHS)})[a-z]*\.?,?[ -]\d")
Readings = Callable[[str], Mapping[str, Value]]


def guarded(text: str) -> str:
    """Text for a cell, which no spreadsheet may take for a formula, nor a reader for an error."""
    bare = text.lstrip("'")
    is_odd = bare[:1] in ("=", "+", "-", "@", "\t", "\r") or _ERROR.fullmatch(bare)
    return f"'{text}" if is_odd else text


def refuse_error(text: str) -> None:
    if _ERROR.fullmatch(text):
        raise BadValue(
            f"{text} is a spreadsheet's error, not a value. Mend the cell's formula, "
            f"or write '{text} if it is text"
        )


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def says_no(text: str) -> bool:
    return _DECLARED_BOOLEANS.get(text.lower()) is False


@dataclass
class Column:
    cells: Callable[[], Iterable[str]]
    kind: ValueType | None
    zone: tzinfo
    delimiter: str
    values: Collection[Value] = ()  # the only ones that its key is declared to have
    texts: Collection[str] = ()  # cells that are text, however they look
    has_results: bool = False  # a `set.` or `expected.` column
    meets_numbers: bool = False  # its key has no type, but the rules compare it with numbers
    meets_dates: bool = False
    epoch: date = EPOCH

    def value(self, text: str) -> Value:
        """Other text that is not of the declared type stays text, for the execution to refuse."""
        kind = self.kind
        if (
            text[:1].isalnum()
            and text not in self.texts
            and (usual := self.usual(text)) is not None
        ):
            return usual
        if kept := _KEPT_AS_TEXT.fullmatch(text):  # how spreadsheets protect 007 and =1+1
            text = kept[1] or kept[2] or ""
            kind = kind or ValueType.STRING
        elif kind is None and text in self.texts:
            return text
        elif text in NULL and self._has_no_text(text):
            return None
        else:
            refuse_error(text)
        if kind is ValueType.STRING:
            return text
        if kind is ValueType.BOOLEAN:
            return _DECLARED_BOOLEANS.get(text.lower(), text)
        if kind in (ValueType.LIST, ValueType.OBJECT):
            return parse_value(text)
        if kind is None and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        if (day := serial_date(text, self.zone, self.epoch)) and self._holds_dates:
            return day
        if kind not in _TIMES and (numbers := self._numbers(text)):
            return _settled(text, numbers, lambda: self._decimal_marks(text))
        if kind is not ValueType.NUMBER and (dates := self._dates(text)):
            return _settled(text, dates, lambda: self._date_orders)
        if (kind is ValueType.NUMBER or self.meets_numbers) and is_measure(text):
            raise BadValue(f'"{text}" is not a number. Write one number, without a unit')
        return text

    @cached_property
    def usual(self) -> Callable[[str], Value]:
        """Gives the `value` of a plain number, date or text at little cost, and else None."""
        kind, is_number = self.kind, _USUAL_NUMBER.fullmatch
        if kind is ValueType.STRING:
            return lambda text: text if _USUAL_TEXT.match(text) else None
        if kind in _TIMES:
            return self._usual_date

        def usual(text: str) -> Value:
            if found := is_number(text):
                if len(text) > 4 and self._holds_dates and SERIAL.fullmatch(text):
                    return None
                if not (mark := found[1]):
                    return Decimal(text)
                if text[-4:-3] == mark and not (mark == "." and self._has_only_points):
                    return None
                return Decimal(text if mark == "." else text.replace(",", "."))
            if self.has_results and _PRICE.fullmatch(text) and (kind or self._holds_numbers):
                amounts = list(self._amounts(text).values())
                return amounts[0] if amounts and amounts[0] == amounts[-1] else None
            if kind or self.meets_numbers:
                return None
            plain = narrowed(text)
            is_label = _USUAL_LABEL.match(plain) and not _TIMELIKE.search(plain.lower())
            return text if is_label else self._usual_date(text)

        return usual if kind in (None, ValueType.NUMBER) else lambda text: None

    def _usual_date(self, text: str) -> date | None:
        if text[4:5] == "-" and text.isascii() and (moment := parse_time(text, self.zone)):
            return moment
        if not (days := _usual_days(text)):
            return None
        if len(set(days.values())) == 1:
            return next(iter(days.values()))
        return days[next(iter(self._date_orders))] if len(self._date_orders) == 1 else None

    @cached_property
    def _has_only_points(self) -> bool:
        """No cell suggests that the dot of 1.234 groups thousands."""
        return self.delimiter != ";" and not any(
            "," in text or text.count(".") > 1 or not text.isascii() for text in self.cells()
        )

    @cached_property
    def names(self) -> dict[str, None]:
        """The declared values that are text, in their order."""
        return dict.fromkeys(each for each in self.values if type(each) is str)

    def plain(self, text: str) -> str:
        """The cell as a person would type it in a field: `12,5` is `12.5`."""
        if self.kind is None and re.fullmatch(r"[\d\s+]+", text) and not self._is_figures:
            return text  # perhaps a telephone number
        match value := self.value(text):
            case bool():
                return as_text(value)
            case Decimal():
                return f"{value:f}"
            case date() if not parse_time(text, self.zone):
                return time_text(value)
            case str() if value != text:
                return json.dumps(value, ensure_ascii=False)
        return text

    @property
    def _is_figures(self) -> bool:
        return bool(self._marks) or self._holds_dates

    def _has_no_text(self, text: str) -> bool:
        if self.kind is None:
            is_figures = self._has_bare_cells and (self._holds_numbers or self._holds_dates)
            return self.meets_numbers or (is_figures and not self.holds_codes)
        return self.kind is not ValueType.STRING or bool(self.names and text not in self.names)

    def _numbers(self, text: str) -> Mapping[str, Value]:
        if self.kind is ValueType.NUMBER:
            return self._amounts(text)
        is_amount = (self.meets_numbers or self.has_results) and _SIGNED.search(text)
        if is_amount and (self.meets_numbers or self._holds_numbers):
            return self._amounts(text)
        is_negative = text[-1:] in (")", "-") and _ACCOUNTED.fullmatch(text)
        return number_readings(text, bool(is_negative and self._holds_amounts))

    @cached_property
    def _amounts(self) -> Readings:
        """The whole column is read for how it is spelt, and then each cell again."""
        return lru_cache(maxsize=2**16)(lambda text: number_readings(text, True))

    def _bare_cells(self) -> Iterator[str]:
        """Those that say something of the column: not blank, an error, or marked as text."""
        return (
            text
            for text in self.cells()
            if text not in _BLANKS and text[0] not in "\"'=" and not _ERROR.fullmatch(text)
        )

    @cached_property
    def _has_bare_cells(self) -> bool:
        return any(self._bare_cells())

    @cached_property
    def holds_codes(self) -> bool:
        codes = (text for text in self.cells() if text[:1] == "0" and text[1:].isdecimal())
        return not self.kind and any(codes)

    @cached_property
    def _holds_numbers(self) -> bool:
        """Beside `free shipping`, `15%` is a label."""
        cells = (text for text in self._bare_cells() if text.lower() not in _PLACEHOLDERS)
        try:
            return all(map(self._amounts, cells))
        except BadValue:
            return False

    @cached_property
    def _holds_dates(self) -> bool:
        if self.kind or self.meets_dates:
            return self.meets_dates or self.kind in _TIMES
        others = (text for text in self._bare_cells() if not SERIAL.fullmatch(text))
        try:
            return bool(self._dates(next(others, ""))) and all(map(self._dates, others))
        except BadValue:
            return False

    @cached_property
    def _holds_amounts(self) -> bool:
        """Among nothing but numbers, `(5)` and `5-` are negative, as accountants write them."""
        others = {text for text in self.cells() if text and not _ACCOUNTED.fullmatch(text)}
        return bool(others) and all(map(_AMOUNT.fullmatch, others))

    def _dates(self, text: str) -> Mapping[str, Value]:
        return date_readings(text, self.zone, self.kind in _TIMES)

    def _decimal_marks(self, text: str) -> set[str]:
        # Only where the semicolon divides the cells might the dot of 1.234 group thousands.
        return self._marks or ({"."} if "." in text and self.delimiter != ";" else set())

    @cached_property
    def _marks(self) -> set[str]:
        return self._conventions(self._numbers)

    @cached_property
    def _date_orders(self) -> set[str]:
        return self._conventions(self._dates)

    def _conventions(self, read: Readings) -> set[str]:
        found: set[str] = set()
        for text in set(self.cells()):
            try:
                readings = read(text)
            except BadValue:
                continue
            if len(readings) == 1:
                found |= readings.keys()
        return found


class Testimony(NamedTuple):
    """All that a cell tells a `Column` of the other cells, whatever their type turns out to be.

    So a column reads the same if it is given just one cell of each testimony.
    """

    is_a_word: bool  # no number and no date, so its column holds neither
    dates: frozenset[str] | None  # the orders in which it is one
    more: tuple[object, ...]


def testimony(text: str, zone: tzinfo) -> Testimony:
    def ways(read: Callable[..., Mapping[str, Value]], *more: object) -> frozenset[str] | None:
        try:
            return frozenset(read(text, *more))
        except BadValue:
            return None

    alone = Column(lambda: (text,), None, zone, ",")
    dates, amounts = ways(date_readings, zone, False), ways(number_readings, True)
    is_placeholder = text.lower() in _PLACEHOLDERS
    shapes = [bool(shape.fullmatch(text)) for shape in (SERIAL, _ACCOUNTED, _AMOUNT)]
    return Testimony(
        alone._has_bare_cells and not (dates or amounts or is_placeholder or any(shapes)),
        dates,
        (
            *(amounts, ways(number_readings, False), ways(date_readings, zone, True)),
            *(*shapes, bool(_SIGNED.search(text)), is_placeholder),
            *(alone._has_only_points, alone._has_bare_cells, alone.holds_codes),
        ),
    )


def _settled(text: str, readings: Mapping[str, Value], known: Callable[[], set[str]]) -> Value:
    first, *others = readings.values()
    if not others or first == others[0]:
        return first
    conventions = known()
    if len(conventions) == 1:
        return readings[next(iter(conventions))]
    raise BadValue(
        f'"{text}" could be read two ways, as {show(first)} or {show(others[0])}, and nothing else '
        "in its column settles it. Write dates like 2026-01-31, and numbers like 1234 or 1.2340"
    )
