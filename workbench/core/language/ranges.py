"""A range as a value. `operators` says what lies in one, and `functions.intervals` relates two."""

from decimal import Decimal
from typing import Any

from workbench.core.language.values import Opaque, Value, as_text, show

PROPERTIES = {
    "start": "start",
    "end": "end",
    "startIncluded": "has_start",
    "endIncluded": "has_end",
    "start included": "has_start",
    "end included": "has_end",
}


class Range(Opaque):
    """The values between two ends. One made by a comparison, such as `(< 10)`, keeps its `sign`,
    and an end that it lacks is None."""

    __slots__ = ("end", "has_end", "has_start", "sign", "start")
    noun = "a range"

    def __init__(
        self, start: Value, has_start: bool, end: Value, has_end: bool, sign: str = ""
    ) -> None:
        self.start, self.has_start, self.end, self.has_end = start, has_start, end, has_end
        self.sign = sign

    @classmethod
    def compared(cls, sign: str, value: Value) -> "Range":
        start, end = None if sign[0] == "<" else value, None if sign[0] == ">" else value
        return cls(start, sign in (">=", "="), end, sign in ("<=", "="), sign)

    @property
    def parts(self) -> list[Any]:
        return [self.start, self.has_start, self.end, self.has_end, self.sign]

    @property
    def point(self) -> Value:
        """An end that it has."""
        return self.end if self.start is None else self.start

    def __str__(self) -> str:
        if self.sign:
            return f"({self.sign} {_spelt(self.point)})"
        opening, closing = "(["[self.has_start], ")]"[self.has_end]
        return f"{opening}{_spelt(self.start)}..{_spelt(self.end)}{closing}"


def _spelt(end: Value) -> str:
    """As `range()` reads it."""
    return show(end, 2**62) if type(end) in (Decimal, str, bool) else f'@"{as_text(end)}"'
