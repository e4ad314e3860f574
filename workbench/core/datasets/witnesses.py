"""The few cells of a column that settle how it reads, however many it has.

What a cell tells of its column depends on its shape, such as `9.999,99`, and hardly on its digits.
So the cells of a piece are joined, and only the first of each shape is looked at.
"""

import re
from collections.abc import Iterable
from datetime import UTC

from workbench.core.datasets.tabular import trimmed
from workbench.core.sheets.cells import DAY_FIRST, MONTH_FIRST, narrowed, testimony

_DIGITS = str.maketrans("012345678０１２３４５６７８", "9" * 9 + "９" * 9)
_LEADING_ZERO = re.compile(r"\0(?=[^\d\0]*+[0０])")
# What may be a number, or a date in digits. The letters are those of currencies and of times.
_FIGURES = re.compile(
    r"\0([-+\d\s.,'’()%/:$€£¥AaBCDEeFGHkMmPpRrSTtU\uff01-\uff5e\u2212\uffe5\u200b\ufeff]++)(?=\0)"
)
_NO_MONTH, _ANY = r"(?:1[3-9]|[23]\d)", r"\d\d?"
_ORDERS = {
    order: re.compile(rf"\0[\s\u200b\ufeff]*+({first}[-/] ?{second}[-/] ?\d{{4}}[^\0]*)")
    for order, first, second in ((DAY_FIRST, _NO_MONTH, _ANY), (MONTH_FIRST, _ANY, _NO_MONTH))
}
_YEAR_LAST = re.compile(r"(?<!9)99?[-/] ?99?[-/] ?9999")
_MOST_SHAPES = 2000
_LONGEST = 200  # no number or date is as long


class Witnesses:
    """Gathers one cell of each kind that a column has, as its pieces go by."""

    def __init__(self) -> None:
        self._found: dict[object, str] = {}
        self._shapes: set[str] = set()
        self._has_words = False  # then further words tell nothing
        self._has_days = False  # with the year last, so that the order of the rest is open
        self._unseen_orders = dict(_ORDERS)

    @property
    def cells(self) -> tuple[str, ...]:
        return tuple(self._found.values())

    def hear(self, cells: Iterable[str]) -> None:
        joined = "\0" + "\0".join(cells)
        if self._has_words:
            joined = "\0" + "\0".join(_FIGURES.findall(joined + "\0"))
        shapes = _LEADING_ZERO.sub("\0o", joined).translate(_DIGITS).split("\0")
        if not self._shapes.issuperset(shapes):
            if len(self._shapes) > _MOST_SHAPES:
                self._shapes.clear()
            for shape, text in zip(shapes, joined.split("\0"), strict=True):
                if shape in self._shapes:
                    continue
                if not self._has_words or _FIGURES.match(f"\0{text}\0") or not text:
                    self._shapes.add(shape[:_LONGEST])
                    self._has_days |= bool(_YEAR_LAST.search(narrowed(shape)))
                    self._hear(trimmed(text)[:_LONGEST])
        for order, pattern in list(self._unseen_orders.items()) if self._has_days else ():
            days = (trimmed(each[1])[:_LONGEST] for each in pattern.finditer(narrowed(joined)))
            if any(self._hear(day) == frozenset([order]) for day in days):
                del self._unseen_orders[order]

    def _hear(self, text: str) -> frozenset[str] | None:
        """Gives the orders in which it is a date."""
        if not text:
            return None
        told = testimony(text, UTC)
        self._found.setdefault(told, text)
        self._has_words |= told.is_a_word
        return told.dates
