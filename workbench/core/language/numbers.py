"""Numbers are decimals of 34 digits."""

import decimal
import re
from decimal import Decimal

import msgspec

from workbench.core.faults import BadValue

# Explicit, because each new thread starts with a 28-digit context of its own.
ARITHMETIC = decimal.Context(
    prec=34,
    rounding=decimal.ROUND_HALF_EVEN,
    Emax=6144,
    Emin=-6143,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow],
)
NUMERAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


# The digits of `repr`, the fewest that give the same float, in half of its time.
spell_float = msgspec.json.Encoder().encode


def to_number(source: str | int | float | Decimal) -> Decimal:
    try:
        number = ARITHMETIC.create_decimal(repr(source) if isinstance(source, float) else source)
    except decimal.DecimalException:
        raise BadValue("the number is too large; the limit is 10 to the power of 6144") from None
    if not number.is_finite():
        raise BadValue(f"{source} is not a number; NaN and infinity are not allowed")
    return number


def parse_number(text: str) -> Decimal | None:
    text = text.strip()
    return to_number(text) if NUMERAL.fullmatch(text) else None


def number_text(number: Decimal) -> str:
    """Without trailing zeros, and without an exponent unless it is extreme."""
    if not number:
        return "0"
    number = number.normalize(ARITHMETIC)
    return f"{number:f}" if abs(number.adjusted()) < 40 else str(number)


def whole(number: object) -> int | None:
    """The number as an int, if it is a whole one of a sensible size."""
    if type(number) is Decimal and number.adjusted() < 18 and (found := int(number)) == number:
        return found
    return None
