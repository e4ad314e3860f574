"""Numbers as spreadsheets write them: `12,5`, `1 234.50`, `1'000`, `15 %`, `€ 20`."""

import re
from decimal import Decimal

from workbench.core.language.numbers import ARITHMETIC, to_number

_CURRENCY = r"(?:[$€£¥]|EUR|USD|GBP|CHF|kr\.?)"
_DRESSED = re.compile(rf"([-+]?)\s*{_CURRENCY}?\s*([-+]?[\d.,'’\s]+?)\s*(?:{_CURRENCY}|(%))?(-?)")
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


def narrowed(text: str) -> str:
    """Full-width digits and signs, as East Asian keyboards type them, are the usual ones."""
    return text if text.isascii() else text.translate(_NARROW)


def is_measure(text: str) -> bool:
    """`5 kg`, `15%`, `10-20` or `100+`: text that says how much, as a number would."""
    return bool(_MEASURE.fullmatch(narrowed(text)))


def number_readings(text: str, declared: bool) -> dict[str, Decimal]:
    """The number under each decimal mark that makes sense of the text.

    Currency, percent and leading zeros are numbers only in a column that is declared so:
    elsewhere `007` is a code, which reading it as 7 would spoil.
    """
    text, percent = narrowed(text), False
    if declared:
        if text[:1] == "(" and text[-1:] == ")":
            text = "-" + text[1:-1]
        if dressed := _DRESSED.fullmatch(text):
            text, percent = dressed[1] + dressed[4] + dressed[2], bool(dressed[3])
    elif re.match(r"0\d|\+\d+ ", text):
        return {}
    readings = {}
    for point, grammar in _GRAMMARS.items():
        if found := grammar.fullmatch(text):
            digits = text.replace(found[1], "") if found[1] else text
            number = to_number(digits.replace(point, "."))
            readings[point] = number.scaleb(-2, ARITHMETIC) if percent else number
    return readings
