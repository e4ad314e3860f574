"""How the values of a key are spread, before and after."""

import decimal
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from math import floor

from workbench.core.language.conditions import Record

# No sum of numbers of 34 digits is ever rounded in it.
EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
_FINEST, _MOST_BINS, _MOST_DIGITS, _MOST_BARS = -6, 200, 15, 20
Bins = tuple[tuple[int, int], ...]  # each that is not empty, and its count


class Bar(Record, frozen=True):
    """How many values are at least `low`, and less than `high`."""

    low: Decimal
    high: Decimal
    before: int
    after: int


class Histogram(Record, frozen=True):
    """Bin n counts the values from n up to n + 1, times ten to the `power`. That is the least power
    at which they fit, so it is the same in whatever order the values came."""

    power: int = _FINEST
    before: Bins = ()
    after: Bins = ()

    @property
    def used(self) -> list[int]:
        return [at for at, _ in self.before + self.after]

    def bars(self) -> list[Bar]:
        """At most 20 of one round width, with the empty ones between."""
        found = self
        if not (bins := self.used):
            return []
        while (any(bins) or found.power < 0) and not any(each % 10 for each in bins):
            found = found.at(found.power + 1)
            bins = found.used
        low, high = min(bins), max(bins)
        step = next(s for s in (1, 2, 5, 10, 20) if high // s - low // s < _MOST_BARS)
        before, after = (dict(_grouped(side, step)) for side in (found.before, found.after))

        def edge(at: int) -> Decimal:
            return plain(Decimal(at * step).scaleb(found.power, EXACT))

        places = range(low // step, high // step + 1)
        return [Bar(edge(n), edge(n + 1), before.get(n, 0), after.get(n, 0)) for n in places]

    def at(self, power: int) -> "Histogram":
        if power == self.power:
            return self
        step = 10 ** (power - self.power)
        return Histogram(power, _grouped(self.before, step), _grouped(self.after, step))


def histogram_of(before: Sequence[Decimal], after: Sequence[Decimal]) -> Histogram:
    if not (ends := [end(side) for side in (before, after) if side for end in (min, max)]):
        return Histogram()
    low, high = min(ends), max(ends)
    power = max([_FINEST, *(each.adjusted() - _MOST_DIGITS for each in (low, high) if each)])
    while not _fit([floor(each.scaleb(-power, EXACT)) for each in (low, high)]):
        power += 1
    shift = Decimal(-power)
    sides = (Counter([floor(v.scaleb(shift, EXACT)) for v in side]) for side in (before, after))
    return Histogram(power, *(_grouped(side.items(), 1) for side in sides))


def merge_histograms(parts: Sequence[Histogram]) -> Histogram:
    power = max(each.power for each in parts)
    alike = [each.at(power) for each in parts]
    before = _grouped((each for part in alike for each in part.before), 1)
    merged = Histogram(power, before, _grouped((each for part in alike for each in part.after), 1))
    while merged.used and not _fit(merged.used):
        merged = merged.at(merged.power + 1)
    return merged


def total_of(numbers: Iterable[Decimal]) -> Decimal:
    with decimal.localcontext(EXACT):
        return sum(numbers, Decimal(0))


def plain(number: Decimal) -> Decimal:
    """With no zeros after its last digit, and no exponent."""
    return Decimal(f"{number.normalize(EXACT):f}")


def _fit(bins: Sequence[int]) -> bool:
    low, high = min(bins), max(bins)
    return high - low < _MOST_BINS and max(-low, high + 1) <= 10**_MOST_DIGITS


def _grouped(bins: Iterable[tuple[int, int]], step: int) -> Bins:
    grouped: dict[int, int] = {}
    for at, count in bins:
        grouped[at // step] = grouped.get(at // step, 0) + count
    return tuple(sorted(grouped.items()))
