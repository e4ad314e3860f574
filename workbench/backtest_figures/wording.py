"""How a back-test's numbers are written, and the sentence that sums them up."""

from decimal import Decimal
from fractions import Fraction

import msgspec

from workbench.core.backtest.figures import Figures
from workbench.core.language.wording import count

_MOST_DIGITS = 100


class Headline(msgspec.Struct, frozen=True):
    sentence: str
    tone: str


def headline(figures: Figures, noun: str = "row", is_stale: bool = False) -> Headline:
    """It is green only if there were rows, and each came to the same end without an error."""
    total, different, unknown = figures.total, figures.different, figures.cannot_tell
    if not total:
        return Headline(f"There was no {noun} to try.", "quiet")
    part = f" ({share(different, total)})" if 0 < different < total else ""
    said = f"{different:,} of {count(total, noun)}{part} "
    said += f"{'is' if different == 1 else 'are'} treated differently"
    said += f", and {unknown:,} cannot be told." if unknown else "."
    if unknown or figures.failed_after or is_stale:
        return Headline(said, "warn")
    return Headline(said, "accent" if different else "good")


def share(part: int | Decimal, whole: int | Decimal) -> str:
    """A percentage that is never rounded to nothing, or to the whole."""
    exact = abs(Fraction(part) / Fraction(whole)) * 100
    tenths = round(exact * 10)
    if exact and not tenths:
        return "<0.1%"
    if exact < 100 and tenths == 1000:
        return ">99.9%"
    return f"{amount(Decimal(tenths).scaleb(-1))}%"


def amount(number: Decimal) -> str:
    """Exact, with commas between the thousands."""
    if abs(number.adjusted()) > _MOST_DIGITS:
        return str(number)
    text = f"{number.copy_abs():,f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return f"−{text}" if number < 0 else text


def aligned(*numbers: Decimal) -> list[str]:
    """Amounts that stand side by side, each with as many decimals as any has."""
    parts = [amount(each).partition(".") for each in numbers]
    places = max(len(decimals) for _, _, decimals in parts)
    if not places or any(abs(each.adjusted()) > _MOST_DIGITS for each in numbers):
        return ["".join(each) for each in parts]
    return [f"{whole}.{decimals:0<{places}}" for whole, _, decimals in parts]
