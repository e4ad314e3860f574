"""Reads a column's cells as values. The column as a whole settles what one cell leaves open."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import tzinfo
from functools import cached_property

from workbench.core.formats.cell_dates import date_readings
from workbench.core.formats.cell_numbers import number_readings
from workbench.core.formats.nodes import parse_value
from workbench.core.language.faults import BadValue
from workbench.core.language.values import Value, ValueType, show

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
_KEPT_AS_TEXT = re.compile(r'="(.*)"|\'(\'*[-+=@](?s:.*)|\d[^\']*)')
_ACCOUNTED = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
_AMOUNT = re.compile(r"-?\d[\d.,]*")
_TIMES = (ValueType.DATE, ValueType.DATE_TIME)
Readings = Callable[[str], Mapping[str, Value]]


def guarded(text: str) -> str:
    """Text for a cell, which no spreadsheet may take for a formula."""
    return f"'{text}" if text.lstrip("'")[:1] in ("=", "+", "-", "@", "\t", "\r") else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def says_no(text: str) -> bool:
    return _DECLARED_BOOLEANS.get(text.lower()) is False


class Column:
    def __init__(
        self,
        cells: Callable[[], Iterable[str]],
        kind: ValueType | None,
        zone: tzinfo,
        delimiter: str,
    ) -> None:
        self.cells = cells
        self.kind = kind
        self.zone = zone
        self.delimiter = delimiter

    def value(self, text: str) -> Value:
        """Text that is not of the declared type stays text, for the execution to refuse."""
        kind = self.kind
        if kept := _KEPT_AS_TEXT.fullmatch(text):  # how spreadsheets protect 007 and =1+1
            text = kept[1] or kept[2] or ""
            kind = kind or ValueType.STRING
        if kind is ValueType.STRING:
            return text
        if kind is ValueType.BOOLEAN:
            return _DECLARED_BOOLEANS.get(text.lower(), text)
        if kind in (ValueType.LIST, ValueType.OBJECT):
            return parse_value(text)
        if kind is None and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        if kind not in _TIMES and (numbers := self._numbers(text)):
            return _settled(text, numbers, lambda: self._decimal_marks(text))
        if kind is not ValueType.NUMBER and (dates := self._dates(text)):
            return _settled(text, dates, lambda: self._date_orders)
        return text

    def _numbers(self, text: str) -> Mapping[str, Value]:
        is_negative = text[-1:] in (")", "-") and _ACCOUNTED.fullmatch(text)
        return number_readings(
            text, self.kind is ValueType.NUMBER or bool(is_negative and self._holds_amounts)
        )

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
